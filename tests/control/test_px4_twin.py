"""The twin of PX4, against a real PX4's log, closed forms, and its stated limits."""

import json
import math

import casadi as ca
import numpy as np
import pytest
from file_support import real_file
from px4_support import LOOPS, LoggedLoops, as_numbers, each
from scipy.spatial.transform import Rotation
from support import basic, make_vehicle, ring

import stillair
from stillair.control.controllers.stock.px4 import allocator, attitude, position
from stillair.control.controllers.stock.px4.controller import Px4
from stillair.control.controllers.stock.px4.parameters import PARAMETERS
from stillair.control.controllers.stock.registry import twin_for
from stillair.model.paths.reference import Reference
from stillair.model.vehicle import GRAVITY

DEFAULTS = {name: setting.default for name, setting in PARAMETERS.items()}
CURVED = make_vehicle(thrust_curve=(0, 2.7, 6.3))
STILL = {"vehicle": CURVED, "settle": 0, "duration": 12}


@pytest.fixture(scope="module")
def logged():
    keys = json.loads(real_file("sitl/px4-quad-fullrate.truth.json").read_text())["vehicle"]
    rotors = [{"position": (x, y, 0), "spin": spin} for x, y, spin in keys.pop("rotors")]
    return LoggedLoops(real_file("sitl/px4-quad-fullrate.ulg"), make_vehicle(**keys, rotor=rotors))


@pytest.mark.parametrize("loop", LOOPS)
def test_fed_what_a_real_px4_logged_each_loop_gives_what_it_logged(logged, loop):
    assert getattr(logged, loop)() < 0.005


def allocated(demands, vehicle=CURVED, **changes):
    """Return the motors' commands for rows of thrust and torque, and what those give."""
    p = allocator.AllocatorParameters.of(DEFAULTS | changes, vehicle)
    commands = each(lambda x: allocator.allocate(as_numbers(p), x[0], x[1:]), np.array(demands))
    return commands, commands @ p.effect.T


def test_the_mix_has_the_scale_of_px4s_own():
    hexa = make_vehicle(rotor=ring(6, 0.4))
    assert np.abs(allocator.mix_of(CURVED)) == pytest.approx(
        np.tile([1, 0.5**0.5, 0.5**0.5, 1], (4, 1))
    )
    assert np.abs(allocator.mix_of(hexa))[:, 1:3].max() == pytest.approx((2 / 3) ** 0.5)
    assert np.abs(allocator.mix_of(hexa, allocating=False))[:, 1:3].max() == pytest.approx(1)


@pytest.mark.parametrize(
    ("air_mode", "demand", "given"),
    [
        (0, (0.1, 0.4, 0, 0), (0.1, 0.1 * 2**0.5, 0, 0)),  # Thrust may not rise.
        (1, (0.1, 0.4, 0, 0), (0.4 / 2**0.5, 0.4, 0, 0)),
        (0, (0.9, 0.4, 0, 0), (1 - 0.4 / 2**0.5, 0.4, 0, 0)),
        (1, (0.1, 0, 0, 0.3), (0.1, 0, 0, 0.1)),
        (2, (0.1, 0, 0, 0.3), (0.3, 0, 0, 0.3)),
        (0, (1.0, 0, 0, 0.3), (0.85, 0, 0, 0.15)),  # Some thrust is given up for yaw.
    ],
)
def test_what_gives_way_when_motors_saturate(air_mode, demand, given):
    assert allocated([demand], MC_AIRMODE=air_mode)[1][0] == pytest.approx(given, abs=1e-9)


