import math
import runpy
from dataclasses import replace
from pathlib import Path

import casadi as ca
import numpy as np
import pytest
from file_support import real_file
from scipy.spatial.transform import Rotation

import stillair
from stillair.api.common.autopilots import read_twin
from stillair.api.common.request import Request
from stillair.cli.common.options import parse_settings
from stillair.control.controllers.stock.arducopter.attitude import attitude_error
from stillair.control.controllers.stock.arducopter.controller import ArduCopter
from stillair.control.controllers.stock.arducopter.guided import Strain, Target
from stillair.control.controllers.stock.arducopter.mixer import frame_factors
from stillair.control.controllers.stock.arducopter.square_root import SquareRoot
from stillair.control.controllers.stock.filters import Filtered, filtered
from stillair.control.controllers.stock.twin import Setup
from stillair.control.ready import resolve_settings
from stillair.kernel import pack, shapes
from stillair.model import frames
from stillair.model.paths.reference import Reference
from stillair.model.throttle import thrust_at
from stillair.model.vehicle_file import preset_names

CHECKS = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "arducopter_loops.py"))
run = CHECKS["run"]
X500 = replace(stillair.load_vehicle("x500"), thrust_curve=(0.0, 2.55, 6.0))
RATE = 400
TIME = np.arange(8 * RATE)[:, np.newaxis] / RATE


def settings_of(parameters=None, version=None, vehicle=X500):
    return resolve_settings(ArduCopter(setup=Setup(parameters or {}, version)), vehicle, RATE, {})


def loops_of(parameters=None, version=None, vehicle=X500):
    return ArduCopter().prepare(vehicle, settings_of(parameters, version, vehicle), RATE, {})


def notes_of(parameters, version=None):
    law = ArduCopter(setup=Setup(parameters, version))
    return " ".join(law.notes(X500, settings_of(parameters, version)))


@pytest.fixture(scope="module")
def log():
    return CHECKS["Log"](real_file("sitl/arducopter-quad-fast.bin"), 100, 125)


# This log holds the inputs of two vertical loops too slowly to do better.
@pytest.mark.parametrize("loop", CHECKS["LOOPS"])
def test_each_loop_gives_what_the_real_one_logged(log, loop):
    allowed = 0.06 if loop in ("climb rate", "vertical acceleration") else 0.03
    assert CHECKS["LOOPS"][loop](log) < allowed


def test_the_square_root_controller_never_brakes_harder_than_its_limit():
    curve, errors = SquareRoot(2.0, 3.0), np.linspace(0, 9, 901)
    speeds = curve.each(ca.DM(errors)).full().ravel()
    braking = np.diff(speeds**2) / np.diff(errors) / 2
    assert speeds[:70] == pytest.approx(2 * errors[:70])
    assert braking[80:] == pytest.approx(3.0) and braking.max() < 3.001
    assert [curve.error_for(speed) for speed in speeds] == pytest.approx(errors)


def test_an_attitude_error_is_a_tilt_and_then_a_twist():
    for seed in range(10):
        rng = np.random.default_rng(seed)
        start, error = Rotation.random(rng=rng), rng.uniform(-0.5, 0.5, 3)
        tilt, twist = Rotation.from_rotvec(error * [[1, 1, 0], [0, 0, 1]])
        ends = (ca.DM(each.as_quat(scalar_first=True)) for each in (start, start * tilt * twist))
        assert attitude_error(*ends).full().ravel() == pytest.approx(error, abs=1e-3)


def test_the_target_reaches_a_far_setpoint_within_its_limits():
    shaper = loops_of({"WPNAV_SPEED": 300, "WPNAV_ACCEL": 200, "PSC_JERK_XY": 4}).horizontal.shaper
    none = ca.SX.zeros(2)

    def step(target, goal):
        target = shaper.step(target, Reference(goal, none, none), Strain(none, none, none))
        return target.setpoint + target.offset, target

    path = run(step, Target(none, none, none, none), np.tile([6.0, 8.0], (12 * RATE, 1)))
    peaks = [np.linalg.norm(np.diff(path, n, axis=0), axis=1).max() * RATE**n for n in (1, 2, 3)]
    assert peaks == pytest.approx([3, 2, 4], rel=0.02)
    assert path[-1] == pytest.approx([6, 8], abs=0.01)


