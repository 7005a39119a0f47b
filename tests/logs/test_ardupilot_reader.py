"""ArduPilot's logs, with each version's columns and units as its source writes them."""

import numpy as np
import pytest
from log_writers import dataflash_as_text, write_dataflash

import stillair
from stillair.logs.readers import dataflash

TIMES = np.arange(10, 16, 0.1)
NORTH, EAST = 20 + 0.5 * TIMES, -7 + 0 * TIMES
STATE = ("ffffff", "PN,PE,PD,VN,VE,VD", np.c_[NORTH, EAST, np.tile((-5, 0.5, 0, 0), (60, 1))])
MOTORS = {"RCOU": ("HHHH", "C1,C2,C3,C4", 1500)}
HEALTHY = 0b111111  # the filter's status


def table(*columns):
    return np.column_stack([np.broadcast_to(column, len(TIMES)) for column in columns])


def read(folder, content):
    (folder / "log").write_bytes(content)
    return stillair.show("log", folder / "log")


def write_and_read(folder, messages, parameters=None, **more):
    return read(folder, write_dataflash(TIMES, messages, parameters or {}, **more))


def controller(scale, asked=0.5 + 0.001 * TIMES):
    """A target 0.3 m north and 0.4 m east of the vehicle."""
    return scale * table(NORTH + 0.3, EAST + 0.4, NORTH, EAST, asked, 0)


PSC = "ffffff", "TPX,TPY,PX,PY,TVX,TVY"
CTUN = {"CTUN": ("ffh", "DAlt,Alt,DCRt", (5.2, 5, 30))}
SETPOINTS = {
    "3.3": ({"NTUN": ("ffffff", "DPosX,DPosY,PosX,PosY,DVelX,DVelY", controller(100))} | CTUN, {}),
    "3.6": ({"PSC": (*PSC, controller(100))} | CTUN, {"PSC": ("smmmmnn", "FBBBBBB")}),
    "3.6 without FMTU": ({"PSC": (*PSC, controller(100))} | CTUN, {}),
    "4.0": ({"PSC": (*PSC, controller(1))} | CTUN, {"PSC": ("smmmmnn", "F000000")}),
    "4.0 without FMTU": ({"PSC": (*PSC, controller(1))} | CTUN, {}),
    "FMTU of other columns": ({"PSC": (*PSC, controller(1))} | CTUN, {"PSC": ("smmm", "FBBB")}),
    "4.1": (
        {
            "PSCN": ("ff", "TPN,TVN", controller(1)[:, [0, 4]]),
            "PSCE": ("ff", "TPE,TVE", controller(1)[:, [1, 5]]),
            "PSCD": ("ff", "TPD,TVD", (-5.2, -0.3)),
        },
        {},
    ),
}


@pytest.mark.parametrize("version", SETPOINTS)
def test_setpoints_are_in_metres_in_every_version(tmp_path, version):
    messages, units = SETPOINTS[version]
    signals = write_and_read(tmp_path, {"NKF1": STATE, **messages}, units=units).signals
    error = signals["reference"].values - signals["position"].values
    assert error == pytest.approx(table(0.4, 0.3, 0.2), abs=1e-4)
    assert signals["reference_velocity"].values[0] == pytest.approx((0, 0.51, 0.3))


def test_a_target_that_the_controller_has_let_go_is_no_setpoint(tmp_path):
    rows = controller(1)
    rows[20:40, [0, 1, 4, 5]] = rows[20, [0, 1, 4, 5]]
    reference = write_and_read(tmp_path, {"NKF1": STATE, "PSC": (*PSC, rows)}).signals["reference"]
    assert np.flatnonzero(~reference.valid).tolist() == list(range(20, 40))


