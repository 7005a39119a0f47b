import numpy as np
import pytest
from log_writers import write_dataflash, write_ulog
from pyulog import ULog
from scipy.optimize import least_squares
from scipy.signal import lfilter
from simulated_logs import COLUMNS, simulated_log, truth_and_estimates
from support import run_command, strict_json

import stillair
from stillair.logs.identify.fitting import Unknown, fit
from stillair.model.frames import usual_layout


@pytest.mark.parametrize(("seed", "rotors", "every"), [(100, 4, 1), (101, 6, 2)])
def test_a_random_vehicle_comes_back(tmp_path, seed, rotors, every):
    trial = truth_and_estimates(tmp_path / "log.csv", seed, rotors, every)
    assert trial["delay"][1].value == pytest.approx(trial["delay"][0], abs=0.0005)
    for name, (truth, found) in trial.items():
        assert found.source == "log", name
        assert found.value == pytest.approx(truth, rel=0.1), name
        assert abs(found.value - truth) < 3 * found.std, name


def test_our_own_flight_gives_its_mass_drag_and_wind(tmp_path):
    log = tmp_path / "flight.csv"
    flight = {"path": "figure8", "speed": 3, "size": 4, "wind": 5, "noise": 1, "duration": 60}
    stillair.fly("se3", vehicle="iris", out=log, **flight)
    iris, found = stillair.load_vehicle("iris"), stillair.identify(log, like="iris")
    drag = (iris.rotor_drag[0] + iris.body_drag[0] * found.drag.airspeed) / iris.mass
    assert found.parameters["drag_per_mass"].value == pytest.approx(drag, rel=0.1)
    wind = found.parameters["wind_east"]
    assert abs(wind.value - 5) < 2 * wind.std < 1.5
    assert found.vehicle.mass == pytest.approx(iris.mass, rel=0.02)
    assert found.vehicle.airspeed_moment == pytest.approx(iris.airspeed_moment, rel=0.15)


def test_the_crazyflie_logs_give_lag_and_drag(real_data):
    lag = stillair.identify(real_data / "crazyflie/log10", mass=0.027).parameters["motor_lag"]
    assert (lag.source, lag.value) == ("log", pytest.approx(0.074, rel=0.1))
    indoors = stillair.identify(real_data / "crazyflie/B3_figure8_fast_rep1.csv")
    assert indoors.parameters["drag_per_mass"].value == pytest.approx(0.4, rel=0.1)
    assert not indoors.drag.wind.any()


def test_the_rocking_crazyflie_gives_its_inertia_and_a_rising_thrust_curve(real_data):
    # The reference fit has rotors at 0.028 m in x and y, and gives 1.1 to 1.4e-5.
    found = stillair.identify(real_data / "crazyflie/log15", mass=0.027, arm=0.0396).vehicle
    assert found.source["inertia"] == "log"
    assert found.inertia[:2] == pytest.approx([1.2e-5, 1.3e-5], rel=0.15)
    assert np.diff(np.polyval(found.thrust_curve[::-1], np.linspace(0, 1, 101))).min() > 0


def test_a_slow_force_that_the_model_lacks_does_not_bend_a_lag():
    time = np.arange(0, 60, 0.01)
    command = np.sin(time) + np.sin(15 * time)

    def model(values):
        kept = np.exp(-0.01 / values["lag"])
        return lfilter([1 - kept], [1, -kept], command)[:, np.newaxis]

    measured = model({"lag": 0.06}) + 0.5 * np.cos(time)[:, np.newaxis]
    unknowns = {"lag": Unknown(0.04, 0.1, 0.001)}
    plain, careful = (fit(model, measured, time > 1, unknowns, memory) for memory in (0, 4))
    assert careful.values["lag"] == pytest.approx(0.06, rel=0.02)
    assert plain.values["lag"] != pytest.approx(0.06, rel=0.1)


def test_a_held_out_stretch_has_no_say_in_its_own_prediction():
    time = np.arange(1000.0)
    odd = (time >= 500) & (time < 583)  # the seventh of twelve
    measured = np.where(odd, 11.0, 1.0)[:, np.newaxis]
    found = fit(
        lambda x: np.full((1000, 1), x["level"]), measured, time >= 0, {"level": Unknown(0, 100)}
    )
    assert found.values["level"] == pytest.approx(measured.mean(), rel=0.02)
    assert found.check(0, "level", "", time).predicted[odd] == pytest.approx(1, abs=0.02)


