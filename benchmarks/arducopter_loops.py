"""Feed each loop of `arducopter` the inputs in an ArduCopter log, and compare with its outputs.

    python benchmarks/arducopter_loops.py LOG.bin [--start S] [--end S]

The log needs fast attitude, PID and navigation logging, from a quad X. Signals that are logged
more slowly than the loops run are interpolated. An error is the RMS difference at the logged
times, over the RMS of the logged output about its mean.
"""

import argparse
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import casadi as ca
import numpy as np
from scipy.interpolate import CubicSpline
from scipy.signal import savgol_filter

import stillair
from stillair.control.controllers.stock.arducopter.attitude import AttitudeTarget
from stillair.control.controllers.stock.arducopter.controller import ArduCopter
from stillair.control.controllers.stock.arducopter.guided import Strain, Target, across_first
from stillair.control.controllers.stock.arducopter.loops import leaning
from stillair.control.controllers.stock.filters import Filtered, filtered
from stillair.control.controllers.stock.twin import Setup
from stillair.control.ready import resolve_settings
from stillair.kernel import flatten, unflatten
from stillair.logs.readers.dataflash import read_messages
from stillair.model import frames, rotation
from stillair.model.paths.reference import Reference
from stillair.model.vehicle import GRAVITY

MESSAGES = (
    *("PARM", "BARO", "XKF1", "ATT", "RATE", "CTUN", "RCOU", "PSCN", "PSCE", "PSCD"),
    *(f"PID{loop}" for loop in "RPYANE"),
    *("GYR", "GUIP"),
)
RATE = ArduCopter.rate
SETTLING = 2.0  # s in which the filters forget their start
TAKE_OFF = 10.0  # s from a height of 2 m, which are left out
FLU = np.array([1, -1, -1])  # from forward, right, down


class Log:
    """The stretch of a log that is compared, and the twin with that log's parameters."""

    def __init__(self, path: Path, start: float | None = None, end: float | None = None) -> None:
        self.messages, _ = read_messages(path, MESSAGES, lambda _: None)
        stored = self.messages["PARM"]
        self.parameters = dict(zip(stored.texts("Name"), stored.fields["Value"], strict=True))
        # The stored ground pressure is that at boot, before a simulator has set its place.
        barometer = self.messages["BARO"].fields
        self.parameters["BARO1_GND_PRESS"] = float(barometer["Press"][0])
        self.parameters["BARO_GND_TEMP"] = float(barometer["GndTemp"][0])
        law, quad = ArduCopter(setup=Setup(self.parameters)), stillair.load_vehicle("x500")
        quad = replace(quad, rotor=frames.named_layout("quad x"))
        settings = resolve_settings(law, quad, RATE, {"guided_shaping": 0})
        self.loops = law.prepare(quad, settings, RATE, {})
        times, heights = self.logged("PSCD.PD")
        aloft = times[-heights[:, 0] > -heights[0, 0] + 2]
        ticks = self.logged("RATE.R")[0]
        first = ticks[np.searchsorted(ticks, start or aloft[0] + TAKE_OFF)]
        self.time = np.arange(first, end or aloft[-1], 1 / RATE)

    def logged(self, *names: str) -> tuple[np.ndarray, np.ndarray]:
        """Return the times [s] and rows of columns such as "RATE.R", of the first instance."""
        columns = []
        for name in names:
            fields = self.messages[name.split(".")[0]].fields
            first = fields.get("C", 0 * fields["TimeUS"]) == 0
            columns.append((fields["TimeUS"][first] / 1e6, fields[name.split(".")[1]][first]))
        times = columns[0][0]
        return times, np.column_stack([np.interp(times, *column) for column in columns])

    def steps(self, times: np.ndarray) -> np.ndarray:
        """Return the step in which each of these times [s] lies."""
        return np.round((times - self.time[0]) * RATE).astype(int)

    def signal(self, *names: str, period: float | None = None) -> np.ndarray:
        """Return columns at each step. Angles that wrap are given their `period`."""
        times, rows = self.logged(*names)
        rows = np.unwrap(rows, period=period, axis=0) if period else rows
        steps, kept = np.unique(self.steps(times), return_index=True)
        return CubicSpline(steps, rows[kept])(np.arange(len(self.time)))

    def attitude(self, prefix: str = "") -> np.ndarray:
        """Return the estimate's quaternions at each step, or with "Des" the target's."""
        angles = self.signal(*(f"ATT.{prefix}{n}" for n in ("Roll", "Pitch", "Yaw")), period=360)
        return frames.attitude_from_ned(frames.from_euler(np.radians(angles)))

    def error(self, modelled: np.ndarray, logged: np.ndarray, message: str) -> float:
        """Compare two signals at the steps at which a message was written."""
        steps = self.steps(self.messages[message].fields["TimeUS"] / 1e6)
        steps = steps[(steps >= SETTLING * RATE) & (steps < len(self.time))]
        modelled, logged = modelled[steps], logged[steps]
        return float(np.linalg.norm(modelled - logged) / np.linalg.norm(logged - logged.mean(0)))


