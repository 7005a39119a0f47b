"""`limits`: the wind, delay and payload up to which a controller flies reliably."""
