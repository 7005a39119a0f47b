"""Which vehicles come to rest under an autopilot's gains, in calm air."""

from collections.abc import Sequence

import numpy as np

from stillair.control.ready import ReadyController
from stillair.model.paths.reference import Reference
from stillair.model.vehicle import Vehicle
from stillair.sim.replayed import Course, Moment, fly_course

SECONDS = 12.0
KICK, KICK_TIME = 0.05, 0.2  # of weight x lever, for some seconds
SHIFT = 0.1  # m on each axis
LEFT = 0.05  # of the largest rates, that may remain in the last quarter
LOST = 3.0  # m


def _kicked(vehicle: Vehicle) -> Course:
    time = np.array([0, KICK_TIME, 1.1 * KICK_TIME, SECONDS])
    kick, zeros = np.array([1.0, 1, 0, 0]), np.zeros((4, 3))
    levers = np.array([vehicle.lever, vehicle.lever, vehicle.torque_ratio])
    torque = np.outer(kick, KICK * vehicle.weight * levers)
    path = Reference(zeros + SHIFT * (1 - kick[:, np.newaxis]), zeros, zeros, 0 * time)
    return Course(time, Moment(path, zeros, zeros, torque, 0 * time, zeros))


def settle(twin: ReadyController, vehicles: Sequence[Vehicle]) -> tuple[np.ndarray, np.ndarray]:
    """Tell which vehicles stay up after a small kick, and which of those also come to rest."""
    flown = fly_course(twin, vehicles, _kicked(twin.vehicle))
    stays_up = np.all(np.abs(flown.offset) < LOST, axis=(1, 2))
    with np.errstate(invalid="ignore"):
        rates = np.abs(flown.rates).max(axis=2)
    last = rates[:, flown.time > 0.75 * SECONDS]
    return stays_up, stays_up & (last.max(axis=1) < LEFT * rates.max(axis=1))
