"""A scenario's settings, by group. Each field is an option, a keyword argument and a file key."""

from dataclasses import dataclass
from typing import Literal

from stillair.base.schema import STRICT, entry

MIN_DURATION, MAX_DURATION = 0.05, 7200  # s
MAX_SEED = 2**32 - 1
MAX_FORCE = 1e5  # N
LEAD_IN, MAX_LEAD_IN = 15, 600  # s
SENSORS = ("ideal", "mocap", "gps", "rtk", "crazyflie")
FILTER_SETTINGS = ("imu_filters", "gyro_cutoff", "accel_cutoff", "gyro_notch", "notch_width")


@dataclass(frozen=True)
class TimedForce:
    """A world-frame force [N] that acts from `start` to `end` [s]."""

    __pydantic_config__ = STRICT
    force: tuple[float, float, float]
    start: float = entry(ge=0)
    end: float = entry(gt=0)


@dataclass(frozen=True)
class TaskSettings:
    """What flies, and where it should go."""

    vehicle: str | None = entry(
        None, "A preset or a vehicle file. [default: a controller file's own, or quad-665g]"
    )
    physics: Literal["full", "basic"] = entry(
        "full", "full: all that real flights show. basic: drag and motor lag alone, and quicker."
    )
    unsteady: float = entry(
        1.0, "Scales full's unsteady loads, rotor spread and battery fade; 0 is none.", ge=0, le=1
    )
    path: str = entry("hover", "hover, square, circle, hexagon, figure8 or a file.")
    path_columns: str | None = entry(
        None, "Names a path file's columns, as in north=x,east=y,up=-z.", max_length=2000
    )
    home_height: float | None = entry(
        None,
        "m above the sea at take-off, for a path with heights above the sea.",
        ge=-500,
        le=9000,
    )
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


@dataclass(frozen=True)
class GroundSettings:
    """Whether there is a ground, and what it is like."""

    take_off: float | None = entry(
        None, "Take off, fly the path this many m higher, and land.", ge=0, le=1000
    )
    ground: Literal["rigid", "soft", "none"] | None = entry(
        None, "The ground at z = 0. [default: rigid if the flight takes off or lands, else none]"
    )
    friction: float | None = entry(
        None, "Of the feet on the ground. [default: 0.6 if rigid, 0.9 if soft]", ge=0, le=2
    )
    crash_speed: float = entry(2.0, "m/s at which a touch of the ground is a crash.", gt=0, le=100)


@dataclass(frozen=True)
class SensorSettings:
    """What the controller is told of the vehicle."""

    sensors: str = entry(
        "ideal",
        "ideal: the true state. mocap, gps or rtk: a Kalman filter's estimate. "
        "crazyflie: that firmware's, on mocap.",
    )
    noise: float | None = entry(
        None, "Scales sensor errors; 1 is typical. [default: 0 if ideal, else 1]", ge=0, le=100
    )
    vibration: float = entry(1.0, "Scales the rotors' shaking of the IMU.", ge=0, le=20)
    gps_gap: tuple[float, float] | None = entry(None, "START,END: no GPS between two times in s.")
    gps_jump: tuple[float, float, float, float, float] | None = entry(
        None, "X,Y,Z,START,END: GPS is off by this many m between two times in s."
    )
    imu_filters: Literal["px4", "arducopter"] | None = entry(
        None, "Filters the IMU as this autopilot does by default. [default: px4 on full]"
    )
    gyro_cutoff: float | None = entry(
        None, "Hz of the gyroscope's low-pass. [default: px4 40, arducopter 20]", ge=1, le=200
    )
    accel_cutoff: float | None = entry(
        None, "Hz of the accelerometer's low-pass. [default: px4 30, arducopter 20]", ge=1, le=200
    )
    gyro_notch: float | Literal["rotors"] | None = entry(
        None, "Hz of a notch on the gyroscope, or 'rotors' for notches that follow each rotor."
    )
    notch_width: float | None = entry(
        None, "Hz across a notch. [default: px4 20, arducopter 40; 15 for rotors]", ge=1, le=100
    )

    @property
    def filter_settings(self) -> list[str]:
        """The settings of the IMU's filters that are given."""
        return [key for key in FILTER_SETTINGS if getattr(self, key) is not None]

    @property
    def has_satellites(self) -> bool:
        """Whether the position comes from a satellite receiver."""
        return self.sensors in ("gps", "rtk")

    @property
    def has_estimator(self) -> bool:
        """Whether controllers fly on an estimate from real sensors."""
        return self.sensors != "ideal"

    @property
    def noise_level(self) -> float:
        """`noise`, or the sensors' own level where it is not given."""
        return float(self.has_estimator) if self.noise is None else self.noise


