"""Flight logs: a reader for each format, and what can be fitted to or observed in them."""
