"""Tuning a stock autopilot."""

import json
from dataclasses import replace

import numpy as np
import pytest

import stillair
from stillair.api.common.request import Request
from stillair.base.errors import InputError
from stillair.base.parameter_file import read_parameters
from stillair.control.controllers.stock.registry import twin_for
from stillair.model.vehicle_file import load_vehicle
from stillair.scenario.schema import Scenario
from stillair.studies.tuning.stock.gains import LAGS, GainSpace, with_stiffer_outer_loops
from stillair.studies.tuning.stock.gusts import Errors
from stillair.studies.tuning.stock.margins import Margins
from stillair.studies.tuning.stock.result import ParameterTuning, Standing
from stillair.studies.tuning.stock.settling import Settling
from stillair.studies.tuning.stock.study import objection, tune_parameters

X500 = load_vehicle("x500")
WIDE = Margins(True, 1.25, 0.015, True, True)


def ready(parameters, firmware):
    return Request("flown", twin_for(parameters, firmware)).configure(X500, None, {})


@pytest.fixture(scope="module")
def tuning(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tuning")
    (folder / "drone.param").write_text("MPC_XY_P,0.8\nCOM_DISARM_LAND,2\n")
    options = {"vehicle": "x500", "budget": 20, "duration": 8, "settings": {"MPC_Z_P": 1.0}}
    return stillair.tune(folder / "drone.param", out=folder / "tuned.params", **options)


def test_the_file_holds_the_gains_that_were_scored_and_they_hold_tighter(tuning):
    written = read_parameters(tuning.files["tuned"]).values
    assert written == {name: tuning.controller.settings[name] for name in tuning.changes}
    assert not {"MPC_Z_P", "COM_DISARM_LAND"} & written.keys()
    assert read_parameters(tuning.files["undo"]).values["MPC_XY_P"] == 0.8
    other = {"vehicle": "x500", "wind": 8, "turbulence": 0.15, "seed": 5, "delay": 0.01}
    before, after = (stillair.fly(tuning.files[key], **other) for key in ("undo", "tuned"))
    assert after.rmse_m < 0.6 * before.rmse_m
    assert json.loads(json.dumps(tuning.to_dict(), allow_nan=False))["improved"]


@pytest.mark.parametrize("strain", [{"delay": 0.015}, {"mass_scale": 0.7}, {"inertia_scale": 0.8}])
def test_the_stated_margins_hold_in_a_flight_of_their_own(tuning, strain):
    calm = {"vehicle": "x500", "unsteady": 0, "start": (0.5, -0.2, 0.2), "duration": 40}
    flight = stillair.fly(tuning.controller, settle=35, **calm, **strain)
    assert flight.rmse_m < 0.005
    assert flight.thrust_change_n < 1e-4


def test_the_delay_margin_is_where_a_long_flight_stops_settling():
    start = ready({"MC_ROLLRATE_P": 0.2}, "PX4 1.16")
    margin = Margins.of(start, Settling(start, Scenario(), [{}])).delay
    calm = {"vehicle": "x500", "unsteady": 0, "start_tilt": 5, "duration": 40, "settle": 35}
    within, beyond = (stillair.fly(start, delay=margin + x, **calm) for x in (0, 0.011))
    assert within.thrust_change_n < 1e-4
    assert beyond.crashed or beyond.thrust_change_n > 1e-3


@pytest.mark.slow
def test_nothing_changes_if_no_gains_suit_all_vehicles():
    unknown = [{"inertia": np.multiply(X500.inertia, factor)} for factor in (0.05, 20)]
    found = tune_parameters(ready({"MPC_XY_P": 1}, "PX4"), Scenario(duration=5), unknown, budget=16)
    assert found.changes == {}
    assert "autotune" in found.next_flight
    assert "do not settle" in found.margin_text


@pytest.mark.parametrize(
    ("parameters", "firmware", "name"),
    [
        ({"MPC_XY_VEL_P": 0.09, "MPC_THR_HOVER": 0.5}, "PX4 1.9.2", "MPC_XY_VEL_P"),
        ({"MPC_XY_P": 3.0, "MPC_XY_VEL_D_ACC": 0}, "PX4 1.16.0", "MPC_XY_VEL_P_ACC"),
        ({"PSC_VELXY_P": 2.0}, "ArduCopter V4.5.7", "PSC_VELXY_P"),
        ({"PSC_NE_VEL_P": 2.0}, "ArduCopter V4.7.0", "PSC_NE_VEL_P"),
    ],
)
def test_any_point_changes_only_gains_within_their_ranges(parameters, firmware, name):
    start = ready(parameters, firmware)
    space, documented = GainSpace.around(start, (), False), start.law.documented(X500)
    loops, names = start.law.gains, set()
    for point in np.random.default_rng(0).normal(0, 2, (20, len(space.groups))):
        moved = space.controller(point)
        for key, value in moved.settings.items() - start.settings.items():
            assert documented[key].low <= value <= documented[key].high
            is_outer = key in loops["horizontal"] + loops["vertical"] + sum(LAGS.values(), ())
            assert is_outer or key in loops["attitude"] + loops["rate"]
            assert is_outer or value < start.settings[key]
        changes = ParameterTuning(Scenario(), start, moved, None, None, 1, 1).changes
        assert all(changes[key][0] == parameters[key] for key in changes.keys() & parameters.keys())
        names |= changes.keys()
    assert name in names
    assert len(with_stiffer_outer_loops(start, 2).settings.items() - start.settings.items()) >= 4


def standing(estimated=(0.1, 0.1), true=0.1, margins=WIDE):
    errors = Errors(np.array(estimated) * 0 + true, np.array(estimated), np.ones(2))
    return Standing(errors, errors, margins)


@pytest.mark.parametrize(
    ("after", "cause"),
    [
        (standing((0.05, 0.05), margins=replace(WIDE, lighter=False)), "margins"),
        (standing((0.05, 0.05), margins=replace(WIDE, delay=0.01)), "margins"),
        (standing((0.01, 0.11)), "worse"),
        (standing((0.01, np.nan)), "crash"),
        (standing((0.05, 0.05), true=0.11), "true error"),
        (standing((0.095, 0.095)), "less than 10%"),
    ],
)
def test_the_verdict_turns_down_gains_for_each_cause(after, cause):
    assert cause in objection(after, standing())
    assert objection(standing((0.05, 0.05)), standing()) is None


def test_parameters_alone_do_not_say_what_flies(tmp_path):
    (tmp_path / "drone.param").write_text("PSC_POSXY_P,1\n")
    with pytest.raises(InputError, match="--vehicle: is needed"):
        stillair.tune(tmp_path / "drone.param")