def test_a_bounded_fit_agrees_with_scipy():
    time = np.linspace(0, 5, 600)
    measured = 2 * np.exp(-0.7 * time) - 0.1 + np.random.default_rng(0).normal(0, 0.01, 600)

    def decay(size, rate, offset):
        return size * np.exp(-rate * time) + offset

    unknowns = {"size": Unknown(1, 100), "rate": Unknown(3, 100, 0), "offset": Unknown(1, 100, 0)}
    found = fit(lambda x: decay(**x)[:, np.newaxis], measured[:, np.newaxis], time >= 0, unknowns)
    best = least_squares(lambda x: decay(*x) - measured, [1, 3, 1], bounds=(0, np.inf))
    assert list(found.values.values()) == pytest.approx(best.x, abs=0.005)


@pytest.mark.parametrize("seed", range(5))
def test_a_steady_stretch_costs_a_sound_fit_nothing_and_a_fluke_gains_it_nothing(seed):
    random = np.random.default_rng(seed)
    rows, noise = np.arange(1200), random.normal(0, 0.1, 1200)
    cause = np.sin(rows / 5) * (rows < 300)  # Three quarters of the log are steady.

    def fitted(measured):
        unknowns = {"gain": Unknown(0, 10)}
        return fit(lambda x: x["gain"] * cause[:, None], measured[:, None], rows >= 0, unknowns)

    assert fitted(cause + noise).beats_a_constant(0)
    fluke = fitted(cause * np.where(rows < 100, 3, -0.5) + noise)
    assert fluke.explained(0) > 0
    assert not fluke.beats_a_constant(0)


def flown_with_drag(log, drag, **flight):
    vehicle = {"mass": 1.2, "arm": 0.2, "max_thrust": 8, "body_drag": [0, 0, 0]}
    vehicle["rotor_drag"] = [1.2 * drag[0], 1.2 * drag[1], 0.06]
    stillair.fly("se3", vehicle=vehicle, out=log, physics="basic", **flight)
    return stillair.identify(log, mass=1.2, arm=0.2)


@pytest.mark.parametrize("drag", [(0.15, 0.35), (0.4, 0.2)])
def test_each_axis_has_its_own_drag(tmp_path, drag):
    flight = {"path": "figure8", "size": 5, "speed": 4, "wind": 4, "turbulence": 0.05}
    found = flown_with_drag(tmp_path / "log.csv", drag, duration=60, **flight)
    axes = [found.parameters[f"drag_per_mass_{axis}"] for axis in "xy"]
    assert [(p.source, p.value) for p in axes] == [("log", pytest.approx(x, 0.05)) for x in drag]
    assert found.parameters["drag_per_mass"].value == pytest.approx(np.mean(drag), rel=0.05)
    assert found.to_dict()["wind_m_s"] == pytest.approx([4, 0, 0], abs=0.5)
    assert np.divide(found.vehicle.rotor_drag[:2], 1.2) == pytest.approx(drag, rel=0.1)
    assert min(check.explained for check in found.checks if "force" in check.quantity) > 0.9
    moment = found.parameters["airspeed_moment"]  # `basic` has none, and that is a finding too.
    assert (moment.source, moment.value) == ("log", pytest.approx(0, abs=0.002))


def test_an_axis_that_was_not_flown_is_assumed(tmp_path):
    time = np.arange(0, 30, 0.05)
    route = np.c_[time, 4 * (1 - np.cos(0.8 * time)), 0 * time, 0 * time]
    np.savetxt(tmp_path / "legs.csv", route, delimiter=",", header="t,x,y,z", comments="")
    found = flown_with_drag(tmp_path / "log.csv", (0.2, 0.35), path=str(tmp_path / "legs.csv"))
    forward, sideways = (found.parameters[f"drag_per_mass_{axis}"] for axis in "xy")
    assert (forward.source, forward.value) == ("log", pytest.approx(0.2, rel=0.03))
    assert (sideways.source, sideways.value) == ("assumed", forward.value)
    assert abs(sideways.value - 0.35) < 2.5 * sideways.std
    assert found.vehicle.source["rotor_drag"] == "assumed"
    spreads = found.vehicle.uncertainty["rotor_drag"]
    assert spreads[1] > 0.35 * found.vehicle.rotor_drag[1] > 3 * spreads[0]
    assert any("leftward drag is assumed, equal to" in note for note in found.notes)


