"""What `nmpc-observer` learns in flight about the air and about its own vehicle."""
