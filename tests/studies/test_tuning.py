from dataclasses import dataclass

import numpy as np
import pytest
from support import basic, run_command, strict_json

import stillair
from stillair.api.common.request import Request
from stillair.control.contract import Outputs, Setting
from stillair.control.controllers.classical.se3 import Se3
from stillair.control.registry import CONTROLLERS
from stillair.studies.tuning.score import objection, score
from stillair.studies.tuning.space import SearchSpace, why_not_tunable
from stillair.studies.tuning.trials import Flights, Performance

WINDY = {"wind": 6, "turbulence": 0.2, "duration": 8, "settle": 3}


@pytest.fixture(scope="module")
def tuned():
    return basic.tune("se3", budget=320, **WINDY)


def test_the_tuned_controller_is_better_on_another_seed(tuned):
    before, after = basic.compare(["se3", tuned.controller], seed=77, runs=32, **WINDY).results
    assert after.rmse_m < 0.5 * before.rmse_m


def test_the_reported_figures_are_those_of_a_comparison(tuned):
    results = basic.compare(["se3", tuned.controller], runs=128, **WINDY).results
    reported = [tuned.to_dict()[when]["rmse_m"] for when in ("before", "after")]
    assert reported == pytest.approx([result.rmse_m for result in results], rel=1e-4)


@pytest.mark.parametrize(
    "case", [{"start": "-0.4,0.6,-0.3", "delay": 0.028}, {"start_tilt": 120}, {"start": "12,9,4"}]
)
def test_tuned_gains_are_not_brittle(tuned, case):
    assert basic.fly(tuned.controller, settle=16, **case).max_error_m < 0.02


def test_the_reported_delay_margin_is_where_it_stops_settling(tuned):
    margin = tuned.before.delay_margin
    flights = (basic.fly("se3", start="1,0,0", settle=16, delay=margin + x) for x in (0, 0.01))
    assert [not f.crashed and f.max_error_m < 0.02 for f in flights] == [True, False]


def test_a_seed_fixes_the_result_whatever_the_threads():
    first, again, other = (
        basic.tune("se3", budget=48, seed=seed, threads=threads, **WINDY).controller.hash
        for seed, threads in ((1, 1), (1, 3), (2, 1))
    )
    assert first == again != other


@dataclass(frozen=True)
class Inert(Se3):
    """Its one setting does nothing."""

    name = "inert"

    def settings(self, vehicle, rate):
        return {"knob": Setting(-1, -2, 2, "nothing")}

    def prepare(self, vehicle, settings, rate, weights):
        gains = {name: setting.default for name, setting in Se3().settings(vehicle, rate).items()}
        return Se3().prepare(vehicle, gains, rate, weights)


def test_settings_that_cannot_be_bettered_are_kept():
    tuning = basic.tune(Inert(), budget=16, **WINDY)
    assert not tuning.improved
    assert tuning.controller.settings == {"knob": -1}
    assert tuning.notes[0].startswith("Kept the settings")


def performance(own=(0.1, 0.1), spread=(0.1, 0.1), chatter=0.02, upset=0.0, delay=0.0):
    own, spread = (Flights(np.array(rmse), np.full(2, chatter)) for rmse in (own, spread))
    return Performance(own, spread, np.full(6, upset), np.full(10, delay))


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"own": (0.1, 0.11)}, "error in the scenario"),
        ({"spread": (0.001, 0.25)}, "error in the spread"),
        ({"spread": (0.01, np.nan)}, "crashed"),
        ({"upset": 1.1}, "recovery"),
        ({"delay": np.inf}, "delay margin"),
        ({"chatter": 0.2}, "no better"),
    ],
)
def test_a_gain_in_one_respect_never_excuses_a_loss_in_another(change, complaint):
    start, better = performance(), {"own": (0.05, 0.05), "spread": (0.05, 0.05)}
    assert objection(performance(**better), start) is None
    assert complaint in objection(performance(**better | change), start)
    assert np.isfinite(score(performance(**change)))


def test_the_search_leaves_out_what_it_cannot_vary_and_keeps_to_the_ranges():
    nmpc = stillair.show("controller", "nmpc")
    space = SearchSpace.around(nmpc, ["reach"])
    left_out = {name for name in nmpc.settings if name not in space.names and "yaw" not in name}
    assert left_out == {"horizon", "stages", "iterations", "reach"}
    assert space.controller(space.bounds[:, 1]).settings["thrust_floor"] == 0.9


def searched(**declared):
    class Declaring(Inert):
        def settings(self, vehicle, rate):
            return declared

    ready = Request.of(Declaring(), None).configure(stillair.load_vehicle(), None, {})
    return SearchSpace.around(ready, ())


