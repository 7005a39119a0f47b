"""The model of the Crazyflie firmware's Kalman filter, and the app's correction of it."""

import numpy as np
import pytest
from sensor_support import crazyflie_errors

import stillair


@pytest.fixture(scope="module")
def controller():
    return stillair.show("controller", "se3", vehicle="crazyflie")


@pytest.mark.parametrize("wind", [1.5, 3])
def test_in_wind_the_filter_errs_as_theory_says_and_the_correction_removes_that(controller, wind):
    own, corrected = crazyflie_errors(controller, 64, physics="basic", wind=wind, duration=12)
    drag = wind * controller.vehicle.rotor_drag[0] / controller.vehicle.mass
    # A settled filter of a double integrator, with a steady acceleration that it does not know.
    # The attitude's own uncertainty counts as more process noise.
    fix_density, attitude_density = 0.01**2 / 50, 0.0045**2 / 50
    process = 0.5**2 / 1000 + 9.81**2 * attitude_density
    bandwidth = (process / fix_density) ** 0.25
    expected = [-drag / bandwidth**2, -np.sqrt(2) * drag / bandwidth]
    assert np.median(own, axis=0)[[0, 3]] == pytest.approx(expected, rel=0.15)
    assert np.abs(np.median(corrected, axis=0)).max() < 0.1 * abs(expected[0])


def test_in_still_air_the_correction_adds_only_millimetres(controller):
    _, corrected = crazyflie_errors(controller, 64, physics="basic", duration=12)
    assert corrected[:, :3].std() < 0.003 and corrected[:, 3:].std() < 0.02
