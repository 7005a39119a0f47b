"""Several controllers, each flown through the same winds and noise."""

import dataclasses
import itertools
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from stillair.base.chunks import Workers, local_threads, run_chunks
from stillair.base.progress import progress
from stillair.control.controllers.stock.twin import weighting_of
from stillair.model.vehicle import Vehicle
from stillair.scenario.schema import Scenario
from stillair.sim.crashes import LEAD_IN_MEANING, count_causes, describe
from stillair.sim.rollout import Batch, Columns, Rollout, fly_batches
from stillair.sim.setup import physics_rate
from stillair.studies.entrant import Entrant
from stillair.studies.flight import Flight, record_flight
from stillair.studies.intervals import Interval, mean_and_interval

TIE = 1e-5  # m; a smaller difference is rounding


@dataclass(frozen=True)
class Result:
    """One controller's figures: means over the runs that did not crash, or None if all did."""

    controller: str
    rank: int  # 1 is best: fewer crashes first, then lower RMSE
    runs: int  # flights, over all training seeds
    crashes: int
    rmse_m: float | None
    rmse_ci95_m: Interval | None  # of the mean
    rmse_p95_m: float | None  # 95% of the runs are below this
    rmse_xyz_m: list[float] | None
    mean_error_m: float | None
    max_error_m: float | None  # the largest in any run
    thrust_change_n: float | None
    energy: float | None
    faults: int
    physics_steps: int
    # With real sensors: the estimated position against the reference, and against the truth.
    estimated_rmse_m: float | None = None
    estimated_rmse_xyz_m: list[float] | None = None
    estimated_mean_error_m: float | None = None
    estimator_rmse_m: float | None = None
    crash_causes: dict[str, int] = field(default_factory=dict)  # the runs that each ended
    landings: int = 0  # runs that touched down and did not crash
    touchdown_speed_m_s: float | None = None  # the highest in any of those


@dataclass(frozen=True)
class Difference:
    """RMSE of `controller` minus that of `against`, run by run, where neither crashed."""

    controller: str
    against: str
    pairs: int
    rmse_difference_m: float | None
    ci95_m: Interval | None
    better_in: int  # the pairs in which `controller` has the lower RMSE


@dataclass(frozen=True)
class Comparison:
    """The result of `compare`. Index it by a controller's name to get that `Result`."""

    entrants: Sequence[Entrant] = field(repr=False)
    vehicle: Vehicle = field(repr=False)
    scenario: Scenario = field(repr=False)
    by_run: dict[str, Columns] = field(repr=False)  # by controller and figure: seeds x runs
    flights: list[Flight] = field(repr=False)  # each controller's first run, if asked for
    results: list[Result]
    differences: list[Difference]

    def __getitem__(self, controller: str) -> Result:
        return {result.controller: result for result in self.results}[controller]

    @property
    def notes(self) -> list[str]:
        """What a reader of the figures should know."""
        notes = [
            note for e in self.entrants for note in e.notes(self.vehicle, self[e.label].faults)
        ]
        notes += self.scenario.notes + self._unlike_estimates()
        if not self.scenario.is_random:
            notes.append(
                "Nothing in this scenario is random, so its runs are all the same flight. "
                "Add turbulence or noise to see a spread."
            )
        if any(result.crashes for result in self.results):
            notes.append("Crashed runs are left out of the errors.")
        for label, figures in self.by_run.items():
            if early := int((figures["survived_steps"] < 0).sum()):
                notes.append(f"{label} crashed {early} of its runs in {LEAD_IN_MEANING}.")
        if self.scenario.surface:
            notes += filter(None, map(self._endings, self.results))
        return notes

    def _unlike_estimates(self) -> list[str]:
        """Say so if only some fly on an autopilot's estimate."""
        ready = {e.label: e.first for e in self.entrants}
        own = [name for name, x in ready.items() if weighting_of(x.law, x.parameters.inner)]
        if not (self.scenario.has_satellites and 0 < len(own) < len(ready)):
            return []
        return [
            f"The estimate of {', '.join(own)} is as slow as the autopilot's, and the others fly "
            "on a better one. That adds to the true error; docs/stock.md says how to even it."
        ]

    def _endings(self, result: Result) -> str | None:
        """Say how a controller's runs landed or crashed."""
        endings = [f"{n} {describe(why, self.scenario)}" for why, n in result.crash_causes.items()]
        if result.landings:
            endings.append(
                f"{result.landings} landed, at up to {result.touchdown_speed_m_s:.2f} m/s"
            )
        runs = f"Of {result.controller}'s {result.runs} runs"
        return f"{runs}, {'; '.join(endings)}." if endings else None

    def to_dict(self) -> dict[str, Any]:
        """Return what `--json` prints."""
        pairs = zip(self.entrants, self.results, strict=True)
        return {
            "vehicle": self.vehicle.name,
            "results": [e.describe() | dataclasses.asdict(result) for e, result in pairs],
            "differences": [dataclasses.asdict(pair) for pair in self.differences],
            "identical_runs": not self.scenario.is_random,
            "scenario": self.scenario.to_dict(),
            "vehicle_file": self.vehicle.to_dict(),
            "notes": self.notes,
        }


