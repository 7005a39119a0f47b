"""ArduCopter's PID, with low-passes on its target, its error and the error's derivative."""

from dataclasses import dataclass, replace

import casadi as ca

from stillair.control.contract import Settings
from stillair.control.controllers.stock.arducopter.slew import SlewLimiter, SlewMemory
from stillair.control.controllers.stock.arducopter.square_root import limit_or_none
from stillair.control.controllers.stock.filters import blend
from stillair.model.rotation import clip


@dataclass(frozen=True)
class PidMemory:
    """The filtered signals, and the integral in the output's unit."""

    target: ca.SX
    target_slope: ca.SX
    error: ca.SX
    error_slope: ca.SX
    integral: ca.SX
    slew: SlewMemory | None


@dataclass(frozen=True)
class Pid:
    """The gains of one PID, in SI units. A step is `track`, an update of the integral, `output`."""

    p: ca.SX
    i: ca.SX
    d: ca.SX
    feed_forward: ca.SX
    slope_feed_forward: ca.SX
    integral_limit: ca.SX
    pd_limit: ca.SX
    target_blend: ca.SX
    error_blend: ca.SX
    slope_blend: ca.SX
    period: ca.SX  # s
    slew: SlewLimiter | None

    @classmethod
    def of(
        cls, settings: Settings, prefix: str, rate: float, gain: float = 1.0, unit: float = 1.0
    ) -> Pid:
        """Read the parameters under a `prefix`. `gain` and `unit` bring gains and limits to SI."""

        def read(name: str) -> float:
            return settings.get(f"{prefix}_{name}", 0.0)

        return cls(
            gain * read("P"),
            gain * read("I"),
            gain * read("D"),
            gain * read("FF"),
            gain * read("D_FF"),
            unit * read("IMAX"),
            limit_or_none(unit * read("PDMX")),
            blend(read("FLTT"), rate),
            blend(read("FLTE"), rate),
            blend(read("FLTD"), rate),
            1 / rate,
            SlewLimiter.of(unit * read("SMAX"), rate) if read("SMAX") > 0 else None,
        )

    def start(self, target: ca.SX, integral: ca.SX = 0.0) -> PidMemory:
        """Return the memory after a long time on this target."""
        none = ca.SX.zeros(ca.SX(target).shape)
        slew = SlewMemory.calm() if self.slew else None
        return PidMemory(target + none, none, none, none, integral + none, slew)

    def track(self, memory: PidMemory, target: ca.SX, measured: ca.SX) -> PidMemory:
        """Advance the filters."""
        target_step = self.target_blend * (target - memory.target)
        target = memory.target + target_step
        error_step = self.error_blend * (target - measured - memory.error)
        slope_step = self.slope_blend * (error_step / self.period - memory.error_slope)
        slew = memory.slew
        if self.slew and slew:  # It sees the last step's output.
            slew = self.slew.watch(slew, self._pd(memory))
        error, slope = memory.error + error_step, memory.error_slope + slope_step
        return PidMemory(target, target_step / self.period, error, slope, memory.integral, slew)

    def increment(self, memory: PidMemory) -> ca.SX:
        """Return what this step adds to the integral, if nothing holds it."""
        return self.i * self.period * memory.error

    def integrate(self, memory: PidMemory, held: ca.SX) -> PidMemory:
        """Advance the integral within its limit, unless it is `held`. It is 0 without an I gain."""
        limit = self.integral_limit * (self.i > 0)
        integral = memory.integral + (1 - held) * self.increment(memory)
        return replace(memory, integral=clip(integral, -limit, limit))

    def _pd(self, memory: PidMemory) -> ca.SX:
        terms = self.p * memory.error + self.d * memory.error_slope
        if self.slew and memory.slew:
            terms *= self.slew.gain(memory.slew)
        return clip(terms, -self.pd_limit, self.pd_limit)

    def output(self, memory: PidMemory) -> ca.SX:
        """Return the sum of all terms."""
        ahead = self.feed_forward * memory.target + self.slope_feed_forward * memory.target_slope
        return self._pd(memory) + memory.integral + ahead

    def step(
        self, memory: PidMemory, target: ca.SX, measured: ca.SX, saturated: ca.SX
    ) -> tuple[ca.SX, PidMemory]:
        """Return one axis's output. While the motors are `saturated`, the integral only shrinks."""
        memory = self.track(memory, target, measured)
        memory = self.integrate(memory, saturated * (memory.integral * memory.error >= 0))
        return self.output(memory), memory
