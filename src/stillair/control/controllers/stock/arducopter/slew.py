"""The slew limiter, which lowers a PID's P and D gains while their output oscillates too fast."""

from dataclasses import dataclass

import casadi as ca

from stillair.control.controllers.stock.filters import blend
from stillair.kernel import select

SLOPE_CUTOFF = 25.0  # Hz
HALF_CYCLE = 0.3  # s, of the slowest oscillation that it looks for
RELEASE_TIME = 1.0  # s
STEEPNESS = 1.5  # of the fall in gain, over the excess
REVERSALS = 4  # swings past the limit, in turn up and down, that count as an oscillation
LONG_AGO = 60.0  # s


@dataclass(frozen=True)
class SlewMemory:
    """What the limiter of one axis remembers. Pairs are upward, then downward."""

    output: ca.SX
    slope: ca.SX  # 1/s
    peaks: ca.SX  # of the slope
    peak_ages: ca.SX  # s
    direction: ca.SX  # of the last swing past the limit: 1 or -1
    swing_ages: ca.SX  # s, newest first
    severity: ca.SX  # 1/s: the smoothed slope of the oscillation

    @classmethod
    def calm(cls) -> SlewMemory:
        """Return the memory after a long, quiet time."""
        none, long_ago = ca.SX(0), LONG_AGO * ca.SX.ones(REVERSALS)
        return cls(none, none, ca.SX.zeros(2), ca.SX.zeros(2), none, long_ago, none)


@dataclass(frozen=True)
class SlewLimiter:
    """The limiter of one axis."""

    limit: ca.SX  # of the output's slope, 1/s
    period: ca.SX  # s
    slope_blend: ca.SX

    @classmethod
    def of(cls, limit: float, rate: float) -> SlewLimiter:
        """Set it up for steps at `rate` [Hz]."""
        return cls(limit, 1 / rate, blend(SLOPE_CUTOFF, rate))

    def watch(self, memory: SlewMemory, output: ca.SX) -> SlewMemory:
        """Take in the sum of the P and D terms."""
        change = (output - memory.output) / self.period
        slope = memory.slope + self.slope_blend * (change - memory.slope)
        release = self.period / RELEASE_TIME

        both_ways = ca.vertcat(slope, -slope)
        peak_ages = (both_ways <= memory.peaks) * (memory.peak_ages + self.period)
        peaks = ca.fmax(both_ways, memory.peaks * (1 - release * (peak_ages > HALF_CYCLE)))

        swings = ca.logic_and(ca.fabs(slope) > self.limit, slope * memory.direction <= 0)
        ages = ca.fmin(memory.swing_ages + self.period, LONG_AGO)
        swung = ca.copysign(1, slope), ca.vertcat(0, ages[:-1])
        direction, ages = select(swings, swung, (memory.direction, ages))

        overdue = ca.fmax(ages[-1] - (REVERSALS / 2 + 1) * HALF_CYCLE, 0)
        present = ca.sum1(ca.fmin(peaks, 10 * self.limit)) / 2 * ca.exp(-overdue / RELEASE_TIME)
        severity = ca.fmin(memory.severity + 2 * release * (present - memory.severity), present)
        return SlewMemory(output, slope, peaks, peak_ages, direction, ages, severity)

    def gain(self, memory: SlewMemory) -> ca.SX:
        """Return the share of the P and D terms that passes."""
        return self.limit / (self.limit + STEEPNESS * ca.fmax(memory.severity - self.limit, 0))
