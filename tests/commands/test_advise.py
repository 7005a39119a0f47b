"""`advise`, on simulated logs of a vehicle whose truth is known."""

import json
from dataclasses import replace

import pytest

import stillair
from stillair import InputError
from stillair.advice.obstacles import obstacles_in
from stillair.api.common.formats import ULOG
from stillair.base.outputs import Output
from stillair.base.parameter_file import read_parameters
from stillair.logs.parameter_history import Change
from stillair.report.tables.advice import answer
from stillair.report.ulog.flight import write_flight_log

AIR = {"vehicle": "x500", "wind": 6, "turbulence": 0.2, "sensors": "rtk"}
LEGS = {"path": "square", "size": 20, "speed": 4, "duration": 40}


def headings(advice):
    return [passage.heading for passage in answer(advice)]


@pytest.mark.slow
def test_the_advised_file_holds_the_true_vehicle_better_by_about_what_was_promised(tmp_path):
    log, out, page = (tmp_path / name for name in ("a.ulg", "a.params", "a.html"))
    stillair.fly("px4", out=log, **AIR | LEGS | {"duration": 90})
    advice = stillair.advise(log, out=out, report=page)
    assert read_parameters(out).values == {name: to for name, (_, to) in advice.changes.items()}
    flown = stillair.compare(["px4", out], runs=32, seed=7, **AIR)
    before, after = (result.estimated_rmse_m for result in flown.results)
    assert after < 0.7 * before
    assert advice.rmse_after_m / advice.rmse_before_m == pytest.approx(after / before, rel=0.3)
    assert advice.wind_limit_m_s >= 6
    assert headings(advice)[1:6] == [
        *("What is wrong", "What to change", "What that will gain"),
        *("How sure this is", "How to try it safely"),
    ]
    body = page.read_text("utf-8").partition("<body>")[2]
    assert body.index(str(advice.files["undo"])) < body.index("<figure>")
    assert json.loads(json.dumps(advice.to_dict(), allow_nan=False))["changes"]


def test_a_hardware_fault_gets_no_gains_and_leaves_no_earlier_advice(tmp_path):
    log, out = tmp_path / "a.ulg", tmp_path / "a.params"
    stillair.fly("px4", out=log, com_offset=(0.12, 0), **AIR | LEGS)
    out.write_text("1\t1\tMPC_XY_P\t2\t9\n")
    advice = stillair.advise(log, out=out, wind_limit=False, overwrite=True)
    assert headings(advice)[0] == "Repair the drone first: motor imbalance"
    assert (advice.changes, advice.rmse_after_m, advice.files) == ({}, None, {})
    assert "MPC" not in out.read_text()
    assert json.dumps(advice.to_dict(), allow_nan=False)
    with pytest.raises(stillair.JobError, match="because the drone has a hardware fault"):
        stillair.tune(log)
    logged = advice.observation.log
    history = logged.recording.parameters
    for name, stops in [("MC_ROLLRATE_P", True), ("MC_AT_START", False)]:
        later = replace(history, changes=(Change(1e4, name, 0.3),))  # after the landing
        retuned = replace(logged, recording=replace(logged.recording, parameters=later))
        kinds = [each.kind for each in obstacles_in(replace(advice.observation, log=retuned))]
        assert ("retuned" in kinds) == stops


def test_a_log_that_the_model_cannot_fly_again_gets_no_gains_and_no_wind_limit(tmp_path):
    log, out = tmp_path / "a.ulg", tmp_path / "a.params"
    flight = stillair.fly("px4", **AIR | LEGS)
    ready = flight.entrant.first
    claimed = replace(ready, settings=ready.settings | {"MPC_XY_P": 2, "MPC_XY_VEL_P_ACC": 4})
    mislabelled = replace(flight, entrant=replace(flight.entrant, copies=[claimed]))
    write_flight_log(mislabelled, Output(log, "--out", ULOG, "fly", False))
    advice = stillair.advise(log, out=out)
    assert [obstacle.kind for obstacle in advice.obstacles] == ["disagrees"]
    assert (advice.changes, advice.wind_limit_m_s) == ({}, None)
    assert not out.exists()


def test_a_log_without_an_autopilot_is_only_reviewed(tmp_path):
    stillair.fly("se3", physics="basic", out=tmp_path / "a.csv")
    advice = stillair.advise(tmp_path / "a.csv")
    assert [obstacle.kind for obstacle in advice.obstacles] == ["no_autopilot"]
    assert headings(advice) == ["Change no gains yet", "What is wrong", "What to do"]


@pytest.mark.parametrize(
    ("options", "message"),
    [({"mass": 2000}, "--mass"), ({"budget": 1}, "--budget"), ({"out": "a.csv"}, "--out")],
)
def test_bad_input_is_named_before_the_log_is_read(options, message):
    with pytest.raises(InputError, match=message):
        stillair.advise("absent.ulg", **options)
