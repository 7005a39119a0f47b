"""All that is settled before an autopilot is started: its world, its task and its parameters."""

import math
import re
from dataclasses import dataclass, replace

import numpy as np

from stillair.base.errors import InputError
from stillair.links.sitl.autopilot import Autopilot, Parameters
from stillair.links.sitl.mission import WholeMission
from stillair.links.sitl.session import TURNS
from stillair.links.sitl.world import SPARE_TIME, StandingSetup
from stillair.model.vehicle import Vehicle
from stillair.model.wind.free_stream import USUAL_HEIGHT
from stillair.scenario.groups import LEAD_IN
from stillair.scenario.reference import reference_at, sortie
from stillair.scenario.schema import Scenario
from stillair.sim.setup import check_length, physics_rate

LOWEST_PATH = 0.5  # m
MAX_RATE = 2000  # Hz
NAME = re.compile(r"\w{1,16}", re.ASCII)


def _refuse_unusable(s: Scenario) -> None:
    own_start = [key for key in ("start", "start_tilt", "start_yaw") if np.any(getattr(s, key))]
    problems = {
        **dict.fromkeys(s.filter_settings, "the autopilot filters its own IMU; use --set"),
        **dict.fromkeys(own_start, "the flight starts on the ground, and the autopilot takes off"),
    }
    if not s.has_satellites:
        problems["sensors"] = f"an autopilot is given gps or rtk, not {s.sensors}"
    if s.ground == "none":
        problems["ground"] = "an autopilot needs a ground to take off from"
    if s.lead_in == 0:
        problems["lead_in"] = "should be at least 1 s, in which the autopilot joins the path"
    for key, cause in problems.items():
        raise InputError(f"--{key.replace('_', '-')}: {cause}")


def _check_rate(autopilot: type[Autopilot], rate: int) -> None:
    least = autopilot.usual_rate
    if rate not in range(least, MAX_RATE + 1) or rate % TURNS or 1_000_000 % rate:
        fitting = [x for x in range(least, MAX_RATE + 1, TURNS) if 1_000_000 % x == 0]
        choices = ", ".join(map(str, fitting))
        raise InputError(f"--rate: for {autopilot.kind.name}, choose from {choices}")


def _lift(s: Scenario, asked: float | None) -> float:
    """Return how far [m] the path is raised: as asked, or else if it is near the ground."""
    lowest = reference_at(s, np.arange(-s.lead_in_s, s.duration, 0.1))[:, 2].min()
    if asked is None:
        return USUAL_HEIGHT - min(lowest, 0.0) if lowest < LOWEST_PATH else 0.0
    if lowest + asked < LOWEST_PATH:
        least = math.ceil(10 * (LOWEST_PATH - lowest)) / 10
        raise InputError(
            f"--take-off: the path would be too near the ground; give {least:g} or more"
        )
    return asked


@dataclass(frozen=True)
class Plan:
    """One flight of a real autopilot."""

    autopilot: type[Autopilot]
    scenario: Scenario  # as it is scored; a mission's duration is known only afterwards
    setup: StandingSetup
    rate: int  # Hz, of the sensors
    mission: WholeMission | None
    chosen: Parameters  # by the user
    insisted: frozenset[str]  # the names of those that the autopilot must have
    notes: tuple[str, ...]

    @classmethod
    def of(
        cls,
        autopilot: type[Autopilot],
        scenario: Scenario,
        vehicle: Vehicle,
        loaded: Parameters,
        settings: Parameters,
        rate: int | None = None,
    ) -> Plan:
        """Check the input. Of the parameters `loaded` from a file, a board's own are left out."""
        _refuse_unusable(scenario)
        _check_rate(autopilot, rate := rate or autopilot.usual_rate)
        for name, value in settings.items():
            if not (NAME.fullmatch(name) and abs(value) < 2**32):
                raise InputError(f"--set: {name:.40}={value:g} is no parameter and its value")
        autopilot.motor_order(vehicle)
        kept = {name: x for name, x in loaded.items() if not re.match(autopilot.hardware, name)}
        notes = []
        if left_out := len(loaded) - len(kept):
            notes.append(
                f"{left_out} of the file's parameters describe a board, its sensors or its frame, "
                "and were not loaded. --set would set one."
            )
        path, mission, lift = scenario.files.path, None, 0.0
        scored = replace(scenario, take_off=None, ground=None, lead_in=scenario.lead_in or LEAD_IN)
        if path and path.source.local_items and scenario.take_off is None:
            mission = WholeMission.of(path, autopilot.kind, scenario.time_scale)
            length = mission.longest
            notes += mission.notes
            # Those say how our own controllers would fly it.
            scored = replace(scored, read=replace(scored.files, path=replace(path, notes=[])))  # type: ignore[call-arg]
        else:
            if scenario.take_off is not None:
                scored = replace(scored, duration=max(sortie(scenario).length, 1.0))
                scored = replace(scored, settle=min(scored.settle, scored.duration / 2))
            length, lift = scored.duration, _lift(scored, scenario.take_off)
        world = replace(
            scored, ground=scenario.ground or "rigid", duration=math.ceil(length) + SPARE_TIME
        )
        check_length(world, ticks := physics_rate([rate]))
        setup = StandingSetup(world, vehicle, ticks, ticks, raw_samples=True, lift=lift)
        chosen = kept | dict(settings)
        scored = replace(scored, take_off=lift, ground=scenario.ground, lead_in=scenario.lead_in)
        return cls(autopilot, scored, setup, rate, mission, chosen, frozenset(settings), (*notes,))

    @property
    def parameters(self) -> dict[str, float]:
        """Those of the simulated drone, and over them the user's."""
        own = self.autopilot.parameters(self.setup.vehicle, self.scenario, self.rate, self.chosen)
        return {**own, **self.chosen}
