"""Paths and wind from users' files."""
