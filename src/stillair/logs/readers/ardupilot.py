"""ArduPilot Copter's messages, from 3.3 to 4.7."""

import re
from collections.abc import Callable
from pathlib import Path

import numpy as np

from stillair.base.errors import InputError
from stillair.logs.flight_log import (
    FASTER,
    USUAL_LOOP_RATE,
    Recording,
    Timed,
    gather,
    last_airborne,
    positive,
    steps,
)
from stillair.logs.parameter_history import ParameterHistory, Parameters
from stillair.logs.readers import ardupilot_motors as motors
from stillair.logs.readers import ardupilot_navigation as navigation
from stillair.logs.readers.dataflash import Message, Messages, read_messages
from stillair.logs.readers.dataflash_text import read_text_messages
from stillair.model import frames

MESSAGES = {
    *("PARM", "MSG", "VER", "EV", "IMU", "IMU2", "IMU3", "VIBE", "ATT", "ANG", "RATE"),
    *("GPS", "GPA", "BAT", "CURR", "ESC", "SIDD", "SIDS", *motors.OUTPUTS, *navigation.MESSAGES),
}
OLDEST_VERSION = (3, 2)  # Before it, most messages have no time.
OTHER_VEHICLES = {
    "Plane": "a fixed wing",
    "Rover": "a rover",
    "Sub": "a submarine",
    "Tracker": "an antenna tracker",
    "Blimp": "an airship",
}
# Before 3.5 the frame's class was compiled in, and only a message names it.
CLASS_BY_NAME = {
    **{"QUAD": 1, "HEXA": 2, "OCTA": 3, "OCTA_QUAD": 4, "Y6": 5},
    **{"HELI": 6, "TRI": 7, "SINGLE": 8, "COAX": 9},
}
OTHER_CLASSES = {
    **dict.fromkeys((6, 11, 13), "a helicopter"),
    **{7: "a tricopter", 8: "a single copter", 9: "a coaxial copter", 10: "a bicopter"},
    **{12: "a copter with 12 rotors", 14: "a copter with 10 rotors"},
}
LANDED_BY_EVENT = {11: 1.0, 18: 1.0, 28: 0.0}  # disarmed, land complete, not landed
RESET_EVENTS = (60, 62)  # of the height, and of the heading
INSTANCE_COLUMNS = ("I", "IMU", "Inst", "Instance")
HUNDREDTH = 0.01
SWEEP_MARGIN = 0.05  # s from a message of SystemID, within which others belong to its sweep
FAST_SHARE = 0.1  # of the rate controller's messages; fewer that come quickly are jitter
# By SID_AXIS, the column of the signal "excitation".
COLUMN_BY_SWEEP = {axis: (axis - 1) % 3 + 1 for axis in range(1, 13)} | {13: 0}
RESTART, STEADY_ROWS = (
    1.0,
    10,
)  # A step back of so many seconds, for so many rows, is no corruption.


def _instance(message: Message, wanted: int = 0) -> Message:
    """Keep one IMU, receiver or battery of a message that has several: `wanted`, or the first."""
    for column in message.fields.keys() & INSTANCE_COLUMNS:
        instances = message.fields[column]
        return message.where(instances == (wanted if wanted in instances else instances.min()))
    return message


def _thinned_in_sweeps(message: Message, sweeps: Message) -> Message:
    """Bring SystemID's full-rate stretches down to the rate of the rest of the flight."""
    time, swept = message.time, sweeps.time
    if time is None or swept is None or not len(swept):
        return message
    nearest = swept[np.searchsorted((swept[1:] + swept[:-1]) / 2, time)]
    within = np.abs(nearest - time) < SWEEP_MARGIN
    if (usual := np.diff(time)[~within[1:] & ~within[:-1]]).size < STEADY_ROWS:
        return message
    slots = np.floor(time / max(np.median(usual), 1e-3))
    return message.where(~within | (np.diff(slots, prepend=np.nan) != 0))


def _firmware(said: list[str]) -> str:
    named = re.search(r"^(Ardu|APM:|Antenna|Blimp)\w* V[\w.-]+", "\n".join(said), re.MULTILINE)
    return named[0] if named else "ArduPilot"


def _parameters(settings: Message, said: list[str]) -> ParameterHistory:
    time = np.zeros(len(settings)) if settings.time is None else settings.time
    values = settings.fields.get("Value", np.zeros(0)).tolist()
    reports = list(zip(time.tolist(), settings.texts("Name"), values, strict=False))
    if all(name != "FRAME_CLASS" for _, name, _ in reports):
        reports += [
            (0, "FRAME_CLASS", n) for x, n in CLASS_BY_NAME.items() if f"Frame: {x}" in said
        ]
    return ParameterHistory.of(reports)


