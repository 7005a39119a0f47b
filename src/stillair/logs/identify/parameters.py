"""Which fitted numbers the log really shows, how well, and what would show the rest."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import itemgetter

import numpy as np
from numpy.polynomial.polynomial import polyder, polyroots, polysub, polyval

from stillair.logs.flight_log import FlightLog
from stillair.logs.identify.drag import DIRECTIONS, MANOEUVRE, Drag, axis_drag
from stillair.logs.identify.fits import Fits
from stillair.logs.identify.fitting import MAX_RELATIVE_STD, Values
from stillair.logs.identify.replay import sampling_period
from stillair.logs.identify.rotors import SLOWEST_PERIOD
from stillair.model.perturbation import ASSUMED_STD
from stillair.model.vehicle_file import HOVER_HEADROOM, MAX_THRUST_TO_WEIGHT
from stillair.model.wind.free_stream import bearing_of

GIVEN_STD = 0.01
EXTRAPOLATION_STD = 0.5  # of the thrust above the highest that was flown, on an assumed curve
SCALE_STD = 0.005  # of what an IMU measures; no scatter of the errors shows a wrong scale
# What no scatter of the errors shows of lag and delay; both are set on simulated logs.
RESAMPLING_STD = 0.02  # of the sampling period
CURVE_STD = 0.004  # of the lag, for a thrust curve that is not quite a parabola
SAG_STD = 0.025  # of an inertia or a full thrust, for a battery whose sag is not logged
AXES = {"roll": "xx", "pitch": "yy", "yaw": "zz"}
AXIS_DRAGS = ("drag_per_mass_x", "drag_per_mass_y")
NO_TIMING, NO_INERTIA = "Motor lag and delay are assumed", "Inertia is assumed"
UNSCALED_INERTIA = "Inertia fits the log only for the assumed mass and arm; give --mass and --arm."
FAST_LOGGING = {
    "ulog": 'set "High rate" in SDLOG_PROFILE',
    "dataflash": 'set "Fast Attitude" and "Fast IMU" in LOG_BITMASK',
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


def assumed(value: float, unit: str) -> Parameter:
    """Wrap a value that the log does not show."""
    return Parameter(float(value), ASSUMED_STD * float(value), unit, "assumed")


def fitted(value: float, std: float, unit: str) -> Parameter:
    """Wrap a fitted value that is in proportion to what the IMU measured."""
    return Parameter(float(value), math.hypot(std, SCALE_STD * value), unit, "log")


def _if_shown(
    fits: Fits, quantity: Callable[[Values], float], excited: bool, fallback: Parameter
) -> Parameter:
    """Judge an inertia or a torque ratio, which rests on the thrust curve's slope."""
    if not (excited and fits.rotors):
        return fallback
    value, std = quantity(fits.rotors.fit.values), fits.rotors.fit.std(quantity)
    if not fits.shows("heave"):  # The slope was then held, so the fit's deviation lacks it.
        std = math.hypot(std, fits.slope.std * value)
    elif not fits.response.voltage:
        std = math.hypot(std, SAG_STD * value)
    return fitted(value, std, fallback.unit) if std < MAX_RELATIVE_STD * value else fallback


