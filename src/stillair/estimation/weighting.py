"""The noise that an autopilot's estimator assumes, in place of what its sensors truly have."""

import dataclasses
from dataclasses import dataclass

import casadi as ca
import numpy as np

from stillair.model.sensors.imu import BIAS
from stillair.model.sensors.satellites import WEATHER, Receiver


@dataclass(frozen=True)
class Weighting:
    """It takes a receiver's error for white, and knows of no drift but the barometer's.

    Autopilots assume far more noise than there is, so their estimates are slow to be corrected.
    """

    imu: ca.SX  # per sqrt(Hz): specific force [m/s^2], then rates [rad/s]
    bias_walk: ca.SX  # per sqrt(s), of the same six
    position: ca.SX  # m in a fix: east, north and up
    velocity: ca.SX  # m/s in a fix
    height: ca.SX  # m per sqrt(Hz), of the barometer
    height_walk: ca.SX  # m per sqrt(s), of its offset
    field: ca.SX  # per sqrt(Hz), of the magnetic field's direction
    first_bias: ca.SX = dataclasses.field(default_factory=BIAS.copy)  # its deviations at take-off
    # s in which a correction of position, velocity and attitude reaches its controller, if not soon
    lateness: ca.SX | None = None

    def noise(self, receiver: Receiver, period: ca.SX) -> dict[str, ca.SX]:
        """Return the deviations of a fix's readings: at least those that the receiver states."""
        return {
            "position": ca.fmax(
                self.position, np.hypot(receiver.wander, receiver.noise["position"])
            ),
            "velocity": ca.fmax(self.velocity, receiver.noise["velocity"]),
            "height": self.height / ca.sqrt(period),
            "field": ca.repmat(self.field / ca.sqrt(period), 3),
        }

    def _drift(self, receiver: Receiver, size: ca.SX) -> ca.SX:
        drift = ca.SX.zeros(len(receiver.first_drift))
        drift[receiver.offsets.index(WEATHER) - len(receiver.offsets)] = size
        return drift

    def first_deviations(self, receiver: Receiver) -> ca.SX:
        """Return those of the IMU's bias, and those of the drift once they have settled."""
        settled = ca.sqrt(self.height * self.height_walk)
        return ca.vertcat(self.first_bias, self._drift(receiver, settled))

    def kicks(self, receiver: Receiver, period: ca.SX) -> ca.SX:
        """Return how far the IMU's bias and the drift may move in `period` [s]."""
        return ca.sqrt(period) * ca.vertcat(self.bias_walk, self._drift(receiver, self.height_walk))
