"""The horizontal loops: from the target to a velocity, and on to an acceleration."""

from dataclasses import dataclass, replace

import casadi as ca

from stillair.control.contract import Settings
from stillair.control.controllers.stock.arducopter.guided import (
    Shaper,
    Strain,
    Target,
    across_first,
)
from stillair.control.controllers.stock.arducopter.pid import Pid, PidMemory
from stillair.control.controllers.stock.arducopter.square_root import SquareRoot
from stillair.control.controllers.stock.filters import blend
from stillair.kernel import select
from stillair.model.paths.reference import Reference
from stillair.model.rotation import clip_length, length


@dataclass(frozen=True)
class HorizontalMemory:
    """All are pairs, east and north."""

    target: Target
    position_error: ca.SX  # m
    pid: PidMemory
    correction: ca.SX  # m/s^2, the PID's output after its low-pass
    excess: ca.SX  # m/s^2 that were asked for at the last step, if the tilt limit cut them; else 0


@dataclass(frozen=True)
class Horizontal:
    """The loops' numbers."""

    shaper: Shaper
    position: SquareRoot
    leash: ca.SX  # m; a greater error drags the target along
    velocity: Pid
    correction_blend: ca.SX

    @classmethod
    def of(cls, s: Settings, rate: float) -> Horizontal:
        """Read the settings, for steps at `rate` [Hz]."""
        shaper = Shaper.horizontal(s, rate)
        position = SquareRoot(s["PSC_POSXY_P"], shaper.acceleration)
        velocity = Pid.of(s, "PSC_VELXY", rate, unit=0.01)
        leash, smoothing = position.error_for(shaper.speed), blend(s["PSC_ACC_XY_FILT"], rate)
        return cls(shaper, position, leash, velocity, smoothing)

    def start(self, position: ca.SX, velocity: ca.SX) -> HorizontalMemory:
        """Start with the target on the vehicle."""
        none = ca.SX.zeros(2)
        target = Target(position, none, velocity, none)
        return HorizontalMemory(target, none, self.velocity.start(velocity), none, none)

    def position_loop(
        self, memory: HorizontalMemory, setpoint: Reference, position: ca.SX
    ) -> tuple[ca.SX, HorizontalMemory]:
        """Return the velocity [m/s] to fly."""
        strain = Strain(memory.excess, memory.position_error, memory.pid.error)
        target = self.shaper.step(memory.target, setpoint, strain)
        distance = target.setpoint - position + target.offset
        error = clip_length(distance, self.leash)
        target = replace(target, offset=target.offset + (error - distance))
        wanted = target.velocity + self.position.along(error)
        return wanted, replace(memory, target=target, position_error=error)

    def velocity_loop(
        self, memory: HorizontalMemory, wanted: ca.SX, velocity: ca.SX, limit: ca.SX
    ) -> tuple[ca.SX, HorizontalMemory]:
        """Return the acceleration [m/s^2] to lean for, which is at most `limit`."""
        pid = self.velocity.track(memory.pid, wanted, velocity)
        increment, room = self.velocity.increment(pid), self.velocity.integral_limit
        # Against the tilt limit, the integral may turn but not grow.
        winding = ca.dot(increment, memory.excess) > 0
        room = select(winding, ca.fmin(length(pid.integral), room), room)
        pid = replace(pid, integral=clip_length(pid.integral + increment, room))
        change = self.velocity.output(pid) - memory.correction
        correction = memory.correction + self.correction_blend * change
        asked = memory.target.acceleration + correction
        excess = (ca.sumsqr(asked) > limit**2) * asked
        memory = replace(memory, pid=pid, correction=correction, excess=excess)
        return across_first(asked, memory.target.velocity, limit), memory
