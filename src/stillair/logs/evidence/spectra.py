"""A log's turns, window by window and frequency by frequency.

The four channels are angular acceleration [rad/s^2], the torque that was demanded [N m], the shape
of the airspeed moment [m/s], and body rate [rad/s].
"""

from dataclasses import dataclass

import casadi as ca
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from stillair.logs.evidence.excitation import asked_turns
from stillair.logs.flight_log import FlightLog, Signal
from stillair.logs.samples import clear_spans, liveliest, smooth_rows
from stillair.model import aerodynamics, frames

STEP = 0.005  # s
WINDOW = 1024  # steps
OVERLAP_VARIANCE = 2.06  # Hann windows that overlap by half count each sample's noise this often
FREQUENCIES = np.fft.rfftfreq(WINDOW, STEP)[:80]  # Hz, up to 15
RESOLVED = 0.35  # of the sampling rate; a spline through the samples dulls what is quicker
MOST_SECONDS = 900.0
SATURATED = 0.1  # of a window with a motor at its limit, beyond which the demands were not met
AT_LIMIT = 0.002  # of a motor's full command


@dataclass(frozen=True)
class Spectra:
    """Arrays of windows by axes by frequencies. They are zero where the log does not show them."""

    asked: np.ndarray  # and by each kind of `asked_turns`
    channels: np.ndarray  # and by channel


def _windows(rows: np.ndarray) -> np.ndarray:
    return sliding_window_view(rows, WINDOW, axis=0)[:: WINDOW // 2]


def _transform(rows: np.ndarray) -> np.ndarray:
    windows = _windows(rows)
    tapered = (windows - windows.mean(axis=2, keepdims=True)) * np.hanning(WINDOW + 1)[:-1]
    return np.fft.rfft(tapered)[..., : len(FREQUENCIES)]


def _highest(signal: Signal, time: np.ndarray) -> np.ndarray:
    """Return the highest frequency [Hz] that a signal shows in each window."""
    spacing = np.minimum(signal.spacing(time), WINDOW * STEP)
    return RESOLVED / np.mean(_windows(spacing) ** 2, axis=1) ** 0.5


def _moment_shape(log: FlightLog, time: np.ndarray, wind: np.ndarray) -> np.ndarray:
    if "velocity" not in log.signals:
        return np.zeros((len(time), 3))
    turns = frames.as_rotation(log.signals["attitude"].at(time))
    airspeed = turns.apply(smooth_rows(log.signals["velocity"], time) - wind, inverse=True)
    symbol = ca.SX.sym("airspeed", 3)
    shape = ca.Function("shape", [symbol], [aerodynamics.airspeed_moment(symbol, 1)])
    shapes = shape.map(len(time))(airspeed.T).full().T
    return np.column_stack([shapes, np.zeros(len(time))])


def _saturated(log: FlightLog, time: np.ndarray) -> np.ndarray:
    motors = log.signals["motors"]
    at_limit = (np.abs(motors.values - 0.5) > 0.5 - AT_LIMIT).any(axis=1)
    return _windows(np.interp(time, motors.time, at_limit)).mean(axis=1) > SATURATED


def _of_span(
    log: FlightLog, time: np.ndarray, wind: np.ndarray, torque: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    gyros = [log.signals[name] for name in ("rates", "loop_rates") if name in log.signals]
    reaches = np.array([_highest(gyro, time) for gyro in gyros])
    fastest = reaches.argmax(axis=0), np.arange(reaches.shape[1])
    logged = np.array([smooth_rows(gyro, time + log.recording.gyro_delay) for gyro in gyros])
    ratio = 1j * FREQUENCIES / (log.recording.gyro_cutoff or np.inf)
    unfiltered = 1 + 2**0.5 * ratio + ratio**2
    turning, rates = (
        np.array([_transform(rows) for rows in each])[fastest] * unfiltered
        for each in (np.gradient(logged, STEP, axis=1), logged)
    )
    demand = log.signals["torque_demand"]
    demands = _transform(torque * smooth_rows(demand, time))
    moment = _transform(_moment_shape(log, time, wind))
    highest = np.minimum(reaches.max(axis=0), _highest(demand, time)) * ~_saturated(log, time)
    shown = np.greater.outer(highest, FREQUENCIES)[:, np.newaxis, :, np.newaxis]
    asked = np.stack([_transform(rows) for rows in asked_turns(log, time)], axis=-1)
    return shown * asked, shown * np.stack([turning, demands, moment, rates], axis=-1)


def spectra_of(log: FlightLog, wind: np.ndarray, torque: np.ndarray) -> Spectra | None:
    """Transform a log's flights, unless all are too short.

    `wind` is its mean wind [m/s, world], and `torque` [N m] what a unit of each demand asks for.
    """
    spans = liveliest(clear_spans(log), log.signals["torque_demand"], MOST_SECONDS)
    times = [np.arange(start, end, STEP) for start, end in spans]
    parts = [_of_span(log, time, wind, torque) for time in times if len(time) >= WINDOW]
    return Spectra(*map(np.concatenate, zip(*parts, strict=True))) if parts else None
