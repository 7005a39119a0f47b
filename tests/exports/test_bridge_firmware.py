"""The bridge's C, against the same block stepped from Python."""

import ctypes
import re
import subprocess

import numpy as np
import pytest
from bridge_support import eventful_messages
from export_support import WARNINGS, exported_files, needs_emulator, ready, run
from scipy.spatial.transform import Rotation

from stillair.exports.checks import cortex
from stillair.exports.folder import write_folder
from stillair.kernel import pack
from stillair.sim.bridged_pilot import BridgedPilot

# The structs are filled by their members' names, as an autopilot's glue does.
HARNESS = """
#include <string.h>
#include "stillair_bridge.h"
static stillair_bridge_t bridge;
void release(void) { stillair_bridge_release(&bridge); }
int landed(void) { return bridge.on_ground; }
int step(const float *e, const float *g, float *thrust) {
  stillair_estimate_t estimate = {.accel = {e[13], e[14], e[15]}, .accel_cutoff = e[16],
    .position_reset = e[17], .velocity_reset = e[18], .attitude_reset = e[19], .landed = e[20]};
  const stillair_goal_t goal = {.position = {g[0], g[1], g[2]}, .velocity = {g[3], g[4], g[5]},
    .acceleration = {g[6], g[7], g[8]}, .yaw = g[9], .yaw_rate = g[10], .age = g[11],
    .jerk = {g[12], g[13], g[14]}};
  memcpy(estimate.state, e, sizeof estimate.state);
  return stillair_bridge_step(&bridge, &estimate, &goal, thrust);
}
"""


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder, controller = tmp_path_factory.mktemp("bridge"), ready("se3")
    write_folder(folder, exported_files("crazyflie", controller) | {"harness.c": HARNESS})
    sources = ["harness.c", "stillair_bridge.c", "stillair.c"]
    flags = ["-std=c99", "-pedantic", *WARNINGS, "-shared", "-fPIC"]
    run("gcc", *flags, *sources, "-lm", "-o", "bridge.so", folder=folder)
    return controller, folder, ctypes.CDLL(str(folder / "bridge.so"))


def test_firmware_and_python_agree_through_jumps_faults_and_landings(built):
    controller, _, library = built
    pilot, thrust, seen = BridgedPilot(controller), (ctypes.c_float * 4)(), set()
    for seed in range(8):
        library.release()
        pilot.release()
        for estimate, goal in eventful_messages(seed, 1000):
            expected, sound = pilot.step(estimate, goal)
            floats = (pack(message).astype(np.float32).tobytes() for message in (estimate, goal))
            assert (library.step(*floats, thrust) & 1, library.landed()) == (sound, pilot.landed)
            assert np.abs(thrust - expected).max() < 2e-3 * controller.vehicle.max_thrust
            seen.add((sound, pilot.landed))
    assert len(seen) == 4


def test_the_helpers_for_headings_agree_with_scipy(built):
    library = built[2]
    library.stillair_yaw_of.restype = ctypes.c_float
    for turn in Rotation.random(50, rng=0):
        attitude, yaw = (
            (ctypes.c_float * 4)(*turn.as_quat(scalar_first=True)),
            turn.as_euler("ZYX")[0],
        )
        assert library.stillair_yaw_of(attitude) == pytest.approx(yaw, abs=1e-4)
        velocity = (ctypes.c_float * 2)(2, -1)
        library.stillair_from_heading(velocity, attitude)
        expected = Rotation.from_euler("z", yaw).apply([2, -1, 0])[:2]
        assert velocity[:] == pytest.approx(expected, abs=1e-3)


@needs_emulator
def test_it_keeps_its_budget_of_flash_and_stack_on_a_cortex_m4f(built):
    folder, flags = built[1], [*cortex.PROCESSOR, "-Os", "-fno-math-errno", "-fstack-usage"]
    run(f"{cortex.TOOLS}gcc", *flags, "-c", "stillair_bridge.c", folder=folder)
    sizes = subprocess.check_output([f"{cortex.TOOLS}size", folder / "stillair_bridge.o"])
    frames = re.findall(r"\t(\d+)\t", (folder / "stillair_bridge.su").read_text())
    assert int(sizes.split()[6]) <= 8500 and sum(map(int, frames)) <= 512
