import math
from dataclasses import dataclass, replace

import casadi as ca
import numpy as np
import pytest
from scipy import optimize, stats
from support import basic, make_vehicle, run_command, strict_json

import stillair
from stillair import InputError
from stillair.control.contract import Controller, Outputs, Setting
from stillair.kernel import pack
from stillair.scenario.perturbed import perturbed
from stillair.scenario.schema import Scenario
from stillair.sim.setup import FlightSetup
from stillair.studies.limits.plan import Plan
from stillair.studies.limits.rule import Rule, default_max_error, default_runs, fewest_runs
from stillair.studies.limits.runs import DrawnRuns, draw_runs
from stillair.studies.limits.study import Limits
from stillair.studies.limits.sweep import DELAY_STEP, Sweeper

G = 9.81
EXACT = {"sensors": "ideal", "turbulence": 0, "uncertainty": 0, "wind_from": 270}
QUICK = {"reliability": 0.8, "runs": 16, "duration": 6, "wind_step": 10}
NO_DRAG = {"rotor_drag": (0, 0, 0), "body_drag": (0, 0, 0)}


@dataclass(frozen=True)
class Lift(Controller):
    """Proportional and derivative control of height alone: a loop that linear theory covers."""

    name = "lift"

    def settings(self, vehicle, rate):
        return {"kp": Setting(100, 0, 1e4, "1/s^2"), "kd": Setting(20, 0, 1e3, "1/s")}

    def prepare(self, vehicle, settings, rate, weights):
        return {"mass": vehicle.mass, **settings}

    def step(self, p, memory, inputs):
        wanted = G - p["kp"] * inputs.state.position[2] - p["kd"] * inputs.state.velocity[2]
        return Outputs(ca.repmat(p["mass"] * wanted / 4, 4, 1)), None


def lift_limits(vehicle, **options):
    return basic.limits(Lift(), vehicle=vehicle, **EXACT | {"max_wind": 1} | options)


@pytest.mark.parametrize(("kp", "kd", "lag"), [(100, 20, 0.02), (150, 30, 0.03), (64, 16, 0.01)])
def test_the_delay_margin_is_just_below_the_linear_one(kp, kd, lag):
    def loop(frequency):
        s = 1j * frequency
        return (kp + kd * s) / (s * s * (1 + lag * s))

    crossover = optimize.brentq(lambda frequency: abs(loop(frequency)) - 1, 1, 1000)
    linear = np.angle(-loop(crossover)) / crossover - 0.005  # The hold costs half a period.
    vehicle = make_vehicle(motor_lag=lag, delay=0, **NO_DRAG)
    result = lift_limits(vehicle, settings={"kp": kp, "kd": kd})["lift"]
    assert linear - 1.5 * DELAY_STEP < result.delay_margin_s < linear
    # It shakes without straying, so the error alone would have overstated the margin.
    assert result.limited_by["delay"] == "oscillation"


def test_the_payload_limit_is_where_the_sag_reaches_the_error_allowed():
    result = lift_limits(make_vehicle(**NO_DRAG), max_error=0.07, duration=6)["lift"]
    sagging = 0.07 * 100 * 1.2 / G  # kg: the error times the stiffness, over gravity
    levels = result.sweeps["payload"].levels
    assert result.payload_limit_kg <= sagging < result.payload_limit_kg + levels[1].value
    assert levels[1].median_error_m == pytest.approx(levels[1].value * G / (100 * 1.2), rel=1e-3)


def test_failures_follow_the_stated_uncertainty():
    vehicle = make_vehicle(**NO_DRAG)
    known = dict.fromkeys(vehicle.source, "given")
    vehicle = replace(vehicle, uncertainty={"mass": 0.1}, source=known)
    deviation = 0.1 * G / (100 * 1.2)  # m of sag
    result = lift_limits(vehicle, uncertainty=1, max_error=2 * deviation, runs=1000, duration=5)
    calm = result["lift"].sweeps["wind"].levels[0]
    too_light = stats.norm.cdf(math.log(1 - 0.2 / 1.2) / (0.1 / 1.2))
    assert stats.binomtest(calm.strays, 1000, stats.norm.sf(2) + too_light).pvalue > 0.001
    assert result["lift"].wind_limit_m_s is None
    assert any("has no wind limit" in note for note in result.notes)