def run(step: Callable[..., tuple[Any, Any]], memory: Any, *signals: np.ndarray) -> np.ndarray:
    """Step a block from a memory through rows of its inputs, and return the rows of its output."""
    state = ca.SX.sym("memory", flatten(memory).numel())
    inputs = [ca.SX.sym("input", signal.shape[1]) for signal in signals]
    output, following = step(unflatten(state, memory), *inputs)
    block = ca.Function("block", [state, *inputs], [flatten(following), flatten(output)])
    columns = (signal.T for signal in signals)
    return block.mapaccum(len(signals[0]))(ca.evalf(flatten(memory)), *columns)[1].full().T


def both(log: Log, column: str) -> np.ndarray:
    """Return a horizontal signal, east and north. `column` has a * for the axis."""
    return log.signal(column.replace("*", "E"), column.replace("*", "N"))


def horizontal_position(log: Log) -> float:
    """From the position's error to the velocity that corrects it."""
    loops, logged = log.loops.horizontal, both(log, "PSC*.TV*") - both(log, "PSC*.DV*")

    def step(memory: Any, target: ca.SX, position: ca.SX) -> Any:
        return loops.position_loop(memory, Reference(target, 0 * target, 0 * target), position)

    start = loops.start(np.zeros(2), np.zeros(2))
    return log.error(run(step, start, both(log, "PSC*.TP*"), both(log, "PSC*.P*")), logged, "PSCN")


def _correction(log: Log) -> np.ndarray:
    return sum(both(log, f"PID*.{term}") for term in ("P", "I", "D", "FF")) / 100


def horizontal_velocity(log: Log) -> float:
    """From the velocity's target and estimate to the acceleration that corrects it."""
    loops = log.loops.horizontal
    wanted, velocity, integral = (both(log, f"PID*.{name}") / 100 for name in ("Tar", "Act", "I"))
    start = loops.start(np.zeros(2), wanted[0])
    pid = replace(start.pid, integral=integral[0], error=both(log, "PID*.Err")[0] / 100)

    def step(memory: Any, wanted: ca.SX, velocity: ca.SX, ahead: ca.SX) -> Any:
        target = replace(memory.target, velocity=ahead[:2], acceleration=ahead[2:])
        limit = GRAVITY * np.tan(log.loops.tilt_limit)
        asked, memory = loops.velocity_loop(replace(memory, target=target), wanted, velocity, limit)
        return asked - ahead[2:], memory

    ahead = np.hstack([both(log, "PSC*.DV*"), both(log, "PSC*.DA*")])
    modelled = run(step, replace(start, pid=pid), wanted, velocity, ahead)
    return log.error(modelled, both(log, "PSC*.TA*") - both(log, "PSC*.DA*"), "PSCN")


def height(log: Log) -> float:
    """From the height's error to the climb rate that corrects it."""
    loops, logged = log.loops.vertical, log.signal("PSCD.DVD") - log.signal("PSCD.TVD")

    def step(memory: Any, target: ca.SX, height: ca.SX) -> Any:
        return loops.position_loop(memory, Reference(target, 0, 0), height, 0)

    given = -log.signal("PSCD.TPD"), -log.signal("PSCD.PD")
    return log.error(run(step, loops.start(0, 0, 0), *given), logged, "PSCD")