def _summarise(label: str, figures: Columns, ticks: int, same_runs: bool) -> Result:
    kept = ~np.isnan(figures["rmse_m"])
    rmse, interval = mean_and_interval(figures["rmse_m"], same_runs)

    def over_kept(name: str, reduce: Any, **options: Any) -> Any:
        return reduce(figures[name][kept], axis=0, **options).tolist() if kept.any() else None

    of_estimate = [name for name in figures if name.startswith(("estimated_", "estimator_"))]
    touchdowns = figures.get("touchdown_speed_m_s", np.empty(0))
    touchdowns = touchdowns[~np.isnan(touchdowns)]
    return Result(
        controller=label,
        rank=0,
        runs=kept.size,
        crashes=int(kept.size - kept.sum()),
        rmse_m=rmse,
        rmse_ci95_m=interval and (max(interval[0], 0.0), interval[1]),
        rmse_p95_m=over_kept("rmse_m", np.percentile, q=95),
        rmse_xyz_m=over_kept("rmse_xyz_m", np.mean, dtype=float),
        mean_error_m=over_kept("mean_error_m", np.mean, dtype=float),
        max_error_m=over_kept("max_error_m", np.max),
        thrust_change_n=over_kept("thrust_change_n", np.mean, dtype=float),
        energy=over_kept("energy", np.mean, dtype=float),
        faults=int(figures["faults"].sum(dtype=float)),
        physics_steps=kept.size * ticks,
        crash_causes=count_causes(~kept, figures.get("crash_cause")),
        landings=touchdowns.size,
        touchdown_speed_m_s=float(touchdowns.max()) if touchdowns.size else None,
        **{name: over_kept(name, np.mean, dtype=float) for name in of_estimate},
    )


def ranked[Ranked: Any](results: list[Ranked]) -> list[Ranked]:
    """Give each its rank: a smaller share of crashes first, then a lower RMSE."""
    merits = [(result.crashes / result.runs, result.rmse_m or 0.0) for result in results]
    ranks = (1 + sum(other < merit for other in merits) for merit in merits)
    return [dataclasses.replace(r, rank=rank) for r, rank in zip(results, ranks, strict=True)]


def _difference(label: str, against: str, by_run: dict[str, Columns], same: bool) -> Difference:
    gaps = by_run[label]["rmse_m"] - by_run[against]["rmse_m"]
    mean, interval = mean_and_interval(gaps, same, signed=True)
    return Difference(
        label, against, int((~np.isnan(gaps)).sum()), mean, interval, int((gaps < -TIE).sum())
    )


def run_comparison(
    entrants: Sequence[Entrant],
    scenario: Scenario,
    vehicle: Vehicle,
    runs: int,
    workers: Workers = None,
    keep_flights: bool = False,
    advance: Callable[[int], None] | None = None,
) -> Comparison:
    """Fly each copy of each entrant `runs` times. All share one physics step.

    `advance` hears of finished flights, in place of a progress bar.
    """
    rate = physics_rate(entrant.first.rate for entrant in entrants)
    # Built side by side, since on a cold cache the compiler takes longer than the flights.
    built = partial(Rollout, scenario=scenario, vehicle=vehicle, ticks_per_second=rate)
    firsts = list(run_chunks(built, (e.first for e in entrants), local_threads(workers)))
    batches = (
        Batch(rollout, range(runs))
        for entrant, first in zip(entrants, firsts, strict=True)
        for rollout in itertools.chain([first], map(built, entrant.copies[1:]))
    )
    same_runs = not scenario.is_random
    by_run, results, flights = {}, [], []
    with (
        progress("Flying", runs * sum(len(entrant.copies) for entrant in entrants)) as own_bar,
        closing(fly_batches(batches, workers, advance or own_bar)) as by_copy,
    ):
        for entrant, first in zip(entrants, firsts, strict=True):
            flown = list(itertools.islice(by_copy, len(entrant.copies)))
            figures = {
                name: np.stack([seed.pop(name) for seed in flown]) for name in list(flown[0])
            }
            by_run[entrant.label] = figures
            results.append(_summarise(entrant.label, figures, first.ticks, same_runs))
            flights += [record_flight(entrant, first)] if keep_flights else []
    pairs = itertools.combinations(by_run, 2)
    differences = [_difference(later, earlier, by_run, same_runs) for earlier, later in pairs]
    return Comparison(entrants, vehicle, scenario, by_run, flights, ranked(results), differences)