@pytest.mark.parametrize("rotors", [4, 6, 8])
def test_a_demand_that_fits_is_met_and_no_other_raises_the_thrust(rotors):
    vehicle = make_vehicle(rotor=ring(rotors, 0.3))
    demands = np.random.default_rng(1).uniform([0, -0.3, -0.3, -0.3], [1, 0.3, 0.3, 0.3], (500, 4))
    plain = demands @ allocator.mix_of(vehicle).T
    tilting = demands[:, :3] @ allocator.mix_of(vehicle)[:, :3].T
    fits = np.all((np.abs(plain - 0.5) < 0.5) & (np.abs(tilting - 0.5) < 0.5), axis=1)
    commands, given = allocated(demands, vehicle)
    assert 50 < fits.sum() < 450
    assert commands[fits] == pytest.approx(plain[fits])
    assert np.median(given[~fits, 0] - demands[~fits, 0]) <= 1e-9


def test_the_attitude_setpoint_points_along_the_thrust_at_the_heading():
    rng = np.random.default_rng(2)
    thrusts, yaws = rng.uniform([-1, -1, 0.05], 1, (200, 3)), rng.uniform(-3, 3, 200)
    turns = Rotation.from_quat(each(attitude.attitude_for, thrusts, yaws), scalar_first=True)
    along = thrusts / np.linalg.norm(thrusts, axis=1, keepdims=True)
    assert turns.apply([0, 0, 1]) == pytest.approx(along, abs=1e-6)
    assert turns.as_euler("ZYX")[:, 0] == pytest.approx(yaws, abs=1e-6)


def test_the_setpoints_keep_within_the_limits_of_speed_tilt_and_thrust():
    limits = {"MPC_XY_VEL_MAX": 4, "MPC_TILTMAX_AIR": 25, "MPC_THR_MAX": 0.8}
    p = as_numbers(position.PositionParameters.of(DEFAULTS | limits, 500))
    errors, speeds, pushes = np.random.default_rng(3).normal(0, [[[3]], [[3]], [[8]]], (3, 500, 3))
    asked = each(
        lambda e, v: position.position_loop(p, ca.DM(3, 1), Reference(e, v)), errors, speeds
    )
    free = 0.95 * errors[:, :2] + speeds[:, :2]
    assert np.hypot(*asked.T[:2]) == pytest.approx(np.minimum(np.hypot(*free.T), 4), abs=1e-5)
    assert (asked[:, 2].min(), asked[:, 2].max()) == (-1.5, 3)
    thrusts = each(lambda push: position.thrust_for(p, push, 0.5), pushes)
    sizes = np.linalg.norm(thrusts, axis=1)
    assert (sizes.min(), sizes.max()) == pytest.approx((0.12, 0.8))
    assert np.median(np.degrees(np.arccos(thrusts[:, 2] / sizes))) == pytest.approx(25)


def test_a_steady_push_is_held_only_up_to_the_tilt_limit():
    def drift(degrees):
        force = (CURVED.weight * math.tan(math.radians(degrees)), 0, 0)
        settings = {"MPC_TILTMAX_AIR": 25, "MPC_XY_VEL_I_ACC": 2}
        return basic.fly("px4", force=force, settings=settings, **STILL).vector("")[-1, 0]

    assert abs(drift(23)) < 0.05
    assert drift(27) > 5


@pytest.mark.parametrize("model", [0, 0.7])
def test_it_learns_the_hover_thrust_of_a_heavier_vehicle(model):
    flight = basic.fly("px4", mass_scale=1.25, settings={"THR_MDL_FAC": model}, **STILL)
    signal = max(np.roots([6.3, 2.7, -1.25 * 1.2 * GRAVITY / 4]))
    learnt = flight.samples["estimated_hover_thrust"][-1]
    assert learnt == pytest.approx(model * signal**2 + (1 - model) * signal, rel=0.01)


def test_without_learning_a_wrong_hover_thrust_stays_and_it_still_starts_trimmed():
    flight = basic.fly("px4", settings={"MPC_USE_HTE": 0, "MPC_THR_HOVER": 0.35}, **STILL)
    assert flight.samples["estimated_hover_thrust"] == pytest.approx(0.35)
    assert flight.max_error_m < 1e-3


