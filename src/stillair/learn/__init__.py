"""Trainers. Only a training imports JAX."""
