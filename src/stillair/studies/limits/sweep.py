"""A sweep: one controller flown at rising levels of wind, delay or payload."""

import math
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass

import numpy as np

from stillair.base.chunks import Workers
from stillair.model.vehicle import Vehicle
from stillair.scenario.schema import Scenario
from stillair.sim.recorders import SETTLED_CHATTER
from stillair.sim.rollout import Batch, Columns, fly_batches
from stillair.studies.limits.rule import Rule

DELAY_STEP, MAX_DELAY = 0.005, 0.1  # s
PAYLOAD_STEPS = 12  # about this many, up to the weight that full thrust can only just hold
RUNS_PAST_LIMIT = 64  # These only fill the plots.
STRIDE = 4  # levels
LISTED_RUNS = 7  # of those that fail at a level; enough to name the cause
HOPELESS = 0.9  # A sweep ends once this share of the runs crash.


@dataclass(frozen=True)
class Axis:
    """What a sweep raises: the scenario's setting `key` is `start + per_unit * value`."""

    key: str
    start: float
    per_unit: float
    values: Sequence[float]

    def changes(self, value: float) -> dict[str, float]:
        """Return the scenario's settings at one of the values."""
        return {self.key: self.start + self.per_unit * value}


def _steps(step: float, last: float) -> list[float]:
    return [round(i * step, 9) for i in range(math.ceil(last / step - 1e-6))] + [last]


def make_axes(
    scenario: Scenario, vehicle: Vehicle, wind_step: float, max_wind: float
) -> dict[str, Axis]:
    """Lay out the mean wind [m/s], the added delay [s] and the added payload [kg]."""
    spare = vehicle.thrust_to_weight * scenario.thrust_scale - scenario.mass_scale
    spare = vehicle.mass * max(spare, 0.1)
    step = float(f"{spare / PAYLOAD_STEPS:.1g}")
    payloads = _steps(step, round(step * (math.ceil(spare / step) + 1), 9))
    return {
        "wind": Axis("wind", 0.0, 1.0, _steps(wind_step, max_wind)),
        "delay": Axis("delay", scenario.delay, 1.0, _steps(DELAY_STEP, MAX_DELAY)),
        "payload": Axis("mass_scale", scenario.mass_scale, 1 / vehicle.mass, payloads),
    }


@dataclass(frozen=True)
class Level:
    """The runs at one value. A run's error is its largest; None stands for a crash."""

    value: float
    runs: int
    failures: int  # the sum of the next three
    crashes: int
    strays: int  # did not crash, but went past the error allowed
    oscillations: int  # did neither, but did not settle in still air; only delays are so tested
    median_error_m: float | None
    high_error_m: float | None  # The share of runs that the rule asks for stay within this.
    faults: int
    failed_runs: list[int]  # the numbers of the first few

    @property
    def cause(self) -> str:
        """The commonest way to fail."""
        counts = {"crash": self.crashes, "error": self.strays, "oscillation": self.oscillations}
        return max(counts, key=counts.__getitem__)


@dataclass(frozen=True)
class Sweep:
    """The levels that were flown, of which the first `passed` met the rule."""

    levels: list[Level]
    passed: int

    @property
    def limit(self) -> float | None:
        """The value up to which every level passed; None if not even zero did."""
        return self.levels[self.passed - 1].value if self.passed else None

    @property
    def first_failure(self) -> Level | None:
        """The level that set the limit; None if the range ended first."""
        return self.levels[self.passed] if self.passed < len(self.levels) else None


@dataclass(frozen=True)
class Sweeper:
    """Flies levels. Each source makes a level's runs: in the scenario, then any in still air."""

    sources: Sequence[Callable[[float, int], Batch]]
    rule: Rule
    hover_thrust: float  # N per rotor
    workers: Workers

    def _level(self, value: float, flown: Columns, still: Columns | None = None) -> Level:
        errors = np.nan_to_num(flown["max_error_m"].astype(float), nan=np.inf, posinf=np.inf)
        crashed, within = np.isinf(errors), errors <= self.rule.max_error
        settled = within
        if still is not None:
            settled = within & (still["thrust_change_n"] <= SETTLED_CHATTER * self.hover_thrust)
        quantiles = np.quantile(errors, [0.5, self.rule.reliability], method="inverted_cdf")
        median, high = (x if math.isfinite(x) else None for x in quantiles.tolist())
        return Level(
            value,
            runs=len(errors),
            failures=int((~settled).sum()),
            crashes=int(crashed.sum()),
            strays=int((~within & ~crashed).sum()),
            oscillations=int((within & ~settled).sum()),
            median_error_m=median,
            high_error_m=high,
            faults=int(flown["faults"][~crashed].sum(dtype=float)),
            failed_runs=np.flatnonzero(~settled)[:LISTED_RUNS].tolist(),
        )

    def _fly(self, values: Sequence[float], runs: int) -> Generator[Level]:
        batches = (source(value, runs) for value in values for source in self.sources)
        with closing(fly_batches(batches, self.workers)) as flown:
            for value in values:
                yield self._level(value, *(next(flown) for _ in self.sources))

    def _passes(self, level: Level) -> bool:
        return level.failures <= self.rule.allowed_failures

    def _rise(self, values: Sequence[float], advance: Callable[[int], None]) -> list[Level]:
        """Fly levels up to the first that fails."""
        levels: list[Level] = []
        with closing(self._fly(values, self.rule.runs)) as rising:
            for level in rising:
                levels.append(level)
                advance(1)
                if not self._passes(level):
                    break
        return levels

    def search(self, values: Sequence[float], advance: Callable[[int], None]) -> Sweep:
        """Go up in strides, and then through the stride that failed. It takes half of the time."""
        strides = [*values[:-1:STRIDE], values[-1]]
        levels = self._rise(strides, advance)
        if len(levels) > 1 and not self._passes(levels[-1]):
            between = [x for x in values if levels[-2].value < x < levels[-1].value]
            levels[-1:-1] = self._rise(between, advance)
        return Sweep(levels, sum(map(self._passes, levels)))

    def sweep(self, values: Sequence[float], advance: Callable[[int], None]) -> Sweep:
        """Go up from zero and stop at the first level that fails; then sketch what lies beyond.

        No level is skipped, so a pass above a failure never counts. To overstate the limit, the
        lowest level that is truly unreliable must pass: one test, with the rule's confidence.
        """
        levels = self._rise(values, advance)
        passed = sum(map(self._passes, levels))
        left = values[len(levels) :]
        with closing(self._fly(left[1::2], RUNS_PAST_LIMIT)) as beyond:
            while levels[-1].crashes < HOPELESS * levels[-1].runs and (more := next(beyond, None)):
                levels.append(more)
        advance(len(left))
        return Sweep(levels, passed)
