"""The vehicle, its physics, the wind, sensors and paths. World: east-north-up. Body: FLU."""
