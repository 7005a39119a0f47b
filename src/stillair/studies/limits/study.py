"""How much wind, delay and payload each controller takes."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from stillair.base.chunks import Workers
from stillair.base.progress import progress
from stillair.model.agility import MAX_TILT
from stillair.model.airframe_variables import is_identified
from stillair.sim.rollout import Batch
from stillair.sim.setup import physics_rate
from stillair.studies.entrant import Entrant
from stillair.studies.limits.causes import envelope_of
from stillair.studies.limits.plan import Plan
from stillair.studies.limits.rule import default_max_error
from stillair.studies.limits.runs import DrawnRuns, still_air
from stillair.studies.limits.sweep import MAX_DELAY, Axis, Sweep, Sweeper, make_axes
from stillair.studies.limits.wind import LoggedWind, Mended, WindLimit, drawn_runs, sweep_wind

DISCLAIMER = (
    "This is a simulation and no clearance to fly. It has no obstacles or failures, and its air, "
    "rotors and battery are simpler than real ones. Keep well below these limits."
)
LIMIT_NAMES = {"wind": "wind limit", "delay": "delay margin", "payload": "payload limit"}


@dataclass(frozen=True)
class ControllerLimits:
    """One controller's limits. Each is None if it fails even at zero."""

    controller: str
    wind_limit_m_s: float | None  # the mean
    gust_limit_m_s: float | None  # the 3 s gust that goes with it
    wind_cause: str  # what sets those two
    beyond_log_m_s: float | None  # by which the mean exceeds that in the controller's log
    mended: Mended | None
    delay_margin_s: float | None
    payload_limit_kg: float | None
    # By axis: "crash", "error" or "oscillation"; or "range" if no level failed.
    limited_by: dict[str, str]
    sweeps: dict[str, Sweep] = field(repr=False)

    @classmethod
    def of(
        cls, label: str, wind: WindLimit, others: dict[str, Sweep], logged: LoggedWind | None
    ) -> ControllerLimits:
        """Read the limits off the sweeps."""
        sweeps = {"wind": wind.sweep, **others}
        failures = {name: sweep.first_failure for name, sweep in sweeps.items()}
        causes = {name: level.cause if level else "range" for name, level in failures.items()}
        in_wind = wind.mean_m_s, wind.gust_m_s, wind.cause, wind.beyond(logged), wind.mended
        return cls(label, *in_wind, sweeps["delay"].limit, sweeps["payload"].limit, causes, sweeps)

    @property
    def wind(self) -> WindLimit:
        """The wind limit alone."""
        speeds = self.wind_limit_m_s, self.gust_limit_m_s
        return WindLimit(*speeds, self.wind_cause, self.sweeps["wind"], self.mended)

    @property
    def faults(self) -> int:
        """The control steps that were not ok, in flights within the limits that did not crash."""
        within = (level for s in self.sweeps.values() for level in s.levels[: s.passed])
        return sum(level.faults for level in within)