@pytest.mark.parametrize("layout", ["quad x", "quad plus", "hexa x", "octa x"])
def test_the_mixer_stays_in_range_and_gives_up_yaw_and_throttle_before_tilt(layout):
    vehicle = replace(X500, rotor=frames.named_layout(layout))
    mixer, factors = loops_of(vehicle=vehicle).inner.mixer, frame_factors(vehicle)
    rng = np.random.default_rng(0)
    asked = rng.normal(size=(500, 3)) * rng.uniform(0, 0.7, (500, 1))
    throttle = rng.uniform(0.01, 0.99, (500, 1))
    rows = run(lambda _, *given: (mixer.mix(*given, 0.5), 0.0), 0.0, asked, throttle)
    shares, (tilt_cut, yaw_cut, _) = rows[:, :-3], rows[:, -3:].T > 0
    given = shares @ np.linalg.pinv(factors).T
    assert shares.min() > -1e-9 and shares.max() < 1 + 1e-9
    assert given[~tilt_cut, :2] == pytest.approx(asked[~tilt_cut, :2])
    assert given[~yaw_cut, 2] == pytest.approx(asked[~yaw_cut, 2])
    assert np.abs(given[yaw_cut & ~tilt_cut, 2]).min() > 0.2 - 1e-9  # MOT_YAW_HEADROOM
    assert given[:, 0] * asked[:, 1] == pytest.approx(given[:, 1] * asked[:, 0])
    assert (shares.mean(axis=1) < np.maximum(throttle[:, 0], 0.5) + 1e-9).all()
    assert 10 < tilt_cut.sum() < yaw_cut.sum() < 400


@pytest.mark.parametrize("expo", [-0.5, 0, 0.65, 1])
def test_the_signal_undoes_the_thrust_model_between_the_spin_limits(expo):
    motors, shares = loops_of({"MOT_THST_EXPO": expo}).inner.motors, np.linspace(0, 0.99, 12)
    drive = (motors.signal(ca.DM(shares)).full().ravel() - 0.15) / 0.8
    assert (1 - expo) * drive + expo * drive**2 == pytest.approx(shares, abs=1e-6)


def test_the_voltage_is_that_at_which_the_learned_throttle_hovers():
    given = {"MOT_BAT_VOLT_MAX": 16.8, "MOT_BAT_VOLT_MIN": 12, "MOT_THST_HOVER": 0.5}
    motors = loops_of(given).inner.motors
    thrust = thrust_at(X500.thrust_curve, float(motors.signal(0.5 * motors.compensation)))
    assert 12 / 16.8 < motors.voltage < 1
    assert 4 * thrust == pytest.approx(X500.weight, rel=1e-3)


def test_the_slew_limiter_lowers_the_gain_only_in_an_oscillation():
    pid = loops_of({"ATC_RAT_RLL_SMAX": 2, "ATC_RAT_RLL_D": 0, "ATC_RAT_RLL_I": 0}).inner.pids[0]

    def last_gain(error):
        output = run(lambda memory, x: pid.step(memory, 0, -x, 0), pid.start(0.0), error)
        return np.abs(output[-RATE:]).max() / np.abs(error[-RATE:]).max() / 0.135

    assert last_gain(0.2 * np.sin(50 * TIME)) == pytest.approx(1)
    assert last_gain(2.0 * (TIME > 7.5)) == pytest.approx(1, abs=0.01)
    assert 0.2 < last_gain(2 * np.sin(50 * TIME)) < 0.4


@pytest.mark.parametrize(("centre", "harmonics"), [(60, 1), (80, 3), (150, 7)])
def test_the_notches_delay_a_slow_signal_as_analog_ones_do(centre, harmonics):
    notch = {"ENABLE": 1, "MODE": 0, "FREQ": centre, "BW": centre / 2, "HMNCS": harmonics}
    given = {"INS_GYRO_FILTER": 0} | {f"INS_HNTCH_{name}": value for name, value in notch.items()}
    filters = loops_of(given).inner.gyroscope

    def step(memory, sample):
        memory = filtered(filters, memory, sample)
        return memory.value, memory

    ramp = run(step, Filtered.at(filters, ca.SX.zeros(3)), np.tile(TIME, 3))
    octaves = 2 * math.log2(1 / 0.75)
    quality = 2 ** (octaves / 2) / (2**octaves - 1)
    multiples = range(1, harmonics.bit_length() + 1)
    expected = sum(1 / (quality * math.tau * centre * multiple) for multiple in multiples)
    assert TIME[-1, 0] - ramp[-1, 0] == pytest.approx(expected, rel=0.02)


def test_gains_are_numbers_and_no_structure():
    usual = settings_of()
    for name in (name for names in ArduCopter.gains.values() for name in names):
        changed = loops_of({name: 0.9 * usual[name]})
        assert shapes(changed) == shapes(loops_of()) and any(pack(changed) != pack(loops_of()))


OLD = {"PSC_POSXY_P": 1.5, "PSC_VELXY_D": 0.3, "PSC_VELXY_IMAX": 700, "PSC_ACCZ_P": 0.3,
       "PSC_ACCZ_IMAX": 600, "ANGLE_MAX": 2500, "ATC_ACCEL_R_MAX": 50000, "WPNAV_SPEED": 650,
       "PSC_JERK_XY": 7, "ATC_INPUT_TC": 0.2}  # fmt: skip
NEW = {"PSC_NE_POS_P": 1.5, "PSC_NE_VEL_D": 0.3, "PSC_NE_VEL_IMAX": 7, "PSC_D_ACC_P": 0.03,
       "PSC_D_ACC_IMAX": 0.6, "ATC_ANGLE_MAX": 25, "ATC_ACC_R_MAX": 500, "WP_SPD": 6.5,
       "PSC_NE_JERK": 7, "ATC_INPUT_TC": 0.2}  # fmt: skip


