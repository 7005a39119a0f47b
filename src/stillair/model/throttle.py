"""From the signal that an autopilot sends to a motor, to that rotor's thrust."""

from collections.abc import Sequence
from typing import Any

import casadi as ca

CURVE_TERMS = 6  # the most that a vehicle file may give
NEWTON_STEPS = 6


def padded(curve: Sequence[float]) -> tuple[float, ...]:
    """Give a curve the most terms that any has, so that one build serves every vehicle."""
    return (*curve, *[0.0] * (CURVE_TERMS - len(curve)))


def thrust_at(curve: Sequence[Any], signal: Any) -> Any:
    """Return the thrust [N] of a vehicle's `thrust_curve`, for numbers, arrays or symbols.

    The `signal` runs from 0 to 1 between the output's minimum and maximum, and has passed through
    the autopilot's own thrust model. The plant keeps the thrust within the rotor's limits.
    """
    thrust = curve[-1]
    for coefficient in curve[-2::-1]:
        thrust = coefficient + signal * thrust
    return thrust


def signal_for(curve: Sequence[Any], thrust: Any) -> Any:
    """Undo `thrust_at` for a number or a symbol. The signal stays from 0 to 1."""
    slopes = [power * coefficient for power, coefficient in enumerate(curve)][1:]
    least_slope = 1e-3 * thrust_at(curve, 1)
    signal: Any = 1.0  # From above, Newton's method cannot overshoot on a curve that bends upward.
    for _ in range(NEWTON_STEPS):
        step = (thrust - thrust_at(curve, signal)) / ca.fmax(thrust_at(slopes, signal), least_slope)
        signal = ca.fmin(ca.fmax(signal + step, 0), 1)
    return signal
