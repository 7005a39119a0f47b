import ctypes

import numpy as np
import pytest
from export_support import Firmware, assert_no_kick, farthest, ready

import stillair

MANUAL_MODE, POSITION_MODE, MISSION, HOLD, EXTERNAL_MODE = 0, 2, 3, 4, 23
SPOT = np.array([4.0, -2.0, -3.0])
EAST, UNSET = np.pi / 2, [np.nan] * 3
CURVE = (0.1, 2.0, 6.45)
# The stand-in's rotors as CA_ROTORn_PX, _PY and _KM. Many airframes give only such proportions.
ROTORS = np.array([[1, 1, 0.05], [-1, -1, 0.05], [1, -1, -0.05], [-1, 1, -0.05]])
WIND = [2, -1.5, 0.7]  # m/s^2


@pytest.fixture(scope="module")
def firmware(tmp_path_factory):
    """An x500 with a curved motor, whose file lists the rotors in another order than PX4's."""
    x500 = stillair.load_vehicle("x500").to_dict()
    changes = {"rotor": x500["rotor"][1:] + x500["rotor"][:1], "thrust_curve": CURVE}
    controller = ready("dcrl", x500 | changes | {"min_thrust": CURVE[0], "source": {}})
    return Firmware("px4", controller, tmp_path_factory.mktemp("px4"))


def frame(rotors):
    return {"CA_ROTOR_COUNT": len(rotors)} | {
        f"CA_ROTOR{motor}_{name}": value
        for motor, rotor in enumerate(rotors)
        for name, value in zip(("PX", "PY", "KM"), rotor, strict=True)
    }


def booted(firmware, library=None, wiring=(0, 1, 2, 3), **parameters):
    drone = firmware.power_on(library).set(thrust_curve=CURVE, wiring=wiring)
    drone.configure(**{"THR_MDL_FAC": 0.3} | frame(ROTORS[list(wiring)]) | parameters)
    assert drone.library.boot()
    drone.fly(0.4)
    assert drone.get("registered")
    return drone


def airborne(drone, yaw=EAST, **world):
    """PX4's own controllers fly it. It is then put back at rest on the spot."""
    start = {"position": SPOT, "velocity": [0, 0, 0], "rates": [0, 0, 0]}
    drone.face(yaw).set(**start, **world).fly(0.05)
    assert drone.set(armed=1).fly(1.1)["builtin_flies"].all()
    drone.face(yaw).set(**start).fly(0.01)
    return drone


def hovering(firmware, library=None, yaw=EAST, **world):
    """The pilot has just selected the module's own mode."""
    drone = airborne(booted(firmware, library), yaw, **world)
    drone.set(nav_state=EXTERNAL_MODE, sends_goal=0).fly(0.01)
    return drone


def on_a_mission(firmware, **world):
    """The module flies a mode of PX4's, while the switch on AUX2 is high."""
    drone = airborne(booted(firmware, STILLAIR_EN=1, STILLAIR_AUX=2), nav_state=MISSION, **world)
    drone.set(has_sticks=1, aux2=1, sends_goal=1, goal=SPOT, goal_yaw=[EAST, 0]).fly(0.05)
    assert not drone.get("builtin_flies")
    return drone


def flies_a_leg(drone):
    goal = SPOT + np.array([1.5, 0.8, -1])
    record = drone.set(sends_goal=1, goal=goal, goal_yaw=[0.5, 0]).fly(5)
    arrived = np.linalg.norm(record["position"][-1] - goal) < 0.03
    calm = np.abs(record["angles"][:, 1:]).max() < 0.6 and not record["builtin_flies"].any()
    return arrived and calm and abs(record["angles"][-1, 0] - 0.5) < 0.05


