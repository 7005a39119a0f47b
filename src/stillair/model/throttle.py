"""From the signal that an autopilot sends to a motor, to that rotor's thrust."""

from collections.abc import Sequence
from typing import Any


def thrust_at(curve: Sequence[Any], signal: Any) -> Any:
    """Return the thrust [N] of a vehicle's `thrust_curve`, for numbers, arrays or symbols.

    The `signal` runs from 0 to 1 between the output's minimum and maximum, and has passed through
    the autopilot's own thrust model. The plant keeps the thrust within the rotor's limits.
    """
    thrust = curve[-1]
    for coefficient in curve[-2::-1]:
        thrust = coefficient + signal * thrust
    return thrust
