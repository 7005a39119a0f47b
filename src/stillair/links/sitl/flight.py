"""One whole flight of a real autopilot, from its start to its log."""

import math
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np

from stillair.base.errors import InputError, JobError
from stillair.base.outputs import Output
from stillair.base.progress import progress
from stillair.links.sitl.mission import WholeMission, upload
from stillair.links.sitl.parameters import restore_parameters, set_parameters
from stillair.links.sitl.pilot import GaveUpError, Pilot
from stillair.links.sitl.plan import Plan
from stillair.links.sitl.scoring import Outcome, RealAutopilot, scored_flight
from stillair.links.sitl.session import TURNS, CrashError, Session
from stillair.links.sitl.start import Start, connected
from stillair.sim.crashes import Cause
from stillair.studies.flight import Flight

MODULE_FLIES = "stillair flies"  # as it tells the pilot
UPTAKE_TIME = 1.5  # s; both look for a new frame once a second, and only while disarmed
LISTED = 6  # names or warnings in a note


def _some(names: list[str], joint: str = ", ") -> str:
    return joint.join(names[:LISTED]) + f" and {len(names) - LISTED} more" * (len(names) > LISTED)


def prepare(session: Session, plan: Plan, notes: list[str]) -> Mapping[str, float]:
    """Set the plan's parameters, and return the values that they had."""
    before = set_parameters(session, plan.parameters)
    session.run(UPTAKE_TIME)
    if unknown := sorted(plan.chosen.keys() - before.keys()):
        notes.append(f"This {session.title} lacks {_some(unknown)}.")
    return before


def hand_over(session: Session) -> None:
    """Start an exported module, and let it fly whatever a radio's switch would say."""
    if not set_parameters(session, {"STILLAIR_EN": 1, "STILLAIR_AUX": 0}):
        raise InputError("--module: this PX4 was built without a module that stillair exported")
    session.shell("stillair start")
    session.run(3.0)


def _fly_path(plan: Plan, pilot: Pilot, notes: list[str]) -> Outcome:
    lead_in, session = plan.setup.scenario.lead_in_s, pilot.session
    turns = np.arange(-lead_in * TURNS, math.ceil(plan.scenario.duration * TURNS))
    references = plan.setup.reference_at(turns / TURNS)
    pilot.take_off()
    pilot.approach(references[0])
    pilot.begin()
    with progress(f"flying {session.title}", len(turns)) as advance:
        pilot.follow(references, lambda: advance(1))
    outcome = Outcome(len(session.truths) - 1)
    if not session.is_in("guided"):
        notes.append(f"{session.title} had stopped following the path by its end.")
    try:
        pilot.land()
    except JobError as error:  # The path was flown, so its figures stand.
        notes.append(str(error))
    return outcome


def _fly_mission(plan: Plan, pilot: Pilot, mission: WholeMission) -> Outcome:
    session = pilot.session
    upload(session, mission)
    pilot.begin()
    session.run(plan.setup.scenario.lead_in_s)
    pilot.start_mission()
    position = session.vehicle.truth("state.position")
    first_turn = len(session.truths)
    with progress(f"flying {session.title}", round(mission.longest)) as advance:
        for _ in range(round(mission.longest)):
            if session.within(1.0, lambda: not session.station.armed):
                if mission.missed_by(np.array(session.truths[first_turn:])[:, :3]):
                    raise session.failure(f"{session.title} gave up the mission, and landed")
                return Outcome(len(session.truths))
            (nearest,) = mission.nearest(position[np.newaxis])
            if math.dist(position, nearest) > plan.scenario.crash_distance:
                raise GaveUpError(Cause.STRAYED)
            advance(1)
    raise session.failure(f"{session.title} did not end the mission in {mission.longest:.0f} s")


def _fly(plan: Plan, pilot: Pilot, notes: list[str]) -> Outcome:
    session = pilot.session
    try:
        pilot.watch()
        if plan.mission:
            return _fly_mission(plan, pilot, plan.mission)
        return _fly_path(plan, pilot, notes)
    except CrashError:
        if pilot.armed_at is None:
            raise JobError(
                f"the wind overturned the vehicle before {session.title} armed"
            ) from None
        return Outcome(len(session.truths), Cause(int(session.vehicle.truth("cause")[0])))
    except GaveUpError as error:
        return Outcome(len(session.truths), error.cause)


def _keep_log(session: Session, folder: Path, log: Output, notes: list[str]) -> None:
    logs = sorted(folder.glob(session.autopilot.log_pattern), key=lambda x: x.stat().st_size)
    if not logs:
        notes.append(f"{session.title} wrote no log; check the parameters of its logger.")
        return
    with log.writing() as draft:
        shutil.copyfile(logs[-1], draft)


def fly_real(plan: Plan, start: Start, module: bool, log: Output | None) -> Flight:
    """Fly a plan. An autopilot that goes on running gets its parameters back."""
    notes = list(plan.notes)
    with connected(plan, start) as (session, folder):
        try:
            before = prepare(session, plan, notes)
            if unknown := sorted(plan.insisted - before.keys()):
                raise InputError(f"--set: this {session.title} has no parameter {_some(unknown)}")
            if module:
                hand_over(session)
            session.pace = session.autopilot.logging_pace if log else None
            pilot = Pilot(session)
            outcome = _fly(plan, pilot, notes)
            if module and MODULE_FLIES not in session.station.texts:
                raise session.failure("the module never took over from PX4's controllers")
            if warnings := [*dict.fromkeys(session.station.warnings)]:
                notes.append(f"{session.title} warned: {_some(warnings, '; ')}")
        finally:
            session.stops_at_crash = False
            with suppress(JobError):
                session.shut_down()
                if not folder:
                    restore_parameters(session)
            if folder and log:
                _keep_log(session, folder, log, notes)
    label = plan.autopilot.name + " with the module" * module
    rate = plan.autopilot.loop_rate(plan.rate, plan.chosen)
    flown = {name: value for name, value in plan.parameters.items() if name in before}
    return scored_flight(plan, pilot, outcome, RealAutopilot(label, (), rate, flown, notes))