def test_its_estimate_is_slow_until_it_is_told_to_trust_rtk():
    trusting = twin_for({"EKF2_GPS_P_NOISE": 0.02, "EKF2_GPS_V_NOISE": 0.03})
    options = {"vehicle": CURVED, "sensors": "rtk", "runs": 8, "duration": 30}
    usual, told = stillair.compare([Px4(), trusting], **options).results
    # A real PX4's estimate was 7 cm off in such a flight. The receiver is good to 3 cm.
    assert 0.05 < usual.estimator_rmse_m < 0.14
    assert told.estimator_rmse_m < 0.04


def test_its_rate_gain_is_what_the_rotors_give_for_a_rate_error():
    twin = twin_for({"THR_MDL_FAC": 0.3, "MC_ROLLRATE_K": 0.8, "IMU_GYRO_CUTOFF": 0})
    ready = stillair.show("controller", twin, vehicle=CURVED)
    state = np.array([0, 0, 0, 0, 0, 0, 1, 0, 0, 0, -0.01, 0, 0])
    thrusts = stillair.load_controller(ready).step(state, [0, 0, GRAVITY], np.zeros(3))
    gain = CURVED.mixer[1] @ thrusts / CURVED.inertia[0] / 0.01
    assert twin.loop_gains(CURVED, ready.settings).rate[0] == pytest.approx(gain, rel=0.01)


@pytest.mark.parametrize(
    ("firmware", "expected"),
    [
        ("PX4 1.13.3", {"MC_YAW_TQ_CUTOFF": 0, "SYS_CTRL_ALLOC": 0, "MC_ROLL_P": 6.5}),
        ("PX4 1.15.0", {"MC_YAW_TQ_CUTOFF": 0, "SYS_CTRL_ALLOC": 1, "IMU_DGYRO_CUTOFF": 30}),
        ("PX4 1.17.0", {"MC_YAW_TQ_CUTOFF": 2, "MC_ROLL_P": 4, "IMU_DGYRO_CUTOFF": 20}),
        (None, {"MC_YAW_TQ_CUTOFF": 2, "MC_ROLL_P": 6.5, "MPC_XY_P": 1.1}),
    ],
)
def test_what_a_file_leaves_out_is_as_in_its_release(firmware, expected):
    settings = stillair.show("controller", twin_for({"MPC_XY_P": 1.1}, firmware)).settings
    assert {name: settings[name] for name in expected} == expected


def test_older_names_and_units_are_translated_both_ways():
    old = {"MPC_XY_VEL_P": 0.09, "MPC_THR_HOVER": 0.5, "IMU_GYRO_NF_FREQ": 80.0}
    twin = twin_for(old, "PX4 1.10.1")
    today = {"MPC_XY_VEL_P_ACC": 0.18 * GRAVITY, "MPC_THR_HOVER": 0.5, "IMU_GYRO_NF0_FRQ": 80}
    assert twin.translated(old) == pytest.approx(today)
    assert {name: twin.adopted()[name] for name in today} == pytest.approx(today)
    assert twin.as_parameters(today) == pytest.approx(old)
    assert Px4().as_parameters(today) == today


@pytest.mark.parametrize(
    ("changes", "firmware", "said"),
    [
        ({}, "PX4 1.19.0", "1.19 may differ"),
        ({"IMU_GYRO_DNF_EN": 1}, "PX4 1.16.0", "IMU_GYRO_DNF_EN is 1, which is not modelled"),
        ({"CA_ROTOR_COUNT": 6}, "PX4 1.16.0", "for 6 rotors"),
        ({"MPC_THR_MIN": 0.45}, "PX4 1.16.0", "lower MPC_THR_MIN"),
        ({"MPC_THR_HOVER": 0.2}, "PX4 1.16.0", "far from the MPC_THR_HOVER"),
    ],
)
def test_a_note_says_where_the_real_one_may_differ(changes, firmware, said):
    def notes(*setup):
        return stillair.show("controller", twin_for(*setup), vehicle=CURVED).notes

    assert notes(DEFAULTS, "PX4 1.16.0") == []
    (note,) = notes(DEFAULTS | changes, firmware)
    assert said in note
