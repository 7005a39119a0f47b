"""ArduPilot's frames, and the outputs that drive their motors."""

import numpy as np

from stillair.logs.flight_log import AGREEMENT, FASTER, RPM, Signal, Timed, positive
from stillair.logs.parameter_history import ParameterHistory, Parameters
from stillair.logs.readers.dataflash import Message, Messages
from stillair.model import frames
from stillair.model.vehicle import Rotor

OUTPUTS = ("RCOU", "RCO2", "RCO3")  # outputs 1 to 14, 15 to 18, and 19 to 32
FRAME_CLASSES = {1: ("quad", 4), 2: ("hexa", 6), 3: ("octa", 8), 4: ("octaquad", 8), 5: ("y6", 6)}
FRAME_TYPES = {
    **{0: "plus", 1: "x", 3: "h", 12: "betaflight", 13: "dji", 14: "clockwise"},
    18: "betaflight reversed",
}
Y6_TYPES = {10: "b", 11: "firefly"}  # Every other type is "a".
MOTOR_FUNCTIONS = (*range(33, 41), *range(82, 86))  # values of SERVOn_FUNCTION, for motors 1 to 12
PULSE_TYPES = (0, 1, 2)  # of MOT_PWM_TYPE: PWM, OneShot and OneShot125
FIXED_RANGE_TYPES = range(4, 10)  # DShot and scaled outputs, which ignore MOT_PWM_MIN and _MAX
MOTOR_SPREAD = 200  # microseconds
MIXER_INPUTS = ("AOut", "ROut", "POut", "YOut")  # of RATE: throttle, roll, pitch and yaw
SAME_LOOP = 0.0012  # s between two messages that one turn of the loop wrote
FEWEST_MATCHES = 50  # turns of the loop that logged both the mixer's inputs and its outputs
THRUST_MAP = r"MOT_(PWM_|SPIN_M|THST_(EXPO|MAX))|RC3_M|THR_MIN"


def motor_outputs(messages: Messages, parameters: Parameters) -> list[int | None]:
    """Return the output that drives each motor, or None where no parameter names one."""
    _, count = FRAME_CLASSES.get(int(parameters.get("FRAME_CLASS", 0)), ("", 0))
    driven = {parameters.get(f"SERVO{i}_FUNCTION", 0): i for i in range(32, 0, -1)}
    outputs = [driven.get(function) for function in MOTOR_FUNCTIONS]
    if any(outputs):
        return outputs[:count] if count else [output for output in outputs if output]
    # Before 3.5, motors took the first outputs.
    return list(range(1, (count or _count_motors(messages)) + 1))


def _count_motors(messages: Messages) -> int:
    """Count the motors of a log that names no frame, where servos may take the next outputs."""
    for count in (8, 6):
        _, pulses = _pulses(messages, list(range(1, count + 1)))
        if pulses is None or not np.ptp(pulses, axis=0).all():
            continue
        # The mixer keeps the mean of the motors that it adds near that of the first four. Each
        # also changes in most samples, as no switch or landing gear does.
        apart = np.abs(pulses[:, 4:].mean(axis=1) - pulses[:, :4].mean(axis=1))
        changes = np.count_nonzero(np.diff(pulses, axis=0), axis=0)
        if np.percentile(apart, 95) < MOTOR_SPREAD and changes.min() > changes.max() / 2:
            return count
    return 4


def frame_layout(parameters: Parameters, count: int) -> tuple[Rotor, ...] | None:
    """Return the rotors of the frame that the parameters name, if it is one that we know."""
    # With no class, four motors are a quad. Six or eight could be flat or coaxial.
    frame_class = int(parameters.get("FRAME_CLASS", count == 4))
    family, _ = FRAME_CLASSES.get(frame_class, ("", 0))
    kind = int(parameters.get("FRAME_TYPE", parameters.get("FRAME", -1)))
    shape = Y6_TYPES.get(kind, "a") if family == "y6" else FRAME_TYPES.get(kind)
    return frames.named_layout(f"{family} {shape}")


def _output(messages: Messages, number: int | None) -> Timed:
    for name in OUTPUTS:
        message = messages.get(name, Message())
        for column in message.fields.keys() & {f"C{number}", f"Ch{number}", f"Chan{number}"}:
            return message.time, message.fields[column]
    return None, None


