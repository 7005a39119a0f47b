"""The files of a tuning: what changes, what undoes it, and the drag."""

from dataclasses import replace

import numpy as np
import pytest

from stillair.base.errors import InputError
from stillair.base.parameter_file import read_parameters
from stillair.control.controllers.stock.registry import twin_for
from stillair.exports.drag_parameters import DRAG_MODELS
from stillair.exports.parameters import ParameterOutputs
from stillair.model.vehicle_file import load_vehicle

PX4 = twin_for({"MPC_XY_P": 0.8, "MAV_SYS_ID": 4, "EKF2_MCOEF": 0.11}, "PX4 1.15.2")
GUESSED = load_vehicle({"mass": 2, "arm": 0.25, "max_thrust": 10})
MEASURED = replace(GUESSED, source=GUESSED.source | {"rotor_drag": "log", "body_drag": "log"})
STIFFER = {"MPC_XY_P": (0.8, 1.5)}


def write(out, changes=STIFFER, twin=PX4, vehicle=GUESSED, overwrite=False):
    return ParameterOutputs.checked("tune", out, [], overwrite).write(twin, changes, vehicle)


def values(path):
    return dict(read_parameters(path).values)


@pytest.mark.parametrize("name", ["tuned.params", "tuned.param", "tuned"])
def test_the_undo_file_restores_just_what_changes(tmp_path, name):
    paths = write(tmp_path / name)
    assert {*paths.values()} == {*tmp_path.iterdir()}
    assert (values(paths["tuned"]), values(paths["undo"])) == ({"MPC_XY_P": 1.5}, {"MPC_XY_P": 0.8})
    assert ("4\t1\tMPC_XY_P\t1.5\t9" in paths["tuned"].read_text()) == (name != "tuned.param")


def test_an_undo_file_is_never_replaced(tmp_path):
    out = tmp_path / "tuned.params"
    first = write(out)["undo"]
    original = first.read_bytes()
    assert write(out)["undo"] == first
    second = write(out, {"MPC_XY_P": (1.5, 1.9)}, overwrite=True)["undo"]
    assert (first.read_bytes(), values(second)) == (original, {"MPC_XY_P": 1.5})
    assert second.name in out.read_text()
    renamed = second.rename(tmp_path / "safe.params")
    first.write_text("MPC_XY_P,0.7")
    for path in (first, renamed):
        with pytest.raises(InputError, match="undo file"):
            write(path, overwrite=True)
    assert values(write(out)["undo"]) == {"MPC_XY_P": 0.8}
    assert values(first) == {"MPC_XY_P": 0.7}


@pytest.mark.parametrize("name", ["tuned.params", "tuned.drag.params"])
def test_a_file_of_the_users_is_kept(tmp_path, name):
    (tmp_path / name).write_text("MPC_XY_P,0.7")
    with pytest.raises(InputError, match="--overwrite"):
        write(tmp_path / "tuned.params")


def test_no_change_leaves_no_earlier_advice_in_the_file(tmp_path):
    drag = write(tmp_path / "tuned.params", vehicle=MEASURED)["drag"]
    assert values(write(tmp_path / "tuned.params", {})["tuned"]) == {}
    assert "EKF2" not in drag.read_text()


def test_a_guess_of_the_bodys_drag_is_not_written_as_measured():
    vehicle = replace(MEASURED, source=MEASURED.source | {"body_drag": "assumed"})
    found = DRAG_MODELS["px4"].values_for(vehicle, {"EKF2_BCOEF_X": 50, "EKF2_BCOEF_Y": 50})
    true = (vehicle.rotor_drag[0] * 6 + vehicle.body_drag[0] * 36) / vehicle.mass
    assert found == {"EKF2_MCOEF": pytest.approx((true - 1.225 * 36 / 100) / 6, abs=0.001)}


def test_only_measured_drag_is_written_and_in_files_of_its_own(tmp_path):
    assert "drag" not in write(tmp_path / "a.params")
    paths = write(tmp_path / "b.params", vehicle=MEASURED)
    assert values(paths["tuned"]).keys() == {"MPC_XY_P"}
    assert values(paths["drag"]).keys() == {"EKF2_MCOEF", "EKF2_BCOEF_X", "EKF2_BCOEF_Y"}
    assert values(paths["drag_undo"])["EKF2_MCOEF"] == 0.11
    old = twin_for({"PSC_POSXY_P": 1}, "ArduCopter V4.0.7")
    assert "drag" not in write(tmp_path / "c.param", {}, old, MEASURED)


@pytest.mark.parametrize("autopilot", DRAG_MODELS)
@pytest.mark.parametrize("body_drag", [0, 0.015, 0.06])
def test_the_estimator_predicts_the_vehicles_drag(autopilot, body_drag):
    vehicle = replace(MEASURED, body_drag=(body_drag,) * 3)
    model = DRAG_MODELS[autopilot]
    momentum, ballistic, _ = model.values_for(vehicle, model.factory_values).values()
    speeds = np.array([2.0, 6.0, 12.0] if body_drag == 0.015 else [6.0])
    true = (vehicle.rotor_drag[0] * speeds + body_drag * speeds**2) / vehicle.mass
    assert momentum * speeds + 1.225 * speeds**2 / (2 * ballistic) == pytest.approx(true, rel=0.01)
    assert 2 <= ballistic <= {"px4": 200, "arducopter": 1000}[autopilot]
