"""A wind limit as a customer needs it: mean and gust, its cause, and how much of it was flown."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from stillair.base.chunks import Workers
from stillair.base.progress import progress
from stillair.control.controllers.stock.px4.controller import hover_command
from stillair.control.controllers.stock.px4.parameters import PARAMETERS
from stillair.sim.setup import physics_rate
from stillair.studies.entrant import Entrant
from stillair.studies.limits.causes import THRUST_FLOOR, commonest_cause
from stillair.studies.limits.gusts import gust_speed
from stillair.studies.limits.plan import Plan
from stillair.studies.limits.runs import DrawnRuns, draw_runs
from stillair.studies.limits.sweep import STRIDE, Sweep, Sweeper, make_axes


@dataclass(frozen=True)
class LoggedWind:
    """The air that a vehicle's log shows. None is what it does not show."""

    file: str
    mean_m_s: float | None  # 0 if it cannot be told from still air
    airspeed_m_s: float | None  # at which the drag was measured


@dataclass(frozen=True)
class Mended:
    """The limit on the same gains, once the setting that plainly caused the first is put right."""

    settings: dict[str, float]
    wind_limit_m_s: float | None
    gust_limit_m_s: float | None
    wind_cause: str


@dataclass(frozen=True)
class WindLimit:
    """The speeds are None if the controller fails even in calm air."""

    mean_m_s: float | None
    gust_m_s: float | None
    cause: str  # as `commonest_cause` names it, or "range" if no wind failed
    sweep: Sweep = field(repr=False)
    mended: Mended | None = None

    def beyond(self, logged: LoggedWind | None) -> float | None:
        """Return by how much [m/s] the mean exceeds that in a log, if both are known."""
        if self.mean_m_s is None or logged is None or logged.mean_m_s is None:
            return None
        return self.mean_m_s - logged.mean_m_s


def _sweep(
    entrant: Entrant, plan: Plan, runs: DrawnRuns, added_delay: float, workers: Workers
) -> WindLimit:
    scenario, rollout = plan.scenario, runs.rollout(entrant.first, added_delay)
    axis = make_axes(scenario, plan.vehicle, plan.wind_step, plan.max_wind)["wind"]
    sources = [lambda value, count: runs.batch(rollout, axis.changes(value), count)]
    sweeper = Sweeper(sources, plan.rule, plan.vehicle.hover_thrust.mean(), workers)
    most = len(axis.values) // STRIDE + STRIDE if plan.in_strides else len(axis.values)
    with progress(f"{entrant.label}: wind", most) as advance:
        sweep = (sweeper.search if plan.in_strides else sweeper.sweep)(axis.values, advance)
    cause = "range"
    if level := sweep.first_failure:
        changes = axis.changes(level.value)
        failures = (runs.failure(rollout, changes, run) for run in level.failed_runs)
        cause = commonest_cause(failures, entrant.first, plan.max_error, scenario.settle)
    if sweep.limit is None:
        return WindLimit(None, None, cause, sweep)
    gust = math.floor(10 * gust_speed(scenario, sweep.limit, plan.reliability) + 1e-6) / 10
    return WindLimit(sweep.limit, max(gust, sweep.limit), cause, sweep)


def sweep_wind(
    entrant: Entrant, plan: Plan, runs: DrawnRuns, added_delay: float, workers: Workers
) -> WindLimit:
    """Raise the mean wind. The build has room for `added_delay` [s], to serve other sweeps too."""
    found, ready = _sweep(entrant, plan, runs, added_delay, workers), entrant.first
    if found.cause != "thrust_floor":
        return found
    hover = hover_command(ready.vehicle, ready.settings["THR_MDL_FAC"])
    lower = {THRUST_FLOOR: max(round(hover / 2, 2), PARAMETERS[THRUST_FLOOR].low)}
    if lower[THRUST_FLOOR] >= ready.settings[THRUST_FLOOR]:
        return found
    mended = replace(entrant, copies=[replace(ready, settings={**ready.settings, **lower})])
    then = _sweep(mended, plan, runs, added_delay, workers)
    return replace(found, mended=Mended(lower, then.mean_m_s, then.gust_m_s, then.cause))


def drawn_runs(plan: Plan, entrants: Sequence[Entrant]) -> DrawnRuns:
    """Draw the runs that all these entrants fly."""
    draws = draw_runs(plan.scenario, plan.vehicle, plan.uncertainty, plan.any_side, plan.rule.runs)
    rate = physics_rate(entrant.first.rate for entrant in entrants)
    return DrawnRuns(plan.scenario, plan.vehicle, draws, rate)


def wind_limits(entrants: Sequence[Entrant], plan: Plan, workers: Workers) -> list[WindLimit]:
    """Find each entrant's wind limit alone, on the same runs."""
    runs = drawn_runs(plan, entrants)
    return [sweep_wind(entrant, plan, runs, 0.0, workers) for entrant in entrants]