def thrust_parameters(log: FlightLog, fits: Fits) -> tuple[np.ndarray, Parameters, list[str]]:
    """Return the thrust curve over the hover thrust, with its parameters and notes."""
    response, fit = fits.response, fits.balance.heave
    hover = response.guess.weight / len(response.guess.rotor)
    if log.recording.newtons:
        commands = log.signals["motors"].values
        most = float(np.nanmax(commands)) * fit.values["lift"] / response.command
        repeats = np.sum(commands == np.nanmax(commands))
        clipped = repeats >= 3 and most > 1.2 and fit.beats_a_constant(0)
        if clipped:
            ratio = fitted(most, fit.std("lift") * most, "")
        else:
            ratio = assumed(max(response.guess.thrust_to_weight, most), "")
        advice = "Thrust-to-weight is assumed: no motor shows its limit. Climb at full thrust."
        return np.array([0, ratio.value]), {"thrust_to_weight": ratio}, [advice] * (not clipped)
    curve = response.curve(fit.values) / hover
    unreached = curve.sum() - polyval(fits.highest_command, curve)
    # A curve that the log shows has the right slope, so it strays with the square of the distance.
    strays = unreached * (unreached / curve.sum() / 2 if fits.shows("heave") else 1)
    shaping = fits.rotors.fit if fits.rotors and fits.shows("heave") else fit
    fit_std = shaping.std(lambda x: response.curve(x).sum()) / hover
    sag = 0 if response.voltage else SAG_STD * curve.sum()
    std = math.hypot(fit_std, sag, EXTRAPOLATION_STD * strays)
    ratio = fitted(curve.sum(), std, "")
    notes = []
    if unreached > ratio.value / 2 or ratio.std > MAX_RELATIVE_STD * ratio.value:
        # A parabola runs away far beyond its data, and too much promised thrust is the worse error.
        highest = fits.highest_command
        ratio = assumed(min(ratio.value, polyval(highest, curve) / highest), "")
        notes.append(
            f"Thrust-to-weight is assumed, in a straight line from a command of {highest:.2f}. "
            "To show it, climb at full throttle."
        )
    elif fits.slope.origin and not fits.shows("heave"):
        ratio = replace(ratio, source="assumed")
        notes.append(
            f"Thrust-to-weight is assumed: the {fits.slope.origin} show only the thrust curve's "
            "slope near the hover. To show the whole curve, climb and drop hard, with the motors "
            "logged at 40 Hz or more."
        )
    elif not (fits.shows("heave") or fit.beats_a_constant(0)):
        ratio = replace(ratio, source="assumed")
        notes.append(
            "Thrust-to-weight is assumed, in a straight line through the hover: the motor commands "
            "predict the upward force no better than a constant. To show it, climb and drop hard."
        )
    elif not fits.shows("heave"):
        ratio = replace(ratio, source="assumed")
        notes.append(
            "Thrust-to-weight is assumed, in a straight line through the hover. To show the thrust "
            "curve, climb and drop hard, with the motors logged at 40 Hz or more."
        )
    elif unreached > 0.2 * ratio.value:
        notes.append(f"Thrust is extrapolated above a command of {fits.highest_command:.2f}.")
    least = HOVER_HEADROOM * response.guess.hover_thrust.max() / hover
    if not least < ratio.value < MAX_THRUST_TO_WEIGHT:
        notes = [f"The log's thrust-to-weight of {ratio.value:.3g} is not credible."]
        ratio = assumed(response.guess.thrust_to_weight, "")
        curve = np.array([0, ratio.value])
        return (
            curve,
            {"thrust_to_weight": ratio, "hover_command": assumed(1 / ratio.value, "")},
            notes,
        )
    roots = polyroots(polysub(curve, [1])).real
    hovering = float(roots[roots > 0].min()) if curve[0] < 1 else 0.0
    slope = polyval(hovering, polyder(curve))
    command = Parameter(
        hovering, math.hypot(fits.balance.gain_std, SCALE_STD) / abs(slope), "", "log"
    )
    if command.std > MAX_RELATIVE_STD * command.value:
        command = replace(command, source="assumed")
        notes.append(
            "The hover command is assumed: the same commands give very different thrusts during "
            "this flight. Look for a failing motor or heavy vibration with observe."
        )
    return curve, {"thrust_to_weight": ratio, "hover_command": command}, notes


def timing_parameters(logs: Sequence[FlightLog], fits: Fits) -> tuple[Parameters, list[str]]:
    """Return the motors' lag and delay, or say how to fly and log so that they show."""
    guess, rotors, log = fits.response.guess, fits.rotors, min(logs, key=sampling_period)
    if rotors and (fit := rotors.fit).std("lag") < MAX_RELATIVE_STD * fit.values["lag"]:
        resampling, curve = RESAMPLING_STD * rotors.period, CURVE_STD * fit.values["lag"]
        hidden = math.hypot(resampling, curve, rotors.feedback_std)
        return {
            name: Parameter(max(fit.values[key], 0), math.hypot(fit.std(key), hidden), "s", "log")
            for name, key in (("motor_lag", "lag"), ("delay", "delay"))
        }, []
    cause = (
        "the commands change too little; move the throttle, roll and pitch sticks in quick steps"
    )
    if (period := sampling_period(log)) > SLOWEST_PERIOD:
        setting = FAST_LOGGING.get(log.recording.format, "raise the logger's rate")
        cause = (
            f"motors or IMU are logged at {1 / period:.0f} Hz. For 100 Hz or more, "
            f"{setting}; then move the throttle, roll and pitch sticks in quick steps"
        )
    delay = Parameter(guess.delay, 0.01, "s", "assumed")
    found = {"motor_lag": assumed(guess.motor_lag, "s"), "delay": delay}
    return found, [f"{NO_TIMING}: {cause}."]


