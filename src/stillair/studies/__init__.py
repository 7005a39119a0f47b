"""Studies: they take ready controllers and a scenario, and return results."""
