"""A scenario: the one list of settings behind options, keyword arguments and scenario files."""

import dataclasses
import os
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from stillair.base.errors import InputError, suggest
from stillair.base.files import FileName, as_path, name_or_file
from stillair.base.schema import STRICT, entry, parse, read_toml

if TYPE_CHECKING:
    from stillair.model.imported.wind_file import RecordedWind
    from stillair.model.vehicle import Vehicle
    from stillair.sim.planned_path import PlannedPath

MIN_DURATION, MAX_DURATION = 0.05, 7200  # s
MAX_SEED = 2**32 - 1
MAX_FORCE = 1e5  # N
MAX_JUMP = 1e4  # m
SENSORS = ("ideal", "mocap", "gps")
# Their numbers may come as one text, with commas.
LISTS = ("force", "start", "com_offset", "gps_gap", "gps_jump")


@dataclass(frozen=True)
class TimedForce:
    """A world-frame force [N] that acts from `start` to `end` [s]."""

    __pydantic_config__ = STRICT
    force: tuple[float, float, float]
    start: float = entry(ge=0)
    end: float = entry(gt=0)


@dataclass(frozen=True)
class Files:
    """What a scenario's path and wind files hold."""

    path: "PlannedPath | None" = None
    wind: "RecordedWind | None" = None
    implied: tuple[str, ...] = ()  # the settings that came from them, not from the user

    @property
    def names(self) -> list[str]:
        """The files, which no output may replace."""
        return [read.file for read in (self.path, self.wind) if read]


