"""Landings of exported firmware on the stand-in's rigid ground, which upsets the estimate."""

import pytest
from export_support import Firmware, ready

ABSOLUTE, VELOCITY = 1, 2
GOALS = {
    "speed": {"modes": [ABSOLUTE, ABSOLUTE, VELOCITY, ABSOLUTE], "goal_velocity": [0, 0, -0.7]},
    "height": {"goal": [0, 0, -0.2]},
}


@pytest.fixture(scope="module")
def firmware(tmp_path_factory):
    return Firmware("crazyflie", ready("se3"), tmp_path_factory.mktemp("landing"))


@pytest.mark.parametrize("goal", GOALS)
@pytest.mark.parametrize("bias", [-1, -0.6, -0.2, 0, 0.2, 1])
def test_it_idles_within_3_s_of_an_impact_that_biases_the_climb(firmware, bias, goal):
    drone = firmware.power_on()
    assert drone.library.boot()
    drone.fly(0.1)
    drone.set(modes=[ABSOLUTE] * 4, goal=[0, 0, 1]).fly(3)
    record = drone.set(impact_bias=bias, **GOALS[goal]).fly(7)
    heights, idling = record["position"][:, 2], record["commands"].max(axis=1) < 0.015
    touch = (heights < 0.005).argmax()
    assert 50 < touch < 300 and not idling[:touch].any()
    assert idling[touch + 300 :].all() and heights[touch:].max() < 0.15
