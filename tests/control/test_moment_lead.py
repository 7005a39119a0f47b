"""What `dcrl` does about the airspeed moment, and on which vehicles."""

import casadi as ca
import pytest
from scipy.spatial.transform import Rotation

import stillair
from stillair.api.common.request import Request
from stillair.control.controllers.learned.moment_lead import MomentLead
from stillair.model.vehicle_file import preset_names


def settings_for(vehicle, physics, recipe=None, **chosen):
    request = Request.of("dcrl", recipe).training_on(physics)
    return request.configure(stillair.load_vehicle(vehicle), None, chosen).settings


@pytest.mark.parametrize("vehicle", preset_names())
def test_only_the_crazyflies_get_other_defaults_on_the_full_physics(vehicle):
    basic, full = settings_for(vehicle, "basic"), settings_for(vehicle, "full")
    assert basic["airspeed_moment"] == 0
    if "crazyflie" in vehicle:
        assert full["airspeed_moment"] == stillair.load_vehicle(vehicle).airspeed_moment
        assert full["torque_bandwidth"] > 5 * basic["torque_bandwidth"]
    else:
        assert full == basic


def test_the_users_setting_and_the_papers_recipe_stay():
    assert settings_for("crazyflie", "full", torque_bandwidth=3)["torque_bandwidth"] == 3
    assert list(settings_for("crazyflie", "full", "paper")) == ["force_bandwidth"]


def test_it_expects_the_nose_to_rise_with_speed_but_no_further_at_the_moments_peak():
    lead = MomentLead(slope=2.0, lateness=0.1, drag=0.5)
    north = ca.DM(Rotation.from_euler("z", 90, degrees=True).as_quat(scalar_first=True))

    def coming(headwind):
        return lead.coming(north, ca.DM([0, -0.5 * headwind, 0]), ca.DM([0, 1, 0])).full().ravel()

    assert coming(0) == pytest.approx([0, -0.2, 0], abs=1e-3)
    assert coming(5) == pytest.approx([0, 0, 0], abs=2e-3)
