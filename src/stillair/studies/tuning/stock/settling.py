"""Stability margins: whether each vehicle settles in still air when it is put under strain."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from stillair.control.ready import ReadyController
from stillair.kernel import pack
from stillair.model.perturbation import Values
from stillair.scenario.perturbed import SCALES, perturbed
from stillair.scenario.schema import Scenario
from stillair.sim.rollout import Rollout
from stillair.studies.tuning.stock.gains import with_gains, with_stiffer_outer_loops

LONGEST_DELAY = 0.03  # s that a strain adds, at most
DURATION, JUDGED_FROM = 10, 7.5  # s
NUDGE = (0.3, 0.3, 0.15)  # m off the setpoint at the start
SHOVE = (1.0, 1.0, 0.3)  # m, far enough to reach the limits of tilt, rate and acceleration
SETTLED_ERROR = 0.1  # of the distance at the start
SETTLED_ACTIVITY = 0.05  # a rotor's changes of thrust in a second, over its hover thrust
CRASHED = 1e4  # in place of what is left


@dataclass(frozen=True)
class Strain:
    """A way to make a vehicle harder to fly than the log showed it."""

    delay: float = 0.0  # s more
    outer_gain: float = 1.0  # factor on the position and velocity loops
    inner_gain: float = 1.0  # factor on the torque for each unit of inertia
    mass: float = 1.0  # factor, with the inertia left as it is
    start: tuple[float, float, float] = NUDGE


class Settling:
    """Flights of any gains on each vehicle under each strain."""

    def __init__(
        self, start: ReadyController, scenario: Scenario, allowed: Sequence[Values]
    ) -> None:
        self.allowed, self._vehicle = allowed, start.vehicle
        self._calm = Scenario(
            **{key: getattr(scenario, key) for key in ("physics", "delay", "com_offset", *SCALES)},
            duration=DURATION,
            settle=JUDGED_FROM,
            lead_in=0,
            unsteady=0,
        )
        room = delay_room(start, scenario, allowed)
        self._rollout = Rollout(start, replace(self._calm, delay=room), start.vehicle)
        self._rows: dict[tuple[Strain, int], np.ndarray] = {}

    def _row(self, strain: Strain, vehicle: int) -> np.ndarray:
        strain = replace(strain, outer_gain=1.0)
        if (strain, vehicle) not in self._rows:
            s, true = perturbed(self._calm, self._vehicle, self.allowed[vehicle])
            s = replace(
                s,
                delay=s.delay + strain.delay,
                inertia_scale=s.inertia_scale / strain.inner_gain,
                mass_scale=s.mass_scale * strain.mass,
                start=strain.start,
                start_tilt=3,
            )
            self._rows[strain, vehicle] = self._rollout.setup.packed(s, true)
        return self._rows[strain, vehicle]

    def left(self, controller: ReadyController, cases: Sequence[tuple[Strain, int]]) -> np.ndarray:
        """Return what is left of the start in each case, over what counts as settled."""
        if "guided_shaping" in controller.settings:  # It would smooth the start's error away.
            controller = with_gains(controller, {"guided_shaping": 0})
        gains = {
            factor: pack(with_stiffer_outer_loops(controller, factor).parameters)
            for factor in {strain.outer_gain for strain, _ in cases}
        }
        figures = self._rollout.each(
            np.array([gains[strain.outer_gain] for strain, _ in cases]),
            np.array([self._row(*case) for case in cases]),
        )
        hover = self._vehicle.hover_thrust.mean()
        activity = figures["thrust_change_n"] * controller.rate / hover
        error = figures["rmse_m"] / np.linalg.norm([strain.start for strain, _ in cases], axis=1)
        left = np.maximum(error / SETTLED_ERROR, activity / SETTLED_ACTIVITY)
        return np.nan_to_num(left, nan=CRASHED)


def delay_room(start: ReadyController, scenario: Scenario, allowed: Sequence[Values]) -> float:
    """Return the added delay [s] that a kernel must have room for."""
    own = start.vehicle.delay
    longest = max(float(values.get("delay", own)) for values in allowed)
    return scenario.delay + max(longest - own, 0) + LONGEST_DELAY
