"""What an autopilot tells the bridge. NaN marks a number that is missing, stale or invalid."""

from dataclasses import dataclass, field

import casadi as ca
import numpy as np

from stillair.kernel import all_of
from stillair.model.dynamics import State

LARGEST = 1e5  # A number beyond this counts as missing too.


def given(values: ca.SX) -> ca.SX:
    """Tell which elements are not missing."""
    return ca.fabs(values) < LARGEST  # A NaN compares false.


@dataclass(frozen=True)
class Estimate:
    """What the autopilot's estimator believes."""

    state: State = field(default_factory=State)
    accel: ca.SX = field(default_factory=lambda: np.zeros(3))  # m/s^2, body-frame specific force
    accel_cutoff: ca.SX = 0.0  # Hz, of the second-order low-pass filter on it; 0 for none
    # 1 at a step where the estimator announces a jump. A large one need not be announced.
    position_reset: ca.SX = 0.0
    velocity_reset: ca.SX = 0.0
    attitude_reset: ca.SX = 0.0
    landed: ca.SX = 0.0  # the autopilot's view, which counts at the first step only

    @property
    def has_position(self) -> ca.SX:
        """Whether it has a position and a velocity."""
        return ca.sumsqr(ca.vertcat(self.state.position, self.state.velocity)) < LARGEST**2

    @property
    def is_whole(self) -> ca.SX:
        """Whether nothing is missing."""
        turn = ca.sumsqr(self.state.attitude)
        inertial = turn + ca.sumsqr(self.state.rates) + ca.sumsqr(self.accel)
        return all_of(self.has_position, inertial < LARGEST**2, turn > 0.25)


def _missing() -> np.ndarray:
    return np.full(3, np.nan)


@dataclass(frozen=True)
class Goal:
    """The autopilot's setpoint. An axis with neither a position nor a velocity holds its place."""

    position: ca.SX = field(default_factory=_missing)  # m, world
    velocity: ca.SX = field(default_factory=_missing)  # m/s
    acceleration: ca.SX = field(default_factory=_missing)  # m/s^2
    yaw: ca.SX = np.nan  # rad, from east toward north
    yaw_rate: ca.SX = np.nan  # rad/s
    age: ca.SX = 0.0  # s since it was made
    jerk: ca.SX = field(default_factory=_missing)  # m/s^3