@pytest.mark.parametrize(
    "name",
    [
        "px4/quad_v1.15_hover.ulg",
        "px4/quad_v1.13_oscillating.ulg",
        "ardupilot/copter_rtl.bin",
    ],
)
def test_what_a_constant_predicts_better_is_not_called_measured(real_data, name):
    found = stillair.identify(real_data / name, mass=2)
    resting_on = {
        "upward specific force": ["thrust_to_weight", "max_thrust"],
        "forward specific force": ["drag_per_mass_x", "wind_east", "wind_north"],
        "leftward specific force": ["drag_per_mass_y", "wind_east", "wind_north"],
    }
    doubtful = [n for c in found.checks if c.explained < 0 for n in resting_on.get(c.quantity, [])]
    assert {found.parameters[name].source for name in doubtful} == {"assumed"}
    assert found.parameters["hover_command"].source == "log"


@pytest.mark.parametrize(
    ("name", "drag"), [("copter_rtl.bin", 0.20), ("copter_v4.5_25kg.bin", 0.11)]
)
def test_the_ardupilot_logs_give_their_drag(real_data, name, drag):
    found = stillair.identify(real_data / "ardupilot" / name).parameters["drag_per_mass"]
    assert (found.source, found.value) == ("log", pytest.approx(drag, rel=0.05))


@pytest.mark.parametrize("name", ["ardupilot/copter_v4.5_25kg.bin", "sitl/px4-hexa-default.ulg"])
def test_motors_logged_at_10_hz_do_not_measure_full_thrust(real_data, name):
    ratio = stillair.identify(real_data / name).parameters["thrust_to_weight"]
    assert ratio.source == "assumed"
    assert ratio.std > 0.1 * ratio.value


def test_a_default_px4_log_gives_the_true_wind(real_data):
    wind = stillair.identify(real_data / "sitl/px4-hexa-default.ulg").to_dict()["wind_m_s"]
    truth = np.genfromtxt(real_data / "sitl/px4-hexa-default.truth.csv", delimiter=",", names=True)
    means = [truth[name].mean() for name in ("wind_east", "wind_north")]
    assert wind[:2] == pytest.approx(means, abs=0.7)


def test_like_corrects_the_angles_of_a_nominal_layout(tmp_path):
    messages = {
        "IMU": ("ffffff", "GyrX,GyrY,GyrZ,AccX,AccY,AccZ", (0, 0, 0, 0, 0, -9.81)),
        "RCOU": ("H" * 4, "C1,C2,C3,C4", 1500),
    }
    log, quad_x = tmp_path / "log", {"FRAME_CLASS": 1, "FRAME_TYPE": 1}
    log.write_bytes(write_dataflash(np.arange(10, 20, 0.1), messages, quad_x))
    wide, plus = (stillair.identify(log, like=name) for name in ("iris", "hummingbird"))
    iris = stillair.load_vehicle("iris")
    assert wide.vehicle.mixer[:3] == pytest.approx(iris.mixer[:3])
    assert not any("--like" in note for note in wide.notes)
    assert abs(plus.vehicle.mixer[1:3]) == pytest.approx(0.17 / 2**0.5)  # The mixer's X stays.
    assert any("--like has another kind of frame" in note for note in plus.notes)


def test_a_clock_in_unix_time_gives_the_same_delay(tmp_path):
    vehicle, log = simulated_log(tmp_path / "log.csv", 102, usual_layout(4), seconds=10)
    log.with_columns(log["t"] + 1.7e9).write_csv(tmp_path / "log.csv")
    columns = COLUMNS | {"motors": ["u1", "u2", "u3", "u4"]}
    delay = stillair.identify(tmp_path / "log.csv", columns=columns).parameters["delay"]
    assert delay.value == pytest.approx(vehicle.delay, abs=0.001)
    assert delay.std < 0.002


def test_the_windy_log_gives_drag_wind_and_files(real_data, tmp_path):
    files = [tmp_path / name for name in ("drone.toml", "pid.safetensors", "page.html")]
    options = [
        x for pair in zip(("--out", "--pid-out", "--report"), files, strict=True) for x in pair
    ]
    done = run_command("identify", real_data / "px4/quad_v1.15_windy.ulg", "--json", *options)
    found = strict_json(done.stdout)
    assert found["parameters"]["drag_per_mass"]["value"] == pytest.approx(0.22, rel=0.2)
    assert found["parameters"]["motor_lag"]["source"] == "assumed"
    assert found["parameters"]["thrust_to_weight"]["source"] == "assumed"  # Commands stay low.
    for quantity, check in found["held_out"].items():
        assert check["r2"] > (0.3 if "force" in quantity else 0.1)
    east, north, _ = found["wind_m_s"]
    assert 5 < -east < 7
    assert abs(north) < 2
    assert found["log"]["impacts_s"] == [pytest.approx(115.8, abs=0.2)]
    stated = stillair.load_vehicle(files[0]).uncertainty
    assert stated["rotor_drag"][0] > 0
    for key in ("mass", "max_thrust", "torque_ratio", "motor_lag", "delay"):
        assert found["parameters"][key]["source"] == "assumed"
        assert stated[key] == pytest.approx(found["parameters"][key]["std"])
    assert stated["thrust_scale"] < 0.1  # The thrust that was flown is known much better.
    assert not stillair.fly(files[1], wind=5).crashed


