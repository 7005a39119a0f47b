"""What every reader gives: signals in our frames and units, on the log's own clock."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from stillair.base.tables.gaps import is_gap
from stillair.logs.parameter_history import Change, ParameterHistory
from stillair.model.vehicle import Rotor

Span = tuple[float, float]  # s
Fields = Mapping[str, np.ndarray]  # the columns of one kind of message
Timed = tuple[np.ndarray | None, np.ndarray | None]  # times [s] and their rows; None if not logged

SIGNALS = {
    "accel": "accelerometer",  # m/s^2, specific force, body frame
    "rates": "body rates",  # rad/s
    "attitude": "attitude",  # w, x, y, z; body to world
    "position": "position",  # m, world
    "velocity": "velocity",  # m/s, world
    "motors": "motor commands",  # from 0 to 1, or N
    "reference": "position setpoint",  # m, world
    "gps_accuracy": "GPS accuracy",  # m, horizontal, as the receiver reports it
    "landed": "landed flag",  # 1 on the ground
    # What the velocity controller is asked for, so it includes the correction of a position error.
    # A Crazyflie logs the trajectory's own velocity instead.
    "reference_velocity": "velocity setpoint",  # m/s, world
    "attitude_setpoint": "attitude setpoint",  # w, x, y, z; body to world
    "rate_setpoint": "rate setpoint",  # rad/s, body frame
    # What the path or the sticks add to the position controller's own corrections.
    "feed_velocity": "velocity feed-forward",  # m/s, world
    "feed_acceleration": "acceleration feed-forward",  # m/s^2, world
    # What an autotune or a sweep adds, in its own unit: to the throttle, roll, pitch and yaw.
    "excitation": "test signal",
    "thrust_demand": "thrust demand",  # from 0 to 1, as the mixer takes it
    "torque_demand": "torque demand",  # from -1 to 1, as the mixer takes it; body frame
    "loop_rates": "rate controller's gyroscope",  # rad/s; only where it is logged faster at times
    "pulses": "motor pulses",  # microseconds, in the order of "motors"; only where they are PWM
    "rotor_speeds": "rotor speeds",  # rad/s, or a table's own unit; in the order of "motors"
    "voltage": "battery voltage",  # V
    "current": "battery current",  # A
    "satellites": "satellites",  # the number that the GPS receiver uses
    # The autopilot's own measure, in m/s^2. ArduPilot gives three columns, the RMS of each axis of
    # the accelerometer above 5 Hz. PX4 gives one, the mean length of the change from one sample of
    # the accelerometer to the next. The two are not comparable.
    "vibration": "vibration",
}
UNITS = {  # of the signals whose size says something
    "accel": "m/s^2",
    "rates": "rad/s",
    "position": "m",
    "velocity": "m/s",
    "reference": "m",
    "gps_accuracy": "m",
    "reference_velocity": "m/s",
    "rate_setpoint": "rad/s",
    "voltage": "V",
    "current": "A",
}
CORE_SIGNALS = ("accel", "rates", "attitude", "position", "velocity", "motors")
# The parameters of the controllers and of the motors' outputs, but not those that flying updates.
TUNING = (
    r"(?!MOT_THST_HOVER|MC_AT_)(MP?C_|CA_|THR_MDL|IMU_\w*(CUTOFF|NF)|PWM_|ATC_|PSC_|MOT_|INS_\w*FILTER"
    r"|SERVO\d+_FUNCTION)"
)
LONGEST_SILENCE = 60.0  # s; fewer than `STRAYS` samples beyond it are stale or corrupt
STRAYS = 3
MAX_VALUE = 1e9  # of any signal; more is corruption
RPM = math.tau / 60  # rad/s
FASTER = 1.5  # times as many samples, which make a second record of the motors worth reading
AGREEMENT = 0.02  # of full command: the median difference of two records of the same commands
USUAL_LOOP_RATE = 400  # Hz; the default of both PX4 and ArduPilot Copter


def _in_order(time: np.ndarray) -> np.ndarray:
    """Return rows at rising times, without the strays that lie far from all others."""
    rows = np.flatnonzero(np.isfinite(time))
    parts = np.split(rows, np.flatnonzero(np.abs(np.diff(time[rows])) > LONGEST_SILENCE) + 1)
    rows = np.concatenate([part for part in parts if len(part) >= STRAYS] or parts)
    return rows[np.unique(time[rows], return_index=True)[1]]


@dataclass(frozen=True)
class Signal:
    """Rows of numbers at rising times [s]. NaN marks what the log calls invalid."""

    time: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, time: np.ndarray, values: ArrayLike) -> Signal | None:
        """Keep the samples that are in order. Fewer than two valid ones are no signal."""
        table = np.asarray(values, float)
        table = table[:, np.newaxis] if table.ndim == 1 else table
        table = np.where(np.abs(table) < MAX_VALUE, table, np.nan)
        if np.isfinite(time).sum() < 2:
            return None
        spacing = np.diff(time)
        if not np.all((spacing > 0) & (spacing <= LONGEST_SILENCE)):
            rows = _in_order(time)
            time, table = time[rows], table[rows]
        signal = cls(time, table)
        return signal if signal.valid.sum() >= 2 else None

    @cached_property
    def valid(self) -> np.ndarray:
        """Whether each sample is whole."""
        return np.isfinite(self.values).all(axis=1)

    @cached_property
    def period(self) -> float:
        """The usual time between samples [s]."""
        return float(np.median(np.diff(self.time)))

    @cached_property
    def gaps(self) -> np.ndarray:
        """Whether samples are missing after each sample but the last."""
        return is_gap(np.diff(self.time), self.period)

    def covers(self, time: np.ndarray) -> np.ndarray:
        """Tell which times lie between two valid samples, and in no gap."""
        good = np.r_[False, self.valid[:-1] & self.valid[1:] & ~self.gaps, False]
        return good[np.searchsorted(self.time, time, side="right")]

    def spacing(self, time: np.ndarray) -> np.ndarray:
        """Return how far apart [s] the valid samples around each time are. Rates may change."""
        known = np.r_[-np.inf, self.time[self.valid], np.inf]
        return np.diff(known)[np.searchsorted(known, time, side="right") - 1]

    def at(self, time: np.ndarray) -> np.ndarray:
        """Interpolate between the valid samples."""
        known = self.time[self.valid]
        return np.column_stack([np.interp(time, known, x) for x in self.values[self.valid].T])

    def is_complete(self, hold: float) -> bool:
        """Tell whether all values are there, of a stream that changes every `hold` seconds."""
        return hold > 0.75 * self.period

    def mean(self, start: np.ndarray, span: float, hold: float = 0.0) -> np.ndarray:
        """Average over `span` seconds from each start, so that vibration does not alias."""
        integral = self.integral(hold)
        return (integral(start + span) - integral(start)) / span

    def integral(self, hold: float) -> Callable[[np.ndarray], np.ndarray]:
        """Return the function from times to the integrals up to them.

        Each sample lasted for `hold` seconds, or until the next. Straight lines through the
        middles of those times stand for what was not logged.
        """
        held = self.is_complete(hold)
        time, values = self.time[self.valid] + (0 if held else hold / 2), self.values[self.valid]
        spans = np.diff(time)[:, np.newaxis]
        slope = np.zeros_like(values)
        if not held:
            slope[:-1] = np.diff(values, axis=0) / spans
        area = np.zeros_like(values)
        np.cumsum((values[:-1] + slope[:-1] * spans / 2) * spans, axis=0, out=area[1:])

        def integral(end: np.ndarray) -> np.ndarray:
            row = np.maximum(np.searchsorted(time, end, side="right") - 1, 0)
            past = (end - time[row])[:, np.newaxis]
            return area[row] + (values[row] + slope[row] * np.maximum(past, 0) / 2) * past

        return integral

    def during(self, start: float, end: float) -> Signal:
        """Cut out the samples from `start` to `end` [s], with one more on each side."""
        first, last = np.searchsorted(self.time, [start, end])
        rows = slice(max(first - 1, 0), last + 1)
        return Signal(self.time[rows], self.values[rows])


@dataclass(frozen=True)
class Recording:
    """What a reader found in a file. It holds no latitude or longitude."""

    format: str
    signals: dict[str, Signal]  # by the names of `SIGNALS`
    firmware: str | None = None
    layout: tuple[Rotor, ...] | None = None  # the rotors in the commands' order, at an arm of 1
    nominal_layout: bool = False  # whether a mixer gives it, whose angles the frame may not have
    arm: float | None = None  # m, as set in the autopilot
    like: str | None = None  # the preset that writes such logs
    newtons: bool = False  # whether the motor commands are thrusts
    # s that a motor command lasts after its time stamp: the period of the autopilot's loop. It is
    # infinite if every command is there, and 0 if the logger samples them on a clock of its own.
    hold: float = 1 / USUAL_LOOP_RATE
    thrust_model: float = 0.0  # PX4's THR_MDL_FAC: a command is (1 - it) * signal + it * signal^2
    # ArduCopter's MOT_THST_EXPO is the same model, within MOT_SPIN_MIN and MOT_SPIN_MAX.
    signal_range: tuple[float, float] = (0.0, 1.0)
    gyro_cutoff: float | None = None  # Hz, of a second-order low-pass that "rates" have passed
    gyro_delay: float = 0.0  # s by which they are older than their time stamps, besides
    parameters: ParameterHistory = field(default_factory=ParameterHistory)  # the autopilot's
    resets: tuple[float, ...] = ()  # s, when the estimate jumped
    clipping: tuple[float, ...] = ()  # s, when the accelerometer was beyond its range
    problems: tuple[str, ...] = ()  # what was dropped or doubtful, in sentences

    def motor_signal(self, commands: np.ndarray) -> np.ndarray:
        """Return what is sent to the motors for commands. A `thrust_curve` is in terms of it."""
        low, high = self.signal_range
        return low + (high - low) * motor_signal(commands, self.thrust_model)

    @property
    def core_signals(self) -> dict[str, Signal]:
        """Those of `CORE_SIGNALS` that are there."""
        return {name: self.signals[name] for name in CORE_SIGNALS if name in self.signals}

    @property
    def truncation(self) -> str:
        """A clause for a refusal, if the file was cut short."""
        return "; it is truncated" if any("truncated" in x for x in self.problems) else ""


@dataclass(frozen=True)
class Disagreement:
    """A way in which a log contradicts itself."""

    text: str  # sentences, less the last full stop
    keys: tuple[str, ...]  # of a column map, that may be at fault

    def describe(self, mapped: bool) -> str:
        """Word it, with what to check if the log was read through a column map."""
        keys = ", ".join(f"`{key}`" for key in self.keys)
        return f"{self.text}; check {keys} in the column map" if mapped else self.text


@dataclass(frozen=True)
class FlightLog:
    """A recording with its airborne stretches."""

    path: Path
    recording: Recording = field(repr=False)
    flights: tuple[Span, ...]
    impacts: tuple[float, ...]  # s: crashes, tumbles and hard landings
    derived: dict[str, str]  # signals that the log lacks, and what they were worked out from
    disagreements: tuple[Disagreement, ...] = ()  # nothing is fitted to a log that has any
    mapped: bool = False  # whether the user's column map said what is what

    @property
    def signals(self) -> dict[str, Signal]:
        """The signals, by the names of `SIGNALS`."""
        return self.recording.signals

    @property
    def duration_s(self) -> float:
        """The time from the first sample of the motion or the motors to the last."""
        return float(np.ptp([x.time[[0, -1]] for x in self.recording.core_signals.values()]))

    @property
    def airborne_s(self) -> float:
        """The time in the air, all flights together."""
        return float(sum(end - start for start, end in self.flights))

    @property
    def rotors(self) -> int | None:
        """The number of rotors, if the log tells."""
        if "motors" in self.signals:
            return self.signals["motors"].values.shape[1]
        return len(self.recording.layout) if self.recording.layout else None

    @property
    def flown_parameters(self) -> dict[str, float]:
        """The autopilot's parameters, under the tuning that was flown for longest."""
        return self.recording.parameters.prevailing(self.flights, TUNING)

    @property
    def ends_retuned(self) -> bool:
        """Whether the log ends on another tuning than that, as after an autotune."""
        flown, last = self.flown_parameters, self.recording.parameters.at(np.inf)
        return any(re.match(TUNING, name) for name, _ in last.items() - flown.items())

    @property
    def retunings(self) -> list[Change]:
        """The changes of tuning between the first take-off and the last landing."""
        start, end = (self.flights[0][0], self.flights[-1][1]) if self.flights else (0, 0)
        changes = self.recording.parameters.changes
        return [x for x in changes if start < x.time < end and re.match(TUNING, x.name)]

    @property
    def clipped_seconds(self) -> int:
        """The number of seconds of flight in which the accelerometer clipped."""
        times = self.recording.clipping
        return len({int(t) for start, end in self.flights for t in times if start < t < end})

    def peak(self, name: str) -> float | None:
        """Return the greatest size of one of `UNITS`, by which a user can check how it was read."""
        if name not in UNITS:
            return None
        values = self.signals[name].values[self.signals[name].valid]
        if name in ("position", "reference"):  # From its start, since the origin may be a place.
            values = values - values[0]
        return float(np.linalg.norm(values, axis=1).max())

    @property
    def notes(self) -> list[str]:
        """What was dropped or left out."""
        notes = list(self.recording.problems)
        notes += [f"{found.describe(self.mapped)}." for found in self.disagreements]
        if not self.flights and not self.disagreements:
            notes.append("The vehicle never leaves the ground in this log.")
        if self.impacts:
            times = ", ".join(f"{time:.1f}" for time in self.impacts)
            notes.append(f"A crash, tumble or hard landing at {times} s is left out of fits.")
        if changes := self.retunings:
            names = list(dict.fromkeys(change.name for change in changes))
            more = f" and {len(names) - 4} more" * (len(names) > 4)
            notes.append(
                f"The tuning changed after take-off, first at {changes[0].time:.1f} s: "
                f"{', '.join(names[:4])}{more}. Figures for the whole log mix those settings."
            )
        if clipped := self.clipped_seconds:
            notes.append(
                f"The accelerometer clips during {clipped} s of the flight. Fits leave those "
                "samples out, but such vibration can bias the others too."
            )
        return notes

    def to_dict(self) -> dict[str, object]:
        """Return what `show log --json` prints."""
        signals = {
            name: {
                "rate_hz": 1 / signal.period,
                "valid": float(signal.valid.mean()),
                "gaps": int(signal.gaps.sum()),
                "peak": self.peak(name),
                "derived_from": self.derived.get(name),
            }
            for name, signal in self.signals.items()
        }
        return {
            "file": self.path.name,
            "format": self.recording.format,
            "firmware": self.recording.firmware,
            "duration_s": self.duration_s,
            "airborne_s": self.airborne_s,
            "rotors": self.rotors,
            "flights_s": [list(span) for span in self.flights],
            "impacts_s": list(self.impacts),
            "signals": signals,
            "disagreements": [found.describe(self.mapped) for found in self.disagreements],
            "notes": self.notes,
        }


