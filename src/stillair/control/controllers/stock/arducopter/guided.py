"""Guided mode's target: a point that chases the setpoint within limits on acceleration and jerk."""

import math
from dataclasses import dataclass

import casadi as ca

from stillair.control.contract import Settings
from stillair.control.controllers.stock.arducopter.square_root import SquareRoot
from stillair.kernel import select
from stillair.model.paths.reference import Reference
from stillair.model.rotation import clip, clip_length, length
from stillair.model.vehicle import GRAVITY


@dataclass(frozen=True)
class Target:
    """The motion that the position loop follows, along the horizontal axes or the vertical one.

    Its position is kept as an offset, since float32 would lose its small steps far from home.
    """

    setpoint: ca.SX  # m
    offset: ca.SX  # m, from the setpoint
    velocity: ca.SX  # m/s
    acceleration: ca.SX  # m/s^2


@dataclass(frozen=True)
class Strain:
    """How the loops fared at the last step. The target waits for a vehicle that cannot keep up."""

    direction: ca.SX  # in which they were saturated, or zero
    position_error: ca.SX  # m
    velocity_error: ca.SX  # m/s


def across_first(vector: ca.SX, way: ca.SX, limit: ca.SX, share: float = 1.0) -> ca.SX:
    """Shorten a vector to `limit`. Its part across the `way` comes first, up to a `share` of that.

    Without a way, the vector keeps its direction.
    """
    unit = way / length(way)
    along = ca.dot(unit, vector)
    across = clip_length(vector - along * unit, share * limit)
    room = ca.sqrt(ca.fmax(limit**2 - ca.sumsqr(across), 1e-12))
    limited = across + clip(along, -room, room) * unit
    return select(ca.sumsqr(way) > 1e-8, limited, clip_length(vector, limit))


@dataclass(frozen=True)
class Shaper:
    """The limits within which the target closes on the setpoint."""

    enabled: ca.SX
    speed: ca.SX  # m/s; upward, for the vertical axis
    descent: ca.SX  # m/s
    acceleration: ca.SX  # m/s^2
    jerk: ca.SX  # m/s^3
    period: ca.SX  # s

    @classmethod
    def horizontal(cls, s: Settings, rate: float) -> Shaper:
        """Take the limits of the navigation, with no more jerk than the attitude's limits give."""
        acceleration, jerks = s["WPNAV_ACCEL"] / 100, [s["PSC_JERK_XY"]]
        turning = math.radians(min(s["ATC_RATE_R_MAX"], s["ATC_RATE_P_MAX"]))
        spinning_up = math.radians(min(s["ATC_ACCEL_R_MAX"], s["ATC_ACCEL_P_MAX"]) / 100)
        if s["ATC_RATE_FF_ENAB"]:
            jerks += [GRAVITY * turning, math.sqrt(acceleration * GRAVITY * spinning_up) / 2]
        speed, jerk = s["WPNAV_SPEED"] / 100, min(jerk for jerk in jerks if jerk > 0)
        return cls(s["guided_shaping"], speed, speed, acceleration, jerk, 1 / rate)

    @classmethod
    def vertical(cls, s: Settings, rate: float) -> Shaper:
        """Take the limits of the navigation, with no more jerk than the throttle's filters pass."""
        acceleration = s["WPNAV_ACCEL_Z"] / 100
        cutoffs = [s[name] for name in ("PSC_ACCZ_FLTT", "PSC_ACCZ_FLTE") if s[name] > 0]
        jerk = min([s["PSC_JERK_Z"], *(acceleration * math.tau * hertz / 5 for hertz in cutoffs)])
        speeds = s["WPNAV_SPEED_UP"] / 100, s["WPNAV_SPEED_DN"] / 100
        return cls(s["guided_shaping"], *speeds, acceleration, jerk, 1 / rate)

    def step(self, target: Target, setpoint: Reference, strain: Strain) -> Target:
        """Advance the target by a step. `setpoint` holds only this shaper's axes."""
        offset, velocity = self._coasted(target, strain)
        offset += target.setpoint - setpoint.position
        change = (
            setpoint.acceleration + self._chase(offset, velocity, setpoint) - target.acceleration
        )
        acceleration = target.acceleration + clip_length(change, self.jerk * self.period)
        shaped = Target(setpoint.position, offset, velocity, acceleration)
        direct = Target(setpoint.position, 0 * offset, setpoint.velocity, setpoint.acceleration)
        return select(self.enabled, shaped, direct)

    def _coasted(self, target: Target, strain: Strain) -> tuple[ca.SX, ca.SX]:
        def outward(vector: ca.SX) -> ca.SX:
            return ca.dot(vector, strain.direction) > 0

        gain = self.period * target.acceleration
        move = self.period * (target.velocity + gain / 2)
        moves = 1 - outward(move) * outward(strain.position_error)
        gains = 1 - outward(gain) * outward(strain.velocity_error) * (1 - outward(-target.velocity))
        return target.offset + moves * move, target.velocity + gains * gain

    def _chase(self, offset: ca.SX, velocity: ca.SX, setpoint: Reference) -> ca.SX:
        """Return the acceleration [m/s^2] that closes on the setpoint, besides its own."""
        quickness = self.jerk / self.acceleration
        closing = SquareRoot(quickness / 2, self.acceleration / 2).along(-offset)
        speeding = SquareRoot(quickness, self.jerk)
        if offset.numel() == 1:
            wanted = setpoint.velocity + clip(closing, -self.descent, self.speed)
            return clip(speeding.each(wanted - velocity), -self.acceleration, self.acceleration)
        wanted = setpoint.velocity + clip_length(closing, self.speed)
        push = speeding.along(wanted - velocity)
        mostly_along = 2 * ca.dot(push, wanted) ** 2 > ca.sumsqr(push) * ca.sumsqr(wanted)
        return across_first(push, mostly_along * wanted, self.acceleration, math.sqrt(0.5))
