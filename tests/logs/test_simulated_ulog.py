"""`fly --out flight.ulg`: pyulog and our reader find in it the flight that was flown."""

from dataclasses import replace

import numpy as np
import pytest
from pyulog import ULog

import stillair
from stillair import InputError
from stillair.logs.diagnose.findings.finding import Evidence
from stillair.logs.diagnose.findings.thrust_floor import find_thrust_floor
from stillair.logs.readers.reading import read_log
from stillair.model.throttle import thrust_at
from stillair.report.ulog.flight import BOOT_TIME

SETTINGS = {"MPC_XY_P": 1.25, "THR_MDL_FAC": 0.3}


def fly(out, **options):
    flight = {"path": "circle", "size": 5, "speed": 2, "wind": 4, "yaw": 30, "sensors": "rtk"}
    return stillair.fly("px4", vehicle="x500", settings=SETTINGS, out=out, **flight | options)


def test_the_log_holds_the_flight_its_parameters_and_its_frame(tmp_path):
    flight = fly(tmp_path / "a.ulg")
    assert not ULog(str(tmp_path / "a.ulg")).file_corruption
    log = read_log(tmp_path / "a.ulg")
    assert not log.disagreements
    assert "simulated" in log.notes[0]
    assert {name: log.flown_parameters[name] for name in SETTINGS} == pytest.approx(SETTINGS)
    for ours, theirs in zip(flight.vehicle.rotor, log.recording.layout, strict=True):
        assert theirs.spin == ours.spin
        assert np.multiply(theirs.position, log.recording.arm) == pytest.approx(ours.position)

    time, rows = BOOT_TIME + flight.samples["t"][::50], slice(None, None, 50)
    for signal, prefix in (("position", "estimated_"), ("reference", "ref_"), ("rates", "w")):
        assert log.signals[signal].at(time) == pytest.approx(flight.vector(prefix)[rows], abs=1e-4)
    signals = log.recording.motor_signal(log.signals["motors"].at(time)[:, 0])
    thrusts = thrust_at(flight.vehicle.thrust_curve, signals)
    assert thrusts == pytest.approx(flight.samples["thrust_1"][rows], rel=1e-3)


def test_only_its_own_unedited_log_is_replaced(tmp_path):
    out = tmp_path / "a.ulg"
    for seed in (0, 1):
        fly(out, duration=5, seed=seed)
    edited = out.read_bytes()[:-1]
    out.write_bytes(edited)
    with pytest.raises(InputError, match="--overwrite"):
        fly(out)
    assert out.read_bytes() == edited


def test_another_controller_writes_no_px4_log(tmp_path):
    with pytest.raises(InputError, match="writes a CSV file"):
        stillair.fly("pid", out=tmp_path / "a.ulg")


@pytest.mark.parametrize(("floor", "found"), [(0.12, False), (0.5, True)])
def test_a_lowest_thrust_that_lifts_the_vehicle_is_found_in_its_log(floor, found, tmp_path):
    vehicle = replace(stillair.load_vehicle("x500"), mass=1.7)  # It hovers at 0.49.
    flight = {"path": "circle", "wind": 4, "sensors": "rtk", "lead_in": 0, "duration": 10}
    out = tmp_path / "a.ulg"
    stillair.fly("px4", vehicle=vehicle, settings={"MPC_THR_MIN": floor}, out=out, **flight)
    assert bool(find_thrust_floor(Evidence(read_log(out), None))) == found
