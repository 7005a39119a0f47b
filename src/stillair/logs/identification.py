"""From a log to a vehicle, with the uncertainty and the source of each number."""

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
from numpy.polynomial.polynomial import polyval

from stillair.logs.drag import Drag, fit_drag, split_drag
from stillair.logs.fitting import Check, Values
from stillair.logs.flight_log import FlightLog
from stillair.logs.guess import first_guess
from stillair.logs.rotors import SLOWEST_PERIOD, Rotors, fit_rotors
from stillair.logs.samples import require
from stillair.model.dynamics import Airframe
from stillair.model.vehicle import Vehicle
from stillair.model.vehicle_file import MAX_THRUST_TO_WEIGHT, parse_vehicle

ASSUMED_STD = 0.4  # of an assumed value
GIVEN_STD = 0.01
MAX_RELATIVE_STD = 0.25  # of a value that counts as shown by the log
EXTRAPOLATION_STD = 0.25  # of the thrust above the highest that was flown
METHOD_STD = 0.015  # of a fitted value: what resampling and smoothing may cost
AXES = {"roll": "xx", "pitch": "yy", "yaw": "zz"}
FAST_LOGGING = {
    "ulog": 'set "High rate" in SDLOG_PROFILE',
    "dataflash": "log RCOU and IMU that fast, which LOG_BITMASK's defaults do not",
    "crazyflie": "set the uSD deck's frequency to 500",
}


@dataclass(frozen=True)
class Parameter:
    """A number with its standard deviation. Its source is "log", "given" or "assumed"."""

    value: float
    std: float
    unit: str
    source: str


Parameters = dict[str, Parameter]


@dataclass(frozen=True)
class Identification:
    """The result of `identify`. Deviations hold for the stated mass and arm."""

    log: FlightLog = field(repr=False)
    vehicle: Vehicle = field(repr=False)
    parameters: Parameters
    drag: Drag | None = field(repr=False)
    checks: list[Check] = field(repr=False)
    notes: list[str]

    def to_dict(self) -> dict[str, Any]:
        """Return what `--json` prints."""
        return {
            "parameters": {name: asdict(value) for name, value in self.parameters.items()},
            "wind_m_s": self.drag.wind.tolist() if self.drag else None,
            "held_out": {c.quantity: {"rmse": c.rmse, "r2": c.explained} for c in self.checks},
            "vehicle_file": self.vehicle.to_dict(),
            "log": self.log.to_dict(),
            "notes": self.notes,
        }


def _assumed(value: float, unit: str) -> Parameter:
    return Parameter(float(value), ASSUMED_STD * float(value), unit, "assumed")


def _fitted(value: float, std: float, unit: str) -> Parameter:
    return Parameter(float(value), math.hypot(std, METHOD_STD * value), unit, "log")


def _if_shown(
    rotors: Rotors, quantity: Callable[[Values], float], excited: bool, fallback: Parameter
) -> Parameter:
    value, std = quantity(rotors.fit.values), rotors.fit.std(quantity)
    shown = excited and std < MAX_RELATIVE_STD * value
    return _fitted(value, std, fallback.unit) if shown else fallback


def _thrust(log: FlightLog, rotors: Rotors) -> tuple[np.ndarray, Parameters, list[str]]:
    """Return the thrust curve over the hover thrust, with its parameters and notes."""
    response, fit = rotors.response, rotors.fit
    hover = response.guess.weight / len(response.guess.rotor)
    if log.recording.newtons:
        commands = log.signals["motors"].values
        most = float(np.nanmax(commands)) * fit.values["lift"] / response.command
        clipped = np.sum(commands == np.nanmax(commands)) >= 3 and most > 1.2
        if clipped:
            ratio = _fitted(most, fit.std("lift") * most, "")
        else:
            ratio = _assumed(max(response.guess.thrust_to_weight, most), "")
        advice = "Thrust-to-weight is assumed: no motor reaches its limit. Climb at full thrust."
        return np.array([0, ratio.value]), {"thrust_to_weight": ratio}, [advice] * (not clipped)
    curve = response.curve(fit.values) / hover
    unreached = curve.sum() - polyval(rotors.highest_command, curve)
    std = math.hypot(
        fit.std(lambda x: response.curve(x).sum()) / hover, EXTRAPOLATION_STD * unreached
    )
    ratio = _fitted(curve.sum(), std, "")
    notes = []
    if not 1.15 <= ratio.value < MAX_THRUST_TO_WEIGHT:
        notes.append(f"The log's thrust-to-weight of {ratio.value:.3g} is not credible.")
        ratio = _assumed(response.guess.thrust_to_weight, "")
        curve = np.array([0, ratio.value])
    elif "heave" not in rotors.shown:
        notes.append(
            "The thrust curve's shape is assumed, and scaled to the hover that was logged, so "
            "thrust-to-weight is an extrapolation. To show the curve, climb and drop hard."
        )
    elif unreached > 0.2 * ratio.value:
        notes.append(f"Thrust is extrapolated above a command of {rotors.highest_command:.2f}.")
    commands = np.linspace(0, 1, 1001)
    hovering = commands[np.argmax(polyval(commands, curve) >= 1)]
    command = _fitted(hovering, rotors.gain_std * hovering, "")
    return curve, {"thrust_to_weight": ratio, "hover_command": command}, notes


