import numpy as np
import pytest
from support import evaluate, make_vehicle, ring

from stillair import kernel as k
from stillair import load_vehicle
from stillair.control.allocation import Allocator, allocate


@pytest.mark.parametrize("name", ["crazyflie", "iris", "hexa"])
def test_tilt_comes_first_then_thrust_then_yaw(name):
    vehicle = make_vehicle(rotor=ring(6, 0.3)) if name == "hexa" else load_vehicle(name)
    wanted = (
        np.random.default_rng(0).normal(0.5, 0.4, (3000, len(vehicle.rotor))) * vehicle.max_thrust
    )
    wrenches = wanted @ vehicle.mixer.T
    allocator = k.tree_map(lambda leaf: k.unflatten(k.flatten(leaf), leaf), Allocator.of(vehicle))
    thrusts = evaluate(lambda wrench: allocate(allocator, wrench), wrenches, k.DOUBLE)
    made, slack = thrusts @ vehicle.mixer.T, 1e-3 * vehicle.max_thrust

    def fits(parts):
        exact = (wrenches * parts) @ vehicle.allocation.T
        return (exact.min(axis=1) > vehicle.min_thrust) & (exact.max(axis=1) < vehicle.max_thrust)

    assert vehicle.min_thrust - slack < thrusts.min() < thrusts.max() < vehicle.max_thrust + slack
    whole, without_yaw = fits([1, 1, 1, 1]) & fits([1, 1, 1, 0]), fits([1, 1, 1, 0])
    assert 100 < whole.sum() < without_yaw.sum() < 2900
    np.testing.assert_allclose(made[whole], wrenches[whole], rtol=1e-9)
    np.testing.assert_allclose(made[without_yaw, :3], wrenches[without_yaw, :3], rtol=1e-9)
    scale = made[:, 1:] / wrenches[:, 1:]
    np.testing.assert_allclose(scale[:, 0], scale[:, 1], rtol=1e-6)  # It tilts the same way.
    assert (scale > -1e-9).all()
