"""The estimate that ArduPilot flew on, and the setpoints of its position controller."""

from dataclasses import dataclass

import numpy as np

from stillair.logs.flight_log import Timed, steps
from stillair.logs.parameter_history import Parameters
from stillair.logs.readers.dataflash import Message, Messages
from stillair.model import frames

FILTERS = {3: "XK", 2: "NK", 1: "EK"}  # by AHRS_EKF_TYPE
# The rest of the messages' names. Before 4.1, each core has messages of its own.
STATE, STATUS = ("F1", "F6", "11"), ("F4", "F9", "14")
MESSAGES = {
    *(name + ending for name in FILTERS.values() for ending in STATE + STATUS),
    *("NTUN", "CTUN", "PSC", "PSCN", "PSCE", "PSCD"),
}
VELOCITY_VALID, POSITION_VALID = 0b110, 0b11000  # bits of the filter's status; for position, either
CENTIMETRE = 0.01
# Before 4.1, by message: the north and east columns of the target, position and target velocity.
HORIZONTAL = {
    "PSC": (("TPX", "TPY"), ("PX", "PY"), ("TVX", "TVY")),
    "NTUN": (("DPosX", "DPosY"), ("PosX", "PosY"), ("DVelX", "DVelY")),
}
LONGEST_STEP = 0.5  # s between two messages of a controller that runs


@dataclass(frozen=True)
class Estimate:
    """The messages of whichever core of the filter was the primary one at each time."""

    state: Message
    status: Message
    imu: int  # the IMU of the core that was primary for longest

    def vector(self, names: tuple[str, ...], bits: int) -> Timed:
        """Return a north-east-down vector in our frame, with NaN where the status lacks `bits`."""
        time, values = self.state.time, self.state.values(*names)
        status = _latest(self.status, "SS", time)
        if values is not None and status is not None:
            flags = status.astype(int) & bits
            values[flags == 0 if bits == POSITION_VALID else flags != bits] = np.nan
        return time, frames.world_from_ned(values)

    @property
    def resets(self) -> tuple[float, ...]:
        """When another core took over, or the position was reset [s]."""
        time, fields = self.status.time, self.status.fields
        columns = [] if time is None else [(time, fields.get(n)) for n in ("PI", "OFN", "OFE")]
        return tuple(t for at, x in columns if x is not None for t in steps(at, np.nan_to_num(x)))


def _latest(message: Message, column: str, time: np.ndarray | None) -> np.ndarray | None:
    """Return what a message said at those times. One logging step writes it after the state."""
    own = message.time
    if time is None or own is None or not len(own) or column not in message.fields:
        return None
    return message.fields[column][np.searchsorted((own[1:] + own[:-1]) / 2, time)]


def _all_cores(messages: Messages, names: list[str]) -> Message:
    """Join the cores' messages in the order of time, with each one's core in column C."""
    first = messages.get(names[0], Message())
    if "C" in first.fields or first.time is None:
        return first
    cores = [
        messages[name].fields | {"C": np.full(len(messages[name]), core)}
        for core, name in enumerate(names)
        if name in messages and messages[name].fields.keys() == first.fields.keys()
    ]
    fields = {name: np.concatenate([core[name] for core in cores]) for name in cores[0]}
    joined = Message(fields, first.multipliers, first.units)
    return joined.where(np.argsort(np.asarray(joined.time), kind="stable"))


def primary_estimate(messages: Messages, parameters: Parameters) -> Estimate:
    """Pick the filter in use, and follow its primary core through each switch."""
    order = sorted(FILTERS, key=lambda kind: kind != parameters.get("AHRS_EKF_TYPE"))
    kind = next((kind for kind in order if f"{FILTERS[kind]}F1" in messages), order[0])
    state, status = (
        _all_cores(messages, [FILTERS[kind] + ending for ending in endings])
        for endings in (STATE, STATUS)
    )

    def primary(message: Message) -> Message:
        if "C" not in message.fields:
            return message
        cores, chosen = message.fields["C"], _latest(status, "PI", message.time)
        return message.where(cores == (cores.min() if chosen is None else np.maximum(chosen, 0)))

    state, status = primary(state), primary(status)
    core = int(np.median(state.fields["C"])) if len(state) and "C" in state.fields else 0
    mask = int(parameters.get(f"EK{kind}_IMU_MASK", 0xFF))
    imus = [imu for imu in range(8) if mask >> imu & 1]  # One core runs on each, in this order.
    return Estimate(state, status, imus[core] if core < len(imus) else 0)


