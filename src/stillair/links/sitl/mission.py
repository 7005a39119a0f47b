"""A MAVLink mission, made complete and sent to an autopilot, which flies it by itself."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from stillair.base.errors import InputError
from stillair.links.sitl.session import Session
from stillair.links.station import Message, mavlink
from stillair.model.paths.missions import mavlink_items as mav
from stillair.model.paths.missions.mavlink_flight import Mission, fly_mission
from stillair.model.paths.missions.mavlink_items import Command, Item
from stillair.model.paths.route import Route
from stillair.model.paths.take_off import ON_GROUND
from stillair.scenario.planned_path import PlannedPath

MAX_ITEMS = 700  # ArduCopter stores a few more.
SLOWEST_CLIMB = 0.7  # m/s, for the limit on a mission's time
CORNER_TIME = 6.0  # s, likewise
REACHED = 10.0  # m from a waypoint; at their defaults both autopilots turn within 2 m
SPACING = 0.25  # m between the points by which the nearest leg is found
GROUND_SPEED = 1  # in a change of speed


def _item(command: int, *params: float) -> Item:
    return Item("an added item", math.nan, command, mav.LOCAL_ENU, params)


def _from_ground_to_ground(items: list[Item], speed: float) -> list[Item]:
    """Begin with a take-off and the cruise `speed` [m/s], and end on the ground."""
    places = [item for item in items if item.command in mav.PLACES]
    take_off = places[0]
    if take_off.command not in mav.TAKEOFFS:
        take_off = _item(Command.TAKEOFF, 0, 0, 0, math.nan, 0, 0, places[0].params[6])
    cruise = _item(Command.CHANGE_SPEED, GROUND_SPEED, speed, -1, 0, 0, 0, 0)
    whole = [take_off, cruise, *(item for item in items if item is not take_off)]
    if whole[-1].command == Command.LOITER_FOREVER:
        whole[-1] = _item(Command.WAYPOINT, 0, 0, 0, math.nan, *whole[-1].params[4:])
    if whole[-1].command not in (*mav.LANDINGS, Command.RETURN):
        whole.append(_item(Command.LAND, 0, 0, 0, math.nan, *places[-1].params[4:]))
    return whole


def _longest_time(route: Route) -> float:
    """Allow twice the time at the planned speeds, and more for each corner, climb and descent."""
    assert route.speeds is not None
    legs = np.diff(route.points[:, :3], axis=0)
    level = (np.hypot(*legs[:, :2].T) / route.speeds[1:]).sum() + route.holds.sum()
    return 60 + 2 * level + CORNER_TIME * len(legs) + np.abs(legs[:, 2]).sum() / SLOWEST_CLIMB


@dataclass(frozen=True)
class WholeMission:
    """A mission from the ground to the ground. Places are in metres from home."""

    items: Sequence[Item]
    corners: np.ndarray  # m, of the straight legs that they describe
    longest: float  # s that any autopilot should need
    notes: list[str]

    @classmethod
    def of(cls, path: PlannedPath, autopilot: mav.Autopilot, time_scale: float) -> WholeMission:
        """Keep the items that shape the path, and add any missing take-off and landing."""
        assert path.source.local_items
        assert path.speed
        given, speed = path.source.local_items(), path.speed / time_scale
        shaping = set(Command) - mav.HARMLESS
        items = [item for item in given if item.command in shaping]
        aloft = [item for item in items if item.command in mav.PLACES - {*mav.DESCENTS}]
        if min(item.params[6] for item in aloft) <= ON_GROUND:
            raise InputError(f"{path.file}: goes as low as home; raise it with --take-off")
        if len(items := _from_ground_to_ground(items, speed)) > MAX_ITEMS:
            raise InputError(
                f"{path.file}: has {len(items)} steps, and an autopilot is sent at most "
                f"{MAX_ITEMS}; with --take-off 0 it is flown as a path"
            )
        mission = Mission(Path(path.file), items, None, speed, autopilot)
        whole = fly_mission(mission, path.source.format, None, []).from_ground
        assert whole
        assert isinstance(whole.motion, Route)
        left_out = sorted({item.command for item in given} - shaping - mav.HARMLESS)
        said = [mav.NOT_FLOWN.get(command, f"command {command}") for command in left_out]
        notes = ["A mission's error is the distance from its straight legs."]
        notes += [f"Not sent: {what}." for what in dict.fromkeys(said)]
        return cls(items, whole.motion.points[:, :3], _longest_time(whole.motion), notes)

    @cached_property
    def _points(self) -> tuple[KDTree, np.ndarray]:
        """Points along the legs, and the leg of each."""
        legs = np.diff(self.corners, axis=0)
        counts = np.ceil(np.linalg.norm(legs, axis=1) / SPACING).astype(int)
        leg = np.repeat(np.arange(len(legs)), counts)
        parts = np.concatenate([(np.arange(count) + 0.5) / count for count in counts])
        return KDTree(self.corners[leg] + parts[:, np.newaxis] * legs[leg]), leg

    def missed_by(self, positions: np.ndarray) -> bool:
        """Tell whether a flight never came near one of the waypoints [m]."""
        places = [
            item.params[4:]
            for item in self.items
            if item.command in mav.HOLDS and item.command in mav.PLACES
        ]
        return bool(places) and KDTree(positions).query(places)[0].max() > REACHED

    def nearest(self, positions: np.ndarray) -> np.ndarray:
        """Return the point on any leg that is nearest to each position [m]."""
        tree, legs = self._points
        leg = legs[tree.query(positions)[1]]
        start, span = self.corners[leg], self.corners[leg + 1] - self.corners[leg]
        along = ((positions - start) * span).sum(axis=1) / (span**2).sum(axis=1)
        return start + np.clip(along, 0, 1)[:, np.newaxis] * span


def _message(session: Session, number: int, item: Item) -> Message:
    frame, values = mavlink.MAV_FRAME_MISSION, list(item.params[:4])
    place: tuple[float, ...] = (0, 0, 0.0)
    if item.command in mav.PLACES:
        east, north, up = item.params[4:]
        degrees = session.autopilot.on_globe(east, north, session.station)
        frame = mavlink.MAV_FRAME_GLOBAL_RELATIVE_ALT_INT
        place = (*(round(1e7 * x) for x in degrees), 0.0 if item.command in mav.LANDINGS else up)
    # Only the fourth, a yaw, may be left open.
    values = [*np.nan_to_num(values[:3]), values[3] if item.command in mav.PLACES else 0.0]
    return mavlink.MAVLink_mission_item_int_message(
        *session.station.target, number, frame, item.command, number == 0, 1, *values, *place
    )


def upload(session: Session, mission: WholeMission) -> None:
    """Replace the autopilot's mission."""
    home = [_item(Command.WAYPOINT, *[0.0] * 7)] * session.autopilot.mission_starts_with_home
    items, station = [*home, *mission.items], session.station

    def answer(request: Message) -> None:
        if request.seq < len(items):
            station.send(_message(session, request.seq, items[request.seq]))

    station.listeners |= dict.fromkeys(("MISSION_REQUEST", "MISSION_REQUEST_INT"), answer)
    station.latest.pop("MISSION_ACK", None)
    station.send(mavlink.MAVLink_mission_count_message(*station.target, len(items)))
    session.until(10 + len(items), lambda: "MISSION_ACK" in station.latest, "take the mission")
    if result := station.latest["MISSION_ACK"].type:
        why = mavlink.enums["MAV_MISSION_RESULT"][result].name
        raise session.failure(f"{session.title} refused the mission with {why}")
