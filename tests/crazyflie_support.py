"""The real Crazyflie firmware's flight code with an exported app, flying our plant.

STILLAIR_CRAZYFLIE names a static library of the firmware's files that docs/export.md lists,
compiled for this computer with `FLAGS`, `-fPIC -ffunction-sections -fdata-sections` and
exports/real_crazyflie/portmacro.h. Of motors.c, only `motorsCompensateBatteryVoltage` is global.
A folder `include` beside the library holds all the headers, with the app's autoconf.h.
"""

import ctypes
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from export_support import run

from stillair.exports.targets.registry import find_target
from stillair.scenario.file import load_scenario
from stillair.sim.setup import FlightSetup
from stillair.sim.stepped import SteppedWorlds

LIBRARY = os.environ.get("STILLAIR_CRAZYFLIE")
BOARD = Path(__file__).parent / "exports" / "real_crazyflie"
FLAGS = ["-DCRAZYFLIE_FW", "-DSTM32F4XX", "-DSTM32F40_41xxx", "-DARM_MATH_CM4", "-D__fp16=_Float16"]
TICKS_PER_FIX = 20
HEIGHT = 1.5  # m
GO_TO = np.polynomial.Polynomial([0, 0, 0, 0, 35 / 16, -84 / 32, 70 / 64, -20 / 128])
needs_crazyflie = pytest.mark.skipif(
    not LIBRARY, reason="STILLAIR_CRAZYFLIE does not name a build of the real firmware"
)


def go_to(time, order=0):
    """The high-level commander's path of 1 m in 2 s, or one of its derivatives."""
    return GO_TO.deriv(order)(np.clip(time, 0, 2))


def link(app):
    """Link the app in a folder with the firmware, and return the shared library."""
    sources = [*app.glob("stillair*.c"), BOARD / "board.c", BOARD / "absent.c"]
    headers = [f"-I{BOARD}", f"-I{Path(LIBRARY).parent / 'include'}"]
    linking = ["-shared", "-Wl,-Bsymbolic,--gc-sections,--no-undefined", "-T", BOARD / "tables.ld"]
    run("gcc", "-w", "-fPIC", *FLAGS, *headers, *sources, LIBRARY, "-lm", *linking, "-o", "real.so",
        folder=app)  # fmt: skip
    return app / "real.so"


class RealCrazyflie:
    """One running copy of the firmware."""

    def __init__(self, library):
        copy = library.with_name(f"copy{len(list(library.parent.glob('copy*')))}.so")
        self.code = ctypes.CDLL(str(shutil.copy(library, copy)))
        self.code.logGetFloat.restype = ctypes.c_float
        self.imu, self.pose, self.thrusts = (
            np.ctypeslib.as_array((ctypes.c_float * size).in_dll(self.code, name))
            for name, size in (("imu", 6), ("pose", 7), ("thrusts", 4))
        )
        assert self.code.boot()

    def logged(self, group, *names):
        found = (self.code.logGetVarId(group.encode(), name.encode()) & 0xFFFF for name in names)
        return [self.code.logGetFloat(each) for each in found]


class Swarm:
    """Copies of the firmware, each in a world of its own. They start on the ground."""

    def __init__(self, library, controller, runs, sends="pose", **options):
        options = {"sensors": "mocap", "take_off": HEIGHT, "duration": 60, **options}
        setup = FlightSetup(
            load_scenario(None, options), controller.vehicle, 1000, 1000, (0.0,), True
        )
        self.worlds, self.sends = SteppedWorlds(setup, runs), f"send_{sends}"
        self.drones = [RealCrazyflie(library) for _ in range(runs)]
        self.rotors = np.argsort(find_target("crazyflie").motor_order(controller.vehicle))
        self.samples, self.ticks = self.worlds.reset(), 0

    def command(self, name, *numbers):
        """Call the high-level commander, as a packet from the radio would."""
        arguments = [each if each is False else ctypes.c_float(each) for each in numbers]
        for drone in self.drones:
            assert getattr(drone.code, f"crtpCommanderHighLevel{name}")(*arguments) == 0

    def fly(self, seconds):
        """Return each run's true state at the end of every 10 ms."""
        states = []
        for _ in range(round(1000 * seconds)):
            for drone, imu, fix in zip(self.drones, *self.samples, strict=True):
                drone.imu[:] = imu
                if self.ticks % TICKS_PER_FIX == 0 and fix[7]:
                    drone.pose[:] = fix[:7]
                    getattr(drone.code, self.sends)()
                drone.code.tick()
            thrusts = np.array([drone.thrusts for drone in self.drones])
            self.samples, self.ticks = self.worlds.advance(thrusts[:, self.rotors]), self.ticks + 1
            if self.ticks % 10 == 0:
                states.append(self.worlds.true_state)
        return np.array(states)

    def take_off(self):
        """Climb, and let everything settle."""
        self.fly(1)
        self.command("Takeoff", HEIGHT, 2)
        self.fly(3)
        self.command("GoTo", 0, 0, HEIGHT, 0, 1, False)
        self.fly(4)
        return self
