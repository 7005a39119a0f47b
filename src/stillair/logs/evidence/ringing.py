"""What the spectrum of the disturbances shows, where nobody moved the setpoints.

Air shakes a vehicle at all frequencies, and the loops ring at some. The torque that a vehicle's
model leaves unexplained is the air's only if that model is right. Otherwise it has a peak where
the flight rang, or a notch where the model would have.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, starmap

import numpy as np

from stillair.logs.evidence.spectra import FREQUENCIES, OVERLAP_VARIANCE, Spectra
from stillair.logs.evidence.turning import MODEL_ERROR, Turning

EDGES = np.array([2, 3, 4, 5, 6, 8, 10, 12, 15, 18, 23, 29, 36, 45])  # in `FREQUENCIES`: to 9 Hz
FEWEST_WINDOWS = 6
FEWEST_BANDS = 5
# Of the logarithm of the air's power: how far its slope against that of the frequency may wander
# in a factor of e, and how far single bands may lie off that curve.
BENDING, ROUGHNESS = 1.5, 0.2


def _whitening(frequency: np.ndarray, samples: np.ndarray) -> np.ndarray:
    """Return the matrix that turns the logarithm of a smooth spectrum into independent errors."""
    x = np.log(frequency / frequency[0])
    early, late = np.minimum.outer(x, x), np.maximum.outer(x, x)
    bending = BENDING**2 * early**2 * (3 * late - early) / 6  # of an integrated random walk
    any_line = 1e3 + 3.0**2 * np.outer(x, x)
    covariance = bending + any_line + np.diag(ROUGHNESS**2 + 1 / samples)
    return np.linalg.inv(np.linalg.cholesky(covariance))


@dataclass(frozen=True)
class Ringing:
    """The power of one axis in one log, in narrow bands."""

    axis: np.ndarray
    frequency: np.ndarray  # Hz
    power: np.ndarray  # the channels' cross-spectrum in each band
    whitening: np.ndarray

    @classmethod
    def of(cls, channels: np.ndarray, axis: int) -> Ringing | None:
        """Take windows by frequencies by channels, unless they are too few."""
        shown = channels[..., 0] != 0
        # Windows count alike, so that one manoeuvre or gust does not stand for the whole flight.
        power = np.abs(channels[..., 0]) ** 2
        usual = power.sum(axis=0) / np.maximum(shown.sum(axis=0), 1) + 1e-30
        loudness = (power / usual).sum(axis=1) / np.maximum(shown.sum(axis=1), 1)
        rows = []
        for bins in starmap(slice, pairwise(EDGES)):
            whole = shown[:, bins].all(axis=1)
            if whole.sum() < max(FEWEST_WINDOWS, shown.any(axis=1).sum() / 2):
                break
            cells = channels[whole, bins] / np.sqrt(loudness[whole, np.newaxis, np.newaxis])
            count, shares = cells[..., 0].size, np.sum(np.abs(cells[..., 1]) ** 2, axis=0) + 1e-30
            spectrum = np.einsum("wfc,wfd->cd", cells, cells.conj()) / count
            rows.append((FREQUENCIES[bins] @ shares / shares.sum(), spectrum, count))
        if len(rows) < FEWEST_BANDS:
            return None
        frequency, spectra, counts = map(np.array, zip(*rows, strict=True))
        whitening = _whitening(frequency, counts / OVERLAP_VARIANCE)
        return cls(np.full(len(rows), axis), frequency, spectra, whitening)

    def misfit(self, turning: Turning) -> np.ndarray:
        """Return how far from smooth each vehicle leaves the torque, as minus a log-likelihood."""
        terms = turning.residual_terms(self.axis, self.frequency)
        left = np.sum((terms @ self.power) * terms.conj(), axis=-1).real
        left += MODEL_ERROR**2 * self.power[:, :1, 0].real
        squares = np.sum((self.whitening @ np.log(left)) ** 2, axis=0)
        bands = len(self.axis)  # A heavy tail allows for a frame that has a resonance of its own.
        return bands * np.log1p(squares / (2 * bands))


def ringing_of(logs: Sequence[Spectra]) -> list[Ringing]:
    """Measure it in roll and pitch. Two axes of one log, or two logs, may share a mistake."""
    found = (Ringing.of(log.channels[:, axis], axis) for log in logs for axis in (0, 1))
    return [each for each in found if each]
