"""Trainers. JAX is imported only by a training that needs it."""
