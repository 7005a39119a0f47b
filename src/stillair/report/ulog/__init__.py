"""A simulated flight as the log that PX4 would have written."""