def _timing(log: FlightLog, rotors: Rotors) -> tuple[Parameters, list[str]]:
    guess, fit = rotors.response.guess, rotors.fit
    lag = _if_shown(rotors, lambda x: x["lag"], "lag" in fit.free, _assumed(guess.motor_lag, "s"))
    if lag.source == "log":
        # Samples do not tell when, between them, a command changed.
        timing = rotors.period * (0.05 if log.recording.held else 0.4)
        lag = Parameter(lag.value, math.hypot(lag.std, timing), "s", "log")
        delay = Parameter(
            max(fit.values["delay"], 0), math.hypot(fit.std("delay"), timing), "s", "log"
        )
        return {"motor_lag": lag, "delay": delay}, []
    cause = (
        "the commands change too little; move the throttle, roll and pitch sticks in quick steps"
    )
    if rotors.period > SLOWEST_PERIOD:
        setting = FAST_LOGGING.get(log.recording.format, "raise the logger's rate")
        cause = (
            f"motors or IMU are logged at {1 / rotors.period:.0f} Hz. For 100 Hz or more, "
            f"{setting}; then move the throttle, roll and pitch sticks in quick steps"
        )
    delay = Parameter(guess.delay, 0.01, "s", "assumed")
    return {"motor_lag": lag, "delay": delay}, [f"Motor lag and delay are assumed: {cause}."]


def _inertia(rotors: Rotors, scaled: bool) -> tuple[Parameters, list[str]]:
    """Return the inertia. A log shows it only over mass and arm, so these must be known."""
    response, guess = rotors.response, rotors.response.guess
    found = {}
    for i, (channel, axis) in enumerate(list(AXES.items())[:2]):
        found[f"inertia_{axis}"] = _if_shown(
            rotors,
            lambda x, i=i: response.inertia(x)[i],  # type: ignore[misc]
            channel in rotors.shown,
            _assumed(guess.inertia[i], "kg m^2"),
        )
    excited = all(parameter.source == "log" for parameter in found.values())
    flatness = (
        rotors.fit.values["flatness"] if excited else guess.inertia[2] / sum(guess.inertia[:2])
    )
    yaw = flatness * sum(parameter.value for parameter in found.values())
    found["inertia_zz"] = Parameter(
        yaw, yaw * (0.1 if excited else ASSUMED_STD), "kg m^2", "assumed"
    )
    if excited and rotors.fit.std("flatness") < 0.04:  # Only the gyroscopic torque tells it.
        found["inertia_zz"] = _fitted(
            yaw, rotors.fit.std(lambda x: response.inertia(x)[2]), "kg m^2"
        )
    found["torque_ratio"] = _if_shown(
        rotors,
        response.torque_ratio,
        excited and "yaw" in rotors.shown,
        _assumed(guess.torque_ratio, "m"),
    )
    notes = [
        "Inertia is assumed: to show it, rock in roll and pitch with the motors and IMU logged at "
        "100 Hz or more."
    ] * (not excited)
    if excited and not scaled:
        found = {name: Parameter(p.value, p.std, p.unit, "assumed") for name, p in found.items()}
        notes.append(
            "Inertia fits the log only for the assumed mass and arm; give --mass and --arm."
        )
    return found, notes


def _drag(drag: Drag | str, rotors: Rotors) -> tuple[Parameters, list[str]]:
    guess, airspeed = rotors.response.guess, rotors.response.airspeed
    fallbacks = np.array([guess.rotor_drag, guess.body_drag]) / guess.mass
    vertical = _assumed(fallbacks[0, 2] + fallbacks[1, 2] * airspeed, "1/s")
    excited = "heave" in rotors.shown and "drag" in rotors.fit.free
    found = {"vertical_drag_per_mass": _if_shown(rotors, lambda x: x["drag"], excited, vertical)}
    if isinstance(drag, str):
        return {"drag_per_mass": _assumed(fallbacks[0, 0], "1/s"), **found}, [
            f"Drag is assumed: {drag}."
        ]
    fit = drag.fit
    share = Parameter(
        fit.values["share"], fit.std("share"), "", "log" if fit.std("share") < 0.15 else "assumed"
    )
    found = {
        "drag_per_mass": _fitted(fit.values["drag"], fit.std("drag"), "1/s"),
        "quadratic_drag_share": share,
        **found,
    }
    for name, value, std in zip(("east", "north"), drag.wind.tolist(), drag.wind_std, strict=False):
        found[f"wind_{name}"] = Parameter(value, std, "m/s", "log")
    east, north, _ = drag.wind
    wind = "No wind can be told from still air."
    if drag.wind.any():
        bearing = math.degrees(math.atan2(-east, -north)) % 360
        wind = f"The mean wind is {math.hypot(east, north):.1f} m/s from {bearing:.0f} degrees."
    return found, [f"{wind} Drag is given at this flight's typical airspeed, {airspeed:.1f} m/s."]


