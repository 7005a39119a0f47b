"""The airframe's numbers that can be varied, and how drawn values make a true vehicle.

To add one, give `airframe_variables` an entry named for its field of `Vehicle` and `Airframe`.
"""

from dataclasses import fields, replace
from typing import Any

import casadi as ca
import numpy as np

from stillair.model.dynamics import Airframe, Mismatch
from stillair.model.flight_evidence import COLUMNS
from stillair.model.perturbation import (
    ASSUMED_STD,
    GUESSED,
    Agreeing,
    Deviation,
    Extra,
    Factor,
    Purpose,
    Range,
    Uncertainty,
    Values,
    Variable,
    agreeing,
    agreeing_count,
    always,
    around,
)
from stillair.model.vehicle import Vehicle

FORWARD, LEFT = CENTRE_OF_MASS = "centre_of_mass_x", "centre_of_mass_y"  # m
EXTRA_LAG = 0.04  # s: the most that a compensator's training adds to the motors' lag
FITTED_CEILING_STD = 0.06  # of a full thrust that a fitted curve gives, at most
SPARE_THRUST_STD = 0.5  # of the thrust beyond the hover's, at most: the vehicle has flown
WEAKEST_TRAINED = 1.5  # thrust-to-weight, down to which training and tuning lower the ceiling


def is_identified(vehicle: Vehicle) -> bool:
    """Tell whether its numbers come from a log, which shows forces only per kilogram."""
    from_log = ("log", "assumed")
    sources = (vehicle.source[key] for key in ("thrust_curve", "max_thrust"))
    return "max_thrust" in vehicle.uncertainty and all(source in from_log for source in sources)


def _uncertainty(vehicle: Vehicle, key: str, guess: Uncertainty | None) -> Uncertainty | None:
    if vehicle.evidence and key in COLUMNS:
        return Agreeing(vehicle.evidence.of(key))
    if key in vehicle.uncertainty:
        return Deviation(np.array(vehicle.uncertainty[key]))
    return guess if vehicle.source[key] in GUESSED else None


def _variable(vehicle: Vehicle, key: str, guess: Uncertainty | None, **more: Any) -> Variable:
    value = np.array(getattr(vehicle, key))
    return Variable(key, value, _uncertainty(vehicle, key, guess), **more)


def _ceiling_uncertainty(vehicle: Vehicle) -> Uncertainty | None:
    """Return that of the full thrust alone, apart from the thrust at the commands flown."""
    hover, full = vehicle.hover_thrust.max(), vehicle.max_thrust
    if "thrust_scale" in vehicle.uncertainty:
        if "max_thrust" not in vehicle.uncertainty:
            return _uncertainty(vehicle, "max_thrust", Factor(min(1.15, full / hover)))
        std = vehicle.uncertainty["max_thrust"]
    elif is_identified(vehicle):  # Such a file has the deviation of only the commands flown.
        fitted = vehicle.source["max_thrust"] == vehicle.source["thrust_curve"] == "log"
        std = full * (FITTED_CEILING_STD if fitted else ASSUMED_STD)
    else:
        return None
    if is_identified(vehicle):
        std = min(std, SPARE_THRUST_STD * (full - hover))
    return Deviation(np.array(std), floor=hover)


def _ceiling(vehicle: Vehicle) -> Variable:
    full = vehicle.max_thrust
    weakest = min(full, WEAKEST_TRAINED * vehicle.hover_thrust.max())
    return Variable(
        "max_thrust", np.array(full), _ceiling_uncertainty(vehicle), widest=(weakest, full)
    )


def thrust_reserve(vehicle: Vehicle) -> float:
    """Return the share by which training may misjudge mass, and again thrust.

    A plant that cannot hover teaches nothing, so each takes only a quarter of the spare thrust.
    """
    lowest, _ = _ceiling(vehicle).range_for("policy")
    return float(lowest / vehicle.hover_thrust.max() - 1) / 4


def _thrust_scale(vehicle: Vehicle, reserve: float) -> Variable:
    """Declare the newtons made for each newton commanded."""
    usual: dict[Purpose, Range] = {
        "policy": around(1, min(0.1, reserve)),
        "tuning": around(1, 0.05),
    }
    gain = Variable("thrust_scale", np.array(1.0), None, usual, around(1, reserve))
    stated, full = vehicle.uncertainty, vehicle.max_thrust
    if "thrust_scale" in stated:
        return replace(gain, uncertainty=Deviation(np.array(stated["thrust_scale"])))
    # Otherwise an error of the full thrust is one of every command.
    uncertainty = _uncertainty(vehicle, "max_thrust", Factor(1.15))
    if isinstance(uncertainty, Deviation):
        uncertainty = Deviation(uncertainty.std / full)
    stated_as = None if is_identified(vehicle) else ("max_thrust", full)
    return replace(gain, uncertainty=uncertainty, stated_as=stated_as)


def _masses(vehicle: Vehicle, reserve: float) -> tuple[Variable, Variable]:
    """Declare the mass alone, and a factor on it that scales every force as well."""
    mass = vehicle.mass
    # A compensator also meets forces, so its reserve counts as a share of the full thrust.
    shares = {"policy": reserve, "compensator": reserve / (1 + 4 * reserve), "tuning": 0.08}
    usual = {purpose: around(mass, min(0.1, share)) for purpose, share in shares.items()}
    alone = _variable(vehicle, "mass", Factor(1.1), usual=usual, widest=around(mass, reserve))
    # The factor changes nothing but the effect of a payload or a force, so none trains on it.
    with_forces = Variable("force_scale", np.array(1.0), widest=(1, 1), stated_as=("mass", mass))
    if not (is_identified(vehicle) and vehicle.source["mass"] == "assumed"):
        return alone, with_forces
    unknown = Deviation(np.array(vehicle.uncertainty.get("mass", ASSUMED_STD * mass) / mass))
    return replace(alone, uncertainty=None), replace(with_forces, uncertainty=unknown)


