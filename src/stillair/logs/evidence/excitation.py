"""The motion that was asked for on purpose: by a path, by the sticks, or by a test signal.

An autopilot answers each gust with its setpoints and its motors. Only what no gust has caused
shows how the vehicle answers a command.
"""

import numpy as np

from stillair.logs.flight_log import FlightLog, Signal
from stillair.model import frames
from stillair.model.vehicle import GRAVITY

MODE_CHANGE = 0.3  # s around the position controller's start or end, when its setpoints jump


def heading_of(attitude: np.ndarray) -> np.ndarray:
    """Return the heading [rad, from east toward north] of rows of quaternions, without jumps."""
    w, x, y, z = attitude.T
    return np.unwrap(np.arctan2(2 * (w * z + x * y), 1 - 2 * (y**2 + z**2)))


def _where_known(signal: Signal, time: np.ndarray, rows: np.ndarray) -> np.ndarray:
    known = signal.covers(time - MODE_CHANGE) & signal.covers(time + MODE_CHANGE)
    return rows * (known & signal.covers(time))[:, np.newaxis]


def _path_jerk(log: FlightLog, time: np.ndarray) -> np.ndarray:
    """Return the jerk [m/s^3, world] that the position controller was asked for."""
    for name, order in (("feed_acceleration", 1), ("feed_velocity", 2), ("reference", 3)):
        if (signal := log.signals.get(name)) and np.any(signal.values[signal.valid, :2]):
            rows = signal.at(time)
            for _ in range(order):
                rows = np.gradient(rows, time, axis=0)
            return _where_known(signal, time, rows)
    return np.zeros((len(time), 3))


def _steered_by_hand(log: FlightLog, time: np.ndarray) -> np.ndarray:
    """Tell when the attitude setpoint comes from the sticks, and not from a position controller."""
    controllers = [log.signals[x] for x in ("reference", "reference_velocity") if x in log.signals]
    near = (-MODE_CHANGE, 0, MODE_CHANGE)
    return ~np.any([0 * time, *(x.covers(time + t) for x in controllers for t in near)], axis=0)


def asked_turns(log: FlightLog, time: np.ndarray) -> list[np.ndarray]:
    """Return rows of roll, pitch and yaw at evenly spaced times [s], for each kind of asking.

    Their scale does not matter. Each is zero while the autopilot does not follow it.
    """
    setpoint = log.signals.get("attitude_setpoint")
    heading = heading_of((setpoint or log.signals["attitude"]).at(time))
    east, north, _ = _path_jerk(log, time).T / GRAVITY
    forward = np.cos(heading) * east + np.sin(heading) * north
    left = np.cos(heading) * north - np.sin(heading) * east
    path, sticks, test = np.zeros((3, len(time), 3))
    by_hand = _steered_by_hand(log, time)[:, np.newaxis]
    path[:, :2] = np.column_stack([-left, forward]) * ~by_hand
    if setpoint:
        turns = frames.as_rotation(setpoint.at(time))
        rates = (turns[:-1].inv() * turns[1:]).as_rotvec() / np.diff(time)[:, np.newaxis]
        sticks[1:] = rates
        sticks = _where_known(setpoint, time, sticks * (by_hand | [False, False, True]))
    if signal := log.signals.get("excitation"):
        test = signal.at(time)[:, 1:] * signal.covers(time)[:, np.newaxis]
        # A sweep of the angle moves the setpoint too, and must not count twice.
        sticks *= test == 0
    return [path, sticks, test]
