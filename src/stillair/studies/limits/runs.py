"""The runs of `limits`: each keeps its own vehicle and wind direction at every level."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from stillair.control.ready import ReadyController
from stillair.model.perturbation import Values, draw_uncertain
from stillair.model.vehicle import Vehicle
from stillair.scenario.groups import FILTER_SETTINGS
from stillair.scenario.perturbed import SCALES, perturbed, scenario_variables
from stillair.scenario.schema import Scenario
from stillair.sim.rollout import Batch, Rollout
from stillair.sim.setup import FlightSetup
from stillair.studies.limits.causes import Failure

KEPT_IN_STILL_AIR = ("physics", "sensors", "seed", "delay", "com_offset", *SCALES, *FILTER_SETTINGS)


@dataclass(frozen=True)
class Draw:
    """What one run has of its own."""

    values: Values  # of what is uncertain
    wind_from: float  # degrees


def draw_runs(
    scenario: Scenario, vehicle: Vehicle, uncertainty: float, any_side: bool, runs: int
) -> list[Draw]:
    """Draw each run's true vehicle and, with `any_side`, its wind direction."""
    rng = np.random.default_rng(scenario.seed)
    variables = scenario_variables(scenario, vehicle)
    drawn = (
        (draw_uncertain(variables, uncertainty, rng), rng.uniform(0, 360)) for _ in range(runs)
    )
    return [Draw(values, side if any_side else scenario.wind_from) for values, side in drawn]


def still_air(scenario: Scenario) -> Scenario:
    """Make the flight that shows an oscillation: a small step, after which nothing disturbs it."""
    kept = {key: getattr(scenario, key) for key in KEPT_IN_STILL_AIR}
    quiet: dict[str, Any] = {"noise": 0, "vibration": 0, "unsteady": 0}
    return Scenario(**kept, **quiet, start=(0.1, 0.06, 0.04), duration=12, settle=10)


class DrawnRuns:
    """Drawn runs in a scenario, ready for any controller, wind, delay and payload."""

    def __init__(
        self, scenario: Scenario, vehicle: Vehicle, draws: Sequence[Draw], physics_rate: int
    ) -> None:
        self._setup = FlightSetup(scenario, vehicle, physics_rate, physics_rate)
        flights = [
            perturbed(replace(scenario, wind_from=draw.wind_from), vehicle, draw.values)
            for draw in draws
        ]
        self.draws = draws
        self._max_thrusts = [true.max_thrust for _, true in flights]
        self._longest_delay = max(true.delay for _, true in flights)
        self._lighter = np.array([[vehicle.mass / true.mass] for _, true in flights])
        self._nominal = self._setup.packed(scenario)
        self._rows = np.array([self._setup.packed(*flight) for flight in flights])

    def rollout(self, controller: ReadyController, added_delay: float) -> Rollout:
        """Build a controller in, with room for up to `added_delay` [s] in every run."""
        setup = self._setup
        scenario = replace(setup.scenario, delay=setup.scenario.delay + added_delay)
        slowest = replace(setup.vehicle, delay=self._longest_delay)
        return Rollout(controller, scenario, slowest, setup.physics_rate)

    def batch(self, rollout: Rollout, changes: dict[str, Any], runs: int) -> Batch:
        """Take the first `runs`, with changes to the scenario's `wind`, `delay` or `mass_scale`."""
        # A level changes few of the numbers, so each run need be packed only once.
        level, rows = (
            self._setup.packed(replace(self._setup.scenario, **changes)),
            self._rows[:runs],
        )
        if "mass_scale" in changes:  # A payload weighs the same, whatever mass a run has drawn.
            conditions = rows + (level - self._nominal) * self._lighter[:runs]
        else:
            conditions = np.where(level != self._nominal, level, rows)
        return Batch(rollout, range(len(conditions)), conditions)

    def failure(self, rollout: Rollout, changes: dict[str, Any], run: int) -> Failure:
        """Fly one run again, keeping every step."""
        alone = self.batch(rollout, changes, run + 1).part(range(run, run + 1))
        _, trace = rollout.trace(run, conditions=alone.conditions)
        return Failure(trace, self._max_thrusts[run])
