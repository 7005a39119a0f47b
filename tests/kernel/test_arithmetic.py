import casadi as ca
import numpy as np
import pytest
from support import evaluate

from stillair import kernel as k

TARGETS = pytest.mark.parametrize("target", [None, k.Target(4), k.SCALAR, k.DOUBLE], ids=str)


def every_operation(v):
    x, y = v[0], v[1]
    return ca.vertcat(
        *(x + y, x - y, x * y, x / y, -x, x**2, 2 * x, 1 / y, ca.sqrt(ca.fabs(x))),
        *(ca.copysign(x, y), ca.sign(x), ca.floor(x), ca.ceil(x), ca.fmin(x, y), ca.fmax(x, y)),
        *(x < y, x <= y, x == y, x != y, ca.logic_not(x < 0), ca.if_else(x < y, x, 3)),
        *(ca.logic_and(x < 0, y < 0), ca.logic_or(x < 0, y < 0)),
    )


@TARGETS
def test_operations_agree_with_casadi(target):
    points = np.random.default_rng(0).normal(0, 3, (50, 2)).astype(np.float32)
    points[:4] = [[0, 1], [2, 2], [-3, -3], [1e10, -1e9]]
    v = ca.SX.sym("v", 2)
    expected = ca.Function("f", [v], [every_operation(v)])(points.T.astype(float)).full().T
    np.testing.assert_allclose(evaluate(every_operation, points, target), expected, rtol=3e-7)


FUNCTIONS = {  # name: range, relative tolerance, absolute tolerance
    "sin": ((-1000, 1000), 0, 3e-7),
    "cos": ((-1000, 1000), 0, 3e-7),
    "tan": ((-1.4, 1.4), 1e-6, 0),
    "exp": ((-85, 85), 3e-7, 0),
    "expm1": ((-3, 3), 5e-7, 0),
    "log": ((1e-30, 1e30), 3e-7, 2e-7),
    "tanh": ((-12, 12), 5e-7, 0),
    "atan": ((-50, 50), 5e-7, 0),
    "asin": ((-1, 1), 5e-7, 0),
    "acos": ((-1, 1), 5e-7, 0),
}


@TARGETS
def test_elementary_functions_are_accurate_from_tiny_to_large(target):
    rng = np.random.default_rng(1)
    low, high = np.array([span for span, _, _ in FUNCTIONS.values()]).T
    points = rng.uniform(low, high, (20_000, len(low)))
    points[10_000:] *= 10 ** rng.uniform(-6, 0, (10_000, 1))
    points[:, list(FUNCTIONS).index("log")] = 10 ** rng.normal(0, 6, 20_000)
    points = points.astype(np.float32).astype(float)

    def apply(x):
        return ca.vertcat(*(getattr(ca, name)(x[i]) for i, name in enumerate(FUNCTIONS)))

    results = evaluate(apply, points, target)
    for i, (name, (_, rtol, atol)) in enumerate(FUNCTIONS.items()):
        expected = getattr(np, name)(points[:, i])
        np.testing.assert_allclose(results[:, i], expected, rtol, atol, err_msg=name)


def test_atan2_and_pow_in_every_quadrant_and_on_the_axes():
    points = np.random.default_rng(2).normal(size=(2000, 2)).astype(np.float32).astype(float)
    points[:5] = [[0, 0], [0, 1], [1, 0], [0, -1], [-1, 0]]
    y, x = points.T
    results = evaluate(lambda v: ca.vertcat(ca.atan2(v[0], v[1]), ca.fabs(v[0]) ** v[1]), points)
    np.testing.assert_allclose(results[:, 0], np.atan2(y, x), rtol=5e-7)
    np.testing.assert_allclose(results[5:, 1], np.abs(y[5:]) ** x[5:], rtol=3e-6)


def test_edges_of_exp_and_log():
    results = evaluate(
        lambda x: ca.vertcat(ca.exp(x), ca.log(x)), [-np.inf, -200, 0, np.inf, np.nan]
    )
    np.testing.assert_array_equal(results[:, 0], [0, 0, 1, np.inf, np.nan])
    np.testing.assert_array_equal(results[:, 1], [np.nan, np.nan, -np.inf, np.inf, np.nan])


def test_a_nan_stays_in_its_lane_and_select_removes_it():
    points = np.arange(20.0)
    points[3] = np.nan
    results = evaluate(lambda x: ca.vertcat(x + 1, ca.if_else(ca.fabs(x) < 1e30, x, -1)), points)
    np.testing.assert_array_equal(results[:, 0], points + 1)
    np.testing.assert_array_equal(results[:, 1], np.nan_to_num(points, nan=-1))


def test_an_unknown_operation_is_named():
    with pytest.raises(TypeError, match="no operation 'erf'"):
        evaluate(ca.erf, [1.0])
