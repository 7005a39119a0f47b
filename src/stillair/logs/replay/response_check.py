"""Whether a vehicle answers the setpoints as the log shows.

Recovered disturbances take up whatever a model gets wrong, so a replay's error cannot tell that.
"""

from dataclasses import dataclass, field, replace
from itertools import compress

import numpy as np

from stillair.logs.diagnose.findings.finding import listed
from stillair.logs.evidence.agreeing import oscillates
from stillair.logs.evidence.measured import Flight, Measured
from stillair.logs.evidence.narrowing import BETTER_FLIGHT
from stillair.logs.evidence.plausible import DAMPING_STD, MOMENT_STD, Prior, doubt, likely
from stillair.logs.evidence.settling import settle
from stillair.logs.evidence.turning import Turning
from stillair.model.perturbation import ASSUMED_STD
from stillair.model.vehicle import Vehicle

WRONG = 3.0  # times, by which lag or inertia must be told from the vehicle's
TOLERANCE = 0.08  # the deviation of the logarithms, by which any description may be off
DELAY_TOLERANCE = 0.002  # s
RULED_OUT = 6.0  # of minus the log-likelihood, above that of the best vehicle
LESS_LIKELY = 3.0  # likewise above the vehicle's own, to tell another from it: odds of 20 to 1
TRIES = 512


@dataclass(frozen=True)
class ResponseCheck:
    """`agrees` is None if the log cannot tell this vehicle from one that is `WRONG`."""

    agrees: bool | None
    why: str  # a sentence
    measured: Measured = field(repr=False)
    turning: Turning = field(repr=False)  # of the vehicle, with the damping and moment that fit


def wrong_vehicles(vehicle: Vehicle) -> dict[str, Vehicle]:
    """Return the vehicles with a threefold error, by the words for it."""
    found = {}
    for words, factor in (("three times the", WRONG), ("a third of the", 1 / WRONG)):
        roll, pitch, yaw = (factor * x for x in vehicle.inertia)
        found[f"{words} motor lag"] = replace(vehicle, motor_lag=factor * vehicle.motor_lag)
        found[f"{words} inertia"] = replace(vehicle, inertia=(roll, pitch, yaw))
    return found


def _best_near(measured: Measured, vehicle: Turning) -> tuple[float, Turning]:
    """Return the least misfit within the tolerance, at any moment and damping, and its vehicle."""

    def near(normal: np.ndarray) -> Turning:
        roll, pitch, lag, delay, moment, damping = normal.T[..., np.newaxis]
        return replace(
            vehicle,
            authority=vehicle.authority * np.exp(TOLERANCE * np.hstack([roll, pitch, 0 * roll])),
            motor_lag=vehicle.motor_lag * np.exp(TOLERANCE * lag),
            delay=vehicle.delay + DELAY_TOLERANCE * delay,
            moment=vehicle.moment * (1 + MOMENT_STD * moment),
            damping=DAMPING_STD * np.maximum(damping, 0),
        )

    rng, best = np.random.default_rng(0), np.zeros((1, 6))
    for reach in (1, 0.5, 0.2):
        tried = np.r_[best, best + reach * rng.normal(size=(TRIES, 6))]
        costs = measured.misfit(near(tried)) + np.sum(tried**2, axis=1) / 2
        best = tried[[costs.argmin()]]
    return float(costs.min()), near(best)


def _difference(own: Turning, fitting: Turning) -> str:
    times = [1e3 * float(np.median(each.motor_lag + each.delay)) for each in (own, fitting)]
    authority = np.median(fitting.authority[:, :2] / own.authority[:, :2])
    return (
        "The vehicle does not answer the setpoints as the log shows. Its motor lag and delay add "
        f"up to {times[0]:.0f} ms, and the log's to about {times[1]:.0f} ms. The log's control "
        f"authority over inertia is about {authority:.2g} times the vehicle's."
    )


def check_response(flight: Flight) -> ResponseCheck:
    """Judge the twin's vehicle, and those with a threefold error of its lag or its inertia."""
    vehicle, measured, hold = flight.twin.vehicle, Measured.of([flight]), 1 / flight.twin.rate
    wrong = wrong_vehicles(vehicle)
    vehicles = [vehicle, *wrong.values()]
    # The search must not lean on the vehicle that is being judged.
    guessed = replace(vehicle, source=dict.fromkeys(vehicle.source, "assumed"))
    fitting = likely(Prior.around(guessed, ASSUMED_STD), measured, 0)
    fits = [_best_near(measured, Turning.of(each, hold)) for each in vehicles]
    costs = np.array([cost for cost, _ in fits])
    least = min(costs.min(), _best_near(measured, fitting.median())[0])
    excess = (costs - least) / doubt(measured, least)
    stays_up, settles = settle(flight.twin, vehicles)
    flies = stays_up if oscillates(flight.log) else settles
    possible = (flies & (excess < excess[0] + LESS_LIKELY))[1:]
    agrees: bool | None = False
    if excess[0] > RULED_OUT:
        why = _difference(Turning.of(vehicle, hold), fitting)
    elif not flies[0]:
        why = "On the log's gains this vehicle does not come to rest, even in calm air."
    elif left := list(compress(wrong, possible)):
        agrees = None
        why = (
            f"This flight cannot rule out a vehicle with {listed(left).replace(' and ', ' or ')}. "
            f"To show them, {BETTER_FLIGHT}."
        )
    else:
        agrees = True
        why = (
            "The vehicle answers the setpoints as the log shows, and one with a threefold error of "
            "lag or inertia would not."
        )
    return ResponseCheck(agrees, why, measured, fits[0][1])