def airframe_variables(vehicle: Vehicle) -> list[Variable]:
    """Declare how each of a vehicle's numbers may vary."""

    def times(key: str, **factors: tuple[float, float]) -> dict[str, Any]:
        return {
            name: np.multiply.outer(ends, getattr(vehicle, key)) for name, ends in factors.items()
        }

    reserve, lag, delay = min(thrust_reserve(vehicle), 0.5), vehicle.motor_lag, vehicle.delay
    mass, force_scale = _masses(vehicle, reserve)
    inertias = times("inertia", policy=(0.75, 1.25), compensator=(0.9, 1.1), tuning=(0.8, 1.2))
    lags = times("motor_lag", policy=(0.6, 1.4), tuning=(0.75, 1.25))
    lags["compensator"] = 0.8 * lag, lag + EXTRA_LAG
    drags = {"policy": (0.0, 1.5), "compensator": (0.5, 1.5), "tuning": (0.7, 1.3)}
    added_delays = {"policy": 0.035, "compensator": 0.005, "tuning": 0.015}  # s
    delays = {purpose: (delay, delay + added) for purpose, added in added_delays.items()}
    trained, tuned = (np.array([-x, x]) * vehicle.arm for x in (min(0.025, reserve / 4), 0.03))
    shifts: dict[Purpose, Any] = {"policy": trained, "compensator": trained, "tuning": tuned}
    return [
        mass,
        _variable(vehicle, "inertia", Factor(1.5), usual=inertias),
        _thrust_scale(vehicle, reserve),
        _variable(vehicle, "torque_ratio", Factor(1.5)),
        _variable(vehicle, "motor_lag", Factor(1.5), usual=lags),
        _variable(vehicle, "rotor_drag", Factor(2), usual=times("rotor_drag", **drags)),
        _variable(
            vehicle, "body_drag", Factor(2), usual=times("body_drag", **drags), shares_draw=True
        ),
        _variable(vehicle, "delay", Extra(0.008), usual=delays, widest=(delay / 2, delay + 0.1)),
        *(Variable(name, np.array(0.0), usual=shifts) for name in CENTRE_OF_MASS),
        _ceiling(vehicle),
        force_scale,
    ]


def propulsion_variables(vehicle: Vehicle) -> list[Variable]:
    """Declare how the numbers that only the `full` plant reads may vary."""
    moments = always(around(vehicle.airspeed_moment, 0.3))
    # A policy that counted on the moment would swing in a strong wind, where it stops growing.
    moments["policy"] = 0.0, 1.3 * vehicle.airspeed_moment
    return [
        _variable(vehicle, "airspeed_moment", Factor(1.5), usual=moments),
        _variable(vehicle, "edgewise_lift", Factor(1.7)),
        _variable(vehicle, "unsteady_torque", Factor(2)),
        # A wrong guess at these matters less, so they vary only by a stated deviation.
        _variable(vehicle, "axial_drag", None),
        _variable(vehicle, "unsteady_force", None),
        *([_variable(vehicle, "yaw_lead", None)] if vehicle.evidence else []),
    ]


def vehicle_variables(vehicle: Vehicle, physics: str) -> list[Variable]:
    """Declare those that matter on this physics."""
    more = propulsion_variables(vehicle) if physics == "full" else []
    return airframe_variables(vehicle) + more


def agreeing_values(vehicle: Vehicle) -> list[Values]:
    """List the vehicles that agree with the vehicle's log, or none if it has no evidence."""
    variables = vehicle_variables(vehicle, "full")
    return [agreeing(variables, number) for number in range(agreeing_count(variables))]


def _fields_in(values: Values, numbers: Vehicle | Airframe) -> Values:
    return {field.name: values[field.name] for field in fields(numbers) if field.name in values}


def true_vehicle(vehicle: Vehicle, values: Values) -> Vehicle:
    """Give a vehicle the drawn values of its own fields. `mismatch_of` takes the others."""
    own = _fields_in(values, vehicle).items()
    plain: Values = {key: tuple(x.tolist()) if x.ndim else float(x) for key, x in own}
    return replace(vehicle, **plain)


def true_airframe(airframe: Airframe, values: Values) -> Airframe:
    """Do the same inside a kernel, where the torque ratio is part of the mixer."""
    yaw = values["torque_ratio"] * ca.sign(airframe.mixer[3, :])
    mixer = ca.vertcat(airframe.mixer[:3, :], yaw)
    return replace(airframe, mixer=mixer, **_fields_in(values, airframe))


def mismatch_of(values: Values) -> Mismatch:
    """Return the drawn values that no vehicle file can describe, as numbers or as symbols."""
    forces = values.get("force_scale", 1.0)
    return Mismatch(
        mass_scale=forces,
        inertia_scale=forces,
        thrust_scale=forces * values.get("thrust_scale", 1.0),
        drag_scale=forces,
        centre_of_mass=values.get(FORWARD, 0.0) * np.eye(2)[0]
        + values.get(LEFT, 0.0) * np.eye(2)[1],
    )