@dataclass(frozen=True)
class Limits:
    """The result of `limits`. Index it by a controller's name to get its `ControllerLimits`."""

    entrants: Sequence[Entrant] = field(repr=False)
    plan: Plan = field(repr=False)
    results: list[ControllerLimits]
    logged: Mapping[str, LoggedWind] = field(default_factory=dict)  # by controller, if it is a log

    def __getitem__(self, controller: str) -> ControllerLimits:
        return {result.controller: result for result in self.results}[controller]

    @property
    def notes(self) -> list[str]:
        """What a reader of the figures should know."""
        notes = []
        for entrant, result in zip(self.entrants, self.results, strict=True):
            notes += entrant.notes(self.plan.vehicle, result.faults) + self._missing(result)
        scenario = self.plan.scenario
        if is_identified(self.plan.vehicle) and all(
            envelope_of(entrant.first).tilt == MAX_TILT for entrant in self.entrants
        ):
            notes.append(
                "These controllers lean further than an autopilot allows. For the limit of the "
                "drone as it flies today, name its log or parameter file in --controllers."
            )
        room = default_max_error(scenario, self.plan.reliability)
        if scenario.sensors == "gps" and scenario.noise_level and self.plan.max_error < room:
            notes.append(
                f"The GPS's wander may be what sets these limits: only a --max-error of {room:g} m "
                "is clear of it. To judge the controllers alone, give --sensors rtk or mocap."
            )
        windy = dataclasses.replace(scenario, wind=self.plan.max_wind)  # The sweep brings the wind.
        return [*self._guessed(), *notes, *windy.notes, DISCLAIMER]

    def _guessed(self) -> list[str]:
        sentences = [
            f"The {LIMIT_NAMES[axis]} rests on a guess of {', '.join(keys)}."
            for axis, keys in self.plan.guesses.items()
            if keys
        ]
        advice = "Measure these before you rely on a limit, and give them in the vehicle file."
        return [" ".join([*sentences, advice])] if sentences else []

    def _missing(self, result: ControllerLimits) -> list[str]:
        plan, name, notes = self.plan, result.controller, []
        calm, prompt = (result.sweeps[axis].levels[0] for axis in ("wind", "delay"))
        if result.wind_limit_m_s is None:
            notes.append(
                f"{name} has no wind limit: in calm air, {calm.crashes} of {calm.runs} runs "
                f"crash, and {calm.strays} stray past {plan.max_error:g} m."
                + " --uncertainty 0 shows if the vehicle's uncertainty is why."
                * bool(plan.spreads)
            )
        elif result.sweeps["payload"].limit is None:
            notes.append(
                f"{name} has no delay margin or payload limit, since it fails in the wind of "
                f"{plan.scenario.wind:g} m/s in which they are flown. Lower --wind."
            )
        if result.delay_margin_s is None and result.payload_limit_kg is not None:
            notes.append(
                f"{name} has no delay margin: with none added, its thrust does not settle in "
                f"still air in {prompt.oscillations} of {prompt.runs} runs. Its other limits allow "
                "that oscillation. Lower its gains, or measure the vehicle more closely."
            )
        if result.limited_by["wind"] == "range":
            notes.append(
                f"{name} passes in every wind up to --max-wind, so its limit is at least "
                f"{plan.max_wind:g} m/s. Check that the vehicle's drag is right."
            )
        return notes

    def to_dict(self) -> dict[str, Any]:
        """Return what `--json` prints."""
        pairs = zip(self.entrants, self.results, strict=True)
        return {
            "vehicle": self.plan.vehicle.name,
            "results": [e.describe() | dataclasses.asdict(result) for e, result in pairs],
            "logged_wind": {name: vars(wind) for name, wind in self.logged.items()},
            "assumptions": self.plan.to_dict(),
            "scenario": self.plan.scenario.to_dict(),
            "vehicle_file": self.plan.vehicle.to_dict(),
            "notes": self.notes,
        }


def _source(runs: DrawnRuns, entrant: Entrant, axis: Axis) -> Callable[[float, int], Batch]:
    rollout = runs.rollout(entrant.first, MAX_DELAY)  # One build then serves every axis.
    return lambda value, count: runs.batch(rollout, axis.changes(value), count)


def run_limits(
    entrants: Sequence[Entrant],
    plan: Plan,
    logged: Mapping[str, LoggedWind],
    workers: Workers = None,
) -> Limits:
    """Sweep each entrant through wind, delay and payload. All fly the same runs."""
    scenario, vehicle = plan.scenario, plan.vehicle
    windy = drawn_runs(plan, entrants)
    rate = physics_rate(entrant.first.rate for entrant in entrants)
    still = DrawnRuns(still_air(scenario), vehicle, windy.draws, rate)
    axes = make_axes(scenario, vehicle, plan.wind_step, plan.max_wind)
    results = []
    for entrant in entrants:
        wind, sweeps = sweep_wind(entrant, plan, windy, MAX_DELAY, workers), {}
        # Past its delay margin a vehicle can shake at full thrust and still hold its place.
        for name, flights in (("delay", (windy, still)), ("payload", (windy,))):
            sources = [_source(runs, entrant, axes[name]) for runs in flights]
            sweeper = Sweeper(sources, plan.rule, vehicle.hover_thrust.mean(), workers)
            with progress(f"{entrant.label}: {name}", len(axes[name].values)) as advance:
                sweeps[name] = sweeper.sweep(axes[name].values, advance)
        results.append(ControllerLimits.of(entrant.label, wind, sweeps, logged.get(entrant.label)))
    return Limits(entrants, plan, results, logged)