@dataclass(frozen=True)
class Scenario:
    """Everything about a flight but its controller. Each field is an option and a file key."""

    __pydantic_config__ = STRICT

    vehicle: str | None = entry(
        None, "A preset or a vehicle file. Default: a controller file's own, or quad-665g."
    )
    path: str = entry("hover", "hover, square, circle, hexagon, figure8 or a file.")
    size: float = entry(2.0, "m: circle radius, polygon side, figure8 half-width.", ge=0.01, le=2e4)
    speed: float = entry(1.0, "m/s along the path; a mission has its own.", ge=0.001, le=100)
    time_scale: float = entry(1.0, "A file's path takes this many times as long.", ge=0.01, le=100)
    yaw: float | Literal["forward", "path"] = entry(
        0.0, "Degrees from east toward north, 'forward', or 'path' for its file's own."
    )
    yaw_rate: float = entry(0.0, "Degrees per second, added to a fixed yaw.", ge=-360, le=360)

    reference: Literal["full", "position"] = entry(
        "full", "full, or position: no velocity or acceleration, as with plain waypoints."
    )
    sensors: str = entry(
        "ideal", "ideal: the true state. mocap or gps: a Kalman filter's estimate, with an IMU."
    )
    noise: float | None = entry(
        None, "Scales sensor errors; 1 is typical. Default: 0 if ideal, else 1.", ge=0, le=100
    )
    vibration: float = entry(1.0, "Scales the rotors' shaking of the IMU.", ge=0, le=20)
    gps_gap: tuple[float, float] | None = entry(None, "START,END: no GPS between two times in s.")
    gps_jump: tuple[float, float, float, float, float] | None = entry(
        None, "X,Y,Z,START,END: GPS is off by this many m between two times in s."
    )

    wind: float = entry(0.0, "Mean wind in m/s, or a file of recorded wind.", ge=0, le=100)
    wind_file: str | None = entry(None, "Recorded wind, to which a number in --wind is added.")
    wind_start: float = entry(0.0, "s into the recorded wind at which the flight starts.", ge=0)
    wind_from: float = entry(
        270.0, "Compass bearing it blows from; 270 pushes to +x.", ge=-360, le=360
    )
    turbulence: float = entry(0.0, "Dryden intensity: deviation over mean speed.", ge=0, le=1)
    height: float = entry(10.0, "m above ground; sets the turbulence's scales.", ge=1, le=300)
    gust: float = entry(0.0, "Peak of one-minus-cosine gusts in m/s.", ge=0, le=100)
    gust_duration: float = entry(2.0, "s that a gust lasts.", ge=0.05, le=MAX_DURATION)
    gust_interval: float = entry(
        6.0, "s from one gust's start to the next's.", gt=0, le=MAX_DURATION
    )
    force: tuple[float, float, float] = entry((0.0, 0.0, 0.0), "X,Y,Z: a constant force in N.")
    timed_force: tuple[TimedForce, ...] = entry(
        (), "X,Y,Z,START,END: a force in N between two times in s. Repeatable.", max_length=1000
    )
    force_pulses: float = entry(
        0.0, "N: random 0.5 s pushes of up to this size.", ge=0, le=MAX_FORCE
    )
    rotor_pulses: float = entry(
        0.0, "Random 0.5 s offsets on each rotor, up to this part of full thrust.", ge=0, le=1
    )

    mass_scale: float = entry(1.0, "True mass over the vehicle's.", ge=0.2, le=5)
    inertia_scale: float = entry(1.0, "True inertia over the vehicle's.", ge=0.2, le=5)
    thrust_scale: float = entry(1.0, "True thrust over the commanded.", ge=0.2, le=5)
    lag_scale: float = entry(1.0, "True motor lag over the vehicle's.", ge=0, le=20)
    drag_scale: float = entry(1.0, "True drag over the vehicle's.", ge=0, le=10)
    com_offset: tuple[float, float] = entry(
        (0.0, 0.0), "FORWARD,LEFT: shift of the centre of mass, as fractions of the arm."
    )
    delay: float = entry(0.0, "s of extra delay from command to motors.", ge=0, le=0.2)

    start: tuple[float, float, float] = entry((0.0, 0.0, 0.0), "X,Y,Z: start this far off, in m.")
    start_tilt: float = entry(0.0, "Degrees of roll at the start.", ge=-180, le=180)
    start_yaw: float = entry(0.0, "Degrees off the path's yaw at the start.", ge=-360, le=360)
    crash_distance: float = entry(30.0, "m of error that count as a crash.", gt=0, le=1e4)
    duration: float = entry(
        20.0, "s of flight; a file's path sets its own.", ge=MIN_DURATION, le=MAX_DURATION
    )
    settle: float = entry(4.0, "s at the start that are not scored.", ge=0)
    seed: int = entry(0, "Fixes the turbulence, pulses and noise.", ge=0, le=MAX_SEED)

    @property
    def files(self) -> Files:
        """What its path and wind files hold, if it has any."""
        return Files()

    @property
    def notes(self) -> list[str]:
        """What a reader of a flight's figures should know about its files."""
        path, wind, notes = self.files.path, self.files.wind, []
        if path:
            notes += [f"{path.file}: {note}" for note in path.notes] + path.problems
            if self.size != Scenario.size:
                notes.append("--size is for the built-in paths; a file's path keeps its own.")
            if self.duration > path.duration_s + 0.01:
                notes.append(f"The path ends at {path.duration_s:.4g} s, and the vehicle stops.")
        if wind:
            notes += [f"{wind.file}: {note}" for note in wind.notes]
            if self.wind_start + self.duration > wind.duration_s + 0.1:
                notes.append(
                    f"The recorded wind ends {wind.duration_s - self.wind_start:.4g} s into the "
                    "flight; from there it plays backward, and so on."
                )
        return notes

    @property
    def is_random(self) -> bool:
        """Whether one run differs from another."""
        return self.has_estimator or self.noise_level > 0 or self.turbulence > 0 or self.has_pulses

    @property
    def has_estimator(self) -> bool:
        """Whether controllers fly on an estimate from real sensors."""
        return self.sensors != "ideal"

    @property
    def noise_level(self) -> float:
        """`noise`, or the sensors' own level where it is not given."""
        return float(self.has_estimator) if self.noise is None else self.noise

    @property
    def has_pulses(self) -> bool:
        """Whether random pulses act on the rotors or the body."""
        return self.force_pulses > 0 or self.rotor_pulses > 0

    def to_dict(self) -> dict[str, Any]:
        """Return every setting, under its key in a scenario file."""
        return _settings(self) | {"noise": self.noise_level}


@dataclass(frozen=True)
class _ScenarioWithFiles(Scenario):
    """The files are read once, and go along with every `replace` of the scenario."""

    read: Files = dataclasses.field(default=Files(), compare=False, repr=False)

    @property
    def files(self) -> Files:
        return self.read


def _settings(scenario: Scenario) -> dict[str, Any]:
    own = {field.name: getattr(scenario, field.name) for field in dataclasses.fields(Scenario)}
    return dataclasses.asdict(Scenario(**own))


def _chosen(scenario: Scenario) -> dict[str, Any]:
    """Return the settings that are no defaults, so that another file can imply its own."""
    settings, implied = _settings(scenario), scenario.files.implied
    if scenario.files.names:
        return {key: value for key, value in settings.items() if key not in implied}
    return {key: value for key, value in settings.items() if value != getattr(Scenario, key)}


