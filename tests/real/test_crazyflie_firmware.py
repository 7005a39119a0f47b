"""The exported app in the real firmware's flight code. crazyflie_support.py says what it needs."""

import numpy as np
import pytest
from crazyflie_support import HEIGHT, SPOT, Swarm, link, needs_crazyflie, predicted
from sensor_support import crazyflie_errors

import stillair

pytestmark = needs_crazyflie


@pytest.fixture(scope="module")
def dcrl():
    return stillair.load_controller("dcrl", vehicle="crazyflie").controller


@pytest.fixture(scope="module")
def library(dcrl, tmp_path_factory):
    return link(dcrl, tmp_path_factory.mktemp("app"))


def distance(positions):
    return np.linalg.norm(positions - SPOT, axis=2).max()


@pytest.mark.parametrize("sends", ["pose", "position"])
def test_dcrl_holds_in_wind_and_follows_a_go_to_as_compare_predicts(dcrl, library, sends, tmp_path):
    hold = Swarm(library, dcrl, 12, sends, wind=3, seed=71).take_off().hold_errors().mean()
    leg = Swarm(library, dcrl, 12, sends, seed=72).take_off().go_to_errors().mean()
    expected = predicted(dcrl, tmp_path, wind=3)[0], predicted(dcrl, tmp_path)[1]
    assert hold < 0.05 and leg < 0.08
    assert np.abs(np.log(np.divide((hold, leg), expected))).max() < np.log(1.5)


def test_the_sensor_set_errs_in_wind_as_the_firmwares_own_filter_does(dcrl, library):
    swarm = Swarm(library, dcrl, 4, wind=3, unsteady=0).take_off()
    swarm.fly(7)  # The swing of a take-off in wind dies slowly.
    logged = swarm.logged("stateEstimate", "x", "y", "z", "vx", "vy", "vz")
    real = np.median(logged - swarm.worlds.true_state[:, :6], axis=0)
    own, _ = crazyflie_errors(dcrl, 64, wind=3, unsteady=0, duration=5)
    assert real[3] < -0.4
    assert np.median(own, axis=0) == pytest.approx(real, rel=0.15, abs=0.02)


def test_it_lands_idles_and_takes_off_again_facing_another_way(dcrl, library):
    swarm = Swarm(library, dcrl, 4, wind=2).take_off()
    swarm.command("Land", -0.2, 3)
    assert np.abs(swarm.fly(6)[-1, :, 2]).max() < 0.01 and not swarm.worlds.crash_cause.any()
    assert not swarm.logged("stillair", "flownBy").any()
    swarm.command("Takeoff", HEIGHT, 2)
    swarm.fly(2.5)
    swarm.command("GoTo", 0, 0, HEIGHT, 2.5, 3, False)
    swarm.fly(5)
    assert distance(swarm.fly(3)) < 0.15
    assert swarm.logged("stateEstimate", "yaw") == pytest.approx(np.degrees(2.5), abs=10)


def test_it_rides_out_lost_fixes_and_a_reset_of_the_filter_in_wind(dcrl, library):
    swarm = Swarm(library, dcrl, 4, wind=3, unsteady=0).take_off()
    assert max(distance(swarm.fly(0.5, seen=False)), distance(swarm.fly(3))) < 0.15
    swarm.set("kalman", "resetEstimation", 1)
    assert distance(swarm.fly(5)) < 0.6 and distance(swarm.fly(1)) < 0.05
    assert (swarm.logged("stillair", "flownBy") == 2).all()


def test_the_log_follows_a_switch_to_the_pid_and_back(dcrl, library):
    swarm = Swarm(library, dcrl, 2, wind=1).take_off()
    for controller, flown_by in ((1, 1), (6, 2)):
        swarm.set("stabilizer", "controller", controller)
        assert distance(swarm.fly(3)) < 0.5
        assert (swarm.logged("stillair", "flownBy") == flown_by).all()
