"""The closed loop, and the ways to run it."""