@dataclass(frozen=True)
class WindSettings:
    """The free stream: the wind that is the same at every place."""

    wind: float = entry(0.0, "Mean wind in m/s, or a file of recorded wind.", ge=0, le=100)
    wind_file: str | None = entry(None, "Recorded wind, to which a number in --wind is added.")
    wind_columns: str | None = entry(
        None,
        "Names a wind file's columns, as in t=Stamp,speed=WS80,direction=WD78.",
        max_length=2000,
    )
    wind_start: float = entry(0.0, "s into the recorded wind at which the flight starts.", ge=0)
    wind_from: float = entry(
        270.0, "Compass bearing it blows from; 270 pushes to +x.", ge=-360, le=360
    )
    turbulence: float = entry(0.0, "Dryden intensity: deviation over mean speed.", ge=0, le=1)
    height: float | None = entry(
        None,
        "m above ground; sets the turbulence's scales. [default: the path's own on full, else 10]",
        ge=1,
        le=300,
    )
    gust: float = entry(0.0, "Peak of one-minus-cosine gusts in m/s.", ge=0, le=100)
    gust_duration: float = entry(2.0, "s that a gust lasts.", ge=0.05, le=MAX_DURATION)
    gust_interval: float = entry(
        6.0, "s from one gust's start to the next's.", gt=0, le=MAX_DURATION
    )


@dataclass(frozen=True)
class EffectSettings:
    """What else acts on the vehicle or on the wind."""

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
    effect: tuple[dict[str, float | str], ...] = entry(
        (),
        "An effect or your FILE.py:NAME, with any settings: slung-load,mass=0.2. Repeatable.",
        max_length=16,
    )

    @property
    def has_pulses(self) -> bool:
        """Whether random pulses act on the rotors or the body."""
        return self.force_pulses > 0 or self.rotor_pulses > 0


@dataclass(frozen=True)
class MismatchSettings:
    """How the true vehicle differs from its description."""

    mass_scale: float = entry(1.0, "True mass over the vehicle's.", ge=0.2, le=5)
    inertia_scale: float = entry(1.0, "True inertia over the vehicle's.", ge=0.2, le=5)
    thrust_scale: float = entry(1.0, "True thrust over the commanded.", ge=0.2, le=5)
    lag_scale: float = entry(1.0, "True motor lag over the vehicle's.", ge=0, le=20)
    drag_scale: float = entry(1.0, "True drag over the vehicle's.", ge=0, le=10)
    com_offset: tuple[float, float] = entry(
        (0.0, 0.0), "FORWARD,LEFT: shift of the centre of mass, as fractions of the arm."
    )
    delay: float = entry(0.0, "s of extra delay from command to motors.", ge=0, le=0.2)


@dataclass(frozen=True)
class StartSettings:
    """How the flight begins."""

    lead_in: int | None = entry(
        None,
        f"s flown before time 0, to start trimmed. [default: {LEAD_IN} on full, from on the path]",
        ge=0,
        le=MAX_LEAD_IN,
    )
    start: tuple[float, float, float] = entry((0.0, 0.0, 0.0), "X,Y,Z: start this far off, in m.")
    start_tilt: float = entry(0.0, "Degrees of roll at the start.", ge=-180, le=180)
    start_yaw: float = entry(0.0, "Degrees off the path's yaw at the start.", ge=-360, le=360)


@dataclass(frozen=True)
class ScoringSettings:
    """How long it lasts, what counts, and which draws it meets."""

    crash_distance: float = entry(30.0, "m of error that count as a crash.", gt=0, le=1e4)
    duration: float = entry(
        20.0, "s of flight; a file's path sets its own.", ge=MIN_DURATION, le=MAX_DURATION
    )
    settle: float = entry(4.0, "s at the start that are not scored.", ge=0)
    seed: int = entry(0, "Fixes the turbulence, pulses and noise.", ge=0, le=MAX_SEED)