def _other_vehicle(firmware: str, parameters: Parameters) -> str | None:
    if parameters.get("Q_ENABLE", 0) > 0:
        return "a VTOL aircraft"
    for word, vehicle in OTHER_VEHICLES.items():
        if word in firmware:
            return vehicle
    if "TECS_CLMB_MAX" in parameters:
        return OTHER_VEHICLES["Plane"]
    if parameters.keys() & {"H_COL_MAX", "H_RSC_MODE"}:
        return "a helicopter"
    return OTHER_CLASSES.get(int(parameters.get("FRAME_CLASS", 0)))


def _require_copter(path: Path, messages: Messages, firmware: str, parameters: Parameters) -> None:
    if other := _other_vehicle(firmware, parameters):
        raise InputError(
            f"{path}: the log of {other} ({firmware}); stillair models multirotors with 4 to 8 "
            "rotors only"
        )
    version = re.search(r"V(\d+)\.(\d+)", firmware)
    untimed = any(messages[name].time is None for name in messages.keys() & {"ATT", "CTUN"})
    if untimed or (version and tuple(map(int, version.groups())) < OLDEST_VERSION):
        raise InputError(
            f"{path}: the log of a Copter older than 3.2, whose messages do not all have a time; "
            "stillair needs a log of Copter 3.3 or later"
        )


def _require_one_run(path: Path, angles: Message) -> None:
    """Refuse a file in which the clock starts again. Sorting by time would mix its flights."""
    time = np.zeros(0) if angles.time is None else angles.time
    for row in np.flatnonzero(np.diff(time) < -RESTART) + 1:
        before, after = time[max(row - STEADY_ROWS, 0) : row], time[row : row + STEADY_ROWS]
        if len(before) == len(after) == STEADY_ROWS and after.max() < before.min() - RESTART:
            raise InputError(
                f"{path}: its clock starts again after {before[-1]:.1f} s, so it holds several "
                "logs; download each flight's log as a file of its own"
            )


