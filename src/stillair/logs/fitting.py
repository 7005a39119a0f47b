"""Least squares whose uncertainties hold when errors are correlated in time."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares
from scipy.stats import t as student

Values = dict[str, float]

BLOCKS = 12  # stretches of the log whose errors count as independent
HELD_OUT = (0.55, 0.7)  # the part of the usable samples that no fit sees
NOISE_FLOOR = 1e-3  # of a channel's variation: no model is trusted more than this
ROUNDS = 2  # of weighing the channels by their errors


@dataclass(frozen=True)
class Unknown:
    """What is believed of a number before the log is seen. A `std` of 0 fixes it."""

    guess: float
    std: float = 0.0
    low: float = -np.inf
    high: float = np.inf


@dataclass(frozen=True)
class Check:
    """A fit's prediction of one quantity, on a stretch that it did not use."""

    quantity: str
    unit: str
    time: np.ndarray
    measured: np.ndarray
    predicted: np.ndarray

    @property
    def rmse(self) -> float:
        """The root mean square of the error."""
        return float(np.sqrt(np.mean((self.measured - self.predicted) ** 2)))

    @property
    def explained(self) -> float:
        """The part of the measured variance that the prediction explains: R squared."""
        return 1 - self.rmse**2 / max(float(self.measured.var()), 1e-18)


@dataclass(frozen=True)
class Fit:
    """Fitted values, and how well they explain each channel."""

    values: Values
    free: list[str]
    covariance: np.ndarray  # of the free values
    measured: np.ndarray
    predicted: np.ndarray
    used: np.ndarray
    held_out: np.ndarray

    def std(self, quantity: str | Callable[[Values], float]) -> float:
        """Return the standard deviation of a value, or of a function of the values."""
        function = (lambda values: values[quantity]) if isinstance(quantity, str) else quantity
        nudged = [function(self.values | {name: self.values[name] + 1e-6}) for name in self.free]
        slope = (np.array(nudged) - function(self.values)) / 1e-6
        return float(np.sqrt(max(slope @ self.covariance @ slope, 0)))

    def explained(self, *channels: int) -> float:
        """Return the part of these channels' variance that the fit explains: R squared."""
        measured, predicted = (x[self.used][:, channels] for x in (self.measured, self.predicted))
        return float(1 - (measured - predicted).var(0).sum() / max(measured.var(0).sum(), 1e-18))

    def check(self, channel: int, quantity: str, unit: str, time: np.ndarray) -> Check:
        """Cut out a channel's held-out stretch."""
        rows = self.held_out
        measured, predicted = self.measured[rows, channel], self.predicted[rows, channel]
        return Check(quantity, unit, time[rows], measured, predicted)


def _correlated_noise(errors: np.ndarray) -> np.ndarray:
    """Return the white noise of each channel that would leave its mean as uncertain."""
    count = len(errors)
    power = np.abs(np.fft.rfft(errors - errors.mean(axis=0), 2 * count, axis=0)) ** 2
    covariance = np.fft.irfft(power, axis=0)[: count // BLOCKS + 1] / count
    until_first_zero = np.cumprod(covariance > 0, axis=0)
    return np.sqrt(2 * (covariance * until_first_zero).sum(axis=0) - covariance[0])


def _jackknife(slopes: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """Return the covariance that leaving out each block in turn shows, plus that of the guesses.

    `slopes` go by sample, channel and unknown, in units of the noise and of each guess's `std`.
    """
    size = slopes.shape[2]
    blocks = [block.reshape(-1, size) for block in np.array_split(slopes, BLOCKS)]
    information = np.eye(size) + sum(block.T @ block for block in blocks)
    shifts = [
        np.linalg.solve(information - block.T @ block, block.T @ error.ravel())
        for block, error in zip(blocks, np.array_split(errors, BLOCKS), strict=True)
    ]
    spread = np.atleast_2d(np.cov(shifts, rowvar=False)) * (BLOCKS - 1) ** 2 / BLOCKS
    # Few blocks tell the spread only roughly. This keeps two deviations a 95% interval.
    widening = (student.ppf(0.975, BLOCKS - 1) / 1.96) ** 2
    inverse = np.linalg.inv(information)
    return widening * spread + inverse @ inverse


def fit(
    model: Callable[[Values], np.ndarray],
    measured: np.ndarray,
    usable: np.ndarray,
    unknowns: Mapping[str, Unknown],
) -> Fit:
    """Fit a model's rows of channels to the measured ones, where they are `usable`."""
    place = np.cumsum(usable) / usable.sum()
    held_out = usable & (place > HELD_OUT[0]) & (place <= HELD_OUT[1])
    used = usable & ~held_out
    guesses = {name: unknown.guess for name, unknown in unknowns.items()}
    free = [name for name, unknown in unknowns.items() if unknown.std > 0]
    guess, std, low, high = np.array([list(vars(unknowns[name]).values()) for name in free]).T
    target = measured[used]

    def values(scores: np.ndarray) -> Values:
        return guesses | dict(zip(free, (guess + std * scores).tolist(), strict=True))

    def residuals(scores: np.ndarray, noise: np.ndarray) -> np.ndarray:
        return np.r_[((model(values(scores))[used] - target) / noise).ravel(), scores]

    scores, bounds = np.zeros(len(free)), ((low - guess) / std, (high - guess) / std)
    floor = NOISE_FLOOR * _correlated_noise(target) + 1e-4
    for _ in range(ROUNDS + 1):
        noise = np.hypot(_correlated_noise(model(values(scores))[used] - target), floor)
        found = least_squares(
            residuals, scores, bounds=bounds, args=(noise,), ftol=1e-4, x_scale="jac", max_nfev=25
        )
        scores = found.x
    slopes = found.jac[: target.size].reshape(*target.shape, len(free))
    covariance = _jackknife(slopes, found.fun[: target.size].reshape(target.shape))
    best = values(scores)
    return Fit(best, free, covariance * np.outer(std, std), measured, model(best), used, held_out)
