"""A take-off before any path and a landing after it, and the pace that missions share."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stillair.model.paths.builtin import CORNER_ACCELERATION

ON_GROUND = 0.05  # m; a path that is no higher stands on the ground
WAIT = 1.0  # s on the ground before a take-off
REST = 5.0  # s after a landing, in which a vehicle that is still too high comes down
LANDING_SPEED = 0.5  # m/s
SLOW_HEIGHT = 3.0  # m, from which a descent keeps to the landing speed
VERTICAL_SPEED = 1.5  # m/s otherwise
RAMP = 1.5  # s in which a climb or a descent changes its speed

Sampler = Callable[[np.ndarray], np.ndarray]  # from times [s] to packed `Reference` rows


def eased(times: np.ndarray, length: float, speed: float, ramp: float = RAMP) -> np.ndarray:
    """Cover a `length` from rest to rest, in `length / speed + ramp` seconds from time 0.

    Return the distance, the speed and the acceleration. The speed changes along a smoothstep.
    """

    def speeding_up(times: np.ndarray) -> np.ndarray:
        u = np.clip(times / ramp, 0, 1)
        covered = ramp * u**3 * (1 - u / 2) + np.maximum(times - ramp, 0)
        return np.array([covered, u**2 * (3 - 2 * u), 6 * u * (1 - u) / ramp])

    return speed * (speeding_up(times) - speeding_up(times - length / speed))


@dataclass(frozen=True)
class Sortie:
    """Climb straight up to a path's start, fly it, and descend straight down from its end."""

    path: Sampler
    length: float  # s of the path's own time
    lift: float  # m by which the path is raised

    @cached_property
    def _ends(self) -> np.ndarray:
        return self.path(np.array([0.0, self.length]))

    @property
    def heights(self) -> list[float]:
        """The heights [m] of the raised path's start and end."""
        return np.maximum(self._ends[:, 2] + self.lift, 0).tolist()

    @property
    def _ramp(self) -> float:
        """The time [s] in which the path's clock starts or stops, since its ends may be moving."""
        speed = np.linalg.norm(self._ends[:, 3:6], axis=1).max()
        return max(1.5 * float(speed) / CORNER_ACCELERATION, RAMP)

    @property
    def _path_starts(self) -> float:
        return WAIT + self.heights[0] / VERTICAL_SPEED + RAMP

    @property
    def _path_ends(self) -> float:
        return self._path_starts + self.length + self._ramp

    @property
    def _quick_descent(self) -> float:
        """The time [s] for which the descent is faster than the landing speed."""
        return max(self.heights[1] - SLOW_HEIGHT, 0) / VERTICAL_SPEED

    @property
    def duration(self) -> float:
        """The whole flight's time [s]."""
        slow_descent = min(self.heights[1], SLOW_HEIGHT) / LANDING_SPEED
        return self._path_ends + self._quick_descent + slow_descent + RAMP + REST

    def sample(self, times: np.ndarray) -> np.ndarray:
        """Return one packed `Reference` for each time [s]."""
        clock, rate, change = eased(times - self._path_starts, self.length, 1.0, self._ramp)
        rows = self.path(np.clip(clock, 0, self.length))
        rows[:, 6:9] = rows[:, 6:9] * rate[:, None] ** 2 + rows[:, 3:6] * change[:, None]
        rows[:, 3:6] *= rate[:, None]
        (first, last), late = self.heights, times - self._path_ends
        extra_speed = VERTICAL_SPEED - LANDING_SPEED
        quickly = extra_speed * self._quick_descent
        vertical = eased(times - WAIT, first, VERTICAL_SPEED)
        vertical -= eased(late, quickly, extra_speed) + eased(late, last - quickly, LANDING_SPEED)
        vertical[0] += self.lift - first
        rows[:, 2:9:3] += vertical.T
        return rows
