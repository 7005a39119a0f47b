"""The state estimator: an error-state Kalman filter on an IMU and one late aid."""
