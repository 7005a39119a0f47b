"""The real Crazyflie firmware's flight code with an exported app, flying our plant.

STILLAIR_CRAZYFLIE names a static library of the firmware's files that docs/export.md lists,
compiled for this computer with `FLAGS`, `-fPIC -ffunction-sections -fdata-sections` and
real/crazyflie_board/portmacro.h. Of motors.c, only `motorsCompensateBatteryVoltage` is global.
A folder `include` beside the library holds all the headers, with the app's autoconf.h.
"""

import ctypes
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from export_support import exported_files, run

import stillair
from stillair.exports.folder import write_folder
from stillair.exports.targets.registry import find_target
from stillair.scenario.file import load_scenario
from stillair.sim.setup import FlightSetup
from stillair.sim.stepped import SteppedWorlds

LIBRARY = os.environ.get("STILLAIR_CRAZYFLIE")
BOARD = Path(__file__).parent / "real" / "crazyflie_board"
FLAGS = ["-DCRAZYFLIE_FW", "-DSTM32F4XX", "-DSTM32F40_41xxx", "-DARM_MATH_CM4", "-D__fp16=_Float16"]
TICKS_PER_FIX = 20
HEIGHT = 1.5  # m
SPOT = np.array([0, 0, HEIGHT])
GO_TO = np.polynomial.Polynomial([0, 0, 0, 0, 35 / 16, -84 / 32, 70 / 64, -20 / 128])
needs_crazyflie = pytest.mark.skipif(
    not LIBRARY, reason="STILLAIR_CRAZYFLIE does not name a build of the real firmware"
)


def go_to(time, order=0):
    """The high-level commander's path of 1 m in 2 s, or one of its derivatives."""
    return GO_TO.deriv(order)(np.clip(time, 0, 2))


def link(controller, app):
    """Export into the folder `app`, link that with the firmware, and return the shared library."""
    write_folder(app, exported_files("crazyflie", controller))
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

    def set(self, group, name, byte):
        for drone in self.drones:
            drone.code.set_parameter(group.encode(), name.encode(), byte)

    def logged(self, group, *names):
        return np.array([drone.logged(group, *names) for drone in self.drones])

    def fly(self, seconds, seen=True):
        """Return each run's true position at the end of every 10 ms."""
        states = []
        for _ in range(round(1000 * seconds)):
            for drone, imu, fix in zip(self.drones, *self.samples, strict=True):
                drone.imu[:] = imu
                if self.ticks % TICKS_PER_FIX == 0 and fix[7] and seen:
                    drone.pose[:] = fix[:7]
                    getattr(drone.code, self.sends)()
                drone.code.tick()
            thrusts = np.array([drone.thrusts for drone in self.drones])
            self.samples, self.ticks = self.worlds.advance(thrusts[:, self.rotors]), self.ticks + 1
            if self.ticks % 10 == 0:
                states.append(self.worlds.true_state[:, :3].copy())
        return np.array(states)

    def take_off(self):
        """Climb, and let everything settle."""
        self.fly(1)
        self.command("Takeoff", HEIGHT, 2)
        self.fly(3)
        self.command("GoTo", 0, 0, HEIGHT, 0, 1, False)
        self.fly(4)
        return self

    def hold_errors(self):
        """Return each run's RMSE [m] over 10 s."""
        return np.sqrt(np.square(self.fly(10) - SPOT).sum(axis=2).mean(axis=0))

    def go_to_errors(self):
        """Return each run's largest error [m] in a go-to, and the second after it."""
        self.command("GoTo", 1, 0, HEIGHT, 0, 2, False)
        path = SPOT + np.outer(go_to(np.arange(1, 301) / 100), [1, 0, 0])
        return np.linalg.norm(self.fly(3) - path[:, np.newaxis], axis=2).max(axis=0)


def predicted(controller, folder, **options):
    """Return what `compare` gives for the mean of a hold's errors, and of a go-to's."""
    names = [f"{axis}^{power}" for axis in ("x", "y", "z", "yaw") for power in range(8)]
    pieces = np.zeros((2, 33))
    pieces[:, 0], pieces[:, 17], pieces[0, 1:9], pieces[1, 1] = (2, 1), HEIGHT, GO_TO.coef, 1
    path = folder / "go_to.csv"
    np.savetxt(path, pieces, delimiter=",", header=",".join(["duration", *names]), comments="")
    options = {
        "sensors": "crazyflie",
        "settle": 0,
        "runs": 64,
        "vehicle": controller.vehicle,
        **options,
    }
    hold, leg = (
        stillair.compare([controller], **options, **case).by_run[controller.law.name]
        for case in ({"duration": 10}, {"path": path})
    )
    return hold["rmse_m"].mean(), leg["max_error_m"].mean()
