"""The vehicles that may be the true one, on all of which tuned gains must be safe."""

import numpy as np

from stillair.model.airframe_variables import agreeing_values
from stillair.model.perturbation import GUESSED, Ranges, Values, draw_uncertain
from stillair.model.vehicle import Vehicle
from stillair.scenario.perturbed import scenario_variables
from stillair.scenario.schema import Scenario

DRAWS = 48  # of a vehicle without a log behind it


def allowed_vehicles(scenario: Scenario, vehicle: Vehicle) -> list[Values]:
    """List all that agree with the vehicle's log, with a draw of each number that it leaves open.

    Such a number is drawn from its uncertainty or, if it claims none, from the usual range.
    """
    variables, rng = scenario_variables(scenario, vehicle), np.random.default_rng(scenario.seed)
    usual = Ranges.of(variables, "tuning")
    return [
        usual.draw(rng) | draw_uncertain(variables, 1, rng) | agreeing
        for agreeing in agreeing_values(vehicle) or [{}] * DRAWS
    ]


def shows_inner_loops(vehicle: Vehicle) -> bool:
    """Tell whether it is known how quickly the vehicle answers its motors in roll and pitch."""
    if vehicle.evidence:
        return {"roll", "pitch"} <= set(vehicle.evidence.shown)
    return all(vehicle.source[key] not in GUESSED for key in ("inertia", "motor_lag"))
