"""What sets a wind limit, as the last seconds of the flights that failed show it."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from stillair.control.cascade import Cascade
from stillair.control.controllers.stock.twin import Envelope, Twin
from stillair.control.controllers.stock.twin_loops import TwinLoops
from stillair.control.ready import ReadyController
from stillair.model.aerodynamics import unsteady_growth
from stillair.model.agility import MAX_TILT
from stillair.sim.rollout import Columns

THRUST_FLOOR = "MPC_THR_MIN"
LEAD_UP = 4.0  # s before a flight fails
LASTING = 0.2  # of that time, for which a limit must be reached to be the cause
NEAR_TILT = math.radians(2)
NEAR_FLOOR = 1.05  # of the lowest thrust
NEAR_FULL = 0.85  # of a rotor's full thrust; controllers keep the rest for steering
SHAKING = 0.7  # rad/s of roll and pitch in calm air. Wind shakes a steady vehicle too.


def envelope_of(controller: ReadyController) -> Envelope:
    """Return an autopilot's limits. Our own controllers have a tilt limit only."""
    law = controller.law
    if isinstance(law, Twin):
        return law.envelope(controller.settings)
    if isinstance(law, Cascade) and isinstance(law.inner, TwinLoops) and law.outer.sends != "rates":
        tilt = law.inner.twin.envelope(law.inner.settings(controller.vehicle)).tilt
        return Envelope(min(tilt, MAX_TILT), math.inf, math.inf, math.inf)
    return Envelope(MAX_TILT, math.inf, math.inf, math.inf)


@dataclass(frozen=True)
class Failure:
    """A run that failed."""

    trace: Columns
    max_thrust: float  # N per rotor, of the vehicle that truly flew


def _lead_up(trace: Columns, max_error: float, settle: float) -> Columns:
    """Cut out the seconds before a run strayed, or else before its crash."""
    error = np.linalg.norm(trace["state.position"] - trace["reference.position"], axis=1)
    strayed = (error > max_error) & (trace["t"] >= settle)
    end = trace["t"][np.argmax(strayed) if strayed.any() else -1]
    rows = (trace["t"] > end - LEAD_UP) & (trace["t"] <= end)
    return {name: values[rows] for name, values in trace.items()}


def _is_held_up(last: Columns, tilt: np.ndarray, floor: float | None) -> bool:
    """Tell whether it rose away while PX4 held the upward thrust at its `floor`."""
    if floor is None:
        return False
    offset = (last["state.position"] - last["reference.position"])[-1]
    lift = last["diagnostics.thrust_setpoint"].ravel() * np.cos(tilt)
    return bool(offset[2] > np.hypot(*offset[:2]) and np.median(lift) < NEAR_FLOOR * floor)


def _cause(failure: Failure, controller: ReadyController, max_error: float, settle: float) -> str:
    last, envelope = _lead_up(failure.trace, max_error, settle), envelope_of(controller)
    tilt = 2 * np.arcsin(np.minimum(np.hypot(*last["state.attitude"][:, 1:3].T), 1))
    east, north, up = last["reference.velocity"].T
    too_fast = (np.hypot(east, north) > envelope.speed) | (up > envelope.climb)
    at_full = last["thrust"] > NEAR_FULL * failure.max_thrust
    wander = last.get("estimate.position", last["state.position"]) - last["state.position"]
    shaking = SHAKING * float(unsteady_growth(last["wind"].mean(axis=0), 1.0))
    # Motors that swing between their limits are no lack of thrust, so the mean of all comes first.
    found = {
        "speed": np.mean(too_fast | (-up > envelope.descent)) > LASTING,
        "thrust": np.mean(last["thrust"].mean(axis=1) > NEAR_FULL * failure.max_thrust) > LASTING,
        "thrust_floor": _is_held_up(last, tilt, controller.settings.get(THRUST_FLOOR)),
        "oscillation": np.median(np.hypot(*last["state.rates"][:, :2].T)) > shaking,
        "tilt": np.mean(tilt > envelope.tilt - NEAR_TILT) > LASTING,
        "motor": at_full.any(axis=1).mean() > LASTING,
        "sensors": np.linalg.norm(wander[-1]) > 2 / 3 * max_error,
    }
    cause = next((name for name, holds in found.items() if holds), "gains")
    return "thrust" if cause == "motor" else cause


def commonest_cause(
    failures: Iterable[Failure], controller: ReadyController, max_error: float, settle: float
) -> str:
    """Name why most runs failed, by one of the words that docs/limits.md lists."""
    causes = Counter(_cause(failure, controller, max_error, settle) for failure in failures)
    return causes.most_common(1)[0][0]
