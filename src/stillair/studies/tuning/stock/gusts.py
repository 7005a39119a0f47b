"""Flights in gusts, on the vehicles that may be the true one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from stillair.control.ready import ReadyController
from stillair.model.perturbation import Values
from stillair.scenario.perturbed import perturbed
from stillair.scenario.schema import Scenario
from stillair.sim.rollout import Rollout
from stillair.studies.tuning.stock.settling import delay_room

USUAL_WIND, USUAL_TURBULENCE = 6.0, 0.2  # m/s, and its deviation over that
GOLDEN_ANGLE = 137.5  # degrees; any number of such steps spreads evenly around the compass


def in_gusts(scenario: Scenario) -> Scenario:
    """Add what a scenario lacks for tuning a real drone: wind, gusts in it, and noisy sensors."""
    if not (scenario.files.wind or scenario.gust):
        wind, turbulence = scenario.wind or USUAL_WIND, scenario.turbulence or USUAL_TURBULENCE
        scenario = replace(scenario, wind=wind, turbulence=turbulence)
    return scenario if scenario.has_estimator else replace(scenario, sensors="rtk", noise=None)


@dataclass(frozen=True)
class Errors:
    """Figures of several runs. Those of a crashed run are NaN."""

    true: np.ndarray  # m, RMSE of the true position
    estimated: np.ndarray  # m, RMSE of the estimate against the setpoint
    activity: np.ndarray  # a rotor's changes of thrust in a second, over its hover thrust

    @property
    def crashes(self) -> int:
        """The number of runs that crashed."""
        return int(np.isnan(self.true).sum())


class Gusts:
    """Flights of any gains in the scenario."""

    def __init__(
        self, start: ReadyController, scenario: Scenario, allowed: Sequence[Values]
    ) -> None:
        self._scenario, self._vehicle, self._allowed = scenario, start.vehicle, allowed
        room = delay_room(start, scenario, allowed)
        self._rollout = Rollout(start, replace(scenario, delay=room), start.vehicle)

    def as_described(self, runs: int) -> np.ndarray:
        """Pack the scenario's own runs."""
        return np.tile(self._rollout.setup.packed(self._scenario), (runs, 1))

    def on_allowed(self, vehicles: Sequence[int], delay: float = 0.0) -> np.ndarray:
        """Pack a run of each of these vehicles with more delay [s], in wind from all sides."""
        rows = []
        for at in vehicles:
            s, true = perturbed(self._scenario, self._vehicle, self._allowed[at])
            s = replace(s, delay=s.delay + delay, wind_from=(s.wind_from + at * GOLDEN_ANGLE) % 360)
            rows.append(self._rollout.setup.packed(s, true))
        return np.array(rows)

    def fly(self, controller: ReadyController, conditions: np.ndarray, first_run: int) -> Errors:
        """Fly packed runs."""
        figures = self._rollout.varied(controller, conditions, first_run)
        activity = figures["thrust_change_n"] * controller.rate / self._vehicle.hover_thrust.mean()
        true, estimated = (figures[key].astype(float) for key in ("rmse_m", "estimated_rmse_m"))
        return Errors(true, estimated, activity)
