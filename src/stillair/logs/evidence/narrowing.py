"""An identification, narrowed to the vehicles that agree with the logs' closed loops."""

import math
from dataclasses import replace

import numpy as np

from stillair.base.errors import InputError
from stillair.logs.diagnose.findings.finding import listed
from stillair.logs.evidence.agreeing import agreeing_vehicle
from stillair.logs.evidence.measured import Flight, has_demands
from stillair.logs.identify.identification import Identification
from stillair.logs.identify.parameters import (
    AXES,
    NO_INERTIA,
    NO_TIMING,
    UNSCALED_INERTIA,
    Parameter,
    Parameters,
)
from stillair.model.flight_evidence import FlightEvidence
from stillair.model.vehicle import Vehicle
from stillair.model.vehicle_file import load_vehicle

MOST_STD = 0.9  # of an inertia, that a vehicle file may state
QUANTITIES = {"roll": "roll authority", "pitch": "pitch authority", "lag": "motor lag with delay"}
BETTER_FLIGHT = (
    "rock in roll and pitch with quick stick steps for half a minute, or fly PX4's autotune or "
    "ArduCopter's SystemID mode"
)
NONE_FLY = (
    "No vehicle that turns as this log shows can fly on its gains in stillair's twin of the "
    "autopilot, so the flight does not narrow the lag and the inertia."
)


def _parameters(found: Identification, vehicle: Vehicle, evidence: FlightEvidence) -> Parameters:
    """Sum up the agreeing vehicles. A torque rests on the thrust curve's slope as well."""
    given = all(found.parameters[name].source != "assumed" for name in ("mass", "arm"))
    scaled = given or found.vehicle.source["inertia"] == "log"
    tilts = {"roll", "pitch"} <= set(evidence.shown)

    def parameter(key: str, axis: int, unit: str, shown: bool, more: float = 0.0) -> Parameter:
        value = float(np.ravel(getattr(vehicle, key))[axis])
        spread = evidence.of(key).reshape(len(evidence.factors), -1)[:, axis].std()
        return Parameter(value, value * math.hypot(spread, more), unit, ("assumed", "log")[shown])

    inertias = {
        f"inertia_{name}": parameter(
            "inertia",
            i,
            "kg m^2",
            scaled and i < 2 and axis in evidence.shown,
            evidence.thrust_slope,
        )
        for i, (axis, name) in enumerate(AXES.items())
    }
    yaws = "yaw" in evidence.shown
    return inertias | {
        **{key: parameter(key, 0, "s", "lag" in evidence.shown) for key in ("motor_lag", "delay")},
        "torque_ratio": parameter("torque_ratio", 0, "m", scaled and tilts and yaws, 0.1),
        "yaw_lead": parameter("yaw_lead", 0, "s", yaws and "lag" in evidence.shown),
    }


def _described(vehicle: Vehicle, found: Parameters) -> Vehicle:
    inertia = [found[f"inertia_{axis}"] for axis in AXES.values()]
    stated = ("motor_lag", "delay", "torque_ratio")
    uncertainty = {key: found[key].std for key in stated}
    uncertainty["inertia"] = tuple(min(each.std, MOST_STD * each.value) for each in inertia)  # type: ignore[assignment]
    source = {key: found[key].source for key in (*stated, "yaw_lead")}
    source["inertia"] = "log" if inertia[0].source == inertia[1].source == "log" else "assumed"
    return load_vehicle(
        replace(
            vehicle, uncertainty=vehicle.uncertainty | uncertainty, source=vehicle.source | source
        )
    )


def _notes(evidence: FlightEvidence, found: Parameters) -> list[str]:
    kept = f"The vehicle file keeps {len(evidence.factors)} vehicles that agree with the flight"
    notes = [
        f"{kept}: they turn as it shows, and settle on its gains."
        if evidence.settles
        else f"{kept}. It oscillated, so they need only stay up on its gains."
    ]
    if unknown := [words for name, words in QUANTITIES.items() if name not in evidence.shown]:
        notes.append(
            f"The flight does not measure the {listed(unknown)}, so these vehicles differ widely. "
            f"To narrow them, {BETTER_FLIGHT}."
        )
    elif found["inertia_xx"].source == "assumed":
        notes.append(UNSCALED_INERTIA)
    return notes


def narrowed(found: Identification) -> Identification:
    """Add the evidence of the logs that a stock autopilot flew. Others add none."""
    winds = found.drag.winds if found.drag else {}
    logs = [(log, winds.get(i)) for i, log in enumerate(found.logs) if has_demands(log)]
    try:
        flights = [Flight.of(log, found.vehicle, wind) for log, wind in logs]
    except InputError as error:  # The rest of the fit does not need the twin.
        return replace(found, notes=[*found.notes, f"The log's gains cannot be flown: {error}."])
    if not flights:
        return found
    vehicle = agreeing_vehicle(found.vehicle, flights, found.fits.slope.std)
    if not (vehicle and vehicle.evidence):
        return replace(found, notes=[*found.notes, NONE_FLY])
    parameters = _parameters(found, vehicle, vehicle.evidence)
    outdated = (NO_TIMING, NO_INERTIA, UNSCALED_INERTIA)
    notes = [note for note in found.notes if not note.startswith(outdated)]
    return replace(
        found,
        vehicle=_described(vehicle, parameters),
        parameters=found.parameters | parameters,
        notes=notes + _notes(vehicle.evidence, parameters),
    )
