"""How a vehicle turns when a torque is demanded, for many vehicles at once."""

from dataclasses import dataclass, fields

import numpy as np

from stillair.model.vehicle import Vehicle

MODEL_ERROR = 0.06  # of the response in each band: real motors are not first-order lags


@dataclass(frozen=True)
class Turning:
    """Each number is a column, with a row for each vehicle. A single row serves all."""

    authority: np.ndarray  # rad/s^2 for each N m that is demanded: roll, pitch and yaw
    motor_lag: np.ndarray  # s
    delay: np.ndarray  # s, from the gyroscope's sample to the motors, less the autopilot's filters
    yaw_lead: np.ndarray  # s
    moment: np.ndarray  # N m for each m/s of airspeed
    damping: np.ndarray  # 1/s, with which the air slows a turn

    @classmethod
    def of(cls, vehicle: Vehicle, hold: float) -> Turning:
        """Describe one vehicle, whose commands each `hold` for some seconds."""
        moment = vehicle.weight * vehicle.lever * vehicle.airspeed_moment
        moment += vehicle.centre_of_pressure[2] * np.mean(vehicle.rotor_drag[:2])
        numbers = vehicle.motor_lag, vehicle.delay + hold / 2, vehicle.yaw_lead, moment, 0.0
        return cls(1 / np.array([vehicle.inertia]), *np.reshape(numbers, (-1, 1, 1)))

    def response(self, axis: np.ndarray, frequency: np.ndarray) -> np.ndarray:
        """Return the angular acceleration for each N m demanded, at each axis and frequency."""
        s = 2j * np.pi * frequency
        lead = 1 + s * self.yaw_lead * (axis == 2)
        return self.authority[:, axis] * lead * np.exp(-s * self.delay) / (1 + s * self.motor_lag)

    def residual_terms(self, axis: np.ndarray, frequency: np.ndarray) -> np.ndarray:
        """Return the factors by which the channels of `Spectra` add up to what is unexplained.

        They are arranged as frequencies by vehicles by channels.
        """
        moment = (self.authority * self.moment)[:, axis]
        terms = np.broadcast_arrays(1, -self.response(axis, frequency), -moment, self.damping)
        return np.stack(terms, axis=-1).transpose(1, 0, 2)

    def median(self) -> Turning:
        """Return one vehicle with the median of each number."""
        columns = (getattr(self, column.name) for column in fields(self))
        return Turning(*(np.median(column, axis=0, keepdims=True) for column in columns))
