"""A Kalman filter that behaves as the Crazyflie firmware's does in flight, on motion capture.

It is the filter of Mueller, Hamer and D'Andrea (ICRA 2015), with the firmware's default tuning. It
takes the only force to be thrust, so it reads the accelerometer along the shafts and ignores drag.
It has no bias states, and takes each fix for a fresh one.

The error is a column: position (world frame), velocity (body frame) and attitude (world frame).
"""

from dataclasses import dataclass, field

import casadi as ca
import numpy as np

from stillair.estimation.covariance import Covariance
from stillair.kernel import Index, lane_output, when
from stillair.model import rotation
from stillair.model.dynamics import State
from stillair.model.sensors.aids import Fix
from stillair.model.vehicle import GRAVITY

PREDICTION_RATE = 100  # Hz
LOOP_PERIOD = 0.001  # s; the firmware adds its process noise this often
# kalman.pNAcc_xy and pNAcc_z [m/s^2], then mNGyro_rollpitch and mNGyro_yaw [rad/s]
PROCESS_NOISE = np.array([0, 0, 0, 0.5, 0.5, 1.0, 0.1, 0.1, 0.1])
FIX_NOISE = {"position": 0.01, "attitude": 0.0045}  # locSrv.extPosStdDev [m], extQuatStdDev [rad]
SETTLED = np.repeat([0.003, 0.012, 0.0015], 3)  # about the deviations that it settles at


@dataclass(frozen=True)
class Belief:
    """The filter's mean."""

    position: ca.SX  # m, world
    velocity: ca.SX  # m/s, body
    attitude: ca.SX

    @classmethod
    def of(cls, state: State) -> Belief:
        """Begin from a state."""
        turn = rotation.matrix(state.attitude)
        return cls(state.position, turn.T @ state.velocity, state.attitude)

    def state(self, rates: ca.SX) -> State:
        """Return it as the firmware hands it to a controller, beside the gyroscope's `rates`."""
        velocity = rotation.matrix(self.attitude) @ self.velocity
        return State(self.position, velocity, self.attitude, rates)


@dataclass(frozen=True)
class Variances:
    """How sure the filter is, as means over the two horizontal axes."""

    position: ca.SX = 0.0  # m^2
    velocity: ca.SX = 0.0  # (m/s)^2


@dataclass(frozen=True)
class FilterMemory:
    """The filter's memory, apart from its covariance."""

    belief: Belief
    variances: Variances = field(default_factory=lambda: _horizontal(ca.SX(SETTLED**2)))


def _horizontal(variances: ca.SX) -> Variances:
    return Variances((variances[0] + variances[1]) / 2, (variances[3] + variances[4]) / 2)


def _covariance() -> Covariance:
    return Covariance(lane_output("covariance", 0.0, len(SETTLED) ** 2))


def _corrected(belief: Belief, error: ca.SX) -> Belief:
    position, velocity, turn = ca.vertsplit(error, 3)
    attitude = rotation.turned(belief.attitude, turn)
    return Belief(belief.position + position, belief.velocity + velocity, attitude)


def _moved(belief: Belief, reading: ca.SX, period: ca.SX) -> Belief:
    turn, rates = rotation.matrix(belief.attitude), reading[3:]
    push = ca.vertcat(0, 0, reading[2]) - GRAVITY * turn[2, :].T
    attitude = rotation.multiply(belief.attitude, rotation.small_turn(period * rates))
    return Belief(
        belief.position
        + period * turn @ (belief.velocity + ca.vertcat(0, 0, period / 2 * push[2])),
        belief.velocity + period * (push - ca.cross(rates, belief.velocity)),
        attitude / rotation.length(attitude),
    )


def begin(first: Index | int) -> None:
    """Give the covariance its settled values, if this is the `first` tick."""
    covariance = _covariance()
    when(first, lambda _: covariance.reset(ca.DM(SETTLED)), None)


def predict(memory: FilterMemory, reading: ca.SX, period: ca.SX) -> FilterMemory:
    """Move on by `period` [s], on the IMU's mean reading over that time."""
    covariance, error = _covariance(), ca.SX.sym("error", len(SETTLED))
    near = _moved(_corrected(memory.belief, error), reading, period)
    following = _moved(memory.belief, reading, period)
    slope = ca.jacobian(ca.vertcat(near.position, near.velocity), error)
    slope = ca.sparsify(ca.substitute(slope, error, ca.SX.zeros(error.shape)))
    transition = ca.vertcat(slope, ca.SX.eye(len(SETTLED))[6:, :])
    covariance.predict(transition, ca.diag(ca.DM(PROCESS_NOISE**2 * LOOP_PERIOD) * period))
    return FilterMemory(following, _horizontal(covariance.variances()))


def fuse(memory: FilterMemory, fix: Fix) -> FilterMemory:
    """Take in a fix of position and attitude. No reading is ever rejected."""
    covariance, belief, rows = _covariance(), memory.belief, ca.SX.eye(len(SETTLED))

    def updated(belief: Belief, name: str, residual: ca.SX, slope: ca.SX) -> Belief:
        deviations = ca.DM.ones(3) * FIX_NOISE[name]
        return _corrected(belief, covariance.update(residual, slope, deviations, fix.valid[name]))

    belief = updated(belief, "position", fix.readings["position"] - belief.position, rows[:3, :])
    turn = rotation.turn_between(belief.attitude, fix.readings["attitude"])
    belief = updated(belief, "attitude", turn, rows[6:, :])
    return FilterMemory(belief, _horizontal(covariance.variances()))
