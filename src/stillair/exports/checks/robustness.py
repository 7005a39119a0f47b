"""The flight checks: on real sensors, with delay, and across what is not known of the vehicle."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from stillair.base.errors import JobError
from stillair.control.ready import ReadyController
from stillair.exports.checks.flights import Flown, fly_case
from stillair.model.airframe_variables import (
    is_identified,
    mismatch_of,
    true_vehicle,
    vehicle_variables,
)
from stillair.model.perturbation import GUESSED, Variable, at_ends
from stillair.model.vehicle import Vehicle

SAG = 0.2  # of the thrust, lost to a tired battery
AUTOPILOT_DELAY = 0.002  # s that the autopilot takes to pass a command on
DELAY_MARGIN = 0.008  # s more, with which it must still settle


@dataclass(frozen=True)
class Guess:
    """A number that was not measured, or was measured with a stated uncertainty."""

    parameter: str
    source: str
    value: Any
    flown: list[Any]  # the true values that were tried; none if it is only listed


@dataclass(frozen=True)
class GuessCheck:
    """The guesses, and the flights that survived them."""

    guesses: list[Guess]
    sensors: str
    flights: int
    max_error_m: float
    oscillates_if: list[str]  # the ends of guesses at which it stays up, but does not settle


def _varied(vehicle: Vehicle, physics: str) -> dict[str, Variable]:
    """Return the uncertain variables by key. Scaling mass and forces together changes no flight."""
    uncertain = (
        variable for variable in vehicle_variables(vehicle, physics) if variable.uncertainty
    )
    return {variable.key: variable for variable in uncertain if variable.name != "force_scale"}


def guesses_of(vehicle: Vehicle, physics: str = "full") -> list[Guess]:
    """List them, each with the ends of its range."""
    varied, described = _varied(vehicle, physics), vehicle.to_dict() | {"thrust_scale": 1.0}
    sources = vehicle.source | {"thrust_scale": "log" if is_identified(vehicle) else "given"}
    flown = {key: [(each.unit * end).tolist() for end in each.ends] for key, each in varied.items()}
    return [
        Guess(key, source, described[key], flown.get(key, []))
        for key, source in sources.items()
        if source in GUESSED or key in varied
    ]


def _cases(vehicle: Vehicle, physics: str) -> Iterator[tuple[str, Vehicle, float]]:
    """Yield each case's name, its true vehicle, and its thrust for each newton commanded."""
    varied = _varied(vehicle, physics)
    for key, variable in varied.items():
        for values in at_ends(list(varied.values()), variable):
            end = variable.unit * values[variable.name]
            name = f"{key} = {np.array2string(np.array(end), precision=3)}"
            yield name, true_vehicle(vehicle, values), float(mismatch_of(values).thrust_scale)


def _tired(vehicle: Vehicle) -> Vehicle:
    """Take out the plant's own battery, for flights in which `SAG` stands for all that it loses."""
    return replace(vehicle, battery_sag=0.0, battery_fade=0.0)


def _check_as_described(
    controller: ReadyController, sensors: str, physics: str, delay: float, threads: int | None
) -> list[Flown]:
    """Fly the vehicle of the file, where neither a crash nor an oscillation may happen."""
    vehicle = controller.vehicle
    retune = (
        "Go back toward its default settings, find others with `stillair tune --sensors "
        f"{sensors}`, or choose another controller"
    )
    lighten = (
        f"Its thrust-to-weight ratio is {vehicle.thrust_to_weight:.2f}. Measure mass and "
        "max_thrust, lighten the vehicle, or choose another controller"
    )
    cases = (
        (vehicle, delay, 1.0, "even if the vehicle is as described", retune),
        (vehicle, delay + DELAY_MARGIN, 1.0, "and a real delay may well be that long", retune),
        (_tired(vehicle), delay, 1 - SAG, f"when the battery sags by {SAG:.0%}", lighten),
    )
    results = []
    for true, late, thrust_scale, when, remedy in cases:
        results.append(fly_case(controller, true, sensors, physics, late, thrust_scale, threads))
        if failure := results[-1].failure:
            raise JobError(
                f"{controller.law.name} is not exported: on {sensors} sensors and with a delay of "
                f"{1e3 * (vehicle.delay + late):.3g} ms it {failure}, {when}. {remedy}"
            )
    return results


def check_guesses(
    controller: ReadyController, sensors: str, physics: str, step_time: float, threads: int | None
) -> GuessCheck:
    """Fly the vehicle as described, then each end of each guess on a full and a tired battery.

    Any crash raises `JobError`, and so does an oscillation of the vehicle as described.
    `step_time` [s] is what the board takes to compute a command, which delays it.
    """
    delay, guesses = AUTOPILOT_DELAY + step_time, guesses_of(controller.vehicle, physics)
    results = _check_as_described(controller, sensors, physics, delay, threads)
    crashes, oscillations = [], []
    for name, true, scale in _cases(controller.vehicle, physics):
        full = fly_case(controller, true, sensors, physics, delay, scale, threads)
        # Two things are wrong here already, so the rotors are alike and the air is smooth.
        weak = scale * (1 - SAG)
        tired = fly_case(controller, _tired(true), sensors, physics, delay, weak, threads, 0.0)
        results += [full, tired]
        if full.crashed or tired.crashed:
            crashes.append(name)
        elif full.oscillates or tired.oscillates:
            oscillations.append(name if full.oscillates else f"{name} on a tired battery")
    if crashes:
        names = " and ".join(dict.fromkeys(name.split()[0] for name in crashes))
        raise JobError(
            f"{controller.law.name} is not exported: on {sensors} sensors it crashes, on a full "
            f"battery or a tired one, if {' or '.join(crashes)}, which the vehicle file does not "
            f"rule out. Measure {names}, and give the result in that file"
        )
    errors = [error for flown in results for error in flown.errors]
    return GuessCheck(guesses, sensors, len(errors), max(errors), oscillations)
