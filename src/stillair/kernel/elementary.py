"""Elementary functions in float32, as branch-free arithmetic that fills all lanes.

The C library's versions would run one lane at a time. These reduce the argument and sum a
polynomial, to within a few units in the last place.
"""

import math
from collections.abc import Callable, Sequence
from functools import cache

import casadi as ca
import numpy as np

from stillair.kernel.statements import Value
from stillair.kernel.trace import current_trace


def _polynomial(x: ca.SX, coefficients: Sequence[float]) -> ca.SX:
    total = ca.SX(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        total = total * x + coefficient
    return total


def _fitted(function: Callable[..., np.ndarray], reach: float, terms: int) -> list[float]:
    """Approximate an even function on [-`reach`, `reach`], in fewer terms than Taylor needs.

    Returns the coefficients of a polynomial in the argument's square.
    """
    fit = np.polynomial.Chebyshev.interpolate(lambda s: function(s**0.5), terms - 1, [0, reach**2])
    return [float(c.real) for c in fit.convert(kind=np.polynomial.Polynomial)]


@cache  # Each random draw needs them.
def _turn_series() -> tuple[list[float], list[float]]:
    cos = _fitted(lambda x: np.cos(math.tau * x), 0.5, 7)
    return cos, _fitted(lambda x: np.sin(math.tau * x) / x, 0.5, 6)


def cos_and_sin(turns: ca.SX) -> tuple[ca.SX, ca.SX]:
    """Return the cosine and sine of angles from -0.5 to 0.5 turns, to 1e-6 and at little cost."""
    cos, sin = _turn_series()
    return _polynomial(turns * turns, cos), turns * _polynomial(turns * turns, sin)


def _runtime(function: str, x: ca.SX) -> ca.SX:
    trace = current_trace()
    result = Value(trace.fresh_name("s"))
    trace.assign(result, x, function)
    return trace.symbols_for([result])


def _sine_about(x: ca.SX, half_turns: ca.SX, parity: ca.SX) -> ca.SX:
    # Pi in three parts: the first two are short enough for their products to be exact.
    first, second = 3.140625, 2029 / 2**21
    r = x - half_turns * first - half_turns * second - half_turns * (math.pi - first - second)
    series = _polynomial(r * r, _fitted(lambda x: np.sin(x) / x, math.pi / 2, 5))
    return (1 - 2 * (parity - 2 * ca.floor(0.5 * parity))) * r * series


def _sin(x: ca.SX) -> ca.SX:
    turns = ca.floor(x * (1 / math.pi) + 0.5)
    return _sine_about(x, turns, turns)


def _cos(x: ca.SX) -> ca.SX:
    turns = ca.floor(x * (1 / math.pi))
    return _sine_about(x, turns + 0.5, turns + 1)


def _small_expm1(x: ca.SX) -> ca.SX:
    return x * _polynomial(x, [1 / math.factorial(k) for k in range(1, 8)])


def _exp(x: ca.SX) -> ca.SX:
    octaves = ca.floor(x * (1 / math.log(2)) + 0.5)
    first = 355 / 512
    r = x - octaves * first - octaves * (math.log(2) - first)
    scale = _runtime("two_to", ca.fmin(ca.fmax(octaves, -126), 127))
    return ca.if_else(x < -87, 0, ca.if_else(x > 88.3, math.inf, (1 + _small_expm1(r)) * scale))


def _expm1(x: ca.SX) -> ca.SX:
    return ca.if_else(ca.fabs(x) < 0.34, _small_expm1(x), ca.exp(x) - 1)


def _log(x: ca.SX) -> ca.SX:
    octaves, mantissa = _runtime("exponent_of", x), _runtime("mantissa_of", x)
    s = (mantissa - 1) / (mantissa + 1)
    value = octaves * math.log(2) + s * _polynomial(s * s, [2 / (2 * k + 1) for k in range(5)])
    edge = ca.if_else(x == 0, -math.inf, ca.if_else(x > 0, math.inf, math.nan))
    return ca.if_else(ca.logic_and(x > 0, x < math.inf), value, edge)


def _tanh(x: ca.SX) -> ca.SX:
    decay = ca.expm1(-2 * ca.fabs(x))
    return ca.copysign(decay / (decay + 2), x)


def _atan2(y: ca.SX, x: ca.SX) -> ca.SX:
    steep = ca.fabs(y) > ca.fabs(x)
    low, high = ca.fabs(ca.if_else(steep, x, y)), ca.fabs(ca.if_else(steep, y, x))
    far = low > math.tan(math.pi / 8) * high
    t = ca.if_else(far, low - high, low) / ca.if_else(far, low + high, high + (high == 0))
    angle = far * math.pi / 4 + t * _polynomial(t * t, [(-1) ** k / (2 * k + 1) for k in range(8)])
    angle = ca.if_else(steep, math.pi / 2 - angle, angle)
    return ca.copysign(ca.if_else(x < 0, math.pi - angle, angle), y)


def _pow(x: ca.SX, y: ca.SX) -> ca.SX:
    # CasADi turns whole powers into products, so the base here is not negative.
    return ca.if_else(y == 0, 1, ca.exp(y * ca.log(x)))


# By CasADi operation: the C library's name, and our version.
ELEMENTARY: dict[int, tuple[str, Callable[..., ca.SX]]] = {
    ca.OP_SIN: ("sin", _sin),
    ca.OP_COS: ("cos", _cos),
    ca.OP_TAN: ("tan", lambda x: ca.sin(x) / ca.cos(x)),
    ca.OP_EXP: ("exp", _exp),
    ca.OP_EXPM1: ("expm1", _expm1),
    ca.OP_LOG: ("log", _log),
    ca.OP_TANH: ("tanh", _tanh),
    ca.OP_ATAN2: ("atan2", _atan2),
    ca.OP_ATAN: ("atan", lambda x: ca.atan2(x, 1)),
    ca.OP_ASIN: ("asin", lambda x: ca.atan2(x, ca.sqrt((1 - x) * (1 + x)))),
    ca.OP_ACOS: ("acos", lambda x: ca.atan2(ca.sqrt((1 - x) * (1 + x)), x)),
    ca.OP_POW: ("pow", _pow),
    ca.OP_CONSTPOW: ("pow", _pow),
}
