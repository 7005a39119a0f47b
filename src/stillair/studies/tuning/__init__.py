"""`tune`: a search over the settings of one controller, for one scenario."""
