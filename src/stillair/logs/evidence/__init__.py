"""What a flight shows of the vehicle that flew it, under the autopilot that flew it."""