def _landed(events: Message, imu: Message) -> Timed:
    """Turn events into a flag. Before the first event, the opposite of it held."""
    time, clock = events.time, imu.time
    known = np.isin(events.fields.get("Id", []), list(LANDED_BY_EVENT))
    if time is None or clock is None or not known.any():
        return None, None
    flags = [LANDED_BY_EVENT[event] for event in events.fields["Id"][known].tolist()]
    clock = clock[:: len(clock) // 100_000 + 1]
    return clock, np.array([1 - flags[0], *flags])[np.searchsorted(time[known], clock)]


def _attitude(message: Message, prefix: str = "") -> Timed:
    angles = message.radians(*(prefix + angle for angle in ("Roll", "Pitch", "Yaw")))
    return message.time, frames.attitude_from_ned(frames.from_euler(angles))


def _rate_setpoint(rates: Message, parameters: Parameters) -> Timed:
    unit = HUNDREDTH if "RATE_RLL_P" in parameters else 1.0  # 3.3 has that name, and centidegrees.
    return rates.time, frames.body_from_frd(rates.radians("RDes", "PDes", "YDes", multiplier=unit))


def _demands(rates: Message, imu: Message, parameters: Parameters) -> dict[str, Timed]:
    """Read the mixer's inputs. SystemID and "Fast Attitude" log them faster than the IMU."""
    if "RATE_RLL_P" in parameters or len(rates) < 2:  # The mixer of 3.3 takes other units.
        return {}
    imu_period = np.median(np.diff(imu.time)) if imu.time is not None and len(imu) > 1 else 0
    found = {
        "torque_demand": (rates.time, frames.body_from_frd(rates.values("ROut", "POut", "YOut"))),
        "thrust_demand": (rates.time, rates.values("AOut")),
    }
    if rates.time is not None and np.mean(np.diff(rates.time) < imu_period / FASTER) > FAST_SHARE:
        found["loop_rates"] = rates.time, frames.body_from_frd(rates.radians("R", "P", "Y"))
    return found


def _excitation(messages: Messages) -> Timed:
    """Read SystemID's sweeps. Each goes to the axis that the settings before it name."""
    sweeps, settings = (messages.get(name, Message()) for name in ("SIDD", "SIDS"))
    time, begun = sweeps.time, settings.time
    if time is None or begun is None or "Targ" not in sweeps.fields or "Ax" not in settings.fields:
        return None, None
    axis = settings.fields["Ax"][np.maximum(np.searchsorted(begun, time, side="right") - 1, 0)]
    column = np.array([COLUMN_BY_SWEEP.get(number, -1) for number in axis.tolist()])
    return time, np.equal.outer(column, range(4)) * sweeps.fields["Targ"][:, np.newaxis]


def _battery(messages: Messages) -> dict[str, Timed]:
    battery = _instance(messages.get("BAT") or messages.get("CURR", Message()))
    unit = HUNDREDTH if battery.fields.keys() & {"Throttle", "ThrOut"} else 1.0  # Before 3.4.
    current = battery.values("Curr", multiplier=unit)
    return {
        "voltage": (battery.time, positive(battery.values("Volt", multiplier=unit))),
        "current": (battery.time, current if current is not None and current.any() else None),
    }


def _gps(messages: Messages) -> dict[str, Timed]:
    fixes = messages.get("GPS", Message())
    receiver = 0
    if fixes.fields.keys() >= {"I", "U"} and (used := fixes.fields["U"] > 0).any():
        receiver = int(np.median(fixes.fields["I"][used]))
    fixes, accuracy = (_instance(messages.get(x, Message()), receiver) for x in ("GPS", "GPA"))
    return {
        "satellites": (fixes.time, fixes.fields.get("NSats")),
        "gps_accuracy": (accuracy.time, positive(accuracy.values("HAcc"))),
    }


def _clipping(vibration: Message, imu: int) -> tuple[float, ...]:
    time, count = vibration.time, vibration.fields.get("Clip", vibration.fields.get(f"Clip{imu}"))
    return () if time is None or count is None else steps(time, count)


def _reset_events(events: Message) -> list[float]:
    time = events.time
    if time is None or "Id" not in events.fields:
        return []
    return time[np.isin(events.fields["Id"], RESET_EVENTS)].tolist()


def _recording(path: Path, messages: Messages, problems: list[str]) -> Recording:
    settings, events, rates, version, texts = (
        messages.get(name, Message()) for name in ("PARM", "EV", "RATE", "VER", "MSG")
    )
    said = version.texts("FWS") + texts.texts("Message")
    firmware, history = _firmware(said), _parameters(settings, said)
    landed = _landed(events, _instance(messages.get("IMU", Message())))
    parameters = history.at(last_airborne(landed))
    _require_copter(path, messages, firmware, parameters)
    estimate = navigation.primary_estimate(messages, parameters)
    # Before 4.1, each IMU has a message of its own.
    imu = messages.get(f"IMU{estimate.imu + 1}") or messages.get("IMU", Message())
    imu, vibration = (_instance(x, estimate.imu) for x in (imu, messages.get("VIBE", Message())))
    # From 4.6, fast logging speeds up ANG in place of ATT.
    angles = max((messages.get(name, Message()) for name in ("ATT", "ANG")), key=len)
    _require_one_run(path, angles)
    demands, sweeps = _demands(rates, imu, parameters), messages.get("SIDD", Message())
    angles, rates = (_thinned_in_sweeps(x, sweeps) for x in (angles, rates))
    messages = messages | {"RATE": rates}
    outputs = motors.motor_outputs(messages, parameters)
    if None in outputs:  # A motor was taken off its output, as in a test of a motor failure.
        outputs = motors.motor_outputs(messages, {**parameters, **history.initial})
    commands = motors.motor_signals(messages, outputs, history)
    if not commands and messages.keys() & motors.OUTPUTS:
        problems.append("Not every motor's output is logged, so the log has no motor commands.")
    signals = gather(
        accel=(imu.time, frames.body_from_frd(imu.values("AccX", "AccY", "AccZ"))),
        rates=(imu.time, frames.body_from_frd(imu.values("GyrX", "GyrY", "GyrZ"))),
        attitude=_attitude(angles or estimate.state),
        position=estimate.vector(("PN", "PE", "PD"), navigation.POSITION_VALID),
        velocity=estimate.vector(("VN", "VE", "VD"), navigation.VELOCITY_VALID),
        **commands,
        **navigation.setpoints(messages, estimate.state),
        attitude_setpoint=_attitude(angles, "Des"),
        rate_setpoint=_rate_setpoint(rates, parameters),
        **demands,
        excitation=_excitation(messages),
        **_gps(messages),
        **_battery(messages),
        vibration=(vibration.time, vibration.values("VibeX", "VibeY", "VibeZ")),
        landed=landed,
    )
    return Recording(
        "dataflash",
        signals,
        firmware,
        motors.frame_layout(parameters, len(outputs)),
        nominal_layout=True,
        hold=1 / max(parameters.get("SCHED_LOOP_RATE", USUAL_LOOP_RATE), 1),
        thrust_model=parameters.get("MOT_THST_EXPO", 0.0),
        signal_range=motors.spin_range(parameters),
        gyro_cutoff=parameters.get("INS_GYRO_FILTER") or None,
        parameters=history,
        resets=tuple(sorted({*estimate.resets, *_reset_events(events)})),
        clipping=_clipping(vibration, estimate.imu),
        problems=tuple(problems),
    )


def read_ardupilot(path: Path, advance: Callable[[int], None]) -> Recording:
    """Read a DataFlash file. `advance` takes the number of bytes just read."""
    return _recording(path, *read_messages(path, MESSAGES, advance))


def read_ardupilot_text(path: Path, advance: Callable[[int], None]) -> Recording:
    """Read a DataFlash file that was turned into text."""
    return _recording(path, *read_text_messages(path, MESSAGES, advance))
