import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy.signal import lfilter
from simulated_logs import COLUMNS, simulated_log, truth_and_estimates
from support import run_command, strict_json

import stillair
from stillair.logs.identify.fitting import Instruments, Unknown, fit
from stillair.logs.identify.identification import identify_vehicle
from stillair.logs.readers.reading import read_log
from stillair.model.frames import usual_layout

QUAD = {"mass": 1.2, "arm": 0.2, "max_thrust": 8}


def test_a_vehicle_on_the_full_plant_comes_back(tmp_path):
    for name, (truth, found) in truth_and_estimates(
        tmp_path / "log.csv", 101, 6, 2, "full"
    ).items():
        assert found.source == "log" or name == "inertia_zz", name
        assert abs(found.value - truth) < 3 * found.std, name
        assert found.value == pytest.approx(truth, rel=0.15, abs=0.006 * (name == "delay")), name


@pytest.mark.parametrize(
    ("name", "fast", "moment_error"),
    [
        ("px4-quad-fullrate.ulg", True, 0.15),
        ("arducopter-quad-fast.bin", True, 0.15),
        ("px4-hexa-default.ulg", False, 0.15),
        (
            "arducopter-hexa-default.bin",
            False,
            0.16,
        ),  # Its one short descent shows the slope poorly.
    ],
)
def test_real_autopilots_on_a_known_plant(real_data, name, fast, moment_error):
    log = real_data / "sitl" / name
    truth = json.loads(log.with_suffix(".truth.json").read_text())
    vehicle, wind = truth["vehicle"], truth["wind"]["mean_in_flight"]
    found = stillair.identify(log, mass=vehicle["mass"], arm=truth["arm"])
    drag = vehicle["rotor_drag"][0] + vehicle["body_drag"][0] * found.drag.airspeed
    expected = {
        "drag_per_mass_x": (drag / vehicle["mass"], 0.15),
        "airspeed_moment": (truth["plant"]["moment"], moment_error),
        "wind_east": (wind[0], 0.2),
        "wind_north": (wind[1], 0.2),
    }
    quick = {"motor_lag": vehicle["motor_lag"], "torque_ratio": vehicle["torque_ratio"]}
    quick |= {"inertia_xx": vehicle["inertia"][0], "inertia_yy": vehicle["inertia"][1]}
    if fast:
        expected |= {key: (value, 0.25) for key, value in quick.items()}
    else:  # Only the closed loop's response shows them, so no more than the interval is asked.
        for key, value in quick.items():
            assert abs(found.parameters[key].value - value) < 2 * found.parameters[key].std, key
    for key, (value, error) in expected.items():
        parameter = found.parameters[key]
        assert (parameter.source, parameter.value) == ("log", pytest.approx(value, rel=error)), key
        assert abs(parameter.value - value) < 2 * parameter.std, key
    assert np.linalg.norm((found.drag.wind - wind)[:2]) < 0.15 * np.linalg.norm(wind)


@pytest.mark.parametrize("seed", range(3))
def test_instruments_undo_the_bias_of_feedback(seed):
    random = np.random.default_rng(seed)
    setpoint, disturbance = lfilter([1], [1, -0.9], random.normal(size=(2, 6000)))
    command = (0.5 * setpoint - 0.4 * disturbance)[:, np.newaxis]
    measured = 2 * command + disturbance[:, np.newaxis]
    given = (lambda x: x["gain"] * command), measured, np.ones(6000, bool), {"gain": Unknown(1, 5)}
    assert fit(*given, memory=1).values["gain"] < 1.2
    found = fit(*given, memory=1, instruments=Instruments(["gain"], [setpoint[:, np.newaxis]]))
    assert abs(found.values["gain"] - 2) < 3 * found.std("gain") < 0.5