def load_scenario(
    base: FileName | Scenario | Mapping[str, Any] | None,
    options: Mapping[str, Any],
    find_vehicle: "Callable[[str | None], Vehicle] | None" = None,
) -> Scenario:
    """Combine a scenario or its file with options, which override it unless they are None.

    A file's path is timed for the vehicle that `find_vehicle` makes of the scenario's.
    """
    given = _as_typed({key: value for key, value in options.items() if value is not None})
    if "wind" in given:
        given.setdefault("wind_file", None)
    if base is None or isinstance(base, Scenario | Mapping):
        stored: dict[str, Any] = {}
        values = _chosen(base) if isinstance(base, Scenario) else base or {}
        given = _as_typed(values) | given
    else:
        stored = _read(as_path(base, "--scenario"))
    scenario = _read_files(parse(Scenario, stored | given), {*stored, *given}, find_vehicle)
    if problem := _problem(scenario):
        key, cause = problem
        key = "settle" if key == "duration" and key not in stored | given else key
        place = f"{base}: {key}" if key in stored.keys() - given else f"--{key.replace('_', '-')}"
        raise InputError(f"{place}: {cause}")
    return scenario


def _read_files(
    s: Scenario, chosen: set[str], find_vehicle: "Callable[[str | None], Vehicle] | None"
) -> Scenario:
    """Read the path and wind files, and let them set what the user has not `chosen`."""
    # Late, because `--help` lists the fields above, and a plain flight needs no SciPy or polars.
    from stillair.model.paths import PATHS

    path, wind = None, None
    implied: dict[str, Any] = {}
    if isinstance(named := name_or_file(s.path, PATHS, "--path"), str):
        s = dataclasses.replace(s, path=named)
    else:
        from stillair.model.vehicle_file import DEFAULT_VEHICLE, load_vehicle
        from stillair.sim.planned_path import plan_path

        vehicle = (find_vehicle or (lambda name: load_vehicle(name or DEFAULT_VEHICLE)))(s.vehicle)
        path = plan_path(named, vehicle, s.speed if "speed" in chosen else None, s.time_scale)
        implied = {
            "speed": path.speed or s.speed,
            "duration": max(path.duration_s, MIN_DURATION),
            "settle": s.settle if "duration" in chosen or path.duration_s > s.settle else 0.0,
            "yaw": "path" if path.source.has_yaw and not s.yaw_rate else s.yaw,
        }
    if s.wind_file is not None:
        from stillair.model.imported.wind_file import read_wind

        wind = read_wind(as_path(s.wind_file, "--wind"))
        implied["wind_from"] = wind.from_degrees
    if not (path or wind):
        return s
    implied = {key: value for key, value in implied.items() if key not in chosen}
    return _ScenarioWithFiles(**vars(s) | implied, read=Files(path, wind, tuple(implied)))


def beside(path: Path, keys: Mapping[str, Any]) -> dict[str, Any]:
    """Find the files that a scenario's `keys` name from the folder of the file that holds them."""
    values = _as_typed(keys)
    for key in values.keys() & {"vehicle", "path", "wind_file"}:
        named = as_path(values[key], f"{path}: {key}")
        if named.suffix or named.name != values[key] or key == "wind_file":
            values[key] = str(path.parent / named)
    return values


def _read(path: Path) -> dict[str, Any]:
    values = read_toml(path)
    if (version := values.pop("format", 1)) not in (1, "1"):
        raise InputError(f"{path}: has format {version!r}; it needs a newer stillair")
    values = _as_typed(values)
    parse(Scenario, values, path)
    values = beside(path, values)
    if "path" in values:
        from stillair.model.paths import PATHS

        name_or_file(values["path"], PATHS, f"{path}: path")
    return values


def _names_a_file(wind: object) -> bool:
    """Tell a wind file from a speed, even from a mistyped one such as "3,6"."""
    if not isinstance(wind, str):
        return isinstance(wind, os.PathLike)
    if re.fullmatch(r"[-+.\deE\s]*", wind):
        return False
    return bool(re.search(r"\.[a-zA-Z]\w*$", wind)) or os.path.isfile(wind)  # noqa: PTH113