@pytest.mark.parametrize("max_thrust", [4.0, 4.6])
def test_the_wind_limit_is_a_little_below_where_drag_takes_all_the_thrust(max_thrust):
    vehicle = make_vehicle(max_thrust=max_thrust, rotor_drag=(0.8,) * 3, body_drag=(0, 0, 0))
    strongest = math.sqrt((4 * max_thrust) ** 2 - vehicle.weight**2) / 0.8
    options = EXACT | {"wind_step": 0.25, "duration": 40, "settle": 30}
    result = basic.limits("indi", vehicle=vehicle, **options)["indi"]
    assert 0.7 * strongest < result.wind_limit_m_s < strongest


def test_with_no_drag_the_range_ends_first():
    result = lift_limits(make_vehicle(**NO_DRAG), max_wind=2.5)
    assert (result["lift"].wind_limit_m_s, result["lift"].limited_by["wind"]) == (2.5, "range")
    assert any("at least 2.5 m/s" in note for note in result.notes)


def test_a_pass_above_a_failure_does_not_count():
    ready = stillair.show("controller", "se3")
    scenario = Scenario(physics="basic", duration=6)
    draws = draw_runs(scenario, ready.vehicle, 0, False, 1)
    runs = DrawnRuns(scenario, ready.vehicle, draws, 500)
    rollout, winds = runs.rollout(ready, 0.1), [0, 1, 12, 1, 1, 1, 1]
    sources = [lambda value, count: runs.batch(rollout, {"wind": winds[value]}, count)]
    sweep = Sweeper(sources, Rule(0.2, 0.99, 1, True), 1.0, 1).sweep(range(7), lambda _: None)
    assert [level.failures for level in sweep.levels] == [0, 0, 1, 0, 0]
    assert sweep.limit == 1


@pytest.mark.parametrize("reliability", [0.8, 0.99, 0.999])
def test_the_failures_allowed_are_those_of_the_exact_binomial_bound(reliability):
    def shown(failures, runs):
        test = stats.binomtest(failures, runs, alternative="less")
        return test.proportion_ci(0.95).high <= 1 - reliability

    fewest = fewest_runs(reliability)
    assert Rule(1, reliability, fewest - 1).allowed_failures == -1
    assert Rule(1, reliability, default_runs(reliability)).allowed_failures == 1
    for runs in (fewest, default_runs(reliability), 10 * fewest):
        allowed = Rule(1, reliability, runs).allowed_failures
        assert shown(allowed, runs)
        assert not shown(allowed + 1, runs)


def test_each_run_flies_the_scenario_that_it_stands_for():
    ready = stillair.show("controller", "se3")
    scenario = Scenario(
        physics="basic", wind=3, turbulence=0.2, gust=1, thrust_scale=0.9, delay=0.01, duration=6
    )
    draws = draw_runs(scenario, ready.vehicle, 1, True, 5)
    runs = DrawnRuns(scenario, ready.vehicle, draws, 500)
    rollout = runs.rollout(ready, 0.1)
    for changes in ({"wind": 0}, {"wind": 7}, {"delay": 0.05}, {"mass_scale": 1.5}):
        for draw, row in zip(draws, runs.batch(rollout, changes, 5).conditions, strict=True):
            own = replace(scenario, wind_from=draw.wind_from, **changes)
            setup = FlightSetup(*perturbed(own, ready.vehicle, draw.values), 100, 500)
            np.testing.assert_array_equal(row, pack(setup.conditions))


def lifted(**changes):
    """Find the limits of a vehicle that only thrust and mass can stop from holding its height."""
    vehicle = make_vehicle(**NO_DRAG, max_thrust=24.0)
    exact = dict.fromkeys(vehicle.source, "given")
    vehicle = replace(vehicle, **changes | {"source": exact | changes.get("source", {})})
    return lift_limits(vehicle, uncertainty=1, max_error=2, duration=6, reliability=0.9, runs=400)


def assert_payload_near(found, expected):
    step = found["lift"].sweeps["payload"].levels[1].value
    assert 0.85 * expected - step < found["lift"].payload_limit_kg <= expected


def test_a_guessed_ceiling_of_thrust_lowers_the_payload_and_is_named():
    sure = lifted()
    assert_payload_near(sure, 4 * 24 / G - 1.2)
    assert not any("guess" in note for note in sure.notes)
    guess = lifted(
        uncertainty={"max_thrust": 9.6, "thrust_scale": 0.01}, source={"max_thrust": "assumed"}
    )
    spare = 24 - 1.2 * G / 4  # N per rotor; one run in ten has less than the next line's
    assert_payload_near(guess, 4 * spare * math.exp(stats.norm.ppf(0.1) * 9.6 / spare) / G)
    assert guess.to_dict()["assumptions"]["guesses"]["payload"] == ["max_thrust"]
    assert "The payload limit rests on a guess of max_thrust." in guess.notes[0]


