"""A MAVLink mission, made complete and sent to an autopilot, which flies it by itself."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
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
SPACING = 0.25  # m between the points by which the nearest leg is found
GROUND_SPEED = 1  # in a change of speed


def _item(command: int, *params: float) -> Item:
    return Item("an added item", math.nan, command, mav.LOCAL_ENU, params)


@dataclass(frozen=True)
class WholeMission:
    """A mission from the ground to the ground. Places are in metres from home."""

    items: Sequence[Item]
    corners: np.ndarray  # m, of the straight legs that they describe
    longest: float  # s that any autopilot should need

    @classmethod
    def of(cls, path: PlannedPath, autopilot: mav.Autopilot, time_scale: float) -> WholeMission:
        """Leave out what does not change the flight, and add any missing take-off and landing."""
        assert path.source.local_items
        assert path.speed
        items = [
            replace(
                item,
                command=Command.WAYPOINT
                if item.command == Command.LOITER_FOREVER
                else item.command,
                pauses=False,
            )
            for item in path.source.local_items()
            if item.command in Command.__members__.values() and item.command != Command.TAG
        ]
        places = [item for item in items if item.command in mav.PLACES]
        if min(x.params[6] for x in places if x.command not in mav.DESCENTS) <= ON_GROUND:
            raise InputError(f"{path.file}: goes as low as home; raise it with --take-off")
        if places[0].command not in mav.TAKEOFFS:
            items.insert(0, _item(Command.TAKEOFF, 0, 0, 0, math.nan, 0, 0, places[0].params[6]))
        if items[-1].command not in (*mav.LANDINGS, Command.RETURN):
            items.append(_item(Command.LAND, 0, 0, 0, math.nan, *places[-1].params[4:]))
        speed = path.speed / time_scale
        first = next(i for i, item in enumerate(items) if item.command in mav.TAKEOFFS)
        cruise = [_item(Command.CHANGE_SPEED, GROUND_SPEED, speed, -1, 0, 0, 0, 0)]
        own = [item for item in items[:first] if item.command == Command.CHANGE_SPEED]
        items = [items[first], *cruise, *own, *items[first + 1 :]]
        if len(items) > MAX_ITEMS:
            raise InputError(
                f"{path.file}: has {len(items)} steps, and an autopilot is sent at most "
                f"{MAX_ITEMS}; with --take-off 0 it is flown as a path"
            )
        mission = Mission(Path(path.file), items, None, speed, autopilot)
        whole = fly_mission(mission, path.source.format, None, []).from_ground
        assert whole
        route = whole.motion
        assert isinstance(route, Route)
        corners = route.points[:, :3]
        legs = np.diff(corners, axis=0)
        speeds = route.speeds[1:] if route.speeds is not None else speed
        level = (np.hypot(*legs[:, :2].T) / speeds).sum() + route.holds.sum() + 3 * len(legs)
        return cls(items, corners, 60 + 2 * level + np.abs(legs[:, 2]).sum() / SLOWEST_CLIMB)

    def nearest(self, positions: np.ndarray) -> np.ndarray:
        """Return the point on any leg that is nearest to each position [m]."""
        starts, legs = self.corners[:-1], np.diff(self.corners, axis=0)
        lengths = np.linalg.norm(legs, axis=1)
        counts = np.ceil(lengths / SPACING).astype(int)
        leg_of = np.repeat(np.arange(len(legs)), counts)
        parts = np.concatenate([(np.arange(count) + 0.5) / count for count in counts])
        points = starts[leg_of] + parts[:, np.newaxis] * legs[leg_of]
        leg = leg_of[KDTree(points).query(positions)[1]]
        along = ((positions - starts[leg]) * legs[leg]).sum(axis=1) / lengths[leg] ** 2
        return starts[leg] + np.clip(along, 0, 1)[:, np.newaxis] * legs[leg]


def _message(session: Session, number: int, item: Item) -> Message:
    frame, place, values = mavlink.MAV_FRAME_MISSION, (0, 0, 0.0), list(item.params[:4])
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
