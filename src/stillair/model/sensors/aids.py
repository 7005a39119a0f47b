"""What the sensors that aid an IMU have in common, and motion capture.

Each takes a fix at its own rate, which arrives one period late. Its equations and deviations serve
both to simulate it and to weigh it in the estimator. Deviations are for a noise level of 1.
"""

from dataclasses import dataclass
from typing import ClassVar, Protocol

import casadi as ca
import numpy as np

from stillair.kernel import Index, normal, uniform
from stillair.model import rotation
from stillair.model.dynamics import State

Readings = dict[str, ca.SX]

DROPOUT_STARTS = 0.01  # the chance that motion capture loses the vehicle at a frame
DROPOUT_ENDS = 0.2  # the chance that it finds it again


@dataclass(frozen=True)
class Fix:
    """What an aid read at one instant, and whether each reading came through."""

    readings: Readings
    valid: dict[str, ca.SX]


class Aid(Protocol):
    """A set of sensors that take their fixes together. Its `drift` is its slowly changing error."""

    rate: ClassVar[int]  # Hz
    noise: ClassVar[dict[str, np.ndarray]]  # the white error of each reading
    gated: ClassVar[tuple[str, ...]]  # the readings that can be far off
    alignment: ClassVar[np.ndarray]  # of the first estimate: position, velocity, attitude

    @property
    def first_drift(self) -> np.ndarray:
        """The drift's deviations at the start."""

    def drift_step(self, drift: ca.SX, period: ca.SX) -> tuple[ca.SX, ca.SX]:
        """Return the expected drift after `period` [s], and its deviation."""

    def read(self, state: State, drift: ca.SX, white: Readings) -> Readings:
        """Return the readings of a state, with these white errors."""

    def residuals(self, readings: Readings, state: State, drift: ca.SX) -> Readings:
        """Undo `read`: return the white errors that would explain the readings."""

    def deliver(self, readings: Readings, last: Fix | None, count: Index | int, time: ca.SX) -> Fix:
        """Apply the faults of the `count`th fix, taken at `time` [s]."""


@dataclass(frozen=True)
class Mocap:
    """Position [m] and attitude [rad] from cameras, which now and then lose the vehicle."""

    rate: ClassVar = 50
    noise: ClassVar = {"position": np.full(3, 0.001), "attitude": np.full(3, 0.005)}
    gated: ClassVar[tuple[str, ...]] = ()
    alignment: ClassVar = np.repeat([0.001, 0.01, 0.005], 3)

    @property
    def first_drift(self) -> np.ndarray:
        """Nothing: cameras do not drift."""
        return np.zeros(0)

    def drift_step(self, drift: ca.SX, period: ca.SX) -> tuple[ca.SX, ca.SX]:
        """Return nothing: cameras do not drift."""
        return drift, ca.SX(0, 1)

    def read(self, state: State, drift: ca.SX, white: Readings) -> Readings:
        """Return the position, and the attitude as a quaternion."""
        return {
            "position": state.position + white["position"],
            "attitude": rotation.turned(state.attitude, white["attitude"]),
        }

    def residuals(self, readings: Readings, state: State, drift: ca.SX) -> Readings:
        """Return the offset [m] and the turn [rad] from the state to the readings."""
        return {
            "position": readings["position"] - state.position,
            "attitude": rotation.turn_between(state.attitude, readings["attitude"]),
        }

    def deliver(self, readings: Readings, last: Fix | None, count: Index | int, time: ca.SX) -> Fix:
        """Drop frames in bursts."""
        was_seen = 1 if last is None else last.valid["position"]
        seen = uniform("dropout", count, 1) < ca.if_else(was_seen, 1 - DROPOUT_STARTS, DROPOUT_ENDS)
        return Fix(readings, dict.fromkeys(readings, seen))


@dataclass(frozen=True)
class CrazyflieMocap(Mocap):
    """The same cameras, whose fixes go to the Crazyflie firmware's filter and not to ours."""


def draw_white(aid: Aid, level: ca.SX, count: Index | int) -> Readings:
    """Draw the white errors of the `count`th fix."""
    return {
        name: level * ca.DM(deviation) * normal(f"fix {name}", count, len(deviation))
        for name, deviation in aid.noise.items()
    }
