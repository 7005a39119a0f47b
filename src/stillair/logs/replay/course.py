"""A log's setpoints, and the force and torque that its vehicle's model leaves unexplained."""

import numpy as np
from scipy.integrate import cumulative_trapezoid
from scipy.ndimage import gaussian_filter1d, maximum_filter1d

from stillair.logs.airborne import runs
from stillair.logs.evidence.excitation import heading_of
from stillair.logs.evidence.measured import Flight
from stillair.logs.evidence.mixers import rotor_thrusts
from stillair.logs.flight_log import FlightLog
from stillair.logs.identify.prediction import FORCE, TURNING, Predictor
from stillair.logs.samples import Samples, clear_spans, smooth_rows
from stillair.model import frames
from stillair.model.paths.reference import Reference
from stillair.model.vehicle import GRAVITY
from stillair.sim.replayed import Course, Moment

STEP = 0.02  # s
SHORTEST = 8.0  # s of a stretch
LONGEST_GAP = 1.0  # s in a stretch
MOST_SECONDS = 1200.0  # of all stretches
LEAD_IN = 20.0  # s, in which the integrators take up the loads of the stretch's start
FIRST = 2.0  # s, whose mean loads those are
NEEDED = ("position", "velocity", "attitude", "rates", "motors")
SMOOTHING = 0.4  # of the time between demands; what lies between them is unknown
PATH_SMOOTHING = 0.15  # s, before a setpoint that has no logged feed-forward is differentiated


def _covered(log: FlightLog, name: str, time: np.ndarray) -> np.ndarray:
    return log.signals[name].covers(time) if name in log.signals else np.zeros(len(time), bool)


def stretches(log: FlightLog) -> list[Samples]:
    """Return the stretches in which the position controller flew, and at times held a position."""
    found, left = [], MOST_SECONDS
    for span in clear_spans(log):
        time = Samples.of(log, [span], STEP).time
        held = _covered(log, "reference", time)
        steered = held | _covered(log, "reference_velocity", time)
        good = np.all([steered, *(_covered(log, name, time) for name in NEEDED)], axis=0)
        for first, last in runs(~good):
            good[first:last] |= first > 0 and last < len(time) and last - first < LONGEST_GAP / STEP
        for first, last in runs(good):
            last = min(last, first + int(left / STEP))
            if last - first > SHORTEST / STEP and held[first:last].any():
                found.append(Samples(log, time[first:last] - STEP / 2, STEP))
                left -= (last - first) * STEP
    return found


def _feed_forward(samples: Samples) -> tuple[np.ndarray, np.ndarray]:
    """Return the velocity and the acceleration that were asked for."""
    signals, time = samples.log.signals, samples.time
    if {"feed_velocity", "feed_acceleration"} <= signals.keys():
        return smooth_rows(signals["feed_velocity"], time), signals["feed_acceleration"].at(time)
    held = samples.usable(["reference"], 2 * PATH_SMOOTHING)[:, np.newaxis]
    moving = gaussian_filter1d(samples.change("reference"), PATH_SMOOTHING / STEP, axis=0)
    steered = signals["reference_velocity"].at(time) if "reference_velocity" in signals else 0
    free = ~signals["reference"].covers(time)[:, np.newaxis]
    velocity = np.where(free, steered, held * moving)
    return velocity, held * np.gradient(moving, STEP, axis=0)


def _loads(flight: Flight, samples: Samples, velocity: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the force [N, world] and the torque [N m, body] that make the model move as logged."""
    signals, vehicle, time = flight.log.signals, flight.twin.vehicle, samples.time

    def demanded(name: str) -> np.ndarray:
        if np.median(signals[name].spacing(time)) < STEP / 2:
            return signals[name].mean(samples.start - vehicle.delay, STEP)
        return smooth_rows(signals[name], time - vehicle.delay)

    demands = np.hstack([demanded("thrust_demand"), demanded("torque_demand")])
    states, attitude = samples.states.copy(), smooth_rows(signals["attitude"], time)
    states[:, 3:6] = velocity
    states[:, 6:10] = attitude / np.linalg.norm(attitude, axis=1, keepdims=True)
    winds = np.tile(flight.wind, (len(time), 1))
    predicted = Predictor(vehicle, states, STEP)(
        vehicle, rotor_thrusts(flight.twin, demands), winds
    )
    explained = frames.as_rotation(states[:, 6:10]).apply(predicted[:, FORCE]) - [0, 0, GRAVITY]
    force = vehicle.mass * (np.gradient(velocity, STEP, axis=0) - explained)
    recording = flight.log.recording
    late = recording.gyro_delay + 2**0.5 / (2 * np.pi * (recording.gyro_cutoff or np.inf))  # s
    turning = Samples(flight.log, samples.start + late, STEP).change("rates")
    torque = np.multiply(vehicle.inertia, turning - predicted[:, TURNING])
    width = max(SMOOTHING * np.median(signals["torque_demand"].spacing(time)) / STEP, 1)
    return gaussian_filter1d(force, width, axis=0), gaussian_filter1d(torque, width, axis=0)


def course_of(flight: Flight, samples: Samples) -> Course:
    """Make a stretch's course. Its `offset` is the logged error, wherever it is not `pinned`.

    An estimate's position drifts from the integral of its velocity, and jumps. Those differences
    go into the reference, so the controller meets them as it did in the flight.
    """
    signals, time = flight.log.signals, samples.time
    velocity = smooth_rows(signals["velocity"], time)
    held = maximum_filter1d(~samples.usable(("position", "reference")), 3) == 0
    offset = held[:, np.newaxis] * (signals["position"].at(time) - signals["reference"].at(time))
    # Across a jump of the estimate, and as a hold begins, it carries on from the nearest error.
    offset = (
        np.column_stack([np.interp(time, time[held], x[held]) for x in offset.T])
        if held.any()
        else offset
    )
    offset *= _covered(flight.log, "reference", time)[:, np.newaxis]
    position = cumulative_trapezoid(velocity, time, axis=0, initial=0) - offset
    asked_velocity, asked_acceleration = _feed_forward(samples)
    yaw = heading_of((signals.get("attitude_setpoint") or signals["attitude"]).at(time))
    force, torque = _loads(flight, samples, velocity)

    before = np.array([-LEAD_IN, -2 * STEP, -STEP])

    def led_in(rows: np.ndarray, first: np.ndarray | float) -> np.ndarray:
        return np.concatenate([np.broadcast_to(first, (3, *rows.shape[1:])), rows])

    start = slice(round(FIRST / STEP))
    path = Reference(
        led_in(position, position[0] + np.outer(before, velocity[0])),
        led_in(asked_velocity, velocity[0]),
        led_in(asked_acceleration, 0),
        led_in(yaw, yaw[0]),
    )
    moments = Moment(
        path,
        np.tile(flight.wind, (len(time) + 3, 1)),
        led_in(force, force[start].mean(axis=0)),
        led_in(torque, torque[start].mean(axis=0)),
        led_in(1.0 - held, np.array([0, 0, 1])),
        led_in(offset, offset[held][0] * held[:2].any() if held.any() else 0),
    )
    return Course(np.r_[time[0] + before, time], moments)
