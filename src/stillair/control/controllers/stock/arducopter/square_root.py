"""The square-root controller, which all of ArduCopter's loops use."""

from dataclasses import dataclass

import casadi as ca
import numpy as np

from stillair.model.rotation import length

UNLIMITED = 1e6  # stands for a limit that is switched off


def limit_or_none(limit: np.ndarray | float) -> np.ndarray:
    """Read a parameter for which zero means no limit."""
    return np.where(np.asarray(limit) > 0, limit, UNLIMITED)


@dataclass(frozen=True)
class SquareRoot:
    """From an error to the speed that closes it, without braking harder than `braking`.

    It is proportional near zero, and follows the parabola of constant braking farther out.
    """

    gain: ca.SX  # 1/s
    braking: ca.SX  # the error's unit per s^2

    def _gain_at(self, size: ca.SX) -> ca.SX:
        corner = self.braking / self.gain**2
        beyond = ca.fmax(size, corner)
        return ca.sqrt(self.braking * (2 * beyond - corner)) / beyond

    def each(self, error: ca.SX) -> ca.SX:
        """Treat each element of the error on its own."""
        return error * self._gain_at(ca.fabs(error))

    def along(self, error: ca.SX) -> ca.SX:
        """Treat the error as one vector."""
        return error * self._gain_at(length(error))

    def error_for(self, speed: float) -> float:
        """Return the error at which it asks for a positive `speed`, in numbers."""
        if speed < self.braking / self.gain:
            return speed / self.gain
        return (self.braking / self.gain**2 + speed**2 / self.braking) / 2
