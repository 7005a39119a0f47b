"""`sitl` against a stand-in on loopback. tests/real has the same against the real autopilots."""

import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from pymavlink.dialects.v20 import common as mav
from support import make_vehicle, ring

import stillair
from stillair import InputError, JobError
from stillair.links.sitl.arducopter import ArduCopter
from stillair.links.sitl.px4 import Px4
from stillair.links.sitl.start import on_one_core
from stillair.logs.readers.ardupilot_motors import frame_layout
from stillair.logs.readers.px4_frames import px4_frame
from stillair.report.csv.origin import written_by
from stillair.scenario.schema import Scenario

INSTANCE = 41  # far from the ports of a developer's own simulator
STAND_IN = [sys.executable, str(Path(__file__).with_name("stand_in.py"))]
STEADY = {"noise": 0, "vibration": 0, "unsteady": 0, "lead_in": 2, "settle": 0}
CLOCKWISE = [
    {"position": (0.141 * forward, 0.141 * left, 0), "spin": spin}
    for forward, left, spin in [(1, -1, "ccw"), (-1, -1, "cw"), (-1, 1, "ccw"), (1, 1, "cw")]
]
BUILD = {"inertia": (0.012, 0.012, 0.022), "torque_ratio": 0.016, "motor_lag": 0.02}


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("stillair.links.sitl.plan.USUAL_HEIGHT", 2.0)  # for a short climb
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    with on_one_core():
        yield


def sitl(name, fault="", vehicle=None, **options):
    launch = [*STAND_IN, name, str(INSTANCE), fault]
    vehicle = vehicle or make_vehicle(**BUILD)
    return stillair.sitl(
        name, launch=launch, instance=INSTANCE, vehicle=vehicle, **STEADY | options
    )


def plan_file(waypoints):
    """Waypoints are metres east, north and up from a home at the equator."""
    items = [
        {
            "command": 16,
            "frame": 3,
            "params": [0, 0, 0, None, north / 110574, 9 + east / 111319, up],
        }
        for east, north, up in waypoints
    ]
    items.insert(0, {"command": 530, "frame": 2, "params": [0, 2, 0, 0, 0, 0, 0]})
    mission = {"plannedHomePosition": [0, 9, 400], "hoverSpeed": 2, "items": items}
    Path("trip.plan").write_text(json.dumps({"fileType": "Plan", "mission": mission}))
    return "trip.plan"


def test_px4_flies_a_path_in_the_wind_of_fly_and_gets_its_parameters_back():
    Path("drone.params").write_text(
        "1\t1\tMPC_XY_P\t1.5\t9\n1\t1\tCAL_ACC0_ID\t5\t6\n1\t1\tMPC_GONE\t1\t9\n"
    )
    weather = {"wind": 4, "turbulence": 0.2, "seed": 5, "path": "circle", "duration": 4}
    flight = sitl(
        "px4",
        vehicle=make_vehicle(rotor=CLOCKWISE, motor_order="listed", **BUILD),
        params="drone.params",
        settings={"com_obl_rc_act": -1},
        out="flight.csv",
        report="flight.html",
        height=10,
        **weather,
    )
    rows = pl.read_csv("flight.csv")
    assert rows["t"].to_list() == pytest.approx(np.arange(200) / 50)
    assert written_by(Path("flight.csv")) == ["sitl"]
    offsets = flight.vector("") - flight.vector("ref_")
    assert flight.rmse_m == pytest.approx(np.sqrt((offsets**2).sum(axis=1).mean()))
    # A swapped axis, a lost origin or a wrong motor would each cost metres.
    assert flight.rmse_m < 0.15
    assert flight.estimator_rmse_m < 0.05
    assert np.abs(rows["estimated_qz"].abs() - rows["qz"].abs()).max() < 0.01
    assert 0.3 < flight.touchdown_speed_m_s < 1.5
    ours = stillair.fly("se3", vehicle=make_vehicle(), lead_in=2, settle=0, height=10, **weather)
    same_times = np.isin(ours.samples["t"].round(3), rows["t"].to_numpy().round(3))
    assert flight.vector("wind_") == pytest.approx(ours.vector("wind_")[same_times], abs=1e-4)
    assert flight.to_dict().keys() >= ours.to_dict().keys()
    changes = [line.split() for line in Path("changes.txt").read_text().splitlines()]
    history = {name: [float(x) for each, x in changes if each == name] for name, _ in changes}
    assert history["MPC_XY_P"] == pytest.approx([1.5, 0.95])
    assert history["COM_OBL_RC_ACT"] == [-1, 0]
    assert "CAL_ACC0_ID" not in history
    assert "This PX4 lacks MPC_GONE." in flight.notes


