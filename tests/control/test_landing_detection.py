"""The short form of benchmarks/landings.py."""

import pytest
from descents import NEVER, descend
from support import make_vehicle

import stillair


@pytest.fixture(scope="module", params=["x500", "tiny", "heavy"])
def controller(request):
    sizes = {
        "tiny": {"mass": 0.05, "arm": 0.05, "max_thrust": 0.3},
        "heavy": {"mass": 12, "arm": 0.55, "max_thrust": 65, "motor_lag": 0.06},
    }
    vehicle = make_vehicle(**sizes[request.param]) if request.param in sizes else request.param
    return stillair.show("controller", "pid", vehicle=vehicle)


def test_it_idles_within_3_s_on_rigid_ground_with_a_biased_climb(controller):
    seen = descend(controller, "rtk", 20, seed=0, lands=True)
    assert (seen["touched"] < NEVER).all() and not seen["idled_in_air"].any()
    assert (seen["idled"] - seen["touched"]).max() < 3


def test_it_never_idles_in_the_air_and_a_false_touch_costs_little(controller):
    seen = descend(controller, "rtk", 48, seed=0, lands=False)
    assert seen["false_touches"].any() and not seen["idled_in_air"].any()
    assert seen["lost_speed"].max() < 1.5
