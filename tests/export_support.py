"""Exported firmware, built against a stand-in for its autopilot and flown from Python."""

import ctypes
import os
import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import stillair
from stillair.api.common.request import Request
from stillair.exports.checks import cortex
from stillair.exports.checks.known_answers import known_answers
from stillair.exports.folder import write_folder
from stillair.exports.targets.c import controller_source
from stillair.exports.targets.registry import find_target

STAND_INS = Path(__file__).parent / "exports" / "stand_ins"
SHORT_HORIZON = {"stages": 6, "horizon": 0.6, "iterations": 3}
# The strictest of the warnings that the two autopilots' builds turn into errors.
WARNINGS = ["-Wall", "-Wextra", "-Wdouble-promotion", "-Wshadow", "-Wlogical-op", "-Werror"]
needs_emulator = pytest.mark.skipif(
    bool(cortex.missing_tools()) and "CI" not in os.environ, reason="no Arm tools or no unicorn"
)


def ready(name, vehicle="crazyflie", rate=None):
    """A controller to export. A compensator gets small random weights instead of a training."""
    request = Request.of(name, None).training_on("basic")  # as the stand-ins' physics is
    vehicle = stillair.load_vehicle(vehicle)
    predictive = "stages" in request.configure(vehicle, rate, None).settings
    ready = request.configure(vehicle, rate, SHORT_HORIZON if predictive else None)
    if not predictive:
        return request.complete(ready, 0, None)
    random, shapes = np.random.default_rng(0), ready.law.weight_shapes(vehicle)
    weights = {
        key: (0.1 * random.standard_normal(shape) / np.sqrt(shape[0])).astype(np.float32)
        for key, shape in shapes.items()
    }
    return replace(ready, weights=weights)


def exported_files(target, controller):
    """What an export would write, without its checks."""
    code = controller_source(controller, known_answers(controller), "stillair").files
    return find_target(target).files(controller, code)


def run(*command, folder):
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr[-3000:]


class Firmware:
    """An autopilot's export, compiled with the stand-in behind each header that it includes."""

    def __init__(self, target, controller, folder):
        write_folder(folder, exported_files(target, controller))
        self.vehicle, self.folder = controller.vehicle, folder / find_target(target).code_folder
        (self.glue,) = self.folder.glob("stillair_[am]*.c*")
        self.texts = {
            file.name: file.read_text() for file in [self.glue, *self.folder.glob("*.hpp")]
        }
        theirs = r'#include [<"](?!stillair|math|string|stdio|\w+\.hpp)(.*).'
        for header in re.findall(theirs, "".join(self.texts.values())):
            (self.folder / header).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / header).write_text(f'#include "{target}.h"\n')
        self.printed = [path for path in self.folder.glob("*.c") if path.with_suffix(".h").exists()]
        self._gcc("-c", *WARNINGS, "-Wbad-function-cast", *self.printed)
        self._gcc("-c", STAND_INS / (target + self.glue.suffix), "-o", "autopilot.o")
        self.library, self._copies = self.link("intact"), 0

    def _gcc(self, *arguments):
        run("g++" if "-shared" in arguments else "gcc", "-fPIC", "-fno-gnu-unique", "-I.",
            f"-I{STAND_INS}", *arguments, folder=self.folder)  # fmt: skip

    def link(self, name, right="", wrong=""):
        """Build the firmware, with one piece of the glue's text replaced."""
        assert any(right in text for text in self.texts.values())
        sources = self.folder / name
        sources.mkdir(exist_ok=True)
        for file, text in self.texts.items():
            (sources / file).write_text(text.replace(right, wrong, 1))
        self._gcc("-c", *WARNINGS, sources / self.glue.name, "-o", "glue.o")
        objects = ["glue.o", "autopilot.o", *(path.with_suffix(".o") for path in self.printed)]
        self._gcc("-shared", "-Wl,-Bsymbolic", *objects, "-o", f"{name}.so")
        return self.folder / f"{name}.so"

    def power_on(self, library=None):
        """Load a copy of its own, whose static variables start afresh."""
        self._copies += 1
        copy = shutil.copy(library or self.library, self.folder / f"copy{self._copies}.so")
        return Drone(ctypes.CDLL(str(copy)), self.vehicle)


class Drone:
    """The stand-in's variables by name, in the autopilot's own frames and units."""

    def __init__(self, library, vehicle):
        self.library, self.vehicle = library, vehicle
        side = vehicle.arm / np.sqrt(2)
        self.set(
            airframe=[vehicle.mass, *vehicle.inertia, side, vehicle.torque_ratio, vehicle.motor_lag]
        )

    def _array(self, name, size):
        return (ctypes.c_float * size).in_dll(self.library, name)

    def set(self, **values):
        for name, value in values.items():
            self._array(name, np.size(value))[:] = np.ravel(value).tolist()
        return self

    def get(self, name, size=1):
        return np.array(self._array(name, size), float).squeeze()

    def configure(self, **parameters):
        """Set PX4's parameters."""
        for name, value in parameters.items():
            self.library.set_parameter(name.encode(), ctypes.c_float(value))
        return self

    def face(self, yaw):
        return self.set(attitude=[np.cos(yaw / 2), 0, 0, np.sin(yaw / 2)])

    def fly(self, seconds):
        """Return a record with a row for every 10 ms. Angles are yaw, pitch and roll."""
        sizes = {"position": 3, "attitude": 4, "commands": 4, "builtin_flies": 1}
        rows = {name: [] for name in sizes}
        for _ in range(round(100 * seconds)):
            for _ in range(10):
                self.library.tick()
            for name, size in sizes.items():
                rows[name].append(self.get(name, size))
        record = {name: np.array(values) for name, values in rows.items()}
        turns = Rotation.from_quat(record["attitude"], scalar_first=True)
        return record | {"angles": turns.as_euler("ZYX")}


def farthest(record, place):
    return np.linalg.norm(record["position"] - place, axis=1).max()


def assert_no_kick(drone, **jump):
    """An estimator's jump leaves the motors calm, where the same error would saturate them."""
    before = drone.fly(0.5)["commands"].mean(axis=0)
    after = drone.set(**jump).fly(0.1)["commands"]
    assert np.abs(after - before).max() < 0.15 * before.mean()