def test_several_logs_share_a_vehicle_and_keep_their_own_winds(tmp_path):
    offset = np.array([0.008, -0.005, 0])
    rotors = stillair.load_vehicle(QUAD).rotor
    shifted = [{"position": list(r.position - offset), "spin": r.spin} for r in rotors]
    vehicle = {"mass": 1.2, "max_thrust": 8, "rotor": shifted, "rotor_spread": 0}
    logs = [tmp_path / "east.csv", tmp_path / "north.csv"]
    for seed, (log, bearing) in enumerate(zip(logs, (270, 180), strict=True)):
        stillair.fly(
            "se3", vehicle=vehicle | {"airspeed_moment": 0.03}, path="figure8", size=4, speed=3,
            wind=4, wind_from=bearing, physics="full", yaw_rate=20, seed=seed, out=log,
        )  # fmt: skip
    file, page = tmp_path / "drone.toml", tmp_path / "page.html"
    like = tmp_path / "like.toml"
    like.write_text("".join(f"{key} = {value}\n" for key, value in QUAD.items()))
    done = run_command("identify", *logs, "--like", like, "--out", file, "--report", page, "--json")
    winds = [log["wind_m_s"] for log in strict_json(done.stdout)["logs"]]
    assert np.array(winds) == pytest.approx(np.array([[4, 0, 0], [0, 4, 0]]), abs=0.5)
    found = stillair.load_vehicle(file)
    assert found.airspeed_moment == pytest.approx(0.03, rel=0.1)
    assert found.source["airspeed_moment"] == "log"
    assert 0 < found.uncertainty["airspeed_moment"] < 0.005
    assert -np.mean([r.position for r in found.rotor], axis=0) == pytest.approx(offset, abs=0.0015)
    vertical = found.rotor_drag[2] / found.mass + found.axial_drag
    assert vertical == pytest.approx(0.3, abs=0.08)  # It is counted once.
    assert "north.csv: Signals" in page.read_text("utf-8")


def test_a_centre_of_pressure_becomes_one_moment(tmp_path):
    vehicle, log = QUAD | {"centre_of_pressure": [0, 0, 0.1]}, tmp_path / "log.csv"
    stillair.fly("se3", vehicle=vehicle, path="figure8", size=2, speed=1.5, physics="full", out=log)
    true, found = stillair.load_vehicle(vehicle), stillair.identify(log, like=vehicle).vehicle
    assert found.centre_of_pressure == (0, 0, 0)
    same_moment = 0.1 * true.rotor_drag[0] / (true.weight * true.lever)
    assert found.airspeed_moment == pytest.approx(same_moment, rel=0.2)


def test_logs_that_are_not_of_one_vehicle_are_refused(real_data):
    hover, figure8 = "px4/quad_v1.15_hover.ulg", "crazyflie/B3_figure8_fast_rep1.csv"
    for names, cause in (
        ([hover, hover], "hold the same flight"),
        ([hover, figure8], "fly on commands of 0.5"),
        (["ardupilot/copter_rtl.bin", "sitl/arducopter-hexa-default.bin"], "4 and 6 rotors"),
        (["ardupilot/copter_rtl.bin", "ardupilot/copter_v4.5_25kg.bin"], "MOT_"),
        ([], "1 to 20 logs"),
    ):
        with pytest.raises(stillair.InputError, match=cause):
            stillair.identify([real_data / name for name in names])


def test_a_hover_leaves_the_air_assumed(real_data):
    found = stillair.identify(real_data / "px4/quad_v1.15_hover.ulg")
    for key in ("airspeed_moment", "edgewise_lift", "yaw_lead", "battery_sag", "unsteady_torque"):
        assert found.parameters[key].source == found.vehicle.source[key] == "assumed", key
    assert found.parameters["centre_of_mass_x"].source == "assumed"
    assert np.mean([r.position for r in found.vehicle.rotor], axis=0) == pytest.approx(0)


def test_sensor_noise_and_vibration_are_not_loads(tmp_path):
    _, log = simulated_log(tmp_path / "log.csv", 100, usual_layout(4), seconds=20)
    shake = np.sin(2 * np.pi * 73 * log["t"].to_numpy())
    log.with_columns(pl.col("ax", "az") + 3 * shake, pl.col("wx") + 0.1 * shake).write_csv(
        tmp_path / "log.csv"
    )
    columns = COLUMNS | {"motors": ["u1", "u2", "u3", "u4"]}
    found = stillair.identify(tmp_path / "log.csv", columns=columns).vehicle
    assert found.source["unsteady_force"] == found.source["unsteady_torque"] == "log"
    assert found.unsteady_force < 0.025
    assert found.unsteady_torque < 0.002


