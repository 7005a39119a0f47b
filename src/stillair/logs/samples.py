"""A log's flights on an even clock, with what must stay out of a fit marked."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.ndimage import minimum_filter1d

from stillair.base.errors import InputError
from stillair.logs.airborne import main_clock
from stillair.logs.flight_log import SIGNALS, FlightLog, Signal, Span

GROUND_MARGIN = 1.0  # s after a take-off and before a landing, in the rotors' own wash
IMPACT_MARGIN = 3.0  # s around an impact; a crash begins before the ground is hit
RESET_MARGIN = 0.3  # s around a jump of the estimate
ESTIMATED = {"position", "velocity", "reference"}  # the signals that such a jump spoils
QUICK = 0.01  # s between samples, below which straight lines between them are good enough
LONGEST_CURVE = 0.5  # s between samples, beyond which a spline might swing far out
PIECE = 10.0  # s; a long log is thinned out in pieces of this length


def require(log: FlightLog, job: str, *names: str) -> None:
    """Refuse a log that contradicts itself, has no flight, or lacks signals that `job` needs."""
    if log.disagreements:
        causes = ". ".join(found.describe(log.mapped) for found in log.disagreements)
        raise InputError(f"{log.path}: contradicts itself. {causes}")
    if not log.flights:
        cause = log.recording.truncation
        raise InputError(
            f"{log.path}: never leaves the ground{cause}; {job} needs a log of an airborne flight"
        )
    if missing := [SIGNALS[name] for name in names if name not in log.signals]:
        raise InputError(f"{log.path}: has no {' and no '.join(missing)}, which {job} needs")


def clear_spans(log: FlightLog) -> list[Span]:
    """Return the flights without their take-offs, landings and impacts."""
    clock = main_clock(log.signals)
    spans = []
    for start, end in log.flights:
        start += GROUND_MARGIN * (start > clock[0] + 0.1)
        end -= GROUND_MARGIN * (end < clock[-1] - 0.1)
        for impact in log.impacts:
            if start - IMPACT_MARGIN < impact < end + IMPACT_MARGIN:
                spans.append((start, impact - IMPACT_MARGIN))
                start = impact + IMPACT_MARGIN
        spans.append((start, end))
    return [(start, end) for start, end in spans if end - start >= 1]


def liveliest(spans: Sequence[Span], signal: Signal, seconds: float) -> list[Span]:
    """Keep about that many seconds of the spans: those in which a signal varies most."""
    if sum(end - start for start, end in spans) <= seconds:
        return list(spans)
    pieces = [
        (t, min(t + PIECE, end)) for start, end in spans for t in np.arange(start, end, PIECE)
    ]
    pieces.sort(key=lambda piece: -np.nan_to_num(signal.during(*piece).values).std(axis=0).sum())
    return sorted(pieces[: round(seconds / PIECE)])


def smooth_rows(signal: Signal, time: np.ndarray) -> np.ndarray:
    """Return a signal at rising times. Straight lines between slow samples would dull it."""
    part = signal.during(time[0] - 1, time[-1] + 1)
    known, values = part.time[part.valid], part.values[part.valid]
    if len(known) < 4 or np.diff(known).max() < QUICK:
        return signal.at(time)
    rows = CubicSpline(known, values)(np.clip(time, known[0], known[-1]))
    bridged = signal.spacing(time) > LONGEST_CURVE
    return np.where(bridged[:, np.newaxis], signal.at(time), rows)


@dataclass(frozen=True)
class Samples:
    """Means over cells of `step` seconds, which begin at the times `start`."""

    log: FlightLog
    start: np.ndarray
    step: float

    @classmethod
    def of(cls, log: FlightLog, spans: Sequence[Span], step: float) -> Samples:
        """Fill the spans with cells."""
        starts = [np.arange(start, end - step, step) for start, end in spans]
        return cls(log, np.concatenate([[], *starts]), step)

    @property
    def time(self) -> np.ndarray:
        """The middle of each cell [s]."""
        return self.start + self.step / 2

    def mean(self, name: str) -> np.ndarray:
        """Average a signal over each cell."""
        return self.log.signals[name].mean(self.start, self.step)

    def change(self, name: str) -> np.ndarray:
        """Average a signal's rate of change over each cell."""
        signal = self.log.signals[name]
        return (signal.at(self.start + self.step) - signal.at(self.start)) / self.step

    def commands(self) -> Signal:
        """Return the motor commands that bear on these cells."""
        return self.log.signals["motors"].during(self.start[0] - 1, self.start[-1] + 1)

    @cached_property
    def states(self) -> np.ndarray:
        """Rows of a `State`. What the log lacks is level and at rest."""
        states = np.zeros((len(self.start), 13))
        states[:, 6] = 1
        for name, first in (("position", 0), ("velocity", 3), ("attitude", 6), ("rates", 10)):
            if name in self.log.signals:
                values = self.mean(name)
                states[:, first : first + values.shape[1]] = values
        states[:, 6:10] /= np.linalg.norm(states[:, 6:10], axis=1, keepdims=True)
        return states

    def usable(self, names: Sequence[str], margin: float = 0.0) -> np.ndarray:
        """Tell which cells are `margin` seconds from any break, gap or invalid value of signals."""
        good = np.diff(self.start, prepend=-np.inf) < 1.5 * self.step
        for name in names:
            good &= name in self.log.signals and self.log.signals[name].covers(self.time)
        recording = self.log.recording
        faults = (ESTIMATED, recording.resets, RESET_MARGIN), ({"accel"}, recording.clipping, 0)
        for spoilt, times, reach in faults:
            if not spoilt.isdisjoint(names):
                ends = self.start - reach, self.start + self.step + reach
                good &= np.equal(*np.searchsorted(np.sort(times), ends))
        width = 2 * round(margin / self.step) + 1
        return minimum_filter1d(good, width, mode="constant") if len(good) else good
