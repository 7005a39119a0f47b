"""Each finding is made where its fault is, and none where only wind or the path is to blame."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from drawn_flights import ACCEL, GROUPS, flight_log, healthy_log, save_log
from log_writers import write_dataflash
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation
from support import run_command, strict_json

import stillair
from stillair.logs.diagnose.drift import explain_drift
from stillair.logs.diagnose.findings.finding import Evidence
from stillair.logs.diagnose.review import review, unchecked
from stillair.logs.flight_log import Signal

TIME = np.arange(10, 50, 0.01)
WINDY = {"wind": 6, "turbulence": 0.1, "noise": 1, "duration": 30}


def findings_of(file, columns=None):
    return review(Evidence(stillair.show("log", file, columns=columns), None))


def flown(controller="se3", vehicle="iris", **options):
    return flight_log(np.random.default_rng(0), controller=controller, vehicle=vehicle, **options)


def reviewed(log, tmp_path, without=()):
    return findings_of(tmp_path / "log.csv", save_log(log, tmp_path / "log.csv", without))


def written(tmp_path, parameters=(), **changes):
    """Review an ArduCopter's hover, of which some messages' values are changed."""
    noise = np.random.default_rng(0).normal(0, 0.01, (len(TIME), 6))
    usual = {
        "IMU": ("ffffff", "GyrX,GyrY,GyrZ,AccX,AccY,AccZ", [0, 0, 0, 0, 0, -9.81]),
        "ATT": ("ffffff", "DesRoll,Roll,DesPitch,Pitch,DesYaw,Yaw", 0),
        "XKF1": ("ffffff", "VN,VE,VD,PN,PE,PD", 0),
        "RCOU": ("HHHH", "C1,C2,C3,C4", 1500),
        "VIBE": ("fffI", "VibeX,VibeY,VibeZ,Clip", (5, 5, 10, 0)),
        "BAT": ("ff", "Volt,Curr", (15.6, 12)),
        "GPS": ("BB", "Status,NSats", (3, 17)),
        "GPA": ("f", "HAcc", 0.5),
    }
    messages = {name: (*x[:2], changes.get(name, x[2])) for name, x in usual.items()}
    messages["IMU"] = (*usual["IMU"][:2], messages["IMU"][2] + noise)
    frame = {"FRAME_CLASS": 1, "FRAME_TYPE": 1, **dict(parameters)}
    (tmp_path / "log.bin").write_bytes(write_dataflash(TIME, messages, frame))
    return findings_of(tmp_path / "log.bin")


def columns(*values):
    return np.column_stack(np.broadcast_arrays(TIME, *values)[1:])


def between(start, end):
    return (start < TIME) & (end > TIME)


def test_a_healthy_hover_has_no_finding(tmp_path):
    assert written(tmp_path) == []


@pytest.mark.parametrize("seed", [2, 4004, 12097])
def test_a_drawn_healthy_flight_in_wind_has_no_finding(tmp_path, seed):
    _, column_map = healthy_log(seed, tmp_path / "log.csv")
    assert stillair.observe(tmp_path / "log.csv", columns=column_map).findings == []


@pytest.mark.parametrize(
    ("pulses", "cause", "words"),
    [
        ((1450, 1450, 1550, 1550), "yaw", "clockwise propellers (motors 3 and 4) run 100 us"),
        ((1550, 1550, 1450, 1450), "yaw", "counter-clockwise propellers (motors 1 and 2)"),
        ((1580, 1420, 1580, 1420), "off_centre", "The front carries 16%"),
        ((1420, 1580, 1580, 1420), "off_centre", "The left carries 16%"),
        ((1500, 1625, 1500, 1500), "weak_motor", "Motor 2 needs 25% more"),
        ((1500, 1500, 1500, 1650), "weak_motor", "Motor 4 needs 30% more"),
    ],
)
def test_the_pattern_of_the_commands_tells_the_imbalance(tmp_path, pulses, cause, words):
    (finding,) = written(tmp_path, RCOU=pulses)
    assert (finding.kind, finding.figures["causes"]) == ("motor_imbalance", [cause])
    assert words in finding.text
    assert finding.hardware


@pytest.mark.parametrize("shift", [0, 0.12])
def test_the_wind_s_moment_is_no_imbalance_but_a_shifted_mass_is(tmp_path, shift):
    x500 = stillair.load_vehicle("x500")
    tall = replace(x500, rotor_drag=(0.7, 0.7, 0.1), centre_of_pressure=(0, 0, 0.1))
    log = flown("pid", tall, com_offset=(0, shift), yaw_rate=15 * bool(shift), **WINDY)
    commands = log.select("^u.$").to_numpy().mean(axis=0)
    assert np.ptp(commands) > 0.2 * commands.mean()
    found = [x for x in reviewed(log, tmp_path) if x.kind == "motor_imbalance"]
    assert [x.figures["causes"] for x in found] == [["off_centre"]] * bool(shift)
    if shift:  # The rotors' lever is the arm over the root of 2.
        assert found[0].figures["left_share"] == pytest.approx(shift * np.sqrt(2), rel=0.15)


@pytest.mark.parametrize(("degrees", "without"), [(60, ()), (-35, ()), (45, ("accel",))])
def test_a_wrong_heading_is_found_and_no_wind_is_given(tmp_path, degrees, without):
    log = flown(path="figure8", size=4, speed=2.5, wind=3, noise=1, duration=30)
    names = GROUPS["quaternion"]
    true = Rotation.from_quat(log[names].to_numpy(), scalar_first=True)
    wrong = (Rotation.from_euler("z", degrees, degrees=True) * true).as_quat(scalar_first=True)
    log = log.with_columns(**dict(zip(names, wrong.T, strict=True)))
    column_map = save_log(log, tmp_path / "log.csv", without)
    seen = stillair.observe(tmp_path / "log.csv", vehicle="iris", columns=column_map)
    (finding,) = seen.findings
    assert finding.figures["error_deg"] == pytest.approx(-degrees, abs=5)
    assert seen.to_dict()["mean_wind_m_s"] is None
    assert "wind_x" not in seen.samples
    found = stillair.identify(tmp_path / "log.csv", like="iris", columns=column_map)
    assert found.to_dict()["wind_m_s"] is None
    assert "heading" in " ".join(found.notes)


def test_vibration_and_clipping_are_found_but_not_one_knock(tmp_path):
    (shaking,) = written(tmp_path, VIBE=(10, 12, 45, 0))
    assert (shaking.kind, shaking.figures["median_m_s2"]) == ("vibration", 45)
    (clipping,) = written(tmp_path, VIBE=columns(5, 5, 10, np.cumsum(between(20, 26))))
    assert clipping.figures["clipped_s"] in (6, 7)
    assert written(tmp_path, VIBE=columns(5, 5, 10, TIME > 20)) == []


def test_vibration_is_measured_where_the_autopilot_does_not(tmp_path):
    log = flown(duration=10)
    (finding,) = reviewed(
        log.with_columns(pl.col(ACCEL[2]) + 9 * (400 * pl.col("t")).sin()), tmp_path
    )
    assert finding.figures["median_m_s2"] == pytest.approx(9 / np.sqrt(2), rel=0.1)


@pytest.mark.parametrize(("axis", "hertz"), [(0, 1.2), (1, 6.0), (2, 2.0)])
@pytest.mark.parametrize("asked", [False, True])
def test_a_swing_is_an_oscillation_unless_the_pilot_asks_for_it(tmp_path, axis, hertz, asked):
    imu, angles = columns(0, 0, 0, 0, 0, -9.81), columns(*[0.0] * 6)
    imu[:, axis] = np.radians(40) * np.cos(2 * np.pi * hertz * TIME)
    angles[:, 2 * axis + 1] = 40 / (2 * np.pi * hertz) * np.sin(2 * np.pi * hertz * TIME)
    angles[:, 2 * axis] = asked * angles[:, 2 * axis + 1]
    found = written(tmp_path, IMU=imu, ATT=angles)
    if asked and hertz < 3:
        assert found == []
        return
    (figures,) = (finding.figures for finding in found)
    assert ("calm air" in found[0].text) == (hertz < 3)
    assert figures["axis"] == ("roll", "pitch", "yaw")[axis]
    assert figures["frequency_hz"] == pytest.approx(hertz, abs=0.1)
    assert figures["rms_deg_s"] == pytest.approx(40 / np.sqrt(2), rel=0.05)


@pytest.mark.parametrize(("until", "gusts", "found"), [(32, 0, 1), (32, 0.4, 0), (50, 0.4, 1)])
def test_gusts_excuse_a_moderate_swing_only_if_it_comes_and_goes(tmp_path, until, gusts, found):
    swing = np.radians(30) * np.cos(2 * np.pi * 1.2 * TIME) * between(0, until)
    imu = columns(swing, 0, 0, gusts * np.sin(0.6 * TIME), 0, -9.81)
    assert [x.kind for x in written(tmp_path, IMU=imu)] == ["oscillation"] * found


def test_a_loop_with_too_much_delay_oscillates_but_a_quick_path_does_not(tmp_path):
    late = reviewed(flown("pid", delay=0.06, noise=1), tmp_path)
    assert "oscillation" in [finding.kind for finding in late]
    circling = flown(path="circle", size=0.2, speed=0.8, noise=1)
    assert np.degrees(circling["wx"].std()) > 30
    assert reviewed(circling, tmp_path) == []


def test_saturation_is_found_and_put_down_to_weight_only_when_heavy(tmp_path):
    (heavy,) = written(tmp_path, RCOU=1880)
    assert (heavy.kind, heavy.hardware) == ("saturation", True)
    imu = columns(0, 0, 0, 0, 0, -9.81 - 9 * between(20, 26))
    (brief,) = written(tmp_path, RCOU=columns(1500 + 500 * between(20, 26)), IMU=imu)
    assert (brief.kind, brief.hardware) == ("saturation", False)
    assert brief.figures["at_full_share"] == pytest.approx(6 / 40, abs=0.01)


def test_a_motor_that_stops_pulling_is_named(tmp_path):
    lost = between(45, 46.5)
    imu = columns(0.3 * lost, 0, 0, 0, 0, -9.81 + 3 * lost)
    found = written(
        tmp_path, RCOU=columns(1500, 1500, 1500 + 500 * lost, 1500 - 400 * lost), IMU=imu
    )
    assert (found[0].kind, found[0].figures["motors"]) == ("thrust_loss", [3])
    assert found[0].figures["from_s"] == pytest.approx(45, abs=0.1)


def crashing(spin=0.0):
    """The IMU of a flight that spins from 44 s, and hits the ground at 45 s."""
    return columns(spin * between(44, 45), 0, 0, 60 * between(45, 45.1), 0, -9.81)


@pytest.mark.parametrize("crashes", [True, False])
def test_two_motors_at_full_command_are_a_fault_only_before_a_crash(tmp_path, crashes):
    front = 1500 + 500 * between(43.4, 44.6)
    rear = 1500 - 300 * between(43.4, 44.6)
    imu = {"IMU": crashing(spin=4)} if crashes else {}
    found = written(tmp_path, RCOU=columns(front, rear, front, rear), **imu)
    assert [x.kind for x in found] == ["thrust_loss", "crash"] * crashes
    if crashes:
        assert found[0].figures["motors"] == [1, 3]


def test_a_motor_that_saturates_only_in_the_tumble_is_not_blamed(tmp_path):
    imu = columns(6 * between(42, 45), 0, 0, 60 * between(45, 45.1), 0, -9.81)
    late = between(43, 45)
    found = written(
        tmp_path, RCOU=columns(1500, 1500 + 500 * late, 1500 - 400 * late, 1500), IMU=imu
    )
    assert [x.kind for x in found] == ["crash"]


@pytest.mark.parametrize(
    ("spin", "pulses", "words"),
    [
        (0, 1500, "does not tumble"),
        (4, columns(1500, 1500 + 300 * between(42, 45), 1500, 1500), "to 80% (motor 2)"),
        (4, columns(1500 - 500 * (TIME > 43.5)), "All motors are stopped at 43.5 s"),
    ],
)
def test_a_crash_is_a_finding_that_says_how_it_began(tmp_path, spin, pulses, words):
    falling = columns(0, 0, 0, 0, 0, -5 * np.clip(45 - TIME, 0, 2) ** 2)
    (crash,) = written(tmp_path, IMU=crashing(spin), RCOU=pulses, XKF1=falling)
    assert crash.figures["impact_s"] == pytest.approx(45, abs=0.05)
    assert words in crash.text


def test_motors_that_strain_on_the_ground_after_a_crash_are_no_flight(tmp_path):
    down = TIME > 25
    imu = columns(0, 0, 0, 60 * between(25, 25.1), 0, -9.81)
    pulses = columns(1500 + 500 * down, 1500 - 450 * down, 1500, 1500)
    assert [x.kind for x in written(tmp_path, IMU=imu, RCOU=pulses)] == ["crash"]


def test_a_quick_descent_at_low_throttle_is_part_of_the_flight(tmp_path):
    dropping = between(25, 28)
    imu = columns(0, 0, 0, 0, 0, -9.81 + 5 * dropping)
    written(tmp_path, IMU=imu, RCOU=columns(1500 - 280 * dropping))
    assert len(stillair.show("log", tmp_path / "log.bin").flights) == 1


def test_a_receiver_that_never_has_a_fix_counts_as_unchecked(tmp_path):
    assert written(tmp_path, GPS=(1, 0), GPA=0) == []
    assert unchecked(stillair.show("log", tmp_path / "log.bin")) == ["gps"]


@pytest.mark.parametrize(
    ("rest", "sag", "parameters", "title"),
    [
        (16.6, 0.8, {}, None),
        (16.8, 3.0, {}, "The battery sags"),
        (14.0, 0.8, {}, "The battery runs low"),
        (15.5, 0.8, {"BATT_LOW_VOLT": 14.8}, "The battery runs low"),
        (6.0, -0.01, {}, None),  # an input with nothing on it
    ],
)
def test_a_battery_is_judged_under_load(tmp_path, rest, sag, parameters, title):
    flying = between(15, 45)
    found = written(
        tmp_path,
        parameters,
        RCOU=columns(1000 + 500 * flying),
        IMU=columns(0, 0, 0, 0, 0, -9.81 - between(15, 16)),
        XKF1=columns(0, 0, 0, 0, 0, -np.clip(15 - abs(TIME - 30), 0, 1)),
        BAT=columns(rest - sag * flying - 0.005 * (TIME - 10), 12 * flying),
    )
    assert [finding.title for finding in found] == [title] * bool(title)
    if title:
        assert found[0].figures["sag_v"] == pytest.approx(sag, rel=0.05)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"GPA": columns(0.5 + 3 * between(20, 30))}, "up to 3.5 m"),
        ({"GPS": columns(3, 17 - 11 * between(20, 30))}, "only 6"),
        ({"GPA": columns(0.5 * ~between(20, 24))}, "no fix for 4 s"),
        ({"XKF1": columns(0, 0, 0, 5.0 * (TIME > 30), 0, 0)}, "jumps once, by up to 5.0 m"),
    ],
)
def test_poor_gps_is_found(tmp_path, changes, words):
    (finding,) = written(tmp_path, **changes)
    assert finding.kind == "gps"
    assert words in finding.text


def test_a_setpoint_that_runs_ahead_is_told_from_the_error_in_a_hold(tmp_path):
    def east(time):
        return gaussian_filter1d(3 * np.clip(time - 20, 0, 10), 10)

    table = {"t": TIME, "x": east(TIME - 2), "y": 0.1 + 0 * TIME, "rx": east(TIME), "o": 0 * TIME}
    pl.DataFrame(table).write_csv(tmp_path / "log.csv")
    column_map = {"time": "t", "position": ["x", "y", "o"], "reference": ["rx", "o", "o"]}
    drift = stillair.observe(tmp_path / "log.csv", columns=column_map).drift
    assert drift.hold_rmse_m == pytest.approx(0.1, abs=0.005)
    assert drift.cross_track_rmse_m == pytest.approx(0.1, abs=0.005)
    assert drift.transit_lead_s == pytest.approx(2, rel=0.15)
    assert drift.transit_share == pytest.approx(12 / 40, abs=0.04)
    assert drift.hold_share + drift.transit_share == pytest.approx(1, abs=0.01)


def test_a_drift_is_put_down_to_wind_only_once_all_else_is_excluded(tmp_path):
    flight = stillair.fly("se3", vehicle="iris", wind=6, duration=8, out=tmp_path / "flight.csv")
    log, iris = stillair.show("log", tmp_path / "flight.csv"), flight.vehicle
    evidence = Evidence(log, iris)
    time = evidence.samples.time
    force = Signal(flight.samples["t"], flight.vector("force_")).at(time) / iris.weight
    weak = Evidence(log, replace(iris, max_thrust=iris.max_thrust / 2))
    assert explain_drift(evidence, force, []).likely_cause == "wind"
    assert explain_drift(evidence, force, written(tmp_path, VIBE=50)).likely_cause == "fault"
    assert explain_drift(evidence, 0 * force, []).likely_cause == "controller"
    assert explain_drift(weak, force, []).likely_cause == "saturation"
    uneven = written(tmp_path, RCOU=(1450, 1450, 1550, 1550))
    assert explain_drift(weak, force, uneven).likely_cause == "fault"
    assert explain_drift(evidence, force, written(tmp_path, IMU=crashing())).likely_cause == "wind"
    log.signals["gps_accuracy"] = Signal(time, np.full((len(time), 1), 2.0))
    assert explain_drift(evidence, force, []).likely_cause == "gps"
    log.signals["reference"] = log.signals["reference"].during(3, 4)
    assert explain_drift(evidence, force, []).likely_cause == "unknown"


@pytest.mark.parametrize(
    ("flight", "without", "words"),
    [
        ({}, (), "as in a hover"),
        ({}, ("position", "velocity"), "the log has no valid velocity."),
        ({"path": "figure8", "size": 4, "speed": 3}, (), "is taken as zero"),
    ],
)
def test_a_wind_that_is_not_measured_has_its_reason(tmp_path, flight, without, words):
    column_map = save_log(flown(noise=1, duration=15, **flight), tmp_path / "log.csv", without)
    assert words in " ".join(stillair.observe(tmp_path / "log.csv", columns=column_map).notes)


def test_a_log_without_a_vehicle_to_fit_still_gives_findings_and_files(tmp_path):
    messages = {"RCOU": ("HHHH", "C1,C2,C3,C4", (1440, 1440, 1560, 1560))}
    log = tmp_path / "log.bin"
    log.write_bytes(write_dataflash(TIME, messages, {"FRAME_CLASS": 1, "FRAME_TYPE": 1}))
    files = {"out": tmp_path / "out.csv", "report": tmp_path / "page.html"}
    stillair.observe(log, **files)
    done = run_command("observe", log, "--json", "--out", files["out"])
    seen = strict_json(done.stdout)
    assert [finding["kind"] for finding in seen["findings"]] == ["motor_imbalance"]
    assert (seen["vehicle"], seen["mean_force_n"], seen["likely_cause"]) == (None, None, "unknown")
    assert {"battery", "heading", "vibration"} < set(seen["unchecked"])
    assert "a steady yaw torque" in files["report"].read_text("utf-8")


def test_real_logs_show_their_faults(real_data):
    (imbalance,) = findings_of(real_data / "ardupilot/copter_v4.5_25kg.bin")
    assert imbalance.figures["causes"] == ["yaw"]
    assert imbalance.figures["spin_gap_us"] == pytest.approx(98, abs=5)
    windy = findings_of(real_data / "px4/quad_v1.15_windy.ulg")
    (crash,) = (finding.figures for finding in windy if finding.kind == "crash")
    assert (crash["motors_stopped_s"], crash["impact_s"]) == pytest.approx((114.1, 115.8), abs=0.1)
    swings = [x.figures for x in findings_of(real_data / "px4/quad_v1.13_oscillating.ulg")]
    swings = [(x["axis"], x["frequency_hz"]) for x in swings if "axis" in x]
    assert swings == [("roll", pytest.approx(1.4, abs=0.15)), ("roll", pytest.approx(44, abs=2))]


@pytest.mark.parametrize("name", ["px4-hexa-default.ulg", "arducopter-hexa-default.bin"])
def test_real_autopilots_on_a_healthy_plant_in_wind_have_no_finding(real_data, name):
    assert findings_of(real_data / "sitl" / name) == []
