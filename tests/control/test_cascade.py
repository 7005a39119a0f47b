from dataclasses import dataclass

import casadi as ca
import numpy as np
import pytest
from support import HOVER_ACCEL, HOVER_STATE, basic

import stillair
from stillair import InputError
from stillair.api.common import suite
from stillair.control.commands import Acceleration, Rates
from stillair.control.contract import Controller, Outputs
from stillair.control.controller_file import read_controller, save_controller
from stillair.control.controllers.classical.se3 import Se3

BOTH = pytest.mark.parametrize("command", ["rates", "acceleration"])
NO_DRAG = {"drag_scale": 0, "settle": 0}
# The x500's rotors shake at a rate that a 100 Hz sample of the accelerometer would alias.
WINDY = {"vehicle": "x500", "wind": 6, "sensors": "mocap"}


@dataclass(frozen=True)
class Constant(Controller):
    """Sends one command, and reports its own step count and what it was told."""

    rate = 50

    def prepare(self, vehicle, settings, rate, weights):
        return {"weight": vehicle.weight}

    def reset(self, p, inputs):
        return ca.SX(0)

    def step(self, p, count, inputs):
        told = {"count": count + 1, "accel": inputs.accel, "thrust": inputs.last_thrust}
        return Outputs(command=self.fixed(p), diagnostics=told), count + 1


class Turning(Constant):
    sends = "rates"

    def fixed(self, p):
        return Rates(np.array([0.1, -0.05, 0.3]), 1.1 * p["weight"])


class Accelerating(Constant):
    sends = "acceleration"

    def fixed(self, p):
        return Acceleration(np.array([1.0, -2.0, 0.5]), 0.7)


class PlainAccelerating:
    sends, rate = "acceleration", 50

    def reset(self):
        pass

    def step(self, state, accel, reference):
        return [1.0, -2.0, 0.5, 0.7, 0.0]


def test_the_inner_loops_reach_the_commanded_rates_and_thrust():
    flight = basic.fly(Turning, duration=3, com_offset=(0.02, 0), **NO_DRAG)
    assert flight.vector("w")[-1] == pytest.approx([0.1, -0.05, 0.3], abs=0.01)
    thrust = sum(flight.samples[f"thrust_{i}"][-1] for i in range(1, 5))
    assert thrust == pytest.approx(1.1 * flight.vehicle.weight, rel=1e-5)


@pytest.mark.parametrize(
    ("controller", "autopilot", "sideways"),
    # PX4 tilts as if there were no vertical acceleration.
    [(Accelerating, None, 1 + 0.5 / 9.81), (PlainAccelerating, "pid", 1)],
)
def test_the_inner_loops_reach_the_commanded_acceleration_and_yaw(controller, autopilot, sideways):
    flight = basic.fly(controller, autopilot=autopilot, duration=4, **NO_DRAG)
    velocity = flight.vector("v")
    reached = velocity[-1] - velocity[-501]
    assert reached == pytest.approx([sideways, -2 * sideways, 0.5], abs=0.01)
    heading = 2 * np.arctan2(flight.samples["qz"][-1], flight.samples["qw"][-1])
    assert heading == pytest.approx(0.7, abs=0.01)


@pytest.mark.parametrize(("rate", "inner_rate"), [(50, 500), (60, 540), (600, 600)])
def test_the_outer_controller_steps_at_its_own_rate_on_the_mean_of_its_readings(rate, inner_rate):
    pilot, every = stillair.load_controller(Turning, rate=rate), inner_rate // rate
    assert pilot.rate == inner_rate
    counts = []
    for step in range(2 * every + 1):
        pilot.step(HOVER_STATE, HOVER_ACCEL + np.array([step, 0, 0]), np.zeros(3))
        counts.append(pilot.diagnostics["count"])
    assert counts == [1] * every + [2] * every + [3]
    assert pilot.diagnostics["accel"][0] == pytest.approx(
        np.arange(every + 1, 2 * every + 1).mean()
    )
    assert pilot.diagnostics["thrust"] == pytest.approx(1.1 * pilot.controller.vehicle.hover_thrust)


def test_a_bad_state_delays_the_outer_step_and_loses_nothing():
    pilot = stillair.load_controller(Turning, rate=500)
    for state in (HOVER_STATE, HOVER_STATE * np.nan, HOVER_STATE):
        assert np.isfinite(pilot.step(state, HOVER_ACCEL, np.zeros(3))).all()
    assert pilot.ok
    assert pilot.diagnostics["count"] == 2


@BOTH
def test_se3_is_pushed_as_far_as_its_outer_gains_say(command):
    flight = basic.fly("se3", command=command, rate=50, force=(0.5, 0, 0), drag_scale=0)
    gains = flight.entrant.first.settings
    stiffness = flight.vehicle.mass * gains["position_gain"] * gains["velocity_gain"]
    assert flight.vector("")[-1] == pytest.approx([0.5 / stiffness, 0, 0], abs=1e-3)


@BOTH
@pytest.mark.parametrize("name", ["indi", pytest.param("nmpc-observer", marks=pytest.mark.slow)])
def test_an_observer_above_inner_loops_still_holds_its_place_in_wind(name, command):
    table = basic.compare(["se3", name], command=command, runs=8, duration=10, **WINDY)
    plain, observed = table.results
    assert (observed.crashes, observed.faults) == (0, 0)
    assert observed.rmse_m < plain.rmse_m / 5