def test_the_names_and_units_of_4_7_mean_the_same_and_are_written_back():
    assert settings_of(NEW) == pytest.approx(settings_of(OLD, (4, 6)))
    for given, version in ((NEW, None), ({}, (4, 7))):
        assert ArduCopter(setup=Setup(given, version)).as_parameters(OLD) == pytest.approx(NEW)
    assert ArduCopter(setup=Setup(OLD, (4, 7))).as_parameters(OLD) == OLD
    early = ArduCopter(setup=Setup({"PSC_JERK_NE": 5}))
    assert early.as_parameters({"PSC_JERK_XY": 6, "guided_shaping": 0}) == {"PSC_JERK_NE": 6}


def test_4_0_has_its_own_filters_and_reopens_from_its_settings():
    given = {"PSC_VELXY_FILT": 3, "INS_NOTCH_ENABLE": 1, "INS_NOTCH_FREQ": 90}
    settings = settings_of(given)
    assert (settings["PSC_VELXY_FLTE"], settings["PSC_ACC_XY_FILT"]) == (3, 2)
    assert [frequency for frequency, _ in loops_of(given).inner.gyroscope.notches] == [90]
    assert settings_of(settings) == settings


def test_a_zero_in_a_file_gives_finite_numbers_or_an_error_that_names_it():
    notched = {"INS_HNTCH_ENABLE": 1, "INS_HNTCH_REF": 0.3}
    for name, value in [*dict.fromkeys(settings_of(), 0).items(), ("MOT_THST_HOVER", -1)]:
        try:
            numbers = pack(loops_of(notched | {name: value}))
        except stillair.InputError as error:
            assert name in str(error)
        else:
            assert np.isfinite(numbers).all(), name


def test_notes_name_unknown_versions_and_what_is_left_out():
    assert notes_of({}) == notes_of({"ATC_THR_G_BOOST": 0}, (4, 7)) == ""
    assert "4.8 is newer" in notes_of({}, (4, 8))
    assert "older than 4.0" in notes_of({}, (3, 6))
    assert "ATC_RAT_RLL_NEF" in notes_of({"ATC_RAT_RLL_NEF": 1})
    assert "FRAME_CLASS 7" in notes_of({"FRAME_CLASS": 7})
    assert "hovers at a throttle of" in notes_of({"MOT_THST_HOVER": 0.2})


def test_a_real_log_and_its_parameter_file_name_the_same_gains():
    logged, saved = (
        read_twin(real_file(f"ardupilot/copter_v4.5_25kg.{kind}")).adopted()
        for kind in ("bin", "param")
    )
    assert logged.keys() >= {"ATC_RAT_RLL_P", "INS_HNTCH_FREQ", "WPNAV_SPEED", "ANGLE_MAX"}
    assert logged["PSC_VELXY_P"] == saved["PSC_VELXY_P"] == 2


def test_it_holds_a_wind_until_its_tilt_limit_is_reached():
    def error(tilt):
        settings = {"ANGLE_MAX": 100 * tilt}
        flight = stillair.fly(
            "arducopter", vehicle=drag, wind=10, physics="basic", settle=15, settings=settings
        )
        return flight.rmse_m

    # In 10 m/s, this drag needs a tilt of 15 degrees.
    size = X500.weight * math.tan(math.radians(15)) / 10
    drag = replace(X500, rotor_drag=(size,) * 3, body_drag=(0.0,) * 3)
    assert error(16) < 0.02 and error(14) > 2


@pytest.mark.parametrize(
    ("controller", "typed", "name", "value"),
    [
        ("arducopter", "PSC_POSXY_P=1.2", "PSC_POSXY_P", 1.2),
        ("arducopter", "psc_d_acc_p=0.03", "PSC_ACCZ_P", 0.3),
        ("arducopter", "guided_shaping=0", "guided_shaping", 0),
        ("px4", "MPC_XY_P=1.2", "MPC_XY_P", 1.2),
    ],
)
def test_the_command_line_sets_a_parameter_in_any_case(controller, typed, name, value):
    ready = Request.of(controller, None).configure(X500, None, parse_settings([typed]))
    assert ready.settings[name] == pytest.approx(value)


@pytest.mark.parametrize("name", preset_names())
def test_by_default_every_preset_can_descend(name):
    vehicle = stillair.load_vehicle(name)
    idle = thrust_at(vehicle.thrust_curve, settings_of(vehicle=vehicle)["MOT_SPIN_MIN"])
    assert idle < 0.6 * vehicle.hover_thrust.mean()


def test_default_gains_above_its_rate_loops_keep_the_heading():
    options = {"vehicle": "x500", "wind": 6, "turbulence": 0.15, "path": "circle"}
    flight = stillair.fly("se3", command="rates", autopilot="arducopter", **options)
    assert not flight.crashed and flight.samples["wz"].std() < 0.2
