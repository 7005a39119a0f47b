"""How the torque demands and the body rates answer the setpoints, in bands of frequency.

Both are closed-loop responses, under whatever gains flew. Their ratio is the vehicle's own
response, free of the feedback on disturbances: this is joint input-output identification.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from stillair.logs.evidence.spectra import FREQUENCIES, OVERLAP_VARIANCE, Spectra
from stillair.logs.evidence.turning import MODEL_ERROR, Turning

EDGES = np.array([2, 4, 6, 8, 11, 15, 21, 29, 41, 57, 80])  # of the bands, in `FREQUENCIES`
LEAST_STRENGTH = 6.0  # times the power that a setpoint explains by chance
FEWEST_CELLS = 12  # of windows times frequencies, to tell a band's noise
MOST_SAMPLES = 10.0  # that a band's noise counts as resting on, so that no band is beyond doubt
CLOCK_ERROR = 0.002  # s between the time stamps of the demands and the gyroscope, in each band
MOMENT_ERROR = 0.3  # of the airspeed moment in each band, whose shape is only roughly known
YAW_ERROR = 0.15  # of the response; a heading setpoint often follows the heading itself


def _quietness(channels: np.ndarray) -> np.ndarray:
    """Return a weight for each window: 1, or less if vibration fills the demand with noise."""
    shown = channels[..., 0] != 0
    upper = shown & (np.cumsum(shown, axis=-1) > shown.sum(axis=-1, keepdims=True) / 2)
    floor = np.sum(upper * np.abs(channels[..., 1]) ** 2, -1) / np.maximum(upper.sum(axis=-1), 1)
    usual = np.median(floor[floor > 0]) if floor.any() else 1.0
    return np.sqrt(usual / np.maximum(floor, usual))


def _band(asked: np.ndarray, channels: np.ndarray, frequency: np.ndarray) -> tuple | None:
    """Correlate windows by frequencies of a setpoint with the channels, if it moves them."""
    power, held = np.abs(asked) ** 2, channels[..., 0] != 0
    if held.sum() < FEWEST_CELLS or not power.any():
        return None
    asked, power = asked / np.sqrt(power.sum()), power / power.sum()
    response = np.einsum("wf,wfc->c", asked.conj(), channels)
    rest = channels - asked[..., np.newaxis] * response
    # A manoeuvre stirs up noise of its own, so the windows that hold one weigh more.
    weights = held * (power.sum(axis=1, keepdims=True) / np.maximum(held.sum(1, keepdims=True), 1))
    weights = 0.75 * weights + 0.25 * held / held.sum()
    samples = max(1 / np.sum(weights**2) / OVERLAP_VARIANCE - 1, 1)
    noise = np.einsum("wf,wfc,wfd->cd", weights, rest, rest.conj())
    noise *= OVERLAP_VARIANCE * (samples + 1) / samples
    strength = np.abs(response[:2]) ** 2 / np.maximum(noise.diagonal()[:2].real, 1e-30)
    if strength.max() < samples * np.expm1(LEAST_STRENGTH / samples):
        return None
    shares = np.abs(np.sum(asked.conj() * channels[..., 1], axis=0))
    return float(shares @ frequency / shares.sum()), response, noise, min(samples, MOST_SAMPLES)


@dataclass(frozen=True)
class Bands:
    """One row for each band and axis in which some setpoint moved the vehicle."""

    axis: np.ndarray  # 0 for roll, 1 for pitch and 2 for yaw
    frequency: np.ndarray  # Hz
    response: np.ndarray  # each channel's complex correlation with the setpoint
    noise: np.ndarray  # the covariance of those four numbers
    samples: np.ndarray  # how many independent ones that covariance rests on

    @classmethod
    def of(cls, logs: Sequence[Spectra]) -> Bands:
        """Measure the response in each log."""
        rows = []
        for log in logs:
            weights = [_quietness(log.channels[:, axis]) for axis in range(3)]
            for axis, kind, band in np.ndindex(3, log.asked.shape[-1], len(EDGES) - 1):
                bins = slice(*EDGES[band : band + 2])
                weight = weights[axis][:, np.newaxis]
                asked = weight * log.asked[:, axis, bins, kind]
                channels = weight[..., np.newaxis] * log.channels[:, axis, bins]
                if found := _band(asked, channels, FREQUENCIES[bins]):
                    rows.append((axis, *found))
        empty = np.zeros(0, int), np.zeros(0), np.zeros((0, 4)), np.zeros((0, 4, 4)), np.zeros(0)
        return cls(*map(np.array, zip(*rows, strict=True))) if rows else cls(*empty)

    def about(self, *axes: int) -> Bands:
        """Keep the bands of some axes."""
        kept = np.isin(self.axis, axes)
        return Bands(*(getattr(self, column.name)[kept] for column in fields(self)))

    def misfit(self, turning: Turning) -> np.ndarray:
        """Return minus the log-likelihood of each vehicle. It is about 1 a band if that fits.

        The noise is that of each vehicle's own residual, so a weak band rules nothing out (as in
        the test of Anderson and Rubin).
        """
        terms = turning.residual_terms(self.axis, self.frequency)
        left = np.abs(terms @ self.response[..., np.newaxis])[..., 0].T ** 2
        noise = np.sum((terms @ self.noise) * terms.conj(), axis=-1).real.T
        error = np.where(self.axis == 2, YAW_ERROR, MODEL_ERROR)
        floor = error**2 + (2 * np.pi * self.frequency * CLOCK_ERROR) ** 2
        noise += floor * np.abs(self.response[:, 0]) ** 2
        noise += np.abs(MOMENT_ERROR * terms[..., 2].T * self.response[:, 2]) ** 2
        return np.log1p(left / (self.samples * noise)) @ (self.samples + 1)
