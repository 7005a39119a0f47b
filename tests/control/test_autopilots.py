"""Naming an autopilot by a log or a parameter file, as the controller or beneath one."""

import shutil

import pytest
from file_support import real_file
from support import basic, make_vehicle

import stillair
from stillair import InputError
from stillair.api.common.request import Request
from stillair.control.controller_file import read_controller, save_controller

PX4 = "# Stack: PX4 Pro\n# Version: 1.15.2\n1\t1\tMC_ROLLRATE_P\t0.9\t9\n1\t1\tMPC_XY_P\t1.25\t9\n"
ARDUCOPTER = "ATC_RAT_RLL_P,0.2\nPSC_POSXY_P,1.25\n"


@pytest.fixture
def files(tmp_path):
    (tmp_path / "a.params").write_text(PX4)
    (tmp_path / "a.param").write_text(ARDUCOPTER)
    return {"px4": tmp_path / "a.params", "arducopter": tmp_path / "a.param"}


@pytest.mark.parametrize(("name", "gain"), [("px4", "MPC_XY_P"), ("arducopter", "PSC_POSXY_P")])
def test_a_parameter_file_names_its_autopilot_and_set_overrides_it(files, name, gain):
    ready = stillair.show("controller", files[name])
    assert (ready.law.name, ready.settings[gain]) == (name, 1.25)
    assert ready.hash != stillair.show("controller", name).hash
    changed = Request.of(files[name], None).configure(ready.vehicle, None, {gain: 1.5})
    assert changed.settings[gain] == 1.5


@pytest.mark.parametrize(
    ("log", "name", "version", "flown"),
    [
        ("px4/quad_v1.15_windy.ulg", "px4", (1, 15), {"MC_ROLL_P": 3, "MC_YAW_TQ_CUTOFF": 0}),
        ("px4/quad_v1.13_oscillating.ulg", "px4", (1, 13), {"MC_ROLL_P": 7, "SYS_CTRL_ALLOC": 0}),
        ("sitl/arducopter-hexa-default.bin", "arducopter", (4, 5), {"PSC_POSXY_P": 1}),
    ],
)
def test_a_log_names_its_autopilot_whatever_the_file_is_called(log, name, version, flown, tmp_path):
    ready = stillair.show("controller", shutil.copy(real_file(log), tmp_path / "flight"))
    assert (ready.law.name, ready.law.setup.version) == (name, version)
    assert {key: ready.settings[key] for key in flown} == flown


def test_a_flown_value_may_lie_outside_the_documented_range_but_a_set_one_may_not(files, tmp_path):
    ready = stillair.show("controller", files["px4"])
    save_controller(ready, tmp_path / "saved.bin")  # as a log may be called
    assert stillair.show("controller", tmp_path / "saved.bin").hash == ready.hash
    assert ready.settings["MC_ROLLRATE_P"] == 0.9
    with pytest.raises(InputError, match=r"MC_ROLLRATE_P: should be from 0.01 to 0.5"):
        stillair.fly("px4", settings={"MC_ROLLRATE_P": 0.9})


def test_results_say_that_a_file_is_partial_and_that_a_linear_vehicle_flatters_it(files):
    notes = " ".join(basic.fly(files["px4"], duration=5).notes)
    assert "sets 2 of the" in notes
    assert "give it a thrust_curve" in notes
    curved = make_vehicle(thrust_curve=(0, 2.7, 6.3))
    assert "thrust_curve" not in " ".join(basic.fly(files["px4"], vehicle=curved, duration=5).notes)


def test_each_autopilot_beneath_a_command_has_its_own_hash_and_is_saved_with_it(files, tmp_path):
    hashes = {}
    for autopilot in (None, "px4", "ArduCopter", "pid", *files.values()):
        ready = stillair.show("controller", "se3", command="rates", autopilot=autopilot)
        save_controller(ready, tmp_path / "saved.safetensors")
        assert read_controller(tmp_path / "saved.safetensors").hash == ready.hash
        hashes[autopilot] = ready.hash
    assert hashes[None] == hashes["px4"]
    assert len(set(hashes.values())) == 5
    moved = stillair.show("controller", tmp_path / "saved.safetensors", autopilot=files["px4"])
    assert moved.hash == hashes[files["px4"]]


def test_the_gains_of_a_file_reach_the_inner_loops_and_the_nmpc_that_assumes_them(files):
    def shown(name, autopilot):
        return stillair.show("controller", name, command="rates", autopilot=autopilot)

    assert shown("se3", files["px4"]).parameters.inner.inner.rates.proportional[0] == 0.9
    usual, own = (shown("nmpc-observer", x).settings for x in ("px4", files["px4"]))
    roll, pitch = 1 / 0.0023, 1 / 0.0025  # over the default vehicle's inertia
    expected = (6 * roll + pitch) / (roll + pitch)
    assert own["inner_tilt_rate_gain"] / usual["inner_tilt_rate_gain"] == pytest.approx(expected)


def test_no_output_replaces_the_file_that_names_the_autopilot(files):
    with pytest.raises(InputError):
        basic.fly("se3", command="rates", autopilot=files["px4"], out=files["px4"], overwrite=True)
    assert files["px4"].read_text() == PX4


@pytest.mark.parametrize(
    ("controller", "options", "cause"),
    [
        ("se3", {"autopilot": "px4"}, "needs --command"),
        ("se3", {"autopilot": "px5", "command": "rates"}, "did you mean 'px4'"),
        ("se3", {"autopilot": __file__, "command": "rates"}, "is no log or parameter file"),
        ("px4", {"command": "rates"}, "sends rotors only"),
        ("px4", {"settings": {"MPC_XY_PP": 1}}, "did you mean 'MPC_XY_P'"),
        ("px4", {"sensors": "rtk", "gyro_cutoff": 20}, "--gyro-cutoff: a stock autopilot filters"),
        ("absent.ulg", {}, "cannot be read"),
    ],
)
def test_a_wrong_autopilot_is_refused_with_its_cause(controller, options, cause):
    with pytest.raises(InputError, match=cause):
        stillair.fly(controller, **options)


def test_parameters_of_no_autopilot_are_refused(tmp_path):
    (tmp_path / "other.param").write_text("FOO_BAR,1\n")
    with pytest.raises(InputError, match=r"other\.param"):
        stillair.fly(tmp_path / "other.param")
