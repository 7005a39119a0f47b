"""What a controller is told of the vehicle, and ideal sensors that tell it the truth."""

from dataclasses import dataclass, field

import casadi as ca
import numpy as np

from stillair.kernel import Index, normal, when
from stillair.model import rotation
from stillair.model.dynamics import State

# Standard deviations at a noise level of 1, on each axis and drawn afresh at each control step.
POSITION_NOISE = 0.002  # m
VELOCITY_NOISE = 0.02  # m/s
ATTITUDE_NOISE = 0.005  # rad
RATE_NOISE = 0.02  # rad/s
ACCEL_NOISE = 0.3  # m/s^2


@dataclass(frozen=True)
class Measurement:
    """The state, and the accelerometer's specific force [m/s^2, body frame]."""

    state: State = field(default_factory=State)
    accel: ca.SX = field(default_factory=lambda: np.zeros(3))
    gyro: ca.SX | None = None  # rad/s: the body rates before the IMU's filters, if there are any
    raw_accel: ca.SX | None = None  # m/s^2: likewise `accel`, as its mean over the last step


@dataclass(frozen=True)
class Drive:
    """What a plant tells of its rotors."""

    wrench: ca.SX  # thrust [N], then body torque [N m]
    speeds: ca.SX | None  # over the speed of the mean hover thrust; None if the plant has none


@dataclass(frozen=True)
class IdealSensors:
    """The true state without delay or bias, plus white noise of a chosen level."""

    level: ca.SX
    noisy: Index | bool  # false skips the draws, when no run has noise

    def start(self, truth: Measurement, drive: Drive) -> None:
        """Keep no memory."""

    def sample(self, memory: None, truth: Measurement, drive: Drive, tick: Index | int) -> None:
        """Do nothing between control steps."""

    def read(self, memory: None, truth: Measurement, tick: Index | int) -> Measurement:
        """Add the noise of this tick."""

        def add_noise(truth: Measurement) -> Measurement:
            draws = self.level * normal("sensor noise", tick, 15)
            position, velocity, attitude, rates, accel = ca.vertsplit(draws, 3)
            turn = rotation.from_rotation_vector(ATTITUDE_NOISE * attitude)
            state = State(
                truth.state.position + POSITION_NOISE * position,
                truth.state.velocity + VELOCITY_NOISE * velocity,
                rotation.multiply(truth.state.attitude, turn),
                truth.state.rates + RATE_NOISE * rates,
            )
            return Measurement(state, truth.accel + ACCEL_NOISE * accel)

        return when(self.noisy, add_noise, truth)
