"""`replay` on simulated flights whose truth is known, and on real logs."""

import json
from dataclasses import replace

import pytest
from support import run_command

import stillair
from stillair import InputError
from stillair.logs.readers.reading import read_log
from stillair.logs.replay.result import replay_log

STIFFER = {"MPC_XY_P": 1.5, "MPC_XY_VEL_P_ACC": 3.0, "MPC_XY_VEL_I_ACC": 1.5}
GUSTS = {"path": "square", "size": 8, "speed": 3, "wind": 5, "turbulence": 0.15, "duration": 60}


@pytest.fixture(scope="module")
def flown(tmp_path_factory):
    log = tmp_path_factory.mktemp("replay") / "flight.ulg"
    vehicle = replace(stillair.load_vehicle("x500"), motor_lag=0.05, delay=0.004)
    return log, stillair.fly("px4", vehicle=vehicle, out=log, **GUSTS)


def test_one_log_predicts_a_second_flight_on_other_gains(flown, tmp_path):
    log, first = flown
    page = tmp_path / "page.html"
    changes = [word for name, x in STIFFER.items() for word in ("--set", f"{name}={x}")]
    said = json.loads(run_command("replay", log, *changes, "--json", "--report", page).stdout)
    second = stillair.fly("px4", vehicle=first.vehicle, settings=STIFFER, **GUSTS)
    same, stiffer = (result["rmse_m"] for result in said["results"])
    assert said["agrees"] is True
    assert (same, said["logged_rmse_m"]) == pytest.approx((first.rmse_m,) * 2, rel=0.1)
    assert stiffer == pytest.approx(second.rmse_m, rel=0.15)
    assert stiffer < 0.6 * same
    assert "The model agrees with the log." in page.read_text(encoding="utf-8")


@pytest.mark.parametrize("factor", [1, 3, 1 / 3])
def test_a_threefold_error_never_agrees_though_the_errors_may(flown, factor):
    log, true = read_log(flown[0]), flown[1].vehicle
    inertia = tuple(factor * x for x in true.inertia)
    for vehicle in (
        replace(true, motor_lag=factor * true.motor_lag),
        replace(true, inertia=inertia),
    ):
        result = replay_log(log, vehicle, {})
        assert (result.agrees is True) == (factor == 1), result.verdict


def test_an_autopilot_that_flew_other_gains_than_it_logged_disagrees(flown):
    log = read_log(flown[0])
    history = log.recording.parameters
    history = replace(history, initial={**history.initial, **STIFFER})
    log = replace(log, recording=replace(log.recording, parameters=history))
    result = replay_log(log, flown[1].vehicle, {})
    assert result.agrees is False
    assert "times the logged one, mostly horizontally" in result.verdict


def test_gains_that_crash_have_no_error(flown):
    wild = {"MPC_XY_VEL_P_ACC": 5, "MPC_XY_VEL_D_ACC": 2, "MC_ROLL_P": 12, "MC_ROLLRATE_P": 0.01}
    result = stillair.replay(flown[0], vehicle=flown[1].vehicle, settings=wild)
    assert result.to_dict()["results"][1] | {"controller": ""} == {
        "controller": "",
        "rmse_m": None,
        "crashed": True,
    }


@pytest.mark.slow
def test_a_real_log_is_predicted_or_said_to_disagree(real_data):
    result = stillair.replay(real_data / "ardupilot/copter_v4.5_25kg.bin")
    assert result.agrees is not False
    assert result.results[0].rmse_m == pytest.approx(result.logged_rmse_m, rel=0.25)
    old = stillair.replay(real_data / "ardupilot/copter_rtl.bin")
    assert old.agrees is False
    assert "firmware" in old.verdict


@pytest.mark.slow
def test_a_log_that_held_no_position_cannot_agree(real_data):
    result = stillair.replay(real_data / "px4/quad_v1.16_no_velocity.ulg")
    assert (result.agrees, result.logged_rmse_m, result.results[0].rmse_m) == (None, None, None)
    assert result.response.agrees is not False


def test_what_cannot_be_replayed_is_refused(real_data):
    with pytest.raises(InputError, match="needs a log of PX4"):
        stillair.replay(real_data / "crazyflie/B3_figure8_fast_rep1.csv")
    with pytest.raises(InputError, match="has 4 rotors, but the log 6"):
        stillair.replay(real_data / "sitl/px4-hexa-default.ulg", vehicle="x500")
