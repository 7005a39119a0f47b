"""From setpoints, which may jump or leave axes out, to a target that moves smoothly."""

from dataclasses import dataclass

import casadi as ca

from stillair.control.bridge.jumps import Jumps
from stillair.control.bridge.messages import Goal, given
from stillair.kernel import call, select
from stillair.model import rotation
from stillair.model.paths.reference import Reference
from stillair.model.vehicle import GRAVITY

CATCH_UP_SPEED = 1.0  # m/s toward a setpoint that has jumped
CATCH_UP_GAIN = 0.25  # m/s more for each metre that is left
MAX_CATCH_UP_SPEED = 3.0  # m/s
CATCH_UP_YAW_RATE = 1.0  # rad/s
BRAKING = 4.0  # m/s^2 with which the target takes up a jump in velocity
LEASH = 1.0  # m by which a velocity setpoint may lead the vehicle
JERK_TIME = 0.2  # s of the lookahead for which a setpoint's jerk is taken to last
# A setpoint is clipped to these.
MAX_SPEED = 30.0  # m/s
MAX_ACCELERATION = 2 * GRAVITY  # m/s^2
MAX_JERK = 50.0  # m/s^3
MAX_YAW_RATE = 6.0  # rad/s
MAX_AGE = 0.2  # s for which it is carried on at its velocity


def _bounded_or_zero(number: ca.SX, wanted: ca.SX, limit: ca.SX) -> ca.SX:
    return select(ca.logic_and(wanted, given(number)), rotation.clip(number, -limit, limit), 0)


def _screened(values: ca.SX, wanted: ca.SX, limit: float) -> ca.SX:
    pairs = zip(ca.vertsplit(values), ca.vertsplit(wanted), strict=True)
    # As calls they share one copy of their code, which saves flash.
    return ca.vertcat(*(call(_bounded_or_zero, *pair, ca.SX(limit)) for pair in pairs))


@dataclass(frozen=True)
class Setpoint:
    """A `Goal` made safe to compute with: a missing rate is zero, and the others are bounded."""

    has_position: ca.SX  # for each axis
    position: ca.SX  # m, where it has one
    velocity: ca.SX  # m/s
    acceleration: ca.SX  # m/s^2
    jerk: ca.SX  # m/s^3
    has_yaw: ca.SX
    yaw: ca.SX  # rad, if it has one
    yaw_rate: ca.SX  # rad/s
    age: ca.SX  # s

    @classmethod
    def of(cls, goal: Goal, vertical: ca.SX, others: ca.SX) -> Setpoint:
        """Screen a goal. Its vertical part and the rest are each dropped unless their flag is 1."""
        axes = ca.vertcat(others, others, vertical)
        return cls(
            ca.logic_and(axes, given(goal.position)),
            goal.position,
            _screened(goal.velocity, axes, MAX_SPEED),
            _screened(goal.acceleration, axes, MAX_ACCELERATION),
            _screened(goal.jerk, axes, MAX_JERK),
            ca.logic_and(others, given(goal.yaw)),
            goal.yaw,
            _screened(goal.yaw_rate, others, MAX_YAW_RATE),
            _screened(goal.age, others, MAX_AGE),
        )


@dataclass(frozen=True)
class Target:
    """Where the vehicle should be now, as the controller sees it."""

    reference: Reference
    yaw_rate: ca.SX  # rad/s
    jerk: ca.SX  # m/s^3

    def after(self, time: ca.SX) -> Reference:
        """Carry it on for `time` [s], since an autopilot sends no path beyond the present."""
        plain, span = self.reference.after(time), ca.fmin(time, JERK_TIME)
        gained, since = span * self.jerk, time - span / 2  # as if gained at once, half-way
        return Reference(
            plain.position + (since**2 / 2 + span**2 / 24) * gained,
            plain.velocity + since * gained,
            plain.acceleration + gained,
            plain.yaw + time * self.yaw_rate,
        )


def _eased_velocity(last: ca.SX, setpoint: Setpoint, period: ca.SX) -> ca.SX:
    """A horizontal velocity that stops or reverses at once would throw the vehicle on its side."""
    most = period * (BRAKING + ca.fabs(setpoint.acceleration[:2]))
    change = rotation.clip(setpoint.velocity[:2] - last[:2], -most, most)
    return ca.vertcat(last[:2] + change, setpoint.velocity[2])


def follow(
    last: Reference, setpoint: Setpoint, position: ca.SX, jumps: Jumps, period: ca.SX
) -> Target:
    """Move the target with the setpoint's own motion, and close any gap at a bounded speed.

    `position` [m] is the vehicle's, as the controller sees it.
    """
    velocity = _eased_velocity(last.velocity, setpoint, period)
    within_leash = (last.position - position) * ca.copysign(1, velocity) <= LEASH
    moves = ca.logic_or(setpoint.has_position, within_leash)
    moved = last.position + period * select(moves, velocity, 0)
    wanted = setpoint.position + setpoint.age * velocity - jumps.position
    gap = select(setpoint.has_position, wanted - moved, 0)
    speed = ca.fmin(CATCH_UP_SPEED + CATCH_UP_GAIN * rotation.length(gap), MAX_CATCH_UP_SPEED)
    moved += rotation.clip_length(gap, period * speed)

    yaw = rotation.wrap_angle(last.yaw + period * setpoint.yaw_rate)
    wanted_yaw = setpoint.yaw + setpoint.age * setpoint.yaw_rate + jumps.undo_yaw
    most = period * CATCH_UP_YAW_RATE
    yaw += select(
        setpoint.has_yaw, rotation.clip(rotation.wrap_angle(wanted_yaw - yaw), -most, most), 0
    )
    reference = Reference(moved, velocity, setpoint.acceleration, yaw)
    return Target(reference, setpoint.yaw_rate, setpoint.jerk)