def motor_signal(commands: np.ndarray, thrust_model: float) -> np.ndarray:
    """Solve PX4's model of thrust for the signal that it sends to the motors."""
    linear = 1 - thrust_model
    root = np.sqrt(linear**2 + 4 * thrust_model * commands)
    return 2 * commands / np.maximum(linear + root, 1e-12)


def stack(fields: Fields, *names: str) -> np.ndarray | None:
    """Put columns side by side, if all are there."""
    if not names or any(name not in fields for name in names):
        return None
    return np.column_stack([fields[name] for name in names]).astype(float)


def gather(**found: Timed) -> dict[str, Signal]:
    """Make a signal of each pair of times and values that is there."""
    signals = {
        name: Signal.of(time, values)
        for name, (time, values) in found.items()
        if time is not None and values is not None
    }
    return {name: signal for name, signal in signals.items() if signal}


def positive(values: np.ndarray | None) -> np.ndarray | None:
    """Mark as invalid the zeros and negative numbers that stand for an unknown reading."""
    return None if values is None else np.where(values > 0, values, np.nan)


def last_airborne(landed: Timed) -> float:
    """Return when a landed flag was last off [s]. The parameters then describe the frame."""
    time, flag = landed
    if time is None or flag is None or flag.all():
        return np.inf
    return float(time[flag.ravel() == 0][-1])


def steps(time: np.ndarray, counter: np.ndarray) -> tuple[float, ...]:
    """Return the times at which a counter changes."""
    return tuple(time[1:][np.diff(counter) != 0].tolist())


def cut_short(dropped: int) -> str:
    """Say that the last bytes of a file could not be used."""
    return (
        f"The file is truncated: its last {dropped} bytes hold no whole message and were "
        "dropped. What comes before them is used."
    )