def _as_typed(values: Mapping[str, Any]) -> dict[str, Any]:
    """Accept values as people type them: names in any case, and lists with commas."""
    tidy = dict(values)
    for key, value in values.items():
        if key in LISTS and isinstance(value, str):
            tidy[key] = value.split(",")
        elif key == "wind" and _names_a_file(value):
            if values.get("wind_file"):
                raise InputError("--wind: must be a speed when --wind-file is given too")
            tidy |= {"wind": 0.0, "wind_file": os.fspath(value)}
        elif key in ("path", "wind_file") and isinstance(value, os.PathLike):
            tidy[key] = os.fspath(value)
        elif key in ("reference", "sensors", "yaw") and isinstance(value, str):
            tidy[key] = value.strip().lower()
        elif key == "timed_force" and isinstance(value, str | list | tuple):
            tidy[key] = [
                _timed_force(item) for item in ([value] if isinstance(value, str) else value)
            ]
    return tidy


def _timed_force(item: Any) -> Any:
    numbers = item.split(",") if isinstance(item, str) else item
    if not isinstance(numbers, list | tuple) or len(numbers) != 5:
        return item
    return {"force": numbers[:3], "start": numbers[3], "end": numbers[4]}


def _sensor_checks(s: Scenario) -> Iterator[tuple[bool, str, str]]:
    unused = s.vibration not in (0, 1) and not s.has_estimator
    yield unused, "vibration", "does not reach ideal sensors; give --sensors mocap or gps"
    for key, fault in (("gps_gap", s.gps_gap), ("gps_jump", s.gps_jump)):
        if fault is not None:
            *offset, start, end = fault
            yield s.sensors != "gps", key, "needs --sensors gps"
            yield not 0 <= start < end, key, "must start at 0 s or later, and end after it starts"
            yield start >= s.duration, key, "starts after the flight"
            yield any(abs(x) > MAX_JUMP for x in offset), key, f"is above {MAX_JUMP:g} m"


def _file_checks(s: Scenario) -> Iterator[tuple[bool, str, str]]:
    path, wind = s.files.path, s.files.wind
    yield s.time_scale != 1 and not path, "time_scale", "needs a path from a file; use --speed"
    yield s.yaw == "path" and not (path and path.source.has_yaw), "yaw", "the path has none"
    yield (
        s.duration > MAX_DURATION,
        "path",
        f"takes {s.duration:.0f} s, over the limit of {MAX_DURATION} s; give --duration or --speed",
    )
    yield s.wind_start > 0 and not wind, "wind_start", "needs a file in --wind"
    if wind:
        length = wind.duration_s
        yield s.wind_start >= length, "wind_start", f"is past the recording's {length:.6g} s"


def _problem(s: Scenario) -> tuple[str, str] | None:
    checks = [
        *_file_checks(s),
        (
            s.sensors not in SENSORS,
            "sensors",
            f"unknown '{s.sensors}'; {suggest(s.sensors, SENSORS)}",
        ),
        (
            s.settle >= s.duration,
            "duration",
            f"{s.duration:g} s leaves nothing to score after the first {s.settle:g} s; "
            "lengthen it or lower --settle",
        ),
        (
            isinstance(s.yaw, str) and s.yaw_rate != 0,
            "yaw_rate",
            f"needs a fixed yaw, not '{s.yaw}'",
        ),
        (
            s.turbulence > 0 and s.wind == 0 and not s.files.wind,
            "turbulence",
            "is a fraction of the mean wind, which is zero; give --wind too",
        ),
        (s.gust_duration > s.gust_interval, "gust_duration", "is longer than --gust-interval"),
        (
            s.gust > 0 and s.duration <= s.gust_interval - s.gust_duration,
            "gust",
            "the flight ends before the first gust; lengthen it or shorten --gust-interval",
        ),
        (
            any(t.start >= s.duration for t in s.timed_force),
            "timed_force",
            "starts after the flight",
        ),
        (max(map(abs, s.com_offset)) > 0.5, "com_offset", "is above 0.5; 4% of the arm is 0.04"),
        (max(map(abs, s.force)) > MAX_FORCE, "force", f"is above the limit of {MAX_FORCE:g} N"),
        (
            any(t.end <= t.start or max(map(abs, t.force)) > MAX_FORCE for t in s.timed_force),
            "timed_force",
            f"must end after it starts, and stay within {MAX_FORCE:g} N",
        ),
        (
            sum(x * x for x in s.start) >= s.crash_distance**2,
            "start",
            f"is past the crash distance of {s.crash_distance:g} m; raise --crash-distance",
        ),
        *_sensor_checks(s),
    ]
    return next(((key, cause) for failed, key, cause in checks if failed), None)