@pytest.mark.slow
@BOTH
def test_a_policy_trains_above_inner_loops_and_its_file_keeps_the_command(command, tmp_path):
    file = tmp_path / "dcrl.safetensors"
    trained = basic.train("dcrl", command=command, rate=50, out=file)
    assert trained.training["check"]["alone_passed"] == 512
    flight = basic.fly(file, wind=6, settle=10)
    assert flight.rmse_m < 0.01
    described = [flight.to_dict()[key] for key in ("command", "rate", "inner_rate", "hash")]
    assert described == [command, 50, 500, trained.hash]
    with pytest.raises(InputError, match=f"was made to send {command}"):
        basic.fly(file, command="rotors")


def test_a_saved_controller_of_ones_own_opens_above_its_inner_loops(tmp_path):
    ready = stillair.show("controller", Turning, rate=100)
    save_controller(ready, tmp_path / "mine.safetensors")
    read = read_controller(tmp_path / "mine.safetensors", Turning())
    assert (read.hash, read.command, read.command_rate) == (ready.hash, "rates", 100)


def test_each_command_has_its_own_hash_and_only_the_settings_that_it_uses():
    shown = [
        stillair.show("controller", "indi", command=x) for x in ("rotors", "rates", "acceleration")
    ]
    assert len({each.hash for each in shown}) == 3
    assert [len(each.settings) for each in shown] == [9, 6, 4]


@pytest.mark.parametrize("command", ["rotors", "rates"])
def test_thrust_change_times_the_stated_rate_is_the_rotors_travel_in_a_second(command):
    options = {"command": command, "rate": 50, "duration": 2, "settle": 0, "noise": 1}
    flight, table = basic.fly("se3", **options), basic.compare("se3", runs=1, **options)
    thrusts = np.array([flight.samples[f"thrust_{i}"] for i in range(1, 5)])
    travel = np.abs(np.diff(thrusts)).sum(axis=1).mean() / 2
    for told in (flight.to_dict(), table.to_dict()["results"][0]):
        assert told["thrust_change_n"] * told["rate"] == pytest.approx(travel, rel=1e-4)


def test_a_suite_flies_those_that_can_send_the_command_and_gives_chatter_per_second(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(suite, "MULTI_COMMAND", ["se3"])  # The others train or build slowly.
    file = tmp_path / "suite.toml"
    file.write_text(
        'name = "one"\nversion = 1\nvehicles = ["quad-665g"]\nruns = 1\n'
        "[scenario]\nduration = 2\nsettle = 0\nnoise = 1\n[paths]\nhover = {}\n[winds]\ncalm = {}\n"
    )
    (standing,) = basic.compare(suite=file, command="Rates", rate=50).results
    flight = basic.fly("se3", command="rates", rate=50, duration=2, settle=0, noise=1)
    travel = np.abs(np.diff([flight.samples[f"thrust_{i}"] for i in range(1, 5)])).sum() / 2
    assert standing.rate == 50
    assert standing.chatter_per_s == pytest.approx(travel / flight.vehicle.weight, rel=1e-4)


class DerivedTurning(Se3):
    sends = "rates"


class PlainDecidingLate(PlainAccelerating):
    sends = "rotors"

    def __init__(self):
        self.sends = "acceleration"


@pytest.mark.parametrize(
    ("controller", "asked", "sent"),
    [
        (DerivedTurning, None, "rates"),
        (DerivedTurning(), None, "rates"),
        (DerivedTurning, "rotors", "rotors"),
        (PlainDecidingLate, None, "acceleration"),
        (PlainDecidingLate, "acceleration", "acceleration"),
    ],
)
def test_sends_counts_wherever_ones_own_controller_sets_it(controller, asked, sent):
    assert stillair.show("controller", controller, command=asked).command == sent


class Listed(Turning):
    sends = ["rates"]  # noqa: RUF012


class Undeclared(Turning):
    sends = "rotors"


class WrongKind(Turning):
    sends = "acceleration"


class WrongSize(Turning):
    def fixed(self, p):
        return Rates(np.zeros(2), 1.0)


class Misspelt(Turning):
    sends = "rate"


class PlainShort(PlainAccelerating):
    def step(self, state, accel, reference):
        return [0, 0, 0]


@pytest.mark.parametrize(
    ("controller", "options", "cause"),
    [
        ("l1", {"command": "rates"}, "l1 sends rotors only; these can choose: se3, indi"),
        ("se3", {"command": "rate"}, "did you mean 'rates'"),
        ("dcrl", {"command": "rates", "recipe": "paper"}, "paper recipe sends rotor thrusts only"),
        (Turning, {"command": "acceleration"}, "Turning sends rates only"),
        (Undeclared, {}, "the class does not say so"),
        (WrongKind, {}, r"Outputs\(command=Acceleration"),
        (WrongSize, {}, "rates 3x1, thrust 1x1, not rates 2x1"),
        (Misspelt, {}, "did you mean 'rates'"),
        (Listed, {}, r"its `sends` is \['rates'\]"),
        (PlainDecidingLate, {"command": "rotors"}, "sends acceleration only"),
        (PlainShort, {}, "should return 5 numbers"),
    ],
)
def test_a_wrong_command_is_refused_with_its_cause(controller, options, cause):
    with pytest.raises(InputError, match=cause):
        basic.fly(controller, **options)