def test_a_setting_says_whether_it_is_tuned_and_only_otherwise_goes_by_its_name():
    plain, tuned, fixed = (Setting(1, 0.5, 2, "", tuned=x) for x in (None, True, False))
    space = searched(
        gain=plain,
        yaw_gain=plain,
        tilt_limit=plain,
        yaw_trim=tuned,
        my_limit=tuned,
        tilt=fixed,
        count=Setting(2, 1, 3, "", True, tuned=True),
    )
    assert space.names == ("gain", "yaw_trim", "my_limit")


@pytest.mark.parametrize("kind", CONTROLLERS.values())
def test_no_built_in_setting_depends_on_its_spelling_and_none_of_yaw_is_tuned(kind):
    for recipe in kind.recipes:
        for name, setting in kind(recipe).settings(stillair.load_vehicle(), 100).items():
            assert setting.is_tuned(name) == setting.is_tuned("renamed")
            assert not ("yaw" in name and setting.is_tuned(name))


def test_a_linear_setting_spans_its_range_from_zero():
    space = searched(trim=Setting(0, -1, 3, "", scale="linear"), log=Setting(0, -1, 3, ""))
    assert space.names == ("trim",)
    values = [space.controller(end).settings["trim"] for end in (*space.bounds.T, [0], [0.5])]
    assert values == [-1, 3, 0, 1]


def test_tuning_finds_the_trim_that_cancels_a_bias():
    class Trimmed(Inert):
        def settings(self, vehicle, rate):
            return {"trim": Setting(0, -0.5, 0.5, "of hover thrust", scale="linear")}

        def prepare(self, vehicle, settings, rate, weights):
            extra = (settings["trim"] - 0.2) * vehicle.hover_thrust
            return super().prepare(vehicle, settings, rate, weights), extra

        def step(self, parameters, memory, inputs):
            outputs, _ = super().step(parameters[0], memory, inputs)
            return Outputs(outputs.thrust + parameters[1]), None

    tuning = basic.tune(Trimmed(), budget=64, duration=4, settle=2)
    assert tuning.controller.settings["trim"] == pytest.approx(0.2, abs=0.06)


@pytest.mark.parametrize("wrong", [{"scale": "lin"}, {"scale": "linear", "high": np.inf}])
def test_a_scale_that_cannot_be_searched_is_refused(wrong):
    class Wrong(Inert):
        def settings(self, vehicle, rate):
            return {"knob": Setting(**{"default": 1, "low": 0, "high": 2, "about": ""} | wrong)}

    with pytest.raises(stillair.InputError, match="linear"):
        basic.tune(Wrong())


@pytest.mark.parametrize(
    ("controller", "options", "cause"),
    [
        ("nmpc-td3", {}, "trained for one choice"),
        ("nmpc-hpipm", {}, "too slow"),
        ("rl", {}, "no settings"),
        ("rl-integral", {"settings": {"integral_gain": 1}}, "held by --set"),
        ("se3", {"budget": 3}, "budget"),
        ("se3", {"settings": {"speed": 1}}, "no setting 'speed'"),
    ],
)
def test_refusals(controller, options, cause):
    with pytest.raises(stillair.InputError, match=cause):
        basic.tune(controller, **options)


@pytest.mark.parametrize("name", CONTROLLERS)
def test_whether_a_controller_can_be_tuned_is_known_before_its_training(name):
    ready = Request.of(name, None).configure(stillair.load_vehicle(), None, {})
    tunable = {"pid", "se3", "indi", "l1", "rl-integral", "dcrl", "nmpc", "nmpc-observer"}
    assert (why_not_tunable(ready, ()) is None) == (name in tunable | {"px4", "arducopter"})


def test_the_command_saves_what_it_reports(tmp_path):
    file = tmp_path / "se3.safetensors"
    common = ("--wind", 5, "--duration", 6, "--budget", 32, "--set", "tilt_gain=7")
    result = strict_json(run_command("tune", "se3", *common, "--out", file, "--json").stdout)
    saved = stillair.show("controller", file)
    assert result["improved"]
    assert result["after"]["hash"] == saved.hash != result["before"]["hash"]
    assert saved.settings["tilt_gain"] == 7
    assert "delay margin" in run_command("tune", file, *common).stdout
    with pytest.raises(stillair.InputError, match="made for quad-665g"):
        basic.tune(file, vehicle="x500")


def test_a_users_own_controller_is_saved_but_never_over_its_code(tmp_path):
    code = tmp_path / "mine.py"
    code.write_text(
        "from stillair.control.controllers.classical.se3 import Se3\nclass Mine(Se3): pass\n"
    )
    name, file = f"{code}:Mine", tmp_path / "mine.safetensors"
    for command in (stillair.tune, stillair.fly, stillair.compare):
        with pytest.raises(stillair.InputError, match="is also an input"):
            command(name, out=code)
    tuning = basic.tune(name, budget=16, out=file, **WINDY)
    assert stillair.show("controller", f"{name}@{file}").hash == tuning.controller.hash