@pytest.mark.parametrize(
    "name", ["1.15_hover", "1.16_no_velocity", "1.13_oscillating", "1.9_can_esc"]
)
def test_a_hover_shows_no_drag(real_data, name):
    found = stillair.identify(real_data / f"px4/quad_v{name}.ulg")
    assert found.parameters["drag_per_mass"].source == "assumed"


def test_a_log_with_neither_accelerometer_nor_attitude_still_shows_its_hover(real_data):
    found = stillair.identify(real_data / "crazyflie/crazypad_E8_log00")
    hovering = np.median(found.log.signals["motors"].during(*found.log.flights[0]).values.mean(1))
    assert found.parameters["hover_command"].value == pytest.approx(hovering, rel=0.03)
    assert {found.parameters[name].source for name in ("motor_lag", "drag_per_mass")} == {"assumed"}


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("px4/ground_only.ulg", "never leaves the ground"),
        ("crazyflie/B7_oval_slow_rep1.csv", "never leaves the ground"),
        ("px4/fixed_wing_v1.17.ulg", "fixed wing"),
        ("ardupilot/plane_v4.6.bin", "fixed wing"),
    ],
)
def test_other_logs_are_refused(real_data, name, cause):
    with pytest.raises(stillair.InputError, match=cause):
        stillair.identify(real_data / name)


@pytest.mark.parametrize(("model", "signal"), [(0.0, 0.36), (0.5, 0.4849), (1.0, 0.6)])
def test_the_thrust_curve_is_of_the_signal_that_px4_sends(tmp_path, model, signal):
    topics = {
        "sensor_combined": ("float[3] accelerometer_m_s2", (0, 0, -9.81)),
        "vehicle_attitude": ("float[4] q", (1, 0, 0, 0)),
        "actuator_motors": ("float[4] control", 0.36),
    }
    log = tmp_path / "log"
    log.write_bytes(write_ulog(np.arange(10, 20, 0.1), topics, {"THR_MDL_FAC": model}))
    vehicle = stillair.identify(log, mass=1).vehicle
    assert np.polyval(vehicle.thrust_curve[::-1], signal) == pytest.approx(9.81 / 4, rel=1e-3)
    assert stillair.observe(log, vehicle=vehicle).vector("force_") == pytest.approx(0, abs=0.01)


def test_the_observed_wind_is_the_true_one_and_flies_again(tmp_path):
    log, table = tmp_path / "flight.csv", tmp_path / "force.csv"
    flight = stillair.fly(
        "se3",
        vehicle="iris",
        path="circle",
        wind=6,
        wind_from=200,
        gust=3,
        physics="basic",
        out=log,
    )
    seen = stillair.observe(log, vehicle="iris", out=table)
    rows = np.searchsorted(flight.samples["t"], seen.samples["log_time"])
    for prefix, tolerance in (("wind_", 0.2), ("force_", 0.15)):
        assert np.abs(seen.vector(prefix) - flight.vector(prefix)[rows]).mean() < tolerance
    assert seen.drift.likely_cause == "wind"
    again = stillair.fly("se3", wind=str(table), duration=15)
    assert again.vector("wind_").mean(0) == pytest.approx(flight.vector("wind_").mean(0), abs=0.3)


def test_a_report_holds_no_place(real_data, tmp_path):
    log = real_data / "px4/quad_v1.15_windy.ulg"
    seen = stillair.observe(log, out=tmp_path / "force.csv", report=tmp_path / "page.html")
    assert -7 < seen.vector("wind_")[:, 0].mean() < -4
    gps = ULog(str(log), ["vehicle_gps_position"]).data_list[0].data
    page = (tmp_path / "page.html").read_text("utf-8").split("<body>")[1]
    for name in ("latitude_deg", "longitude_deg"):
        assert f"{gps[name][0]:.7f}"[:-4] not in page.split("<figure>")[0]
    assert not any("lat" in name or "lon" in name for name in seen.samples)