@pytest.mark.parametrize(
    ("codes", "stored", "units"),
    [
        ("ccC", (1000, -2000, 9000), ("sddh", "FBBB")),
        ("ccC", (1000, -2000, 9000), ("sddh", "F000")),  # The type outranks a wrong multiplier.
        ("fff", (10, -20, 90), ("sddh", "F000")),
        ("hhh", (100, -200, 900), ("sddh", "FAAA")),
        ("fff", np.radians((10, -20, 90)), ("srrr", "F000")),
    ],
)
def test_angles_follow_their_units(tmp_path, codes, stored, units):
    plain = write_and_read(tmp_path, {"ATT": ("fff", "Roll,Pitch,Yaw", (10, -20, 90))})
    log = write_and_read(tmp_path, {"ATT": (codes, "Roll,Pitch,Yaw", stored)}, units={"ATT": units})
    assert log.signals["attitude"].values == pytest.approx(plain.signals["attitude"].values, 1e-5)


HEALTH = {
    "3.3": (
        {
            "CURR": ("hhh", "Throttle,Volt,Curr", (500, 1520, 1230)),
            "RATE": ("fff", "RDes,PDes,YDes", (1000, 2000, 3000)),
            "GPS": ("B", "NSats", 14),
            "VIBE": ("fff", "VibeX,VibeY,VibeZ", (5, 6, 7)),
        },
        {"RATE_RLL_P": 0.15},
    ),
    "4.5": (
        {
            "BAT": ("Bff", "Inst,Volt,Curr", (0, 15.2, 12.3)),
            "BAT/1": ("Bff", "Inst,Volt,Curr", (1, 5, 1)),
            "RATE": ("fff", "RDes,PDes,YDes", (10, 20, 30)),
            "GPS": ("BBB", "I,NSats,U", (0, 3, 0)),
            "GPS/1": ("BBB", "I,NSats,U", (1, 14, 1)),
            "VIBE": ("Bfff", "IMU,VibeX,VibeY,VibeZ", (0, 5, 6, 7)),
        },
        {},
    ),
}


@pytest.mark.parametrize("version", HEALTH)
def test_battery_gps_vibration_and_inner_setpoints(tmp_path, version):
    messages, parameters = HEALTH[version]
    angles = ("ccCccC", "Roll,Pitch,Yaw,DesRoll,DesPitch,DesYaw", (0, 0, 0, 0, -2000, 9000))
    signals = write_and_read(tmp_path, {**messages, **MOTORS, "ATT": angles}, parameters).signals
    expected = {"voltage": 15.2, "current": 12.3, "satellites": 14, "vibration": (5, 6, 7)}
    expected |= {"rate_setpoint": np.radians([10, -20, -30]), "pulses": [1500] * 4}
    expected["attitude_setpoint"] = np.cos(np.radians(10)), 0, np.sin(np.radians(10)), 0
    for name, values in expected.items():
        assert signals[name].values[3] == pytest.approx(values, abs=1e-5), name


def test_dshot_has_no_pulses(tmp_path):
    signals = write_and_read(tmp_path, MOTORS, {"MOT_PWM_TYPE": 6, "MOT_PWM_MIN": 1100}).signals
    assert (list(signals), signals["motors"].values[0, 0]) == (["motors"], 0.5)


@pytest.mark.parametrize("seed", range(4))
def test_motors_are_found_on_any_of_32_outputs(tmp_path, seed):
    outputs = np.random.default_rng(seed).permutation(32)[:8] + 1
    parameters = {f"SERVO{n}_FUNCTION": 33 + motor for motor, n in enumerate(outputs)}
    pulses = np.zeros(33)
    pulses[outputs] = 1100 + 100 * np.arange(8)
    messages = {
        name: ("H" * len(numbers), ",".join(f"C{n}" for n in numbers), pulses[numbers])
        for name, numbers in (
            ("RCOU", range(1, 15)),
            ("RCO2", range(15, 19)),
            ("RCO3", range(19, 33)),
        )
    }
    log = write_and_read(tmp_path, messages, parameters | {"FRAME_CLASS": 4, "FRAME_TYPE": 1})
    assert log.signals["motors"].values[0] == pytest.approx(0.1 * np.arange(1, 9))