def _resampled(time: np.ndarray, own: np.ndarray | None, values: np.ndarray | None) -> np.ndarray:
    """Interpolate one column, with NaN where its message was not being written."""
    if own is None or values is None or not len(own):
        return np.full(len(time), np.nan)
    nearest = own[np.searchsorted((own[1:] + own[:-1]) / 2, time)]
    return np.where(
        np.abs(nearest - time) < LONGEST_STEP, np.interp(time, own, values[:, 0]), np.nan
    )


def _column(time: np.ndarray, message: Message, name: str) -> np.ndarray:
    return _resampled(time, message.time, message.values(name))


def _length_unit(name: str, message: Message, time: np.ndarray, state: Message) -> float:
    """Return the unit [m] of a controller's message, for a log whose FMTU does not state it.

    PSC is in centimetres in 3.6 and in metres from 4.0. Its copy of the position tells which.
    """
    own = message.values(*HORIZONTAL[name][1])
    if name == "NTUN" or own is None:
        return CENTIMETRE if name == "NTUN" else 1.0
    estimated = np.column_stack([_column(time, state, axis) for axis in ("PN", "PE")])
    return min((1.0, CENTIMETRE), key=lambda unit: np.nansum(np.abs(own * unit - estimated)))


def _horizontal(messages: Messages, state: Message) -> tuple[np.ndarray, np.ndarray] | None:
    """Return times, and rows of the target's north and east, then those of its velocity."""
    north, east = messages.get("PSCN", Message()), messages.get("PSCE", Message())
    if (time := north.time) is not None:
        columns = (north, "TPN"), (east, "TPE"), (north, "TVN"), (east, "TVE")
        return time, np.column_stack([_column(time, *column) for column in columns])
    for name, (target, _, speed) in HORIZONTAL.items():
        message = messages.get(name, Message())
        if (time := message.time) is None:
            continue
        unit = _length_unit(name, message, time, state)
        position, velocity = (message.values(*x, multiplier=unit) for x in (target, speed))
        if position is None:
            continue
        rows = np.column_stack([position, position * np.nan if velocity is None else velocity])
        # These versions go on writing the last targets while the pilot steers, as in PosHold. A
        # controller that runs never asks for the very same velocity twice.
        repeats = (np.diff(rows, axis=0) == 0).all(axis=1)
        rows[np.r_[repeats, False] | np.r_[False, repeats]] = np.nan
        return time, rows
    return None


def _vertical(messages: Messages, state: Message, time: np.ndarray) -> np.ndarray:
    """Return the target's down position and velocity. A log with none gives those flown."""
    down, tuning = messages.get("PSCD", Message()), messages.get("CTUN", Message())
    if "TPD" in down.fields:
        return np.column_stack([_column(time, down, "TPD"), _column(time, down, "TVD")])
    if "DAlt" in tuning.fields:
        climb = _resampled(time, tuning.time, tuning.values("DCRt", multiplier=CENTIMETRE))
        return -np.column_stack([_column(time, tuning, "DAlt"), climb])
    return np.column_stack([_column(time, state, "PD"), _column(time, state, "VD")])


def _feed_forward(messages: Messages) -> dict[str, Timed]:
    """Read what the flight mode asks for, which is logged from 4.1."""
    axes = [(messages.get(f"PSC{axis}", Message()), axis) for axis in "NED"]
    if (time := axes[0][0].time) is None:
        return {}

    def read(prefix: str) -> Timed:
        rows = np.column_stack([_column(time, message, prefix + axis) for message, axis in axes])
        rows[:, 2] = np.nan_to_num(rows[:, 2])
        return time, frames.world_from_ned(rows)

    return {"feed_velocity": read("DV"), "feed_acceleration": read("DA")}


def setpoints(messages: Messages, state: Message) -> dict[str, Timed]:
    """Return the position and velocity setpoints, while the position is controlled."""
    if (horizontal := _horizontal(messages, state)) is None:
        return {}
    time, rows = horizontal
    rows = np.column_stack([rows, _vertical(messages, state, time)])
    return {
        "reference": (time, frames.world_from_ned(rows[:, [0, 1, 4]])),
        "reference_velocity": (time, frames.world_from_ned(rows[:, [2, 3, 5]])),
        **_feed_forward(messages),
    }
