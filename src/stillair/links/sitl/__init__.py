"""A real autopilot's code, flying our plant in lockstep."""