def test_arducopter_flies_a_mission_from_the_ground_to_the_ground():
    vehicle = make_vehicle(rotor=CLOCKWISE, **BUILD)
    flight = sitl("arducopter", vehicle=vehicle, path=plan_file([(3, 0, 2), (3, 4, 2)]))
    path = flight.vector("")
    assert path[0] == pytest.approx([0, 0, 0], abs=0.02)
    assert np.linalg.norm(path - [3, 0, 2], axis=1).min() < 0.4
    assert path[-1] == pytest.approx([3, 4, 0], abs=0.2)
    assert flight.rmse_m < 0.5  # The stand-in overshoots its corners.
    assert flight.scenario.duration == pytest.approx(len(path) / 50)


def test_a_mission_that_is_given_up_is_not_scored():
    with pytest.raises(JobError, match="gave up the mission"):
        sitl("px4", "gives up", path=plan_file([(1, 0, 1.5), (30, 0, 1.5)]))


def test_a_link_on_which_a_second_vehicle_answers_is_not_used(monkeypatch):
    monkeypatch.setattr("stillair.links.sitl.session.BOOT_TIME", 3)
    with pytest.raises(JobError, match=r"1 link\(s\) led to another vehicle"):
        sitl("px4", "shares a router")
    assert not Path("changes.txt").exists()


def test_a_lost_answer_is_sent_again():
    with pytest.raises(InputError, match="has no parameter"):
        sitl("arducopter", "loses an answer", settings={"NOTHING": 1})


def test_a_push_into_the_ground_is_a_crash_at_its_time():
    flight = sitl("px4", timed_force="0,0,-30,1,5")
    assert flight.crash_cause == "too_fast"
    assert 1.3 < flight.crash_time_s < 2
    assert flight.rmse_m is None


def test_a_vehicle_that_is_not_ours_is_only_asked_the_time():
    """It has our system's number, beats first and more often, and answers with its own clock."""
    heard, stop = set(), threading.Event()

    def stranger():
        codec, began = mav.MAVLink(None, 7, 1), time.monotonic_ns() - 10**12
        with socket.socket(type=socket.SOCK_DGRAM) as radio:
            radio.connect(("127.0.0.1", 14549))
            radio.settimeout(0.005)
            while not stop.is_set():
                with suppress(TimeoutError, ConnectionError):
                    radio.send(mav.MAVLink_heartbeat_message(2, 12, 0, 0, 0, 3).pack(codec))
                    for m in codec.parse_buffer(radio.recv(4096)):
                        heard.add(m.get_type())
                        clock = time.monotonic_ns() - began
                        radio.send(mav.MAVLink_timesync_message(clock, m.ts1).pack(codec))

    thread = threading.Thread(target=stranger)
    thread.start()
    try:
        with pytest.raises(InputError, match="this PX4 has no parameter MPC_NOTHING"):
            sitl("px4", settings={"MPC_NOTHING": 1})
    finally:
        stop.set()
        thread.join()
    assert heard == {"TIMESYNC"}


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("never arms", "refused to arm for 3 s of flight. It last said:\n  Preflight Fail: no com"),
        ("dies", "(closed its link to the simulator|ended, with status 1)"),
        ("falls silent", "no motor outputs for 0.2 s"),
    ],
)
def test_every_wait_ends_with_what_was_missing(fault, message, monkeypatch):
    monkeypatch.setattr("stillair.links.sitl.pilot.READY_TIME", 3)
    for name in ("PATIENCE", "DISARMED_PATIENCE", "LONGEST_SILENCE"):
        monkeypatch.setattr(f"stillair.links.sitl.px4.{name}", 0.2)
    with pytest.raises(JobError, match=message):
        sitl("px4", fault)


