"""Talking to a real autopilot."""