def inertia_parameters(fits: Fits, scaled: bool) -> tuple[Parameters, list[str]]:
    """Return the inertia. A log shows it only over mass and arm, so these must be known."""
    response, guess = fits.response, fits.response.guess
    found = {}
    for i, (channel, axis) in enumerate(list(AXES.items())[:2]):
        found[f"inertia_{axis}"] = _if_shown(
            fits,
            lambda x, i=i: response.inertia(x)[i],  # type: ignore[misc]
            fits.shows(channel),
            assumed(guess.inertia[i], "kg m^2"),
        )
    # The thrust rests on the accelerometer's scale, and the turn on the gyroscope's.
    found = {
        name: fitted(p.value, p.std, p.unit) if p.source == "log" else p
        for name, p in found.items()
    }
    excited = all(parameter.source == "log" for parameter in found.values())
    fit = fits.rotors.fit if fits.rotors and excited else None
    flatness = (fit.values if fit else response.guessed)["flatness"]
    yaw = flatness * sum(parameter.value for parameter in found.values())
    known = math.hypot(0.1, sum(p.std for p in found.values()) * flatness / yaw)
    found["inertia_zz"] = Parameter(yaw, yaw * (known if fit else ASSUMED_STD), "kg m^2", "assumed")
    if fit and fit.std("flatness") < 0.04:  # Only the gyroscopic torque tells it.
        shown = _if_shown(fits, lambda x: response.inertia(x)[2], True, found["inertia_zz"])
        found["inertia_zz"] = replace(shown, std=math.hypot(shown.std, SCALE_STD * yaw))
    found["torque_ratio"] = _if_shown(
        fits, response.torque_ratio, excited and fits.shows("yaw"), assumed(guess.torque_ratio, "m")
    )
    notes = [
        f"{NO_INERTIA}: to show it, rock in roll and pitch with the motors and IMU logged at "
        "100 Hz or more."
    ] * (not excited)
    if excited and not scaled:
        found = {name: Parameter(p.value, p.std, p.unit, "assumed") for name, p in found.items()}
        notes.append(UNSCALED_INERTIA)
    return found, notes


def _axis_parameters(drag: Drag) -> tuple[Parameters, list[str]]:
    found, notes = {}, []
    for axis, name in enumerate(AXIS_DRAGS):
        along = partial(axis_drag, axis)
        value, std = along(drag.fit.values), drag.std(along)
        found[name] = fitted(value, std, "1/s")
        if not drag.shows_axis(axis):
            found[name] = Parameter(value, max(std, ASSUMED_STD * value), "1/s", "assumed")
            tied = ", equal to that of the other axis" if drag.is_tied else ""
            notes.append(
                f"The {DIRECTIONS[axis]} drag is assumed{tied}: this flight does not show it. "
                f"To show it, hold one heading and {MANOEUVRE}."
            )
    if drag.is_tied and not notes:
        notes.append("The log does not tell forward from sideways drag, so they share one value.")
    return found, notes


def _describe_wind(wind: np.ndarray) -> str:
    return f"{math.hypot(*wind):.1f} m/s from {bearing_of(wind):.0f} degrees"


def _wind_parameters(logs: Sequence[FlightLog], drag: Drag) -> tuple[Parameters, str]:
    """Return the first wind that is known, and a sentence on each log's."""
    source, std = "log" if drag.shows_wind else "assumed", drag.wind_stds[min(drag.wind_stds)]
    found = {
        f"wind_{name}": Parameter(float(drag.wind[axis]), std[axis], "m/s", source)
        for axis, name in enumerate(("east", "north"))
    }
    if not drag.shows_wind:
        return found, "The wind is not known: on one axis the fit predicts worse than a constant."
    winds = [
        _describe_wind(wind) + f" in {logs[log].path.name}" * (len(logs) > 1)
        for log, wind in drag.winds.items()
        if wind.any()
    ]
    if not winds:
        return found, "No wind can be told from still air."
    return found, f"The mean wind is {', and '.join(winds)}."


def drag_parameters(logs: Sequence[FlightLog], fits: Fits) -> tuple[Parameters, list[str]]:
    """Return the horizontal drag and the wind."""
    guess, drag = fits.response.guess, fits.response.drag
    if drag is None:
        linear = np.array(guess.rotor_drag[:2]) / guess.mass
        values = zip(("drag_per_mass", *AXIS_DRAGS), (linear.mean(), *linear), strict=True)
        found = {name: assumed(value, "1/s") for name, value in values}
        return found, [f"Drag is assumed: {fits.no_drag}."]
    fit = drag.fit
    share = Parameter(
        fit.values["share"], fit.std("share"), "", "log" if fit.std("share") < 0.15 else "assumed"
    )
    mean = fitted(fit.values["drag"], drag.std(itemgetter("drag")), "1/s")
    (axes, notes), (wind, said) = _axis_parameters(drag), _wind_parameters(logs, drag)
    found = {"drag_per_mass": mean, **axes, "quadratic_drag_share": share, **wind}
    said += f" Drag is given at the typical airspeed, {drag.airspeed:.1f} m/s."
    if unused := [log.path.name for i, log in enumerate(logs) if i not in drag.wind_stds]:
        notes.append(
            f"The wind in {', '.join(unused)} is unknown, so that flight counts only for the lag "
            "and the inertia."
        )
    return found, [said, *notes]
