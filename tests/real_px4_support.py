"""Scripted flights in a real PX4, with an exported module or without."""

import os
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

from stillair.api.common.entrants import read_scene
from stillair.links.sitl.flight import hand_over, prepare
from stillair.links.sitl.pilot import Pilot
from stillair.links.sitl.plan import Plan
from stillair.links.sitl.px4 import Px4
from stillair.links.sitl.session import TURNS
from stillair.links.sitl.start import Start, connected
from stillair.links.station import mavlink

VEHICLES = Path(__file__).parent / "real" / "vehicles"
GUSTY = {"wind": 8, "turbulence": 0.2}
LOW, CENTRED, HIGH = 1000, 1500, 2000  # microseconds, on a radio's channel
STICKS = {"ROLL": 1, "PITCH": 2, "THROTTLE": 3, "YAW": 4}
KILL, AUX1 = 5, 6
RADIO = {
    "COM_RC_IN_MODE": 0,
    "RC_CHAN_CNT": 8,
    "RC_MAP_KILL_SW": KILL,
    "RC_MAP_AUX1": AUX1,
    **{f"RC_MAP_{stick}": channel for stick, channel in STICKS.items()},
}


def program(variable, content):
    if not os.environ.get(variable):
        pytest.skip(f"{variable} does not name {content}")
    return os.environ[variable]


class Trial:
    """A booted PX4, and a record of the modes that it goes through."""

    def __init__(self, session):
        self.session, self.pilot = session, Pilot(session)
        self.position = session.vehicle.truth("state.position")
        self.story = []  # Each is a mode, and whether it was armed.
        self.channels = dict.fromkeys(range(1, 9), CENTRED) | {KILL: LOW, AUX1: HIGH}
        session.station.listeners["HEARTBEAT"] = self._note_mode
        session.chores["radio"] = self._transmit
        self.pilot.watch()

    def _note_mode(self, _):
        state = (self.session.autopilot.mode_of(self.session.station), self.session.station.armed)
        if self.story[-1:] != [state]:
            self.story.append(state)

    def _transmit(self):
        if len(self.session.truths) % 2:
            station = self.session.station
            pulses = self.channels.values()
            station.send(mavlink.MAVLink_rc_channels_override_message(*station.target, *pulses))

    @property
    def module_flies(self):
        said = [text for text in self.session.station.texts if text.startswith("stillair")]
        return said[-1:] == ["stillair flies"]

    def fly_to(self, *place):
        """Take off, and go there on Offboard setpoints, which keep coming."""
        self.pilot.take_off()
        self.pilot.approach(np.array([*place, *[0.0] * 7]))

    def record(self, seconds):
        """Fly on, and return the true state at each turn."""
        self.session.run(seconds)
        rows = np.array(self.session.truths[-round(seconds * TURNS) :])
        fields = self.session.vehicle.truth_fields
        return {name: rows[:, at : at + size] for name, (at, size) in fields.items()}

    def around_each_step(self, before=None, after=None):
        """Tamper with the motors' signals before a step, or with the sensors after it."""
        vehicle = self.session.vehicle

        def step():
            if before:
                before(vehicle.signals)
            type(vehicle).step(vehicle)
            if after:
                after(vehicle.sensed)

        vehicle.step = step


@contextmanager
def in_px4(launch, module, settings=None, vehicle="quad", **options):
    scene, described = read_scene(
        {"sensors": "rtk"}, {"vehicle": VEHICLES / f"{vehicle}.toml"} | options, []
    )
    plan = Plan.of(Px4, scene, described, {}, RADIO | (settings or {}))
    with connected(plan, Start((launch,))) as (session, _):
        session.stops_at_crash = False
        prepare(session, plan, [])
        if module:
            hand_over(session)
        yield Trial(session)
