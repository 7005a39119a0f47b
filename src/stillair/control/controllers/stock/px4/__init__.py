"""`px4`: a twin of the multicopter controllers of PX4. Each loop is a pure function."""
