"""The vehicles that agree with a log: they turn as it shows, and fly on its gains."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from stillair.base.progress import progress
from stillair.logs.diagnose.findings.finding import Evidence
from stillair.logs.diagnose.findings.oscillation import find_oscillations
from stillair.logs.evidence.measured import Flight, Measured
from stillair.logs.evidence.plausible import Prior, likely
from stillair.logs.evidence.settling import settle
from stillair.logs.evidence.turning import Turning
from stillair.logs.flight_log import FlightLog
from stillair.model.flight_evidence import COLUMNS, WIDTH, FlightEvidence
from stillair.model.vehicle import Vehicle

KEPT, FEWEST = 100, 20
ROUNDS = 3
SHORTEST_DELAY = 0.0005  # s
SHOWN = 0.25  # the deviation of a logarithm, up to which a number counts as measured
INERTIA_RANGE = 0.006, 15  # times mass x arm^2: what a vehicle file may hold


def oscillates(log: FlightLog) -> bool:
    """Tell whether the flight itself did not come to rest."""
    return bool(find_oscillations(Evidence(log, None)))


def _numbers(vehicle: Vehicle, turning: Turning, hold: float) -> np.ndarray:
    """Return a row of the evidence's `COLUMNS` for each vehicle, in their own units."""
    lightest, heaviest = np.multiply(INERTIA_RANGE, vehicle.mass * vehicle.arm**2)
    tilt = np.clip(1 / turning.authority[:, :2], lightest, heaviest / 2)
    # A log shows only the yaw torque over the inertia, so the frame keeps its flatness.
    yaw = vehicle.inertia[2] / sum(vehicle.inertia[:2]) * tilt.sum(axis=1)
    yaw = np.maximum(yaw, tilt.max(axis=1) - tilt.min(axis=1))
    torque_ratio = np.minimum(vehicle.torque_ratio * turning.authority[:, 2] * yaw, 1)
    delay = np.maximum(turning.delay - hold / 2, SHORTEST_DELAY)  # The twin holds its commands too.
    return np.column_stack([tilt, yaw, turning.motor_lag, delay, torque_ratio, turning.yaw_lead])


def _with_numbers(vehicle: Vehicle, row: np.ndarray) -> Vehicle:
    numbers = {key: row[column].tolist() for key, column in COLUMNS.items()}
    numbers["inertia"] = tuple(numbers["inertia"])
    return replace(vehicle, **numbers)


def _middle(rows: np.ndarray) -> np.ndarray:
    """Return the medians, but keep that of lag and delay together, which is what a log shows."""
    middle, timing = np.median(rows, axis=0), [COLUMNS["motor_lag"], COLUMNS["delay"]]
    middle[timing] *= np.median(rows[:, timing].sum(axis=1)) / middle[timing].sum()
    return middle


def _shown(rows: np.ndarray, measured: Measured) -> tuple[str, ...]:
    numbers = {key: rows[:, column] for key, column in COLUMNS.items()}
    roll, pitch, yaw = numbers["inertia"].T
    quantities = {
        "roll": roll,
        "pitch": pitch,
        "yaw": numbers["torque_ratio"] / yaw,
        "lag": numbers["motor_lag"] + numbers["delay"],
    }
    if not len(measured.tilt.axis) and not measured.ringing:
        return ()
    return tuple(name for name, values in quantities.items() if np.log(values).std() < SHOWN)


def _flying(vehicle: Vehicle, flights: Sequence[Flight], rows: np.ndarray) -> np.ndarray:
    """Tell which vehicles stay up under all flights' gains, and which settle: two rows."""
    vehicles = [_with_numbers(vehicle, row) for row in rows]
    twins = {each.twin.hash: each.twin for each in flights}
    return np.all([settle(twin, vehicles) for twin in twins.values()], axis=0)


def agreeing_vehicle(
    vehicle: Vehicle, flights: Sequence[Flight], slope_std: float
) -> Vehicle | None:
    """Return the middle one of the vehicles that agree, with all of them as its evidence.

    There is none if hardly any vehicle that turns as the logs show can fly on their gains.
    """
    prior, measured = Prior.around(vehicle, slope_std), Measured.of(flights)
    calm = not any(oscillates(each.log) for each in flights)
    staying, settling = np.zeros((2, 0, WIDTH))
    with progress("Finding the vehicles that agree", ROUNDS) as advance:
        for seed in range(ROUNDS):
            rows = _numbers(vehicle, likely(prior, measured, seed), 1 / flights[0].twin.rate)
            stays_up, settles = _flying(vehicle, flights, rows)
            staying, settling = np.r_[staying, rows[stays_up]], np.r_[settling, rows[settles]]
            if len(settling if calm else staying) >= KEPT:
                break
            advance(1)
    calm = calm and len(settling) >= FEWEST
    if len(rows := (settling if calm else staying)[:KEPT]) < FEWEST:
        return None
    middle = _middle(rows)
    factors = tuple(tuple(float(f"{x:.4g}") for x in row) for row in rows / middle)
    flight = "steady" if calm else "oscillating"
    evidence = FlightEvidence(factors, _shown(rows, measured), flight, slope_std)
    return replace(_with_numbers(vehicle, middle), evidence=evidence)
