"""Which rotor each output drives, from each kind of log or file to each target."""

import re

import numpy as np
import pytest
from export_support import exported_files, ready
from log_writers import write_dataflash, write_ulog
from simulated_logs import simulated_log
from support import make_vehicle

import stillair
from stillair.control.controller_file import save_controller
from stillair.model.frames import named_layout

# Each motor's corner, as the signs of forward and left.
FRONT_RIGHT, REAR_RIGHT, REAR_LEFT, FRONT_LEFT = (1, -1), (-1, -1), (-1, 1), (1, 1)
CLOCKWISE = [FRONT_RIGHT, REAR_RIGHT, REAR_LEFT, FRONT_LEFT]
BETAFLIGHT = [REAR_RIGHT, FRONT_RIGHT, REAR_LEFT, FRONT_LEFT]
PX4_STANDARD = [FRONT_RIGHT, REAR_LEFT, FRONT_LEFT, REAR_RIGHT]
CLOCKWISE_ROTORS = [
    {"position": [0.2 * x for x in rotor.position], "spin": rotor.spin}
    for rotor in named_layout("quad clockwise")
]


def corners(target, vehicle):
    """Read the corner of each output from the written C."""
    files = exported_files(target, ready("se3", vehicle))
    text = "".join(files.values())
    places = re.findall(r"^ +\d +(\S+) +(\S+) +c?cw$", text, re.MULTILINE)
    order = re.search(r"define STILLAIR_ROTOR_OF_MOTOR \{(.*)\}", text)
    indices = map(int, order[1].split(",")) if order else range(len(places))
    return [tuple(np.sign(np.array(places[index], float))) for index in indices]


def identified(folder, autopilot, layout):
    """Log a flight as that autopilot would, and return the file that `identify` makes of it."""
    vehicle, log = simulated_log(folder / "flight", 7, named_layout(layout), seconds=15)
    imu = log.select("wx", "wy", "wz", "ax", "ay", "az").to_numpy() * [1, -1, -1, 1, -1, -1]
    times, commands = log["t"].to_numpy(), log.select("^u.$").to_numpy()
    if autopilot == "px4":
        parameters = {"MAV_TYPE": 2, "CA_ROTOR_COUNT": 4}
        for i, rotor in enumerate(vehicle.rotor):
            parameters[f"CA_ROTOR{i}_PX"] = rotor.position[0]
            parameters[f"CA_ROTOR{i}_PY"] = -rotor.position[1]
            parameters[f"CA_ROTOR{i}_KM"] = 0.05 if rotor.spin == "ccw" else -0.05
        topics = {
            "sensor_combined": ("float[3] gyro_rad;float[3] accelerometer_m_s2", imu),
            "actuator_motors": ("float[4] control", commands),
        }
        content = write_ulog(times, topics, parameters)
    else:
        messages = {
            "IMU": ("ffffff", "GyrX,GyrY,GyrZ,AccX,AccY,AccZ", imu),
            "RCOU": ("HHHH", "C1,C2,C3,C4", np.round(1000 + 1000 * commands)),
        }
        content = write_dataflash(times, messages, {"FRAME_CLASS": 1, "FRAME_TYPE": 12})
    (folder / "log").write_bytes(content)
    stillair.identify(folder / "log", mass=vehicle.mass, arm=vehicle.arm, out=folder / "drone.toml")
    return folder / "drone.toml"


@pytest.mark.parametrize(
    ("autopilot", "layout", "wired"),
    [("px4", "quad clockwise", CLOCKWISE), ("ardupilot", "quad betaflight", BETAFLIGHT)],
)
def test_the_order_in_a_log_is_kept(tmp_path, autopilot, layout, wired):
    file = identified(tmp_path, autopilot, layout)
    assert corners("px4", file) == corners("c", file) == wired
    save_controller(ready("se3", file), tmp_path / "se3.safetensors")
    stored = stillair.load_controller(tmp_path / "se3.safetensors").controller
    assert corners("px4", stored.vehicle) == wired


@pytest.mark.parametrize("order", [None, "standard", "listed"])
@pytest.mark.parametrize("shift", range(4))
def test_a_crazyflie_has_its_firmwares_order_whatever_the_file_says(order, shift):
    keys = stillair.load_vehicle("crazyflie").to_dict()
    keys |= {"rotor": keys["rotor"][shift:] + keys["rotor"][:shift], "motor_order": order}
    assert corners("crazyflie", keys) == CLOCKWISE


def test_a_typed_file_gets_px4s_standard_order_unless_it_says_otherwise():
    assert corners("px4", make_vehicle(rotor=CLOCKWISE_ROTORS)) == PX4_STANDARD
    assert corners("px4", make_vehicle(rotor=CLOCKWISE_ROTORS, motor_order="Listed")) == CLOCKWISE
