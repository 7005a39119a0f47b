"""Carrying out a MAVLink mission's items as an autopilot does."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np

from stillair.base.errors import InputError
from stillair.model.paths.globe import (
    OVER_TERRAIN,
    USUAL_CEILING,
    east_north,
    is_on_globe,
    unknown_home,
)
from stillair.model.paths.missions import mavlink_items as mav
from stillair.model.paths.missions.mavlink_items import Autopilot, Command, Item
from stillair.model.paths.route import Route
from stillair.model.paths.source import PathFile, mission_file
from stillair.model.paths.take_off import LANDING_SPEED, REST, SLOW_HEIGHT, WAIT

MAX_STEPS = 200_000  # items carried out, and waypoints made
POINTS_PER_TURN = 72
DEFAULT_RADIUS = 10.0  # m, ArduCopter's CIRCLE_RADIUS
SAME_SPOT = 5.0  # m, within which a take-off counts as from home
CLIMB_SPEED, DESCENT_SPEED, DEFAULT_SPEED_AGAIN = 2, 3, -2  # in a change of speed


@dataclass(frozen=True)
class Mission:
    """A mission as its file gives it."""

    path: Path
    items: Sequence[Item]
    home: Sequence[float] | None  # latitude and longitude in degrees, and m above the sea
    speed: float  # m/s
    autopilot: Autopilot


def _target(mission: Mission, jump: Item) -> int:
    """Return the index of the item that a jump leads to. Of equal tags, the first counts."""
    wanted, by_tag = jump.params[0], jump.command == Command.JUMP_TO_TAG
    for at, item in enumerate(mission.items):
        is_tag = item.command == Command.TAG and item.params[0] == wanted
        if is_tag if by_tag else item.number == wanted:
            return at
    kind = "tag" if by_tag else "item"
    raise InputError(
        f"{mission.path}: {jump.label}: jumps to {kind} {wanted:g}, which is not there"
    )


def _ends_mission(mission: Mission, at: int) -> bool:
    """Tell whether the flight ends with an item. After a landing it needs another take-off."""
    command = mission.items[at].command
    if command not in mav.LANDINGS:
        return command in (Command.RETURN, Command.LOITER_FOREVER)
    later = (mission.items[i].command for i in range(at + 1, len(mission.items)))
    following = next((x for x in later if x in mav.PLACES or x in mav.JUMPS), None)
    return following not in (*mav.TAKEOFFS, *mav.JUMPS) and mission.autopilot is not mav.PX4


def _in_order(mission: Mission, notes: list[str]) -> Iterator[Item]:
    """Yield the items as an autopilot carries them out, following jumps."""
    items, at = mission.items, 0
    jumps, targets, reached = [0] * len(items), dict[int, int](), set[int]()
    for _ in range(MAX_STEPS):
        if at == len(items):
            break
        item = items[at]
        reached.add(at)
        if item.command not in mav.JUMPS:
            yield item
            at = len(items) if _ends_mission(mission, at) else at + 1
            continue
        if at not in targets:
            targets[at] = _target(mission, item)
        if (repeats := item.params[1]) < 0 and not jumps[at]:
            notes.append(f"The endless jump of {item.label} is taken once.")
        jumps[at] += 1
        at = targets[at] if jumps[at] <= (1 if repeats < 0 else repeats) else at + 1
    else:
        raise InputError(f"{mission.path}: has more than {MAX_STEPS} steps, with its jumps")
    if missed := [x.label for i, x in enumerate(items) if i not in reached and x.is_on_globe]:
        notes.append(f"The flight never reaches {_first_of(missed)}.")


def _first_of(labels: Sequence[str]) -> str:
    return labels[0] + f" and {len(labels) - 1} more" * (len(labels) > 1)


def _home(mission: Mission, home_height: float | None, notes: list[str]) -> np.ndarray:
    """Return the stated home, or else the ground below the first waypoint."""
    home = np.array(mission.home or (0.0, 0.0, 0.0))
    home[:2] *= np.isfinite(home[:2]).all()  # Half a place is none.
    home = np.nan_to_num(home)
    is_stated = home.any()
    if not home[:2].any() and (placed := [item for item in mission.items if item.is_on_globe]):
        home[:2] = placed[0].params[4:6]
    if not is_on_globe(home[:2]):
        raise InputError(f"{mission.path}: its home is no latitude and longitude")
    aloft = (x for x in mission.items if x.command in mav.PLACES and x.command not in mav.DESCENTS)
    heights = [x.params[6] for x in aloft if x.frame in mav.ABOVE_SEA and abs(x.params[6]) > 0]
    if home_height is not None:
        home[2] = home_height
    elif heights and home[2] == 0:  # Ground stations write 0 where they have no map of heights.
        if not is_stated or min(heights) > USUAL_CEILING:
            raise unknown_home(mission.path)
        notes.append("Its home is at sea level. If that is wrong, give --home-height.")
    elif heights and max(heights) < home[2]:
        notes.append("Its heights above the sea all lie below home, so they are taken from home.")
        home[2] = 0
    return home


def _not_flown(item: Item, autopilot: Autopilot) -> Iterator[str]:
    """Name what an item does to a real flight that the path lacks."""
    command, (first, second, _, yaw) = item.command, item.params[:4]
    if command not in Command.__members__.values() and command not in mav.HARMLESS:
        yield mav.NOT_FLOWN.get(command, f"command {command}")
    if command == Command.SPLINE_WAYPOINT:
        yield "the curve of a spline, whose legs are straight here"
    if command == Command.PLACE_PAYLOAD:
        yield "the descent to place a payload"
    if command == Command.LOITER_FOREVER:
        yield "the endless loiter, where the path ends"
    if command == Command.DELAY and first < 0:
        yield "a wait until a time of day"
    if command == Command.CHANGE_SPEED and first in (CLIMB_SPEED, DESCENT_SPEED):
        yield "a change of the speed of climb or descent"
    if autopilot is mav.PX4:  # ArduCopter ignores these itself.
        if command in (Command.WAYPOINT, Command.LOITER_TIME) and math.isfinite(yaw):
            yield "a waypoint's yaw"
        if command == Command.WAYPOINT and second > 0:
            yield "turning early, at the acceptance radius"
        if item.pauses:
            yield "a pause for the operator"


@dataclass
class _Walk:
    """The waypoints of a mission so far, in metres from home."""

    mission: Mission
    home: np.ndarray  # latitude and longitude in degrees, and m above the sea
    speed: float  # m/s
    notes: list[str]
    rows: list[list[float]] = field(default_factory=list)  # x, y, z, hold, speed, its limit

    @property
    def here(self) -> np.ndarray:
        return np.array(self.rows[-1][:3] if self.rows else (0.0, 0.0, 0.0))

    def go(self, place: Sequence[float] | np.ndarray, hold: float = 0.0) -> None:
        self.rows.append([*place, hold, self.speed, math.inf])

    def error(self, item: Item, cause: str) -> InputError:
        return InputError(f"{self.mission.path}: {item.label}: {cause}")

    def place_of(self, item: Item) -> np.ndarray:
        x, y, z = item.params[4:]
        if item.frame in (mav.LOCAL_NED, mav.LOCAL_ENU):
            place = np.array([y, x, -z] if item.frame == mav.LOCAL_NED else [x, y, z])
        elif item.frame in (*mav.ABOVE_SEA, *mav.ABOVE_HOME, *mav.ABOVE_TERRAIN):
            if item.is_on_globe and not is_on_globe(np.array([x, y])):
                raise self.error(item, "is no latitude and longitude")
            if item.frame in mav.ABOVE_TERRAIN:
                self.notes.append(OVER_TERRAIN)
            level = east_north(np.array([x, y]), self.home[:2])[0] if item.is_on_globe else None
            # To ArduCopter, a height of zero means the present one.
            z = math.nan if z == 0 and self.mission.autopilot is not mav.PX4 else z
            height = z - self.home[2] * (item.frame in mav.ABOVE_SEA)
            place = np.r_[self.here[:2] if level is None else level, height]
        else:
            raise self.error(item, f"frame {item.frame} is not supported")
        if item.command in mav.DESCENTS:
            place[2] = math.nan
        return np.where(np.isnan(place), self.here, place)

    def orbit(self, item: Item) -> None:
        """Circle a place, clockwise if the radius is positive."""
        centre, (turns, _, radius) = self.place_of(item), np.nan_to_num(item.params[:3])
        if not 0 <= turns * POINTS_PER_TURN <= MAX_STEPS - len(self.rows):
            raise self.error(item, f"cannot fly {turns:g} turns")
        if radius == 0:
            radius = DEFAULT_RADIUS
            self.notes.append(f"A circle without a radius gets ArduCopter's default, {radius:g} m.")
        east, north, _ = self.here - centre
        swept = np.linspace(0, math.tau * turns, math.ceil(turns * POINTS_PER_TURN) + 1)
        for angle in math.atan2(north, east) - np.sign(radius) * swept:
            self.go(centre + abs(radius) * np.array([math.cos(angle), math.sin(angle), 0]))

    def fly_home(self) -> None:
        """Climb on the spot to the height of return, then fly level."""
        (east, north, up), autopilot = self.here, self.mission.autopilot
        height = autopilot.height_of_return(math.hypot(east, north), up)
        self.notes.append(
            f"It returns at {height:.3g} m, as {autopilot.name} does with the default "
            f"{autopilot.return_parameter} of {autopilot.return_height:g} m."
        )
        if height > up:
            self.go((east, north, height))
        self.go((0, 0, height))

    def change_speed(self, kind: float, speed: float) -> None:
        if kind not in (CLIMB_SPEED, DESCENT_SPEED):
            unchanged = self.mission.speed if speed == DEFAULT_SPEED_AGAIN else self.speed
            self.speed = speed if speed > 0 else unchanged

    def carry_out(self, item: Item) -> None:
        first, second = item.params[:2]
        hold = first if item.command in mav.HOLDS and first > 0 else 0.0
        if item.command in mav.TAKEOFFS and self.mission.autopilot is not mav.PX4:
            away = float(np.linalg.norm((self.place_of(item) - self.here)[:2]))
            if away > SAME_SPOT:
                self.notes.append(
                    f"The take-off of {item.label} is flown to its own place; ArduCopter climbs "
                    f"where it stands, {away:.0f} m from there."
                )
        if item.command == Command.LOITER_TURNS:
            self.orbit(item)
        elif item.command in mav.PLACES:
            self.go(self.place_of(item), hold)
        elif item.command == Command.CHANGE_SPEED:
            self.change_speed(first, second)
        elif self.rows and item.command == Command.DELAY:
            self.go(self.here, hold)
        elif self.rows and item.command == Command.RETURN:
            self.fly_home()


@dataclass
class _WalkFromGround(_Walk):
    """The same waypoints, with the climb of each take-off and the descent of each landing."""

    standing: bool = False
    last_height: float = 0.0  # m, from which it came down

    def go(self, place: Sequence[float] | np.ndarray, hold: float = 0.0) -> None:
        if self.standing and not np.array_equal(place, self.here):
            place = [*place[:2], place[2] or self.last_height]
            super().go([*self.here[:2], place[2]])
            self.standing = False
        super().go(place, hold)

    def land(self) -> None:
        east, north, self.last_height = self.here
        self.go((east, north, min(self.last_height, SLOW_HEIGHT)))
        self.rows.append([east, north, 0.0, REST, self.speed, LANDING_SPEED])
        self.standing = True

    def carry_out(self, item: Item) -> None:
        if item.command in mav.TAKEOFFS and not self.rows:
            self.go((0, 0, 0), WAIT)
            self.standing = True
        if item.command in mav.TAKEOFFS and self.standing and self.mission.autopilot is not mav.PX4:
            self.go([*self.here[:2], self.place_of(item)[2]])  # ArduCopter climbs where it stands.
        else:
            super().carry_out(item)
        if self.rows and not self.standing and item.command in (*mav.LANDINGS, Command.RETURN):
            self.land()


def _flown(walk: _Walk, kind: str, cruise: float | None = None) -> PathFile:
    mission, notes = walk.mission, walk.notes
    ignored: dict[str, dict[str, None]] = defaultdict(dict)  # the labels, in order, by the effect
    for item in list(_in_order(mission, notes)):
        walk.carry_out(item)
        for effect in _not_flown(item, mission.autopilot):
            ignored[effect][item.label] = None
    notes += [f"Not flown: {what} ({_first_of([*labels])})." for what, labels in ignored.items()]
    if not walk.rows:
        raise InputError(f"{mission.path}: the mission ends before its first waypoint")
    rows = np.array(walk.rows)
    if cruise:  # The first leg tells the cruise speed, even if it is only the climb.
        rows[:2, 4] = cruise
    points = np.c_[rows[:, :3], np.zeros(len(rows))]
    route = Route(points, rows[:, 3], rows[:, 4], speed_limits=rows[:, 5])
    return mission_file(mission.path, kind, route, notes)


def _local_items(mission: Mission, home: np.ndarray) -> list[Item]:
    """Return the items as they are carried out, with each place in metres from home."""
    walk, items = _Walk(mission, home, mission.speed, []), []
    for item in _in_order(mission, []):
        local = item
        if item.command in mav.PLACES:
            params = (*item.params[:4], *walk.place_of(item).tolist())
            local = replace(item, frame=mav.LOCAL_ENU, params=params)
        items.append(local)
        walk.carry_out(item)
    return items


def fly_mission(
    mission: Mission, kind: str, home_height: float | None, notes: list[str]
) -> PathFile:
    """Return the part of a mission that is flown in the air, and with it any whole flight."""
    commands = {item.command for item in mission.items}
    if not commands & (mav.PLACES - {*mav.TAKEOFFS, *mav.LANDINGS}):
        raise InputError(f"{mission.path}: the mission stores no waypoints")
    start = (mission, _home(mission, home_height, notes), mission.speed)
    walk = _Walk(*start, list(notes))
    local_items = partial(_local_items, mission, walk.home)
    aloft = replace(_flown(walk, kind), local_items=local_items)
    if not commands & {*mav.TAKEOFFS, *mav.LANDINGS, Command.RETURN}:
        return aloft
    whole = _flown(_WalkFromGround(*start, notes), kind, cruise=walk.rows[:2][-1][4])
    whole = replace(whole, takes_off_or_lands=True, local_items=local_items)
    return replace(aloft, from_ground=whole)
