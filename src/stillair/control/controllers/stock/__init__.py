"""Twins of the stock autopilots: their controllers, under their own parameter names."""
