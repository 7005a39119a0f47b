"""Tuning a stock autopilot: gains that hold tighter in gusts, and are safe to load."""
