"""PX4's position and velocity loops, from a reference to a thrust vector in the world frame.

Thrust is normalised: 1 commands every motor fully.
"""

import math
from dataclasses import dataclass

import casadi as ca
import numpy as np

from stillair.control.contract import Settings
from stillair.control.controllers.stock.filters import Filtered
from stillair.model import rotation
from stillair.model.paths.reference import Reference
from stillair.model.vehicle import GRAVITY


@dataclass(frozen=True)
class PositionParameters:
    """Gains on the three world axes, and limits."""

    position_gain: ca.SX  # 1/s
    proportional: ca.SX  # 1/s
    integral: ca.SX  # 1/s^2
    derivative: ca.SX
    max_speed: ca.SX  # m/s, horizontal
    max_climb: ca.SX  # m/s
    max_descent: ca.SX  # m/s
    max_slope: ca.SX  # the tangent of the tilt limit
    min_thrust: ca.SX
    max_thrust: ca.SX
    side_margin: ca.SX  # horizontal thrust that a climb may not take away
    coupled: ca.SX  # 1 if the tilt allows for the vertical acceleration, or 0
    period: ca.SX  # s

    @classmethod
    def of(cls, s: Settings, rate: float) -> PositionParameters:
        """Take the MPC_ parameters, for steps at `rate` [Hz]."""
        terms = ("P", "VEL_P_ACC", "VEL_I_ACC", "VEL_D_ACC")
        position, proportional, integral, derivative = (
            np.array([s[f"MPC_{axis}_{term}"] for axis in ("XY", "XY", "Z")]) for term in terms
        )
        return cls(
            position,
            proportional,
            integral,
            derivative,
            s["MPC_XY_VEL_MAX"],
            s["MPC_Z_VEL_MAX_UP"],
            s["MPC_Z_VEL_MAX_DN"],
            math.tan(math.radians(s["MPC_TILTMAX_AIR"])),
            max(s["MPC_THR_MIN"], 1e-3),  # Without thrust there is no direction to tilt toward.
            s["MPC_THR_MAX"],
            s["MPC_THR_XY_MARG"],
            1 - s["MPC_ACC_DECOUPLE"],
            1 / rate,
        )


def position_loop(p: PositionParameters, position: ca.SX, reference: Reference) -> ca.SX:
    """Return the velocity setpoint [m/s]. At the speed limit, the reference's own gives way."""
    correction = p.position_gain * (reference.position - position)
    first, speed = rotation.clip_length(correction[:2], p.max_speed), reference.velocity[:2]
    # How far it can go along the reference's velocity before it meets the limit.
    heading = speed / rotation.length(speed)
    along = ca.dot(heading, first)
    room = ca.sqrt(ca.fmax(along**2 - ca.sumsqr(first) + p.max_speed**2, rotation.TINY)) - along
    limited = first + ca.if_else(ca.sumsqr(correction[:2]) < p.max_speed**2, room * heading, 0)
    wanted = correction + reference.velocity
    level = ca.if_else(ca.sumsqr(wanted[:2]) <= p.max_speed**2, wanted[:2], limited)
    return ca.vertcat(level, rotation.clip(wanted[2], -p.max_descent, p.max_climb))


def thrust_for(p: PositionParameters, acceleration: ca.SX, hover: ca.SX) -> ca.SX:
    """Return the thrust for an `acceleration` [m/s^2], given the thrust of a `hover`.

    It stays within the tilt limit. At full thrust, height comes first but for `side_margin`.
    """
    slope = acceleration[:2] / ca.fmax(GRAVITY + p.coupled * acceleration[2], 1e-3)
    direction = ca.vertcat(rotation.clip_length(slope, p.max_slope), 1)
    lift = hover * (1 + acceleration[2] * (1 / GRAVITY))
    thrust = direction * ca.fmax(lift, p.min_thrust / rotation.length(direction))

    reserved = ca.fmin(ca.sumsqr(thrust[:2]), p.side_margin**2)
    lift = ca.fmin(thrust[2], ca.sqrt(ca.fmax(p.max_thrust**2 - reserved, rotation.TINY)))
    spare = ca.sqrt(ca.fmax(p.max_thrust**2 - lift**2, rotation.TINY))
    return ca.vertcat(rotation.clip_length(thrust[:2], spare), lift)


def velocity_loop(
    p: PositionParameters,
    integral: ca.SX,
    velocity: Filtered,
    setpoint: ca.SX,
    feedforward: ca.SX,
    hover: ca.SX,
) -> tuple[ca.SX, ca.SX, ca.SX]:
    """Return the acceleration setpoint [m/s^2], its thrust, and the next `integral` [m/s^2]."""
    integral = ca.vertcat(integral[:2], rotation.clip(integral[2], -GRAVITY, GRAVITY))
    error = setpoint - velocity.value
    wanted = feedforward + p.proportional * error + integral - p.derivative * velocity.derivative
    thrust = thrust_for(p, wanted, hover)

    lift = hover * (1 + wanted[2] * (1 / GRAVITY))
    at_limit = ca.if_else(error[2] > 0, lift >= p.max_thrust, lift <= p.min_thrust)
    # Sideways, whatever the thrust falls short of unwinds the integrator.
    produced = thrust[:2] * (GRAVITY / hover)
    short = ca.if_else(ca.sumsqr(wanted[:2]) > ca.sumsqr(produced), wanted[:2] - produced, 0)
    unwinding = 2 / ca.fmax(p.proportional[0], 1e-3)
    error = ca.vertcat(error[:2] - unwinding * short, ca.if_else(at_limit, 0, error[2]))
    return wanted, thrust, integral + p.period * p.integral * error


def rebased(integral: ca.SX, acceleration: ca.SX, old: ca.SX, new: ca.SX) -> ca.SX:
    """Take a change of the hover thrust into the integrator, so that the thrust does not jump."""
    return integral + ca.vertcat(0, 0, (acceleration[2] + GRAVITY) * (old / new - 1))