def test_a_voltage_gives_the_sag_and_the_fade(tmp_path):
    true, log = simulated_log(tmp_path / "log.csv", 100, usual_layout(4), seconds=30)
    motors, curve = ["u1", "u2", "u3", "u4"], np.polynomial.Polynomial(true.thrust_curve)
    thrusts = curve(log.select(motors).to_numpy())
    power = lfilter([0.02], [1, -0.98], (thrusts.sum(axis=1) / true.weight) ** 1.5 - 1)
    time = log["t"].to_numpy()
    # A second load, which the motors do not cause, tells the voltage from the thrust curve.
    voltage = 1 - 0.02 * power - 2e-3 * (time - 15) + 0.02 * np.sin(2.3 * time)
    commands = np.linspace(0, 1.5, 3001)
    needed = np.interp(thrusts / voltage[:, np.newaxis] ** 2, curve(commands), commands)
    log.with_columns(volts=16 * voltage, **dict(zip(motors, needed.T, strict=True))).write_csv(
        tmp_path / "log.csv"
    )
    columns = COLUMNS | {"motors": motors, "voltage": "volts"}
    fits = stillair.identify(tmp_path / "log.csv", columns=columns).fits
    assert fits.balance.values["voltage"] == pytest.approx(2, rel=0.05)
    for (value, std), truth in ((fits.battery.sag, 0.04), (fits.battery.fade, 4e-3)):
        assert value == pytest.approx(truth, abs=max(2 * std, 0.1 * truth))


def test_rotor_speeds_and_setpoints_agree_on_the_thrusts_slope(real_data):
    log = read_log(real_data / "ardupilot/copter_v4.5_25kg.bin")
    signals = {name: x for name, x in log.signals.items() if name != "rotor_speeds"}
    without = replace(log, recording=replace(log.recording, signals=signals))
    fits = [identify_vehicle([x], None, None, None).fits for x in (log, without)]
    assert [x.slope.origin for x in fits] == ["rotor speeds", "setpoints"]
    by_speeds, by_setpoints = (x.response.steepness(x.balance.values) for x in fits)
    assert by_speeds == pytest.approx(by_setpoints, rel=0.12)


@pytest.mark.parametrize("name", ["px4/quad_v1.15_windy.ulg", "ardupilot/copter_v4.5_25kg.bin"])
def test_each_rotor_speed_is_that_of_its_motor(real_data, name):
    log = read_log(real_data / name)
    time = np.arange(log.flights[0][0] + 3, log.flights[0][1] - 5, 0.5)
    commands, speeds = (log.signals[x].mean(time, 0.5) for x in ("motors", "rotor_speeds"))
    own = [x / x.mean(axis=1, keepdims=True) for x in (commands, speeds)]
    assert np.corrcoef(*own, rowvar=False)[:4, 4:].argmax(axis=1).tolist() == [0, 1, 2, 3]


def test_ardupilots_mixer_inputs_fill_in_its_slow_outputs(real_data):
    signals = read_log(real_data / "sitl/arducopter-quad-fast.bin").signals
    assert signals["motors"].period < 0.01
    pulses = signals["pulses"].during(50, 180)
    spin = ((pulses.values - 1000) / 1000 - 0.15) / 0.8
    error = signals["motors"].at(pulses.time) - (0.35 * spin + 0.65 * spin**2)
    assert np.percentile(np.abs(error), 95) < 0.003  # Two thirds of these were not fitted to.


def test_unlike_logs_each_give_what_they_show(real_data):
    def altered(name, without=(), every=1):
        log = read_log(real_data / "nanobench" / name)
        signals = {key: x for key, x in log.signals.items() if key not in without}
        motors = signals["motors"]
        signals["motors"] = replace(
            motors, time=motors.time[::every], values=motors.values[::every]
        )
        return replace(log, recording=replace(log.recording, signals=signals))

    blind = altered("B6_linear_ramp_rep1.csv", without=("velocity", "voltage"))
    slow = altered("B2_circle_medium_rep1.csv", every=10)
    found = identify_vehicle([blind, slow], None, None, None)
    assert found.parameters["drag_per_mass"].value == pytest.approx(0.4, rel=0.05)
    assert [log["wind_m_s"] for log in found.to_dict()["logs"]] == [
        None,
        pytest.approx([0, 0, 0], abs=0.4),
    ]
    assert any("wind in B6_linear_ramp_rep1.csv is unknown" in note for note in found.notes)