@pytest.mark.parametrize(("extra", "rotors"), [("motors", 6), ("gimbal", 4), ("switches", 4)])
def test_servos_are_no_motors_in_a_log_that_names_no_frame(tmp_path, extra, rotors):
    noise = np.random.default_rng(0).normal(0, 20, (len(TIMES), 6))
    pulses = table(*[np.where(TIMES < 11, 1100, 1500)] * 6) + noise
    if extra != "motors":
        pulses[:, 4:] = 1500 + noise[:, 4:] if extra == "gimbal" else pulses[:, 4:].round(-2)
    log = write_and_read(tmp_path, {"RCOU": ("H" * 6, "C1,C2,C3,C4,C5,C6", pulses)})
    assert log.rotors == rotors


def test_a_slow_spool_up_is_no_flight_though_the_landed_flag_is_off(tmp_path):
    time = np.arange(10, 50, 0.1)
    ramp = np.interp(time, [11, 21], [1000, 1500])[:, np.newaxis]
    messages = {
        "RCOU": ("HHHH", "C1,C2,C3,C4", ramp),
        "XKF1": ("ffffff", "VN,VE,VD,PN,PE,PD", 0),
        "IMU": ("ffffff", "GyrX,GyrY,GyrZ,AccX,AccY,AccZ", [0, 0, 0, 0, 0, -9.81]),
        "EV": ("B", "Id", np.where(time < 12, 18, 28)[:, np.newaxis]),
    }
    log = read(tmp_path, write_dataflash(time, messages, {"FRAME_CLASS": 1, "FRAME_TYPE": 1}))
    assert "landed" in log.signals
    assert log.flights[0][0] == pytest.approx(19, abs=0.3)


def test_a_motor_that_is_taken_off_its_output_in_flight_keeps_its_commands(tmp_path):
    parameters = {f"SERVO{1 + motor}_FUNCTION": 33 + motor for motor in range(4)}
    frame, changes = {"FRAME_CLASS": 1, "FRAME_TYPE": 1}, [(12, "SERVO2_FUNCTION", 1)]
    log = write_and_read(tmp_path, MOTORS, parameters | frame, changes=changes)
    assert log.signals["motors"].values.shape[1] == 4
    assert "SERVO2_FUNCTION" in log.notes[0]


def test_a_motor_whose_output_is_not_logged_is_not_left_out(tmp_path):
    parameters = {f"SERVO{9 + motor}_FUNCTION": 33 + motor for motor in range(8)}
    messages = {"RCOU": ("H" * 6, "C9,C10,C11,C12,C13,C14", 1500), "NKF1": STATE}
    log = write_and_read(tmp_path, messages, parameters | {"FRAME_CLASS": 4, "FRAME_TYPE": 1})
    assert (log.rotors, "motors" in log.signals) == (8, False)
    assert "Not every motor's output is logged" in log.notes[0]


@pytest.mark.parametrize("version", ["4.0", "4.1"])
@pytest.mark.parametrize("successor", [1, 2])
def test_the_primary_core_is_followed_through_a_switch(tmp_path, version, successor):
    primary, reset = successor * (TIMES > 11.95), 1.0 * (TIMES > 13.95)
    messages = {}
    for core in range(3):
        state = ("fff", "PN,PE,PD", table(100 * core, 0, 0))
        status = ("Hbf", "SS,PI,OFN", table(HEALTHY, primary, reset if core else TIMES > 14.95))
        imu = ("fff", "AccX,AccY,AccZ", table(core, 0, -9.8))
        if version == "4.0":
            names = [("XKF1", "XKF4", "IMU"), ("XKF6", "XKF9", "IMU2"), ("XK11", "XK14", "IMU3")]
            messages |= dict(zip(names[core], (state, status, imu), strict=True))
            continue
        for name, (codes, columns, rows) in {"XKF1": state, "XKF4": status, "IMU": imu}.items():
            instance = "I" if name == "IMU" else "C"
            messages[f"{name}/{core}"] = f"B{codes}", f"{instance},{columns}", table(core, *rows.T)
    messages["NKF1"] = STATE  # A filter that runs but is not used.
    messages["EV"] = ("B", "Id", 62)
    log = write_and_read(tmp_path, messages, {"AHRS_EKF_TYPE": 3}, rows={"EV": [5]})
    assert log.signals["position"].values[:, 1] == pytest.approx(100 * primary)
    assert log.signals["accel"].values[0, 0] == successor
    assert log.recording.resets == pytest.approx((10.5, 12, 14))


