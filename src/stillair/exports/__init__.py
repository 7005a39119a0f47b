"""Firmware: plain C, the autopilots' glue around it, and the checks that it must pass."""
