"""From the judged parameters to the keys of a vehicle file."""

import math
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial

import numpy as np
from numpy.polynomial import Polynomial

from stillair.logs.flight_log import FlightLog
from stillair.logs.identify.drag import axis_drag, split_drag
from stillair.logs.identify.fits import Fits
from stillair.logs.identify.fitting import Values
from stillair.logs.identify.parameters import AXES, AXIS_DRAGS, SCALE_STD, Parameter, Parameters
from stillair.model.perturbation import ASSUMED_STD
from stillair.model.vehicle import Rotor, Vehicle
from stillair.model.vehicle_file import HOVER_HEADROOM, parse_vehicle

WITH_DEVIATIONS = (
    *("max_thrust", "torque_ratio", "motor_lag", "delay"),
    *("airspeed_moment", "edgewise_lift", "unsteady_force", "unsteady_torque"),
)
WITHOUT_DEVIATIONS = ("drag_growth", "yaw_lead", "battery_sag", "battery_fade")
NEVER_FITTED = ("rotor_radius", "rotor_spread", "endurance")


def _drags(fits: Fits, found: Parameters) -> tuple[np.ndarray, np.ndarray]:
    """Return the linear and the quadratic drag per kilogram by axis, and their deviations."""
    response, heave = fits.response, fits.balance.heave
    guess, drag = response.guess, response.drag
    drags = np.array([guess.rotor_drag, guess.body_drag]) / guess.mass
    deviations = ASSUMED_STD * drags

    def coefficient(part: int, axis: int, values: Values) -> float:
        whole = axis_drag(axis, values) if axis < 2 else values["drag"]
        return split_drag(whole, values["share"], response.airspeed)[part]

    for part in (0, 1):
        vertical = partial(coefficient, part, 2)
        drags[part, 2] = value = vertical(heave.values)
        share = fits.slope.std if found["vertical_drag_per_mass"].source == "log" else ASSUMED_STD
        deviations[part, 2] = math.hypot(heave.std(vertical), share * value)
        if drag:
            for axis, name in enumerate(AXIS_DRAGS):
                level = partial(coefficient, part, axis)
                drags[part, axis] = level(drag.fit.values)
                least = ASSUMED_STD * drags[part, axis] if found[name].source == "assumed" else 0
                deviations[part, axis] = max(drag.std(level), least)
    return np.maximum(drags, 0), deviations  # A fit may end a rounding error beyond its bound.


def _gain_std(fits: Fits, found: Parameters) -> float:
    """Return the relative deviation of the thrust at the commands that were flown."""
    hover = found.get("hover_command")
    if hover and hover.source == "assumed":
        return ASSUMED_STD
    return min(math.hypot(fits.balance.gain_std, SCALE_STD), ASSUMED_STD)


def _timing_std(fits: Fits, timing: Parameter) -> float:
    """Leave out the error that lag and delay trade, since studies draw each on its own."""
    traded = fits.rotors.feedback_std if fits.rotors and timing.source == "log" else 0.0
    return math.sqrt(timing.std**2 - traded**2)


def _rotors(guess: Vehicle, found: Parameters) -> tuple[Rotor, ...]:
    """Place the rotors around the centre of mass, unless one could then not carry its share."""
    centre = [found["centre_of_mass_x"].value, found["centre_of_mass_y"].value, 0]
    moved = tuple(
        replace(rotor, position=tuple(np.subtract(rotor.position, centre).tolist()))
        for rotor in guess.rotor
    )
    shares = replace(guess, rotor=moved).hover_thrust * len(moved) / guess.weight
    carried = HOVER_HEADROOM * shares.max() < found["thrust_to_weight"].value and shares.min() > 0
    return moved if carried else guess.rotor


def describe_vehicle(
    logs: Sequence[FlightLog], fits: Fits, curve: np.ndarray, found: Parameters, known_layout: bool
) -> Vehicle:
    """Make the vehicle. `curve` is the thrust over that of a hover, in powers of the command."""
    log, guess, mass = logs[0], fits.response.guess, found["mass"].value
    heavier = mass / guess.mass
    drags, spreads = (mass * per_mass for per_mass in _drags(fits, found))
    both_axes = all(found[name].source == "log" for name in AXIS_DRAGS)
    inertia = [found[f"inertia_{axis}"] for axis in AXES.values()]
    single = {key: found[key] for key in (*WITH_DEVIATIONS, *WITHOUT_DEVIATIONS)}
    thrust = single["max_thrust"]
    curved = fits.shows("heave") and not log.recording.newtons
    # The vehicle's curve must contain the autopilot's own thrust model, which its twin applies.
    model, (low, high) = log.recording.thrust_model, log.recording.signal_range
    command = Polynomial([0, 1 - model, model])(Polynomial([-low, 1]) / (high - low))
    curve = np.asarray(Polynomial(curve)(command).coef, float)
    keys = {
        "name": log.path.stem[:200],
        "notes": f"Identified from {', '.join(log.path.name for log in logs)}.",
        "mass": mass,
        "inertia": [heavier * parameter.value for parameter in inertia],
        **{key: parameter.value for key, parameter in single.items()},
        **{key: getattr(guess, key) for key in NEVER_FITTED},
        "rotor_drag": drags[0].tolist(),
        "body_drag": drags[1].tolist(),
        "axial_drag": 0.0,  # All vertical drag is in those two, where `basic` has it as well.
        "thrust_curve": (curve * thrust.value / found["thrust_to_weight"].value).tolist(),
        "rotor": [asdict(rotor) for rotor in _rotors(guess, found)],
        # Only these logs have the motors under the numbers that they are wired by.
        "motor_order": "listed" if log.recording.format in ("ulog", "dataflash") else "standard",
        "uncertainty": {
            "inertia": [heavier * parameter.std for parameter in inertia],
            **{key: found[key].std for key in WITH_DEVIATIONS},
            **{key: _timing_std(fits, found[key]) for key in ("motor_lag", "delay")},
            "thrust_scale": _gain_std(fits, found),
            **({"mass": found["mass"].std} if found["mass"].source == "assumed" else {}),
            "rotor_drag": spreads[0].tolist(),
            "body_drag": spreads[1].tolist(),
        },
        "source": {
            **{key: parameter.source for key, parameter in single.items()},
            **dict.fromkeys(NEVER_FITTED, "assumed"),
            "mass": found["mass"].source,
            "rotor": found["arm"].source if known_layout else "assumed",
            "inertia": "log" if inertia[0].source == inertia[1].source == "log" else "assumed",
            "rotor_drag": "log" if both_axes else "assumed",
            "body_drag": found["quadratic_drag_share"].source if both_axes else "assumed",
            "axial_drag": found["vertical_drag_per_mass"].source,
            "thrust_curve": "log" if curved and found["mass"].source != "assumed" else "assumed",
        },
    }
    return parse_vehicle(keys, f"{log.path}: the fit describes no vehicle that can fly")