def test_parameters_count_from_when_they_changed(tmp_path):
    parameters = {"MOT_THST_EXPO": 0, "PSC_POSXY_P": 1, "STAT_RUNTIME": 5, "AHRS_ORIGIN_LAT": 47}
    changes = [(11, "STAT_RUNTIME", 6), (11.5, "PSC_POSXY_P", 1), (13.95, "MOT_THST_EXPO", 0.4)]
    log = write_and_read(tmp_path, MOTORS, parameters, changes=[*changes, (15, "PSC_POSXY_P", 2)])
    assert log.signals["motors"].values[:, 0] == pytest.approx(np.where(TIMES < 13.95, 0.5, 0.4))
    assert [log.recording.parameters.at(t)["PSC_POSXY_P"] for t in (14, 15.5)] == [1, 2]
    assert log.flown_parameters == {"MOT_THST_EXPO": 0, "PSC_POSXY_P": 1, "STAT_RUNTIME": 5}
    assert [change.name for change in log.retunings] == ["MOT_THST_EXPO", "PSC_POSXY_P"]
    assert any("tuning changed" in note and "PSC_POSXY_P" in note for note in log.notes)


WHOLE = write_dataflash(
    TIMES,
    {"NKF1": STATE, "ATT": ("ccC", "Roll,Pitch,Yaw", (100, -2000, 9000)), **MOTORS}
    | SETPOINTS["3.6"][0],
    {"FRAME_CLASS": 1, "FRAME_TYPE": 1, "MOT_SPIN_MIN": 0.15},
    ["ArduCopter V3.6.12 (cb570c06)", "Commas, in a message"],
    units=SETPOINTS["3.6"][1],
)


def assert_same(log, clean):
    assert log.signals.keys() == clean.signals.keys()
    for name, signal in clean.signals.items():
        assert log.signals[name].time == pytest.approx(signal.time)
        assert np.allclose(log.signals[name].values, signal.values, atol=1e-5, equal_nan=True)
    assert (log.recording.firmware, log.recording.layout, log.flights) == (
        clean.recording.firmware,
        clean.recording.layout,
        clean.flights,
    )


@pytest.mark.parametrize(
    "stray", [b"\0", b"\xbc\x02\0", b"\xff" * 5000, b"\xa3\x95\x07cut", b"NuttShell\r\n"], ids=len
)
def test_stray_bytes_before_the_first_message(tmp_path, stray):
    assert_same(read(tmp_path, stray + WHOLE), read(tmp_path, WHOLE))


@pytest.mark.parametrize("title", [b"", b"\xef\xbb\xbf", b"9\r\n\r\nFree RAM: 1044\r\n"])
def test_a_text_log_equals_its_binary(tmp_path, title):
    clean = read(tmp_path, WHOLE)
    text = read(tmp_path, title + dataflash_as_text(tmp_path / "log"))
    assert_same(text, clean)
    assert text.notes == clean.notes


def test_a_real_text_log_equals_its_binary(tmp_path, real_data):
    path = real_data / "ardupilot/copter_rtl.bin"
    assert_same(read(tmp_path, dataflash_as_text(path)), stillair.show("log", path))


def test_damage_to_a_text_log_is_named(tmp_path):
    read(tmp_path, WHOLE)
    text = dataflash_as_text(tmp_path / "log")
    problems = read(tmp_path, text.replace(b", 1500", b", 15#0", 1)[:-3]).recording.problems
    assert ["truncated" in problems[0], "1 corrupt lines" in problems[1]] == [True, True]
    with pytest.raises(stillair.InputError, match="decimal commas"):
        read(tmp_path, text.replace(b".", b","))


def test_two_logs_in_one_file_are_not_mixed(tmp_path):
    with pytest.raises(stillair.InputError, match=r"starts again after 15\.9 s"):
        read(tmp_path, WHOLE + WHOLE)