def _vehicle(
    log: FlightLog, rotors: Rotors, curve: np.ndarray, found: Parameters, drag: Drag | None
) -> Vehicle:
    guess, airspeed = rotors.response.guess, rotors.response.airspeed
    mass = found["mass"].value
    heavier = mass / guess.mass
    drags = np.array([guess.rotor_drag, guess.body_drag]) * heavier
    spreads = ASSUMED_STD * drags
    for name, axes, fit in (
        ("drag_per_mass", [0, 1], drag.fit if drag else None),
        ("vertical_drag_per_mass", [2], rotors.fit),
    ):
        if fit and found[name].source == "log":
            for part in (0, 1):

                def coefficient(values: Values, part: int = part) -> float:
                    return mass * split_drag(values["drag"], values["share"], airspeed)[part]

                drags[part, axes], spreads[part, axes] = (
                    coefficient(fit.values),
                    fit.std(coefficient),
                )
    inertia = [found[f"inertia_{axis}"] for axis in AXES.values()]
    single = {key: found[key] for key in ("max_thrust", "torque_ratio", "motor_lag", "delay")}
    thrust = single["max_thrust"]
    curved = "heave" in rotors.shown and not log.recording.newtons
    keys = {
        "name": log.path.stem[:200],
        "notes": f"Identified from {log.path.name}.",
        "mass": mass,
        "inertia": [heavier * parameter.value for parameter in inertia],
        **{key: parameter.value for key, parameter in single.items()},
        "rotor_drag": drags[0].tolist(),
        "body_drag": drags[1].tolist(),
        "thrust_curve": (curve * thrust.value / curve.sum()).tolist(),
        "rotor": [asdict(rotor) for rotor in guess.rotor],
        "uncertainty": {
            "inertia": [parameter.std for parameter in inertia],
            **{key: parameter.std for key, parameter in single.items()},
            # Training and export take this as an error of every command, not only of the highest.
            "max_thrust": thrust.value * min(math.hypot(rotors.gain_std, METHOD_STD), 0.5),
            "rotor_drag": spreads[0].tolist(),
            "body_drag": spreads[1].tolist(),
        },
        "source": {
            **{key: parameter.source for key, parameter in single.items()},
            "mass": found["mass"].source,
            "rotor": found["arm"].source,
            "inertia": "log" if inertia[0].source == inertia[1].source == "log" else "assumed",
            "rotor_drag": found["drag_per_mass"].source,
            "body_drag": found["quadratic_drag_share"].source if drag else "assumed",
            "thrust_curve": thrust.source if curved else "assumed",
        },
    }
    return parse_vehicle(keys, f"{log.path}: the fit describes no vehicle that can fly")


def identify_vehicle(
    log: FlightLog, mass: float | None, arm: float | None, like: Vehicle | None
) -> Identification:
    """Fit a vehicle to a log. `mass` [kg] and `arm` [m] are the user's, and `like` fills in."""
    require(log, "identify", "motors", "accel")
    guess = first_guess(log, mass, arm, like)
    outcome = fit_drag(log, Airframe.of(guess))
    drag = None if isinstance(outcome, str) else outcome
    rotors = fit_rotors(log, guess, drag)
    found = {
        name: Parameter(given, GIVEN_STD * given, unit, "given") if given else _assumed(value, unit)
        for name, given, value, unit in (
            ("mass", mass, guess.mass, "kg"),
            ("arm", arm, guess.arm, "m"),
        )
    }
    if mass is None and log.recording.newtons:  # Thrust in newtons weighs the vehicle.
        weighed = guess.mass * rotors.response.command / rotors.fit.values["lift"]
        weighed /= guess.weight / len(guess.rotor)
        found["mass"] = _fitted(weighed, weighed * rotors.fit.std("lift"), "kg")
    weighed_in = found["mass"].source != "assumed"
    curve, thrust, notes = _thrust(log, rotors)
    hover = guess.weight / len(guess.rotor) * found["mass"].value / guess.mass
    ratio = thrust["thrust_to_weight"]
    source = ratio.source if weighed_in else "assumed"
    found |= thrust | {"max_thrust": Parameter(hover * ratio.value, hover * ratio.std, "N", source)}
    sized = bool(arm or like or log.recording.like)
    for more, said in (
        _timing(log, rotors),
        _drag(outcome, rotors),
        _inertia(rotors, weighed_in and sized),
    ):
        found |= more
        notes += said
    if not weighed_in:
        notes.append("Mass is assumed, and with it every force in newtons; give --mass.")
    checks = [*rotors.checks, *(drag.checks if drag else [])]
    vehicle = _vehicle(log, rotors, curve, found, drag)
    return Identification(log, vehicle, found, drag, checks, log.notes + notes)
