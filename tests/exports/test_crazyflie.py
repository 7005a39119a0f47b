import ctypes
from functools import partial

import numpy as np
import pytest
from crazyflie_support import go_to
from export_support import Firmware, assert_no_kick, farthest, ready

import stillair

OFF, ABSOLUTE, VELOCITY = 0, 1, 2
SPOT = np.array([1.0, -2.0, 1.5])


@pytest.fixture(scope="module")
def firmware(tmp_path_factory):
    return Firmware("crazyflie", ready("dcrl"), tmp_path_factory.mktemp("crazyflie"))


def booted(firmware, library=None):
    drone = firmware.power_on(library)
    assert drone.library.boot()
    return drone


def hovering(firmware, library=None, yaw=0.0, **world):
    """The PID flies on sticks, until a position setpoint arrives."""
    drone = booted(firmware, library).face(np.radians(yaw))
    drone.set(position=SPOT, stick_thrust=40000, **world)
    assert drone.fly(0.5)["builtin_flies"].all()
    return drone.set(modes=[ABSOLUTE] * 4, goal=SPOT, goal_yaw=[yaw, 0], stick_thrust=0)


def flies_a_leg(drone):
    goal = SPOT + np.array([0.8, 0.5, 0.4])
    record = drone.set(goal=goal, goal_yaw=[60, 0]).fly(5)
    arrived = np.linalg.norm(record["position"][-1] - goal) < 0.03
    calm = np.abs(record["angles"][:, 1:]).max() < 0.5 and not record["builtin_flies"].any()
    return arrived and calm and abs(record["angles"][-1, 0] - np.radians(60)) < 0.05


def test_an_idle_setpoint_keeps_the_motors_off_and_stops_them(firmware):
    drone = booted(firmware).set(position_error=[2, 2, -1])
    record = drone.fly(1)
    assert not record["commands"].any() and not record["builtin_flies"].any()
    drone = hovering(firmware)
    assert drone.fly(0.5)["commands"].all()
    assert not drone.set(modes=[OFF] * 4).fly(0.2)["commands"].any()


def test_it_waits_on_the_ground_then_takes_off_lands_and_takes_off_again(firmware):
    drone = booted(firmware).face(np.radians(120))
    drone.fly(0.1)
    waiting = drone.set(modes=[ABSOLUTE] * 4, goal=[0.3, 0, 0], goal_yaw=[120, 0]).fly(3)
    assert 0 < waiting["commands"].min() <= waiting["commands"].max() < 0.015
    for _ in range(2):
        climb = drone.set(goal=[0.3, 0, 1]).fly(4)
        assert climb["position"][-1] == pytest.approx([0.3, 0, 1], abs=0.02)
        assert climb["position"][:, 2].max() < 1.15 and climb["commands"].all()
        landing = drone.set(goal=[0.3, 0, -0.1]).fly(4)
        assert landing["position"][-1, 2] <= 0 and landing["commands"][-1].max() < 0.015


@pytest.mark.parametrize("yaw", [0, -90, 170])  # At 0 it faces east.
def test_a_hand_over_in_wind_loses_about_10_cm(firmware, yaw):
    exact, record = (
        hovering(firmware, yaw=yaw, push=[0.7, -0.5, 0], on_optical_flow=flow).fly(4)
        for flow in (1, 0)  # The stand-in's optical flow has no errors.
    )
    assert not record["builtin_flies"].any() and farthest(exact, SPOT) < 0.1
    assert farthest(record, SPOT) < farthest(exact, SPOT) + 0.005
    assert np.abs(record["angles"][:, 0] - np.radians(yaw)).max() < 0.05


def test_it_holds_its_place_in_a_wind_that_the_kalman_filter_does_not_feel(firmware):
    drone = hovering(firmware, yaw=30, push=[1.2, -0.7, 0])  # about the drag of 3 m/s
    drone.fly(4)
    assert farthest(drone.fly(1), SPOT) < 0.02
    record = drone.set(fixes_lost=1).fly(0.5)  # The firmware's estimate runs off by 0.4 m.
    assert max(farthest(record, SPOT), farthest(drone.set(fixes_lost=0).fly(3), SPOT)) < 0.05


def test_it_holds_its_place_when_velocity_disagrees_with_position(firmware):
    drone = hovering(firmware, on_optical_flow=1, velocity_error=[0.4, -0.2, 0.2])
    drone.fly(6)
    assert farthest(drone.fly(1), SPOT) < 0.02


def test_it_follows_a_go_to_of_the_high_level_commander(firmware):
    drone, errors = hovering(firmware), []
    drone.fly(1)
    for time in np.arange(300) / 100:
        x, v, a, j = (np.array([go_to(time, order), 0, 0]) for order in range(4))
        drone.set(goal=SPOT + x, goal_velocity=v, goal_acceleration=a, goal_jerk=j)
        errors.append(farthest(drone.fly(0.01), SPOT + go_to(time + 0.01) * np.eye(3)[0]))
    assert max(errors) < 0.08