def test_it_idles_on_the_ground_then_takes_off_and_lands(firmware):
    drone = booted(firmware).face(EAST)
    assert not drone.set(nav_state=EXTERNAL_MODE).fly(0.5)["commands"].any()
    waiting = drone.set(armed=1).fly(3)["commands"][1:]
    assert 0 < waiting.min() <= waiting.max() < 0.11 and drone.get("collective") < 0.01
    climb = drone.set(sends_goal=1, goal=[0, 0, -2], goal_yaw=[EAST, 0]).fly(5)
    assert climb["position"][-1] == pytest.approx([0, 0, -2], abs=0.02)
    assert climb["position"][:, 2].min() > -2.15 and climb["commands"].all()
    assert drone.get("collective") > 0.4  # The land detector must see it flying.
    landing = drone.set(goal=[0, 0, np.nan], goal_velocity=[0, 0, 0.7]).fly(5)
    assert landing["position"][-1, 2] >= 0 and landing["commands"].all()
    assert drone.get("collective") < 0.01


@pytest.mark.parametrize("yaw", [0, EAST, -2.5])
def test_a_hand_over_in_wind_holds_position_and_ignores_the_last_modes_setpoint(firmware, yaw):
    drone = airborne(booted(firmware), yaw, push=[1, -1, 0])
    drone.set(sends_goal=1, goal=[9, 9, -9], goal_yaw=[yaw, 0]).fly(0.02)
    drone.set(nav_state=EXTERNAL_MODE, sends_goal=0).fly(0.02)
    record = drone.fly(4)
    assert not record["builtin_flies"].any() and farthest(record, SPOT) < 0.1
    assert np.abs(record["angles"][:, 0] - yaw).max() < 0.05
    assert drone.set(nav_state=POSITION_MODE).fly(0.05)["builtin_flies"].all()


@pytest.mark.parametrize("factor", [0, 0.3, 1])
def test_the_first_command_is_the_hover_thrust_at_any_thr_mdl_fac(firmware, factor):
    drone = airborne(booted(firmware)).configure(THR_MDL_FAC=factor)
    drone.set(nav_state=EXTERNAL_MODE).fly(0.01)
    assert drone.get("commands", 4) == pytest.approx(drone.vehicle.hover_thrust, rel=0.01)


def test_it_follows_setpoints_and_holds_when_they_stop(firmware):
    drone = hovering(firmware, has_sticks=1, sticks=[0, 0, 0, -1])
    assert flies_a_leg(drone)
    start = drone.get("position", 3)
    moved = drone.set(goal=UNSET, goal_velocity=[1, -0.5, 0], goal_yaw=[np.nan, 0.2]).fly(3)
    # Taking up a velocity at 4 m/s^2 loses v^2 / 8, and stopping wins it back.
    assert moved["position"][-1] - start == pytest.approx([2.875, -1.47, 0], abs=0.05)
    assert moved["angles"][-1, 0] == pytest.approx(1.1, abs=0.05)
    stopped = drone.set(sends_goal=0).fly(4)["position"]  # The throttle is still at the bottom.
    assert stopped[-1] - start == pytest.approx([3.5, -1.75, 0], abs=0.1)


def test_sticks_steer_it_from_its_heading(firmware):
    drone = hovering(firmware, has_sticks=1)
    drone.fly(0.1)
    moved = drone.set(sticks=[0.55, 1, 0, 0.55]).fly(4)["position"][-1] - SPOT
    expected = np.array([-3.875, 7.5, -2])  # Facing east, right is south.
    assert np.linalg.norm(moved) == pytest.approx(np.linalg.norm(expected), abs=0.1)
    assert np.linalg.norm(moved - expected) < 0.06 * np.linalg.norm(expected)
    assert drone.set(sticks=[0, 0, 1, 0]).fly(1)["angles"][-1, 0] > EAST + 0.5


def test_no_running_motor_stops_in_a_hard_recovery(firmware):
    drone = hovering(firmware)
    record = drone.set(rates=[12, 0, 0], position=SPOT).fly(4)
    assert 0 < record["commands"].min() < 0.11
    assert record["position"][-1] == pytest.approx(SPOT, abs=0.05)


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("thrust[_frame.rotor_of_motor[motor]]", "thrust[motor]"),
        ("result[2] = -forward_right_down", "result[2] = forward_right_down"),
        ("q[1] - q[2]", "q[2] - q[1]"),
        ("M_PI_2_F - _wish", "M_PI_2_F + _wish"),
    ],
)
def test_swapped_motors_or_a_wrong_sign_would_show(firmware, right, wrong):
    assert not flies_a_leg(hovering(firmware, firmware.link("wrong", right, wrong)))


