"""The vehicles that agree with a flight log, as a vehicle file keeps them."""

from dataclasses import dataclass

import numpy as np

# The columns of each number. They vary together, since a log shows only some combinations of them.
COLUMNS = {"inertia": slice(0, 3), "motor_lag": 3, "delay": 4, "torque_ratio": 5, "yaw_lead": 6}
WIDTH = 7


@dataclass(frozen=True)
class FlightEvidence:
    """A sample of the vehicles that could have made a flight."""

    # A row for each, of factors on the described numbers. So they follow an edit of those.
    factors: tuple[tuple[float, ...], ...]
    shown: tuple[str, ...]  # what the flight measured, of "roll", "pitch", "yaw" and "lag"
    flight: str  # "steady" or "oscillating"
    thrust_slope: float  # the relative deviation of the thrust gained for a step of throttle

    @property
    def settles(self) -> bool:
        """Whether each comes to rest on the flight's gains. Otherwise they only stay up."""
        return self.flight == "steady"

    def of(self, key: str) -> np.ndarray:
        """Return each vehicle's factor on one of `COLUMNS`."""
        return np.array(self.factors)[:, COLUMNS[key]]