def test_the_log_says_who_flies_also_once_the_pid_is_selected(firmware):
    drone = hovering(firmware)
    for pid_selected, flown_by in ((0, 2), (1, 1), (0, 2)):
        record = drone.set(pid_selected=pid_selected).fly(0.3)
        assert drone.library.logged_flownBy() == flown_by
        assert record["builtin_flies"][-1] == pid_selected and farthest(record, SPOT) < 0.02


def test_it_follows_position_and_body_velocity_setpoints(firmware):
    assert flies_a_leg(hovering(firmware))
    drone = hovering(firmware, yaw=90)
    drone.set(modes=[VELOCITY, VELOCITY, ABSOLUTE, VELOCITY], goal_velocity=[0.5, 0, 0])
    moved = drone.set(in_body_frame=1).fly(4)["position"][-1] - SPOT
    assert moved == pytest.approx([0, 2, 0], abs=0.05)
    turned = drone.set(goal_velocity=[0, 0, 0], goal_yaw=[0, -30]).fly(3)["angles"][-1, 0]
    assert turned == pytest.approx(0, abs=0.05)


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("= STILLAIR_ROTOR_OF_MOTOR", "= {0, 1, 3, 2}"),
        ("* sensors->gyro.y", "* -sensors->gyro.y"),
        ("G * sensors->acc.z", "-G * sensors->acc.z"),
        ("* setpoint->attitude.yaw", "* -setpoint->attitude.yaw"),
    ],
)
def test_swapped_motors_or_a_wrong_sign_would_show(firmware, right, wrong):
    assert not flies_a_leg(hovering(firmware, firmware.link("wrong", right, wrong)))


@pytest.mark.parametrize(
    "jump", [{"position_error": [2, -1, 1]}, {"velocity_error": [1, 0, 0]}, {"heading_error": 1}]
)
def test_an_estimator_jump_gives_no_kick(firmware, jump):
    drone = hovering(firmware, push=[1, 0, 0])
    drone.fly(3)
    drone.set(modes=[VELOCITY] * 4)
    assert_no_kick(drone, **jump)


def test_after_a_jump_it_goes_gently_to_its_setpoint(firmware):
    drone = hovering(firmware)
    drone.fly(1)
    record = drone.set(position_error=[2, 0, 0]).fly(5)
    assert record["position"][-1] == pytest.approx(SPOT - [2, 0, 0], abs=0.02)
    assert np.abs(record["angles"][:, 1:]).max() < 0.5


@pytest.mark.parametrize(
    "fault",
    [
        {"position_error": [np.nan, 0, 0]},
        {"gyro_error": np.inf},
        {"estimate_frozen": 1},
        {"app_starved": 1},
    ],
)
def test_a_fault_leaves_the_pid_flying_until_the_motors_stop(firmware, fault):
    drone = hovering(firmware)
    drone.fly(1)
    record = drone.set(**fault).fly(0.15)
    assert drone.get("pid_resets") == 1
    assert record["builtin_flies"][-1] and farthest(record, SPOT) < 0.01
    assert (record["commands"].all(axis=1) | (record["builtin_flies"] == 1)).all()
    drone.set(**{name: np.zeros_like(value) for name, value in fault.items()})
    assert drone.fly(0.5)["builtin_flies"].all()
    drone.set(modes=[OFF] * 4).fly(0.02)
    assert not drone.set(modes=[ABSOLUTE] * 4).fly(0.1)["builtin_flies"].any()


@pytest.mark.parametrize(
    "case", [{"modes": [OFF, OFF, ABSOLUTE, VELOCITY]}, {"without_position": 1}]
)
def test_the_pid_flies_after_a_lost_link_or_without_a_position(firmware, case):
    drone = hovering(firmware)
    drone.fly(0.5)
    assert drone.set(**case).fly(0.1)["builtin_flies"].all()


def test_a_setpoint_that_is_not_finite_holds_the_position(firmware):
    record = hovering(firmware).set(goal=[np.nan, np.inf, 1e30], goal_yaw=[np.nan] * 2).fly(2)
    assert farthest(record, SPOT) < 0.02


def test_a_failed_self_test_keeps_it_from_flying(firmware):
    failing = firmware.link("failing", "pilot) == 0", "pilot) == 1")
    assert hovering(firmware, failing).fly(0.2)["builtin_flies"].all()


@pytest.mark.parametrize(
    ("limit", "newtons"), [("MAX", 0.105), ("MAX", 0.18), ("MIN", 0.0214)], ids=str
)
def test_it_does_not_boot_on_firmware_with_other_limits_of_thrust(firmware, limit, newtons):
    changed = f"#undef THRUST_{limit}\n#define THRUST_{limit} {newtons}f\n#define TICKS_PER_SECOND"
    other = firmware.link(f"other{newtons}", "#define TICKS_PER_SECOND", changed)
    assert not firmware.power_on(other).library.boot()


@pytest.fixture
def unchecked_export(monkeypatch, tmp_path):
    """`export`, up to the controller that it would check and write."""
    monkeypatch.setattr("stillair.exports.export.export_controller", lambda ready, *_: ready)
    return partial(stillair.export, target="crazyflie", out=tmp_path / "app")