def climb_rate(log: Log) -> float:
    """From the climb rate's target and estimate to the acceleration that corrects it."""
    loops, logged = log.loops.vertical, log.signal("PSCD.DAD") - log.signal("PSCD.TAD")
    # The estimate is logged at 10 and 25 Hz. In between, the accelerometer tells how it changes.
    upward, corner = log.signal("RATE.A") / 100, 2 * np.pi * log.loops.accelerometer.cutoff
    unfiltering = np.sqrt(2) * upward / corner + np.gradient(upward, axis=0) * RATE / corner**2
    integral = (np.cumsum(upward, axis=0) - upward / 2) / RATE + unfiltering
    times, descent = map(
        np.concatenate, zip(log.logged("PSCD.VD"), log.logged("XKF1.VD"), strict=True)
    )
    steps, kept = np.unique(log.steps(times), return_index=True)
    inside = (steps >= 0) & (steps < len(log.time))
    rest = CubicSpline(steps[inside], -descent[kept[inside]] - integral[steps[inside]])
    climb = integral + rest(np.arange(len(log.time)))
    start, wanted = loops.start(0, 0, 0), -log.signal("PSCD.TVD")
    modelled = run(lambda *given: loops.velocity_loop(*given, 0), start, wanted, climb)
    if loops.velocity.i:  # Its integral is not logged, so that at the start is fitted.
        modelled += np.median(logged - modelled)
    return log.error(modelled, logged, "PSCD")


def vertical_acceleration(log: Log) -> float:
    """From the acceleration's target and estimate to the throttle."""
    loops = log.loops.vertical

    def step(memory: Any, wanted: ca.SX, measured: ca.SX, hover: ca.SX) -> Any:
        return loops.acceleration_loop(replace(memory, hover=hover), wanted, measured, 0)

    start = loops.start(0, 0, loops.hover + log.signal("PIDA.I")[0, 0] / 1000)
    given = log.signal("PIDA.Tar") / 100, log.signal("PIDA.Act") / 100, log.signal("CTUN.ThH")
    return log.error(run(step, start, *given), log.signal("CTUN.ThI"), "CTUN")


def throttle(log: Log) -> float:
    """From that throttle, through its boost for the tilt and its low-pass, to the mixer."""
    level = sum(log.signal(f"PIDA.{term}") for term in "PID") / 1000 + log.signal("CTUN.ThH")
    logged = log.signal("RATE.AOut")

    def step(last: ca.SX, level: ca.SX, attitude: ca.SX) -> Any:
        return last, log.loops.throttle(last, level, attitude, 0).level

    return log.error(run(step, logged[0], level, log.attitude()), logged, "RATE")


def _target_rates(log: Log) -> np.ndarray:
    """Differentiate the attitude target, whose hundredths of a degree need some smoothing."""
    target = frames.as_rotation(log.attitude("Des"))
    turns = np.cumsum((target[:-1].inv() * target[1:]).as_rotvec(), axis=0)
    rates = savgol_filter(np.vstack([np.zeros(3), turns]), 25, 4, deriv=1, delta=1 / RATE, axis=0)
    return (rates + np.roll(rates, -1, axis=0)) / 2


def attitude_shaping(log: Log) -> float:
    """From the acceleration to the attitude target's tilt. The heading is the logged one."""
    loops, target = log.loops.inner.attitude, log.attitude("Des")

    def step(memory: AttitudeTarget, asked: ca.SX, logged: ca.SX, rates: ca.SX) -> Any:
        heading = 2 * ca.atan2(logged[3], logged[0])
        sideways = across_first(asked[:2], asked[2:], GRAVITY * np.tan(log.loops.tilt_limit))
        shaped = loops.toward_attitude(memory, leaning(ca.vertcat(sideways, GRAVITY), heading), 0)
        shaped = replace(shaped, rates=ca.vertcat(shaped.rates[:2], rates[2]))
        _, following = loops.step(shaped, shaped.attitude, rates)
        return rotation.matrix(memory.attitude)[:2, 2], following

    asked = np.hstack([_correction(log) + both(log, "PSC*.DA*"), both(log, "PSC*.DV*")])
    modelled = run(step, AttitudeTarget(target[0], np.zeros(3)), asked, target, _target_rates(log))
    return log.error(modelled, frames.as_rotation(target).as_matrix()[:, :2, 2], "ATT")


def attitude(log: Log) -> float:
    """From the attitude's target and estimate to the body rates."""

    def step(memory: Any, target: ca.SX, ahead: ca.SX, attitude: ca.SX, rates: ca.SX) -> Any:
        loops = log.loops.inner.attitude
        return loops.step(AttitudeTarget(target, ahead), attitude, rates)[0], memory

    rates, logged = (
        np.radians(log.signal(*(f"RATE.{axis}{kind}" for axis in "RPY"))) * FLU
        for kind in ("", "Des")
    )
    given = log.attitude("Des"), _target_rates(log), log.attitude(), rates
    return log.error(run(step, 0.0, *given), logged, "RATE")