@pytest.mark.parametrize(
    "jump",
    [
        {"position_error": [8, -5, 3]},
        {"position_error": [0.05, 0.05, 0.03]},
        {"velocity_error": [0.5, 0, 0]},
        {"heading_error": 1},
    ],
)
def test_an_estimator_reset_gives_no_kick(firmware, jump):
    drone = hovering(firmware, push=[1, 0, 0])
    drone.fly(3)
    assert_no_kick(drone, resets=1, **jump)
    if "position_error" in jump:
        assert farthest(drone.fly(2), SPOT) < 0.01


@pytest.mark.parametrize("refuses_hold", [0, 1])
@pytest.mark.parametrize(
    "fault",
    [
        *({"silent": np.eye(4)[topic]} for topic in range(4)),
        {"position_invalid": 1},
        {"position_error": [0, np.nan, 0]},
        {"gyro_error": np.nan},
        {"accel_error": np.inf},
    ],
)
def test_stale_or_bad_data_hands_back_with_the_motors_running(firmware, fault, refuses_hold):
    drone = hovering(firmware, refuses_hold=refuses_hold)
    drone.fly(0.5)
    record = drone.set(**fault).fly(0.45 if refuses_hold else 0.15)
    assert drone.get("nav_state") == (POSITION_MODE if refuses_hold else HOLD)
    assert record["commands"].all() and farthest(record, SPOT) < 0.05
    assert drone.set(silent=np.zeros(4)).fly(0.1)["builtin_flies"].all()


def test_the_module_names_none_of_px4s_own_build_targets(firmware):
    # PX4 adds external modules before it defines its libraries, and cannot look one up yet.
    assert "DEPENDS" not in (firmware.folder / "CMakeLists.txt").read_text()


def test_it_stops_only_when_disarmed(firmware):
    drone = hovering(firmware)
    assert not drone.library.stop()
    drone.set(armed=0).fly(0.05)
    assert drone.library.stop()
    drone.fly(0.3)
    assert not drone.get("registered")


@pytest.mark.parametrize("change", [{"sends_goal": 0}, {"goal_velocity": [-6, 0, 0]}])
def test_a_velocity_that_stops_or_reverses_does_not_throw_it_on_its_side(firmware, change):
    drone = hovering(firmware)
    drone.set(sends_goal=1, goal=UNSET, goal_velocity=[6, 0, 0], goal_yaw=[EAST, 0]).fly(5)
    assert np.abs(drone.set(**change).fly(5)["angles"][:, 1:]).max() < np.radians(50)


@pytest.mark.parametrize("announced", [0, 1])
def test_no_fault_of_the_estimate_starts_a_landed_vehicle(firmware, announced):
    drone = hovering(firmware)
    drone.set(sends_goal=1, goal=[*SPOT[:2], 0.2], goal_yaw=[EAST, 0]).fly(8)
    drone.set(velocity_error=[0, 0, 0.45], resets=announced).fly(0.02)
    drone.set(velocity_error=[0, 0, 0], position_error=[0, 0, 0.3], resets=2 * announced)
    assert drone.fly(2)["commands"].max() < 0.11
    assert drone.set(goal=[*SPOT[:2], -1]).fly(4)["position"][-1, 2] < -1


def test_a_slow_descent_on_rotors_stronger_than_described_is_no_landing(firmware):
    drone = hovering(firmware, thrust_curve=1.8 * np.array(CURVE))
    drone.fly(4)
    descent = drone.set(sends_goal=1, goal=UNSET, goal_velocity=[0, 0, 0.08], goal_yaw=[EAST, 0])
    assert descent.fly(6)["commands"].sum(axis=1).min() > 0.7 * drone.vehicle.weight