@pytest.mark.parametrize("name", ["px4", "arducopter"])
def test_an_autopilot_that_never_comes_is_named(name):
    with pytest.raises(JobError, match=r"came to the simulator's port within 0\.2 s\. Start it"):
        stillair.sitl(name, instance=INSTANCE, wait=0.2, vehicle=make_vehicle(), **STEADY)


def test_a_port_that_is_taken_is_named():
    with (
        socket.create_server(("127.0.0.1", 4560 + INSTANCE)),
        pytest.raises(JobError, match=r"cannot listen on 127\.0\.0\.1, port 4601"),
    ):
        sitl("px4")


def is_running(pid):
    with suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/stat").read_text().split()[2] != "Z"
    return False


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("ending", ["process.end()", "os.kill(os.getpid(), 9)"])
def test_what_was_launched_ends_with_all_that_it_started(ending):
    script = f"""
import os, time
from stillair.links.sitl.process import Process
process = Process(["sh", "-c", "sleep 60 & echo $$ $! > draft; mv draft pids; wait"], None, {{}})
while not os.path.exists("pids"):
    time.sleep(0.01)
{ending}
"""
    subprocess.run([sys.executable, "-c", script], check=False, timeout=60)
    pids, deadline = [*map(int, Path("pids").read_text().split())], time.monotonic() + 10
    while (left := [*filter(is_running, pids)]) and time.monotonic() < deadline:
        time.sleep(0.02)
    for pid in left:
        os.kill(pid, signal.SIGKILL)
    assert not left


@pytest.mark.parametrize("count", [4, 6, 8])
@pytest.mark.parametrize("seed", range(3))
def test_any_order_of_a_usual_frames_rotors_is_wired_to_the_right_motors(count, seed):
    rotors = np.random.default_rng(seed).permutation(ring(count, 0.3)).tolist()
    vehicle = make_vehicle(rotor=rotors)
    given = (vehicle, Scenario(sensors="rtk"), 800, {})
    readers = {Px4: lambda x, _: px4_frame(x, (1, 16, 0)).layout, ArduCopter: frame_layout}
    for autopilot, read in readers.items():
        believed = read(autopilot.parameters(*given), count)
        wired = [vehicle.rotor[i] for i in autopilot.motor_order(vehicle)]
        assert [x.spin for x in believed] == [x.spin for x in wired]
        places = np.array([[x.position for x in each] for each in (believed, wired)])
        assert places[0] == pytest.approx(places[1] / 0.3, abs=1e-6)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("betaflight", {}, "autopilot: unknown 'betaflight'"),
        ("px4", {"sensors": "mocap"}, "--sensors: an autopilot is given gps or rtk"),
        ("px4", {"gyro_cutoff": 30}, "--gyro-cutoff: the autopilot filters its own IMU"),
        ("px4", {"start": "1,0,0"}, "--start: the flight starts on the ground"),
        ("px4", {"take_off": 0.2}, "--take-off: .* give 0.5 or more"),
        ("px4", {"rate": 300}, "--rate: for PX4, choose from 250, 400, 500"),
        ("px4", {"launch": "px4 'x"}, "--launch: no closing quotation"),
        ("px4", {"launch": "make px4_sitl", "log": "a.ulg"}, "--log: needs --launch with only"),
        ("px4", {"launch": "px4", "log": "a.bin"}, "--log: writes a ULog file"),
        ("px4", {"settings": {"A; reboot": 1}}, "--set: .* is no parameter"),
        ("px4", {"params": "copter.param"}, "is for arducopter, not for px4"),
        ("arducopter", {"module": True}, "--module: is for PX4"),
        ("arducopter", {"vehicle": make_vehicle(rotor=ring(7, 0.3))}, "standard frames"),
    ],
)
def test_bad_input_is_refused_before_anything_starts(name, options, message):
    Path("copter.param").write_text("PSC_POSXY_P,1\n")
    with pytest.raises(InputError, match=message):
        stillair.sitl(name, **{"instance": INSTANCE, "wait": 0.1} | options)
