"""What a path file holds, whatever its format, and the limits that every format keeps."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from stillair.base.errors import InputError
from stillair.model.paths.missions.mavlink_items import Item
from stillair.model.paths.route import Route
from stillair.model.paths.trajectory import MAX_SECONDS, Trajectory

MAX_REACH = 50_000  # m from the origin
MIN_STEP = 1e-5  # s between rows


@dataclass(frozen=True, eq=False)
class PathFile:
    """What a file holds: a motion with its own times, or a route that is yet to be timed."""

    format: str
    motion: Trajectory | Route = field(repr=False)
    rows: int  # waypoints, samples or pieces
    has_yaw: bool
    notes: list[str]
    has_home: bool = False  # whether its heights count from the ground at take-off
    is_table_of_points: bool = False
    takes_off_or_lands: bool = False
    from_ground: PathFile | None = None  # a mission's whole flight, if this is the part in the air
    local_items: Callable[[], list[Item]] | None = field(default=None, repr=False)  # of a mission


def check_size(path: Path, positions: np.ndarray, duration: float = 0.0) -> None:
    """Refuse positions [m] or a duration [s] past the limits."""
    if not np.abs(positions).max() <= MAX_REACH:
        raise InputError(f"{path}: reaches past the limit of {MAX_REACH // 1000} km")
    if not duration <= MAX_SECONDS:
        raise InputError(
            f"{path}: lasts {duration:.3g} s, over the limit of {MAX_SECONDS} s; "
            "if its times are not seconds, say so in the header, as in t_ms"
        )


def checked_route(path: Path, route: Route) -> Route:
    """Refuse a route that cannot be timed."""
    if (negative := ~(route.holds >= 0)).any():
        raise InputError(f"{path}: waypoint {negative.argmax() + 1}: the wait is negative")
    check_size(path, route.points[:, :3], route.holds.sum())
    if route.speeds is not None:
        wrong = (route.speeds < 0.001) | (route.speeds > 100)
        wrong[0] &= len(wrong) == 1  # No leg leads to the first waypoint.
        if wrong.any():
            number, speed = wrong.argmax() + 1, route.speeds[wrong][0]
            raise InputError(f"{path}: waypoint {number}: cannot be flown at {speed:g} m/s")
    if not (route.holds.any() or np.ptp(route.points, axis=0).any()):
        raise InputError(f"{path}: a path needs two or more different waypoints")
    return route


def mission_file(path: Path, kind: str, route: Route, notes: list[str]) -> PathFile:
    """Wrap a route whose positions count from home, and that has no yaw."""
    said = list(dict.fromkeys(notes))
    return PathFile(kind, checked_route(path, route), len(route.points), False, said, has_home=True)