def test_it_hands_back_if_the_gyro_is_slower_than_the_controller(firmware):
    assert hovering(firmware).configure(IMU_GYRO_RATEMAX=50).fly(1)["builtin_flies"][-1]


@pytest.mark.parametrize("wiring", [(0, 3, 1, 2), (3, 0, 1, 2), (2, 1, 3, 0)])
def test_it_takes_the_motor_order_from_px4(firmware, wiring):
    drone = airborne(booted(firmware, wiring=wiring))
    drone.set(nav_state=EXTERNAL_MODE).fly(0.01)
    assert flies_a_leg(drone)


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        (frame(ROTORS * [1, 1, -1]), "motor 1 spins the wrong way"),
        ({"CA_ROTOR2_KM": 0.05}, "motor 3 spins the wrong way"),
        ({"CA_ROTOR3_KM": 0}, "motor 4 spins the wrong way"),
        (frame(ROTORS @ [[1, 1, 0], [-1, 1, 0], [0, 0, 1]]), "motor 1 is in the wrong place"),
        (frame(ROTORS[[0, 0, 2, 3]]), "wrong place"),
        (frame(ROTORS * [0, 0, 1]), "wrong place"),
        ({"CA_ROTOR_COUNT": 6}, "4-motor multirotor"),
        ({"CA_AIRFRAME": 2}, "4-motor multirotor"),
        ({"IMU_GYRO_RATEMAX": 50}, "IMU_GYRO_RATEMAX"),
    ],
)
def test_px4_does_not_arm_on_another_frame(firmware, parameters, cause):
    drone = booted(firmware).configure(**parameters)
    drone.fly(0.4)
    for mode in (POSITION_MODE, EXTERNAL_MODE):
        assert not drone.set(nav_state=mode, armed=1).fly(0.5)["commands"].any()
    assert cause in (ctypes.c_char * 128).in_dll(drone.library, "last_warning").value.decode()
    drone.configure(**frame(ROTORS), CA_AIRFRAME=0, IMU_GYRO_RATEMAX=400).fly(0.4)
    assert drone.get("is_armed")


def test_a_frame_that_is_only_scaled_shifted_or_a_little_stretched_is_the_vehicles(firmware):
    drone = booted(firmware, **frame(ROTORS * [0.13, 0.22, 0.4] + [0.05, 0, 0]))
    assert drone.set(armed=1).fly(0.1)["commands"][-1].all()


@pytest.mark.parametrize("flying", [hovering, on_a_mission])
def test_px4s_failure_detector_still_ends_a_flip(firmware, flying):
    drone = flying(firmware)
    for _ in range(40):
        drone.set(attitude=[0, 1, 0, 0]).fly(0.01)
    assert drone.get("terminated") and not drone.get("commands", 4).any()


@pytest.mark.parametrize("restarts", [False, True])
def test_px4_flies_again_after_the_module_has_stopped(firmware, restarts):
    drone = hovering(firmware)
    drone.fly(0.1)
    drone.set(armed=0, nav_state=POSITION_MODE).fly(0.05)
    assert drone.library.stop()
    drone.fly(0.3)
    assert not restarts or drone.library.boot()
    drone.fly(0.7)
    airborne(drone, position_error=[0, 0, 0]).set(nav_state=EXTERNAL_MODE).fly(0.05)
    record = drone.fly(1)
    assert farthest(record, SPOT) < 0.2 and (record["builtin_flies"] != restarts).all()


@pytest.mark.parametrize("mode", [POSITION_MODE, EXTERNAL_MODE])
@pytest.mark.parametrize("armed", [0, 1])
def test_each_gyro_sample_gives_one_output_as_lockstep_needs(firmware, mode, armed):
    drone = booted(firmware, STILLAIR_EN=1).set(nav_state=mode, armed=armed)
    before = drone.get("output_count")
    drone.fly(0.6)
    assert drone.get("output_count") - before == 200


def test_it_leaves_px4s_modes_alone_until_enabled(firmware):
    drone = airborne(booted(firmware), nav_state=MISSION)
    assert drone.fly(0.5)["builtin_flies"].all()
    assert not drone.configure(STILLAIR_EN=1).fly(0.5)["builtin_flies"][1:].any()
    assert drone.configure(STILLAIR_EN=0).fly(0.5)["builtin_flies"][1:].all()