def test_a_copter_without_times_is_refused_by_its_age(tmp_path):
    text = b"FMT, 1, 17, ATT, cc, Roll,Pitch\nATT, 0.1, 0.2\n"
    with pytest.raises(stillair.InputError, match=r"older than 3\.2"):
        read(tmp_path, text)


@pytest.mark.parametrize("chunk", [700, 1013, dataflash.CHUNK])
def test_values_that_look_like_headers_and_cut_messages(tmp_path, monkeypatch, chunk):
    """In each message, the columns spell the header of one more, which would end on a true one."""
    monkeypatch.setattr(dataflash, "CHUNK", chunk)
    times, size = np.arange(1, 400), 3 + 8 + 4

    content = write_dataflash(times, {"A": ("BBBB", "W,X,Y,Z", (0xA3, 0x95, 1, 0))}, {})
    start = len(content) - size * len(times)
    short = b"\xa3\x95\x80" + dataflash.FMT_BODY.pack(1, 4, b"B", b"B", b"V")
    cut = start + 100 * size + 7
    (tmp_path / "log").write_bytes(short + content[:cut] + content[cut + size - 7 :])
    found, _ = dataflash.read_messages(tmp_path / "log", {"A", "B"}, lambda _: None)
    assert list(found) == ["A"]
    assert found["A"].time == pytest.approx(np.delete(times, 100))


def test_a_sweep_goes_to_its_axis_and_the_demands_to_our_frame(tmp_path):
    messages = {
        "NKF1": STATE,
        "SIDS": ("B", "Ax", table(np.where(TIMES < 13, 8, 13))),
        "SIDD": ("f", "Targ", table(TIMES)),
        "RATE": ("ffff", "ROut,POut,YOut,AOut", (0.1, 0.2, 0.3, 0.4)),
    }
    signals = write_and_read(tmp_path, messages).signals
    assert signals["excitation"].values[[0, -1]] == pytest.approx(
        np.array([[0, 0, 10, 0], [15.9, 0, 0, 0]])
    )
    assert signals["torque_demand"].values[0] == pytest.approx((0.1, -0.2, -0.3))
    assert signals["thrust_demand"].values[0] == pytest.approx(0.4)


def test_the_commands_lead_back_to_the_pulses_that_were_sent(tmp_path):
    pulses = np.linspace(1200, 1900, len(TIMES)).round()
    limits = {"MOT_PWM_MIN": 1000, "MOT_PWM_MAX": 2000, "MOT_SPIN_MIN": 0.15, "MOT_SPIN_MAX": 0.95}
    messages = {"NKF1": STATE, "RCOU": ("HHHH", "C1,C2,C3,C4", table(*[pulses] * 4))}
    log = write_and_read(tmp_path, messages, limits | {"MOT_THST_EXPO": 0.65})
    sent = log.recording.motor_signal(log.signals["motors"].values[:, 0])
    assert sent == pytest.approx(pulses / 1000 - 1, abs=1e-6)


def test_a_sweep_at_full_rate_leaves_no_gaps_in_the_rest_of_the_flight(tmp_path):
    times = np.arange(10, 20, 0.0025)
    swept, slow = (times >= 14) & (times < 17), np.arange(len(times)) % 40 == 0
    messages = {
        "ATT": ("fff", "Roll,Pitch,Yaw", (1, 2, 3)),
        "RATE": ("ffff", "ROut,POut,YOut,AOut", (0.1, 0.2, 0.3, 0.4)),
        "SIDD": ("f", "Targ", 1),
    }
    rows = {"ATT": swept | slow, "RATE": swept | slow, "SIDD": swept}
    signals = read(tmp_path, write_dataflash(times, messages, {}, rows=rows)).signals
    assert signals["attitude"].period == pytest.approx(0.1, rel=0.05)
    assert not signals["attitude"].gaps.any()
    assert signals["torque_demand"].spacing(np.array([12.01, 15.001])) == pytest.approx(
        [0.1, 0.0025]
    )