def test_a_mass_that_a_log_left_open_scales_the_payload_but_not_the_hover():
    found = lifted(
        uncertainty={"mass": 0.48, "max_thrust": 0.0, "thrust_scale": 0.0},
        source=dict.fromkeys(("mass", "max_thrust", "thrust_curve"), "assumed"),
    )
    assert found["lift"].sweeps["payload"].levels[0].high_error_m < 0.005  # Mass alone: 0.06 m.
    assert_payload_near(found, (4 * 24 / G - 1.2) * math.exp(stats.norm.ppf(0.1) * 0.4))


@pytest.mark.parametrize("duration", [20, 100])
def test_the_default_error_leaves_room_for_gps_wander_but_no_more(duration):
    allowed = default_max_error(Scenario(sensors="gps", duration=duration), 0.99)
    flown = stillair.compare("pid", sensors="gps", duration=duration, runs=320)
    assert 0.45 * allowed < flown["pid"].max_error_m < 0.9 * allowed


def test_options_and_files_override_the_outdoor_defaults(tmp_path):
    def assumed(**options):
        plan = basic.limits("se3", max_wind=1, **QUICK, **options).plan
        return plan.scenario.sensors, plan.scenario.turbulence, plan.any_side

    (tmp_path / "s.toml").write_text('Sensors = "ideal"\nturbulence = 0.1\nwind-from = 270')
    assert assumed() == ("gps", 0.2, True)
    assert assumed(scenario=tmp_path / "s.toml") == ("ideal", 0.1, False)
    assert assumed(scenario=tmp_path / "s.toml", turbulence="0") == ("ideal", 0, False)
    assert assumed(scenario=Scenario(turbulence=0.3), sensors="ideal") == ("ideal", 0.3, True)


def test_an_error_within_the_gps_wander_is_blamed_on_it():
    result = basic.limits("se3", max_error=0.1, **QUICK)
    assert result["se3"].wind_limit_m_s is None
    assert any("wander" in note for note in result.notes)


def test_the_result_does_not_depend_on_the_threads():
    one, three = (basic.limits("se3", threads=n, **QUICK | {"runs": 40}) for n in (1, 3))
    assert one.to_dict() == three.to_dict()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"runs": 298}, "--runs: it takes 299"),
        ({"max_error": 0}, "--max-error"),
        ({"max_error": 31}, "crash distance"),
        ({"reliability": 99}, "--reliability"),
        ({"turbulence": 2}, "--turbulence"),
        ({"wind_step": 0}, "--wind-step"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(InputError, match=message):
        basic.limits("se3", **options)


def test_the_command_states_its_assumptions_in_every_form(tmp_path):
    quick = [f"--{key.replace('_', '-')}={value}" for key, value in QUICK.items()]
    command = ["limits", "--controllers", "se3", *quick]
    printed = run_command(*command, "--report", tmp_path / "page.html").stdout
    result = strict_json(run_command(*command, "--json").stdout)
    page = (tmp_path / "page.html").read_text("utf-8")
    for text in (printed, page):
        for words in ("no clearance to fly", "turbulence of 0.2", "gps", "95%", "motor_lag"):
            assert words in text
        assert f"{result['results'][0]['wind_limit_m_s']:g} m/s" in text
    assert page.count("<h3>Crash rate against") == page.count("<h3>Error against") == 3
    assert result["results"][0]["delay_margin_s"] > 0
    assert result["assumptions"]["allowed_failures"] == 0
    assert "no clearance to fly" in result["notes"][-1]


def test_the_notes_suit_the_sweep_and_its_physics():
    def unflown(vehicle, **scenario):
        plan = Plan(Scenario(**scenario), vehicle, 1.0, 0.9, 50, 1.0, True, 1.0, 40.0)
        return Limits([], plan, [])

    assert not any(
        "calm" in n for n in unflown(make_vehicle(), effect=({"name": "profile"},)).notes
    )
    assert "airspeed_moment" in unflown(make_vehicle()).plan.guesses["delay"]
    assert unflown(make_vehicle(), physics="basic").plan.guesses["delay"][-1] == "delay"
    assert (
        unflown(make_vehicle(centre_of_pressure=(0, 0, 0.01))).plan.guesses["delay"][-1] == "delay"
    )