def test_it_takes_off_on_a_setpoint_that_stays_at_its_own_height_as_px4s_does(firmware):
    drone = booted(firmware, STILLAIR_EN=1).set(nav_state=MISSION, armed=1, sends_goal=1)
    for _ in range(200):
        drone.set(goal=drone.get("position", 3), goal_velocity=[0, 0, -1]).fly(0.02)
    assert drone.get("position", 3)[2] < -1 and not drone.get("builtin_flies")


def test_it_takes_off_flies_and_lands_in_px4s_modes(firmware):
    drone = booted(firmware, STILLAIR_EN=1).set(nav_state=MISSION, armed=1, push=[1, 0, 0])
    climb = drone.set(sends_goal=1, goal=SPOT).fly(8)
    assert not climb["builtin_flies"][climb["position"][:, 2] < -0.02].any()
    assert flies_a_leg(drone) and not drone.get("landed")
    landing = drone.set(goal=UNSET, goal_velocity=[0, 0, 0.7]).fly(10)
    assert not landing["builtin_flies"][landing["position"][:, 2] < -0.02].any()
    assert drone.get("landed") and landing["commands"][-1].max() < 0.11


@pytest.mark.parametrize(
    "change",
    [
        {"aux2": 0},
        {"has_sticks": 0},
        {"nav_state": MANUAL_MODE},
        {"goal": [np.nan, np.nan, -3], "goal_velocity": UNSET},
        {"motor_failed": 1},
        {"autotunes": 1},
    ],
)
def test_px4_flies_at_once_whenever_the_module_should_not(firmware, change):
    record = on_a_mission(firmware).set(**change).fly(0.5)
    assert record["builtin_flies"][3:].all() and record["commands"].all()


def test_the_switch_also_leaves_the_modules_own_mode(firmware):
    drone = on_a_mission(firmware)
    drone.fly(0.4)
    assert not drone.set(nav_state=EXTERNAL_MODE).fly(0.5)["builtin_flies"].any()
    assert drone.set(aux2=0).fly(0.1)["builtin_flies"][3:].all()
    assert drone.get("nav_state") == HOLD


def jolt_on_giving_back(drone):
    """Return how far [m] it strays and turns [rad], after a long hold on a biased estimate."""
    drone.set(push=WIND, velocity_error=[0.03, 0.03, 0.02], heading_error=0.02).fly(25)
    place, angles = drone.get("position", 3), drone.fly(0.01)["angles"]
    record = drone.set(aux2=0).fly(4)
    assert record["builtin_flies"][3:].all()
    return farthest(record, place), np.abs(record["angles"] - angles).max()


def test_px4_takes_over_in_wind_without_a_jolt(firmware):
    strayed, turned = jolt_on_giving_back(on_a_mission(firmware))
    assert strayed < 0.1 and turned < 0.04


def test_it_gets_back_in_line_behind_a_restarted_allocator(firmware):
    drone = on_a_mission(firmware)
    drone.library.restart_allocator()
    assert not drone.fly(0.5)["builtin_flies"][1:].any()


def test_it_starts_afresh_after_the_kill_switch(firmware):
    drone = on_a_mission(firmware)
    assert not drone.set(killed=1).fly(0.4)["commands"][1:].any()
    record = drone.set(killed=0).fly(5)
    assert record["position"][:, 2].min() > SPOT[2] - 0.15
    assert record["position"][-1] == pytest.approx(SPOT, abs=0.03)


def test_px4s_speed_limits_hold_in_its_modes(firmware):
    drone = on_a_mission(firmware).configure(MPC_XY_VEL_MAX=2, MPC_Z_VEL_MAX_UP=1)
    drone.set(goal=UNSET, goal_velocity=[6, 8, -5]).fly(4)
    assert drone.get("velocity", 3) == pytest.approx([1.2, 1.6, -1], abs=0.05)
