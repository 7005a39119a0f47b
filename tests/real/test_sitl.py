"""`sitl` in the real autopilots, whose programs STILLAIR_PX4 and STILLAIR_ARDUCOPTER name.

They listen on every interface, so run these in a network namespace that has only loopback.
"""

import os
import shlex
from pathlib import Path

import numpy as np
import pytest
from file_support import real_file
from support import make_vehicle, ring

import stillair
from stillair.logs.readers.reading import read_log

GUSTY = {"wind": 8, "turbulence": 0.15, "seed": 3}
CURVE = {"thrust_curve": [0.0, 3.0, 6.0]}
VEHICLES = {
    "quad": make_vehicle(**CURVE),
    "hexa": make_vehicle(mass=2.0, rotor=ring(6, 0.3), **CURVE),
}


@pytest.fixture(params=["px4", "arducopter"])
def real(request, tmp_path, monkeypatch):
    variable = f"STILLAIR_{request.param.upper()}"
    if variable not in os.environ:
        pytest.skip(f"{variable} names no build of the real autopilot")
    monkeypatch.chdir(tmp_path)
    return {"autopilot": request.param, "launch": Path(os.environ[variable])}


@pytest.mark.parametrize("vehicle", VEHICLES)
def test_it_flies_a_survey_from_the_ground_to_the_ground(real, vehicle):
    survey = real_file("trajectories/qgc_survey.plan")
    flight = stillair.sitl(**real, vehicle=VEHICLES[vehicle], path=survey, **GUSTY)
    corners = stillair.show("path", survey).source.motion.points[:, :3]
    path = flight.vector("")
    # Both turn early, within a radius of 2 m, and PX4 may be 1 m off in height by then.
    assert max(np.linalg.norm(path - corner, axis=1).min() for corner in corners) < 3
    assert flight.rmse_m < 1
    assert path[[0, -1], 2] == pytest.approx(0, abs=0.05)


def test_its_own_log_shows_the_error_that_we_report(real):
    log = "flight.ulg" if real["autopilot"] == "px4" else "flight.bin"
    gain = {"px4": "MPC_XY_P", "arducopter": "PSC_POSXY_P"}[real["autopilot"]]
    options = {"vehicle": VEHICLES["quad"], "duration": 40, "settings": {gain: 1.25}}
    flight = stillair.sitl(**real, log=log, **options, **GUSTY)
    logged = read_log(Path(log))
    assert logged.recording.parameters.at(1e9)[gain] == 1.25
    seen = stillair.observe(log, vehicle=VEHICLES["quad"]).to_dict()
    assert seen["tracking_rmse_m"] == pytest.approx(flight.estimated_rmse_m, rel=0.5)
    assert flight.estimator_rmse_m < 0.25


def test_a_gap_in_the_fixes_reaches_its_estimator(real):
    flight = stillair.sitl(**real, vehicle=VEHICLES["quad"], gps_gap="2,40", duration=40, **GUSTY)
    assert flight.crashed or any("stopped following" in note for note in flight.notes)


def test_it_flies_when_it_is_started_as_its_users_do(real):
    program = real["launch"]
    words = ["env", "PX4_SIM_MODEL=none_iris", program, program.parent.parent / "etc"]
    if real["autopilot"] == "arducopter":
        Path("copter.parm").write_text("".join(f"COMPASS_OFS{i}_X 1\n" for i in ("", 2, 3)))
        words = [program, "--model", "JSON", "--serial0", "tcp:0", "--defaults", "copter.parm"]
    launch = shlex.join(map(str, words))
    flight = stillair.sitl(real["autopilot"], launch=launch, vehicle=VEHICLES["hexa"], **GUSTY)
    assert flight.rmse_m < 0.5
    assert any(Path().glob("log/*/*.ulg")) or any(Path().glob("logs/*.BIN"))