def _pulses(messages: Messages, outputs: list[int | None]) -> Timed:
    """Gather the outputs at the times of the first. Their messages are written together."""
    clock, columns = _output(messages, outputs[0])[0], []
    for time, column in (_output(messages, output) for output in outputs):
        if clock is None or time is None or column is None:
            return None, None
        nearest = np.searchsorted((time[1:] + time[:-1]) / 2, clock)
        columns.append(column if np.array_equal(time, clock) else column[nearest])
    return clock, np.column_stack(columns).astype(float)


def spin_range(parameters: Parameters) -> tuple[float, float]:
    """Return the shares of an output's range that stand for no thrust and for full thrust."""
    idle = parameters.get("MOT_SPIN_MIN", parameters.get("THR_MIN", 0) / 1000)
    return idle, max(parameters.get("MOT_SPIN_MAX", parameters.get("MOT_THST_MAX", 1)), idle + 0.01)


def _commands(pulses: np.ndarray, parameters: Parameters) -> np.ndarray:
    """Undo ArduPilot's map from thrust, 0 to 1, to pulse width."""
    low = parameters.get("MOT_PWM_MIN") or parameters.get("RC3_MIN", 1000)
    high = parameters.get("MOT_PWM_MAX") or parameters.get("RC3_MAX", 2000)
    if parameters.get("MOT_PWM_TYPE", 0) in FIXED_RANGE_TYPES:
        low, high = 1000, 2000
    idle, full = spin_range(parameters)
    spin = np.clip(((pulses - low) / max(high - low, 1) - idle) / (full - idle), 0, 1)
    bend = parameters.get("MOT_THST_EXPO", 0)
    return (1 - bend) * spin + bend * spin**2


def _remixed(rates: Message, time: np.ndarray, commands: np.ndarray) -> Timed:
    """Fill in the commands from the mixer's inputs, which fast logging speeds up unlike RCOU.

    The mixer is fitted to the turns of the loop that logged both.
    """
    if rates.time is None or (values := rates.values(*MIXER_INPUTS)) is None:
        return time, commands
    inputs = Signal.of(rates.time, values)
    if inputs is None or len(inputs.time) < FASTER * len(time):
        return time, commands
    clock, demands = inputs.time[inputs.valid], inputs.values[inputs.valid]
    rows = np.searchsorted((clock[1:] + clock[:-1]) / 2, time)
    matched = (np.abs(clock[rows] - time) < SAME_LOOP) & np.all(commands > 0, axis=1)
    rows, first = np.unique(rows[matched], return_index=True)
    if len(rows) < FEWEST_MATCHES:
        return time, commands
    known = commands[matched][first]
    mixed = demands @ np.linalg.lstsq(demands[rows], known)[0]
    rest = Signal(clock[rows], known - mixed[rows])  # It holds the battery's compensation.
    if np.median(np.abs(rest.values), axis=0).max() > AGREEMENT:
        return time, commands
    running = Signal(time, commands).at(clock).any(axis=1, keepdims=True)
    return clock, running * np.clip(mixed + rest.at(clock), 0, 1)


def _rotor_speeds(reports: Message, outputs: list[int | None]) -> Timed:
    """Gather each motor's reports at the times of the first's. An ESC counts outputs from 0."""
    time, speeds = reports.time, reports.values("RPM")
    if time is None or speeds is None or "Instance" not in reports.fields:
        return None, None
    own = [reports.fields["Instance"] + 1 == output for output in outputs]
    first, *others = (Signal.of(time[rows], speeds[rows]) for rows in own)
    if first is None or None in others:
        return None, None
    columns = [signal.at(first.time) for signal in (first, *others) if signal]
    return first.time, positive(RPM * np.hstack(columns))


def motor_signals(
    messages: Messages, outputs: list[int | None], history: ParameterHistory
) -> dict[str, Timed]:
    """Return the commands, pulses and rotor speeds, if every motor's output is logged."""
    time, pulses = _pulses(messages, outputs)
    if time is None or pulses is None:
        return {}
    commands = history.convert(time, pulses, THRUST_MAP, _commands)
    found = {
        "motors": _remixed(messages.get("RATE", Message()), time, commands),
        "rotor_speeds": _rotor_speeds(messages.get("ESC", Message()), outputs),
    }
    if history.at(time[-1]).get("MOT_PWM_TYPE", 0) in PULSE_TYPES:
        found["pulses"] = time, pulses
    return found