def promising(max_thrust, min_thrust, **others):
    keys = {"max_thrust": max_thrust, "min_thrust": min_thrust, "mass": 0.0319, "arm": 0.046}
    return stillair.load_vehicle({**keys, "motor_lag": 0.074, **others})


def test_the_motors_give_what_the_controller_commands_whatever_the_vehicle_promises(
    unchecked_export, tmp_path
):
    controller = unchecked_export("se3", vehicle=promising(0.141, 0))
    firmware = Firmware("crazyflie", controller, tmp_path)
    drone = hovering(firmware, showing_outputs(firmware))
    outputs, pairs = ctypes.POINTER(ctypes.c_float).in_dll(drone.library, "outputs"), []
    drone.set(modes=[VELOCITY] * 4)
    for climb in [5] * 30 + [-5] * 50:
        pairs.append((drone.set(goal_velocity=[0, 0, climb]).fly(0.01)["commands"][0], outputs[:4]))
    given, commanded = np.sort(pairs, axis=2).transpose(1, 0, 2)
    assert given.min() < 0.03 and given.max() > 0.1
    assert np.abs(given - commanded).max() < 2e-4


@pytest.mark.parametrize(
    ("promised", "kept"),
    [((0.11, 0.02), (0.11, 0.02)), ((0.185, 0), (0.18, 0.0214)), ((0.23, 0), (0.2, 0.0214))],
)
def test_an_export_keeps_to_the_limits_of_the_nearest_motors(unchecked_export, promised, kept):
    finished = stillair.load_controller("se3", vehicle=promising(*promised))
    for export in (
        unchecked_export("se3", vehicle=promising(*promised)),
        unchecked_export(finished),
    ):
        assert (export.vehicle.max_thrust, export.vehicle.min_thrust) == kept


def test_a_vehicle_that_hovers_only_beyond_the_firmwares_limit_is_refused(unchecked_export):
    with pytest.raises(stillair.InputError, match=r"hovers on 0\.123 N.*0\.12 N"):
        unchecked_export("se3", vehicle=promising(0.149, 0, mass=0.05))


def showing_outputs(firmware, change=""):
    exposed = f"float *outputs = bridge.pilot.outputs;\n{change}\nstatic state_t last_state"
    return firmware.link("showing", "static state_t last_state", exposed)


def observed_lift(drone):
    """The observer's vertical force, over the weight. It follows four thrusts and `ok`."""
    return ctypes.POINTER(ctypes.c_float).in_dll(drone.library, "outputs")[7] / drone.vehicle.weight


def test_the_observer_learns_nothing_while_the_vehicle_cannot_lift_off(firmware):
    drone = booted(firmware, showing_outputs(firmware))
    drone.fly(0.1)
    held_down = drone.set(push=[0, 0, -20], modes=[ABSOLUTE] * 4, goal=[0, 0, 0.3]).fly(3)
    assert held_down["commands"][-1].sum() > drone.vehicle.weight
    assert abs(observed_lift(drone)) < 0.02
    assert drone.set(push=[0, 0, 0]).fly(3)["position"][:, 2].max() < 0.35


def test_the_accelerometers_filter_is_not_taken_for_a_disturbance(firmware):
    def phantom_force(change):
        drone = hovering(firmware, showing_outputs(firmware, change))
        drone.fly(2)
        drone.set(modes=[VELOCITY] * 4, goal_velocity=[0, 0, 0.5]).fly(0.06)
        return abs(observed_lift(drone))

    assert phantom_force("") < 0.6 * phantom_force("#undef ACCEL_CUTOFF\n#define ACCEL_CUTOFF 0")


def test_a_spell_on_the_pid_does_not_make_a_landed_vehicle_airborne(firmware):
    drone = booted(firmware)
    drone.fly(0.1)
    drone.set(modes=[ABSOLUTE] * 4, goal=[0.5, 0, 0]).fly(1)
    drone.set(modes=[OFF, OFF, ABSOLUTE, VELOCITY]).fly(0.1)
    assert drone.set(modes=[ABSOLUTE] * 4).fly(2)["commands"].max() < 0.015


def test_a_rate_that_is_not_the_kalman_filters_keeps_its_time(tmp_path):
    drone = hovering(Firmware("crazyflie", ready("se3", rate=300), tmp_path))
    drone.set(modes=[VELOCITY] * 4, goal_velocity=[0, 0, 0.5]).fly(3)
    heights = drone.fly(2.01)["position"][:, 2]
    assert heights[-1] - heights[0] == pytest.approx(1, abs=0.02)


def test_the_short_nmpc_takes_off_and_takes_over(tmp_path):
    firmware = Firmware("crazyflie", ready("nmpc", rate=100), tmp_path)
    drone = booted(firmware)
    drone.fly(0.1)
    climb = drone.set(modes=[ABSOLUTE] * 4, goal=[0.3, 0, 1]).fly(5)
    assert climb["position"][-1] == pytest.approx([0.3, 0, 1], abs=0.03)
    assert farthest(hovering(firmware).fly(3), SPOT) < 0.1
