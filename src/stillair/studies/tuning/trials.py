"""The flights that judge a candidate: the scenario, a spread around it, upsets and delays."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from stillair.control.ready import ReadyController
from stillair.kernel import Workload
from stillair.model.perturbation import Ranges, draw_agreeing
from stillair.model.vehicle import Vehicle
from stillair.scenario.perturbed import perturbed, scenario_variables
from stillair.scenario.schema import Scenario
from stillair.sim.recorders import SETTLED_CHATTER
from stillair.sim.rollout import Columns, Rollout

UPSETS: tuple[dict[str, Any], ...] = (
    {"start_tilt": 140},
    {"start_tilt": -140, "start_yaw": 90, "delay": 0.03},
    {"start_tilt": 180},
    {"start": (20, 0, 0), "start_yaw": 180},
    {"start": (0, -20, 0), "delay": 0.03},
    {"start": (3, 3, -8), "start_tilt": 60, "start_yaw": -150, "delay": 0.03},
)
DELAYS = 0.005 * np.arange(1, 11)  # s beyond the scenario's, each flown from a small offset
NEEDED_DELAYS = 6  # The first of them, up to 30 ms, must settle.
SETTLED_ERROR = 0.01  # m


@dataclass(frozen=True)
class Flights:
    """Figures of several runs. A crashed run has NaN for its error and its chatter."""

    rmse: np.ndarray  # m
    chatter: np.ndarray  # a rotor's mean change of thrust in a step, over its hover thrust

    @property
    def crashes(self) -> int:
        """The number of runs that crashed."""
        return int(np.isnan(self.rmse).sum())


@dataclass(frozen=True)
class Performance:
    """How a controller did in the trials."""

    scenario: Flights
    spread: Flights
    upsets: np.ndarray  # What is left at the end of each, over what counts as settled.
    delays: np.ndarray  # the same

    @property
    def demands(self) -> np.ndarray:
        """The figures that must be at most 1."""
        return np.r_[self.upsets, self.delays[:NEEDED_DELAYS]]

    @property
    def recoveries(self) -> int:
        """The number of upsets from which it settled."""
        return int((self.upsets <= 1).sum())

    @property
    def delay_margin(self) -> float:
        """The added delay [s] up to which every one tried settled."""
        return round(float(np.r_[0, DELAYS][np.cumprod(self.delays <= 1).sum()]), 6)


@dataclass(frozen=True)
class Draw:
    """The runs that all of a generation flies, with their packed conditions."""

    first_run: int
    scenario: np.ndarray
    spread: np.ndarray


def _other_weather(s: Scenario, rng: np.random.Generator) -> Scenario:
    """Draw wind and sensor noise around the scenario's."""

    def about(value: float, part: float) -> float:
        return value * rng.uniform(1 - part, 1 + part)

    return replace(
        s,
        wind=about(s.wind, 0.3) + rng.uniform(0, 2),
        wind_from=rng.uniform(0, 360),
        turbulence=about(max(s.turbulence, 0.15), 0.3),
        gust=about(s.gust, 0.3),
        noise=about(max(s.noise or 0, 1), 0.5),
    )


def _conditions(rollout: Rollout, scenarios: Iterable[Scenario]) -> np.ndarray:
    return np.array([rollout.setup.packed(s) for s in scenarios])


class Trials:
    """Kernels for any controller with the structure of `start`."""

    def __init__(self, start: ReadyController, scenario: Scenario, vehicle: Vehicle) -> None:
        self._scenario, self._hover = scenario, vehicle.hover_thrust.mean()
        self._vehicle, self._variables = vehicle, scenario_variables(scenario, vehicle)
        self._ranges = Ranges.of(self._variables, "tuning")
        longest = scenario.delay + max(DELAYS[-1], self._ranges["delay"][1] - vehicle.delay)
        self._windy = Rollout(
            start, replace(scenario, delay=longest, turbulence=1, noise=1), vehicle
        )
        # Settling is judged in still air on the true state, where nothing else leaves an error.
        calm = Scenario(duration=20, settle=16, delay=longest, crash_distance=100)
        calm = replace(calm, physics=scenario.physics, unsteady=0, lead_in=0)
        self._calm = Rollout(start, calm, vehicle)
        late: list[dict[str, Any]] = [{"start": (0.5, 0.3, 0.2), "delay": x} for x in DELAYS]
        cases = (
            case | {"delay": scenario.delay + case.get("delay", 0)} for case in (*UPSETS, *late)
        )
        self._stress = _conditions(self._calm, (replace(calm, **case) for case in cases))

    def draw(self, first_run: int, scenario_runs: int, spread_runs: int) -> Draw:
        """Draw runs. The scenario's seed and `first_run` fix them."""
        rng = np.random.default_rng([self._scenario.seed, first_run])
        own = _conditions(self._windy, [self._scenario]).repeat(scenario_runs, axis=0)
        return Draw(first_run, own, np.array([self._varied(rng) for _ in range(spread_runs)]))

    def _varied(self, rng: np.random.Generator) -> np.ndarray:
        """Pack a run in other weather, on a vehicle that is not quite as described."""
        scenario, values = _other_weather(self._scenario, rng), self._ranges.draw(rng)
        values |= draw_agreeing(self._variables, 1, rng)
        return self._windy.setup.packed(*perturbed(scenario, self._vehicle, values))

    def workloads(self, controllers: Iterable[ReadyController]) -> list[Workload]:
        """List its two programs, with their numbers for these controllers and a sample draw."""
        parameters = [controller.parameters for controller in controllers]
        return [
            Workload(self._windy.program, (self._windy.inputs, self.draw(0, 1, 8), parameters)),
            Workload(self._calm.program, (self._calm.inputs, self._stress)),
        ]

    def fly(self, controller: ReadyController, draw: Draw) -> Performance:
        """Fly a controller through a draw, the upsets and the delays."""
        conditions, own = np.r_[draw.scenario, draw.spread], len(draw.scenario)
        windy = self._flights(self._windy.varied(controller, conditions, draw.first_run))
        calm = self._flights(self._calm.varied(controller, self._stress, 0))
        left = np.maximum(calm.rmse / SETTLED_ERROR, calm.chatter / SETTLED_CHATTER)
        left = np.where(np.isnan(left), np.inf, left)
        return Performance(
            Flights(windy.rmse[:own], windy.chatter[:own]),
            Flights(windy.rmse[own:], windy.chatter[own:]),
            left[: len(UPSETS)],
            left[len(UPSETS) :],
        )

    def _flights(self, figures: Columns) -> Flights:
        return Flights(figures["rmse_m"].astype(float), figures["thrust_change_n"] / self._hover)