def body_rate(log: Log, axis: int) -> float:
    """From one body rate's target and estimate to the mixer's input."""
    pid, letter = log.loops.inner.pids[axis], "RPY"[axis]
    wanted = np.roll(np.radians(log.signal(f"RATE.{letter}Des")), 1, axis=0)  # from the step before
    wanted[0] = wanted[1]
    start = pid.start(log.signal(f"PID{letter}.Tar")[0], log.signal(f"PID{letter}.I")[0])
    start = replace(start, error=log.signal(f"PID{letter}.Err")[0])
    modelled = run(
        lambda *given: pid.step(*given, 0), start, wanted, log.signal(f"PID{letter}.Act")
    )
    return log.error(modelled, log.signal(f"RATE.{letter}Out"), "RATE")


def mixer(log: Log) -> float:
    """From the mixer's inputs to the motors' signals."""
    inner, motors = log.loops.inner, log.loops.inner.motors

    def step(memory: Any, steering: ca.SX, level: ca.SX, hover: ca.SX) -> Any:
        given = steering, level, inner.ceiling(level, hover)
        return motors.signal(inner.mixer.mix(*(motors.compensation * x for x in given))[0]), memory

    steering = log.signal("RATE.ROut", "RATE.POut", "RATE.YOut") * FLU
    modelled = run(step, 0.0, steering, log.signal("RATE.AOut"), log.signal("CTUN.ThH"))
    low, high = log.parameters["MOT_PWM_MIN"], log.parameters["MOT_PWM_MAX"]
    pulses = log.signal(*(f"RCOU.C{motor}" for motor in range(1, 5)))
    return log.error(np.floor(low + (high - low) * modelled), pulses, "RCOU")


def gyro_filter(log: Log) -> float:
    """From the gyroscope's raw samples to the filtered ones. This needs INS_RAW_LOG_OPT 9."""
    fields, filters = log.messages["GYR"].fields, log.loops.inner.gyroscope
    rows, times = np.column_stack([fields[f"Gyr{axis}"] for axis in "XYZ"]), fields["TimeUS"] / 1e6
    raw, logged = (
        CubicSpline(times[fields["I"] == i], rows[fields["I"] == i])(log.time)
        for i in (0, fields["I"].max())
    )

    def step(memory: Filtered, sample: ca.SX) -> Any:
        memory = filtered(filters, memory, sample)
        return memory.value, memory

    return log.error(run(step, Filtered.at(filters, raw[0]), raw), logged, "RATE")


def guided(log: Log) -> float:
    """From Guided mode's setpoints to the horizontal target's acceleration."""
    shaper, none = replace(log.loops.horizontal.shaper, enabled=1), ca.SX.zeros(2)
    times, rows = log.logged(*(f"GUIP.{kind}{axis}" for kind in "pva" for axis in "YX"))
    last = np.searchsorted(log.steps(times), np.arange(len(log.time))) - 1
    ages = (log.time - times[last])[:, np.newaxis] - 1 / RATE

    def step(target: Target, row: ca.SX, age: ca.SX) -> Any:
        setpoint = Reference(*ca.vertsplit(row, 2)).after(age)
        target = shaper.step(target, setpoint, Strain(none, none, none))
        return target.acceleration, target

    position, velocity, logged = (both(log, f"PSC*.{name}*") for name in ("TP", "DV", "DA"))
    start = Target(position[0], none, velocity[0], logged[0])
    return log.error(run(step, start, rows[last] / 100, ages), logged, "PSCN")


LOOPS: dict[str, Callable[[Log], float]] = {
    "horizontal position": horizontal_position,
    "horizontal velocity": horizontal_velocity,
    "height": height,
    "climb rate": climb_rate,
    "vertical acceleration": vertical_acceleration,
    "throttle": throttle,
    "attitude shaping": attitude_shaping,
    "attitude": attitude,
    "roll rate": lambda log: body_rate(log, 0),
    "pitch rate": lambda log: body_rate(log, 1),
    "yaw rate": lambda log: body_rate(log, 2),
    "mixer": mixer,
}

# By the message that only some logs have.
EXTRAS = {"GYR": ("gyroscope's filters", gyro_filter), "GUIP": ("Guided's target", guided)}


def main() -> None:
    """Print each loop's error."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("log", type=Path)
    parser.add_argument("--start", type=float, help="s from boot; by default, after take-off")
    parser.add_argument("--end", type=float)
    arguments = parser.parse_args()
    log = Log(arguments.log, arguments.start, arguments.end)
    extras = [extra for message, extra in EXTRAS.items() if message in log.messages]
    for name, check in [*LOOPS.items(), *extras]:
        print(f"{name:<24}{check(log):7.2%}", flush=True)


if __name__ == "__main__":
    main()
