"""Hiding the estimator's jumps from the controller, and any lasting error of its velocity.

A controller with no integrator settles where its errors of position and velocity cancel, so a
velocity that is wrong by 0.1 m/s holds it several centimetres off. The position's own change shows
that error. The controller gets the estimator's velocity for quick changes only.
"""

from dataclasses import dataclass, replace

import casadi as ca

from stillair.control.bridge.messages import LARGEST, Estimate
from stillair.kernel import select
from stillair.model import rotation
from stillair.model.dynamics import State
from stillair.model.vehicle import GRAVITY

FADE_TIME = 0.5  # s in which a jump of attitude is let through
VELOCITY_TIME = 1.0  # s in which the velocity comes to agree with the position
ESTIMATOR_PERIOD = 0.02  # s; an estimator may be slower than the controller
# The least that counts as a jump without being announced, beyond what motion explains.
POSITION_JUMP = 0.1  # m
VELOCITY_JUMP = 0.2  # m/s
ATTITUDE_JUMP = 0.15  # rad


@dataclass(frozen=True)
class Jumps:
    """What the jumps so far have added to the estimate. That of the position stays for good."""

    position: ca.SX  # m
    velocity: ca.SX  # m/s, by which it is taken to be wrong, after a jump or otherwise
    undo_attitude: ca.SX  # the quaternion that turns the estimate back, in the world frame
    undo_yaw: ca.SX  # rad, the yaw of that
    previous: State  # the last estimate

    @classmethod
    def none(cls, state: State) -> Jumps:
        """Begin at a first estimate."""
        return cls(ca.SX.zeros(3), ca.SX.zeros(3), ca.SX([1, 0, 0, 0]), ca.SX(0), state)

    def hidden(self, state: State) -> State:
        """Return an estimate as the controller should see it."""
        attitude = rotation.multiply(self.undo_attitude, state.attitude)
        return State(
            state.position - self.position, state.velocity - self.velocity, attitude, state.rates
        )


def yaw_of(attitude: ca.SX) -> ca.SX:
    """Return the yaw [rad] of a quaternion of any length."""
    w, x, y, z = ca.vertsplit(attitude)
    return ca.atan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z)


def _unit(turn: ca.SX) -> ca.SX:
    """Scale a quaternion to unit length, the short way round."""
    return turn * ca.copysign(1 / rotation.length(turn), turn[0])


def absorb(jumps: Jumps, estimate: Estimate, period: ca.SX) -> Jumps:
    """Take up any change that no motion since the last step explains. A NaN is never one."""
    now, before, span = estimate.state, jumps.previous, period + ESTIMATOR_PERIOD

    def jumped(change: ca.SX, announced: ca.SX, limit: ca.SX) -> ca.SX:
        return ca.sumsqr(change) > ca.if_else(announced, 0, limit**2)

    moved = now.position - before.position - period * before.velocity
    limit = POSITION_JUMP + span * rotation.length(before.velocity)
    leapt = jumped(moved, estimate.position_reset, limit)
    position = jumps.position + select(leapt, moved, 0)

    sped = now.velocity - before.velocity
    limit = VELOCITY_JUMP + span * 2 * GRAVITY
    velocity = jumps.velocity + select(jumped(sped, estimate.velocity_reset, limit), sped, 0)
    unexplained = moved - period / 2 * sped
    steady = ca.logic_and(ca.logic_not(leapt), ca.sumsqr(unexplained) < LARGEST**2)
    velocity -= select(steady, (unexplained + period * velocity) / VELOCITY_TIME, 0)

    expected = rotation.multiply(before.attitude, ca.vertcat(1, period / 2 * before.rates))
    back = _unit(rotation.multiply(expected, rotation.inverse(now.attitude)))
    limit = (ATTITUDE_JUMP + span * rotation.length(now.rates)) / 2
    turned = jumped(back[1:], estimate.attitude_reset, limit)
    undo = select(turned, rotation.multiply(jumps.undo_attitude, back), jumps.undo_attitude)
    undo *= ca.copysign(1, undo[0])
    return Jumps(position, velocity, undo, yaw_of(undo), now)


def fade(jumps: Jumps, period: ca.SX) -> Jumps:
    """Let one step's share of the jumps in attitude through."""
    share = period / FADE_TIME
    undo = _unit(jumps.undo_attitude + ca.vertcat(share, 0, 0, 0))
    return replace(jumps, undo_attitude=undo, undo_yaw=yaw_of(undo))
