"""Controllers, and the parts that they share."""
