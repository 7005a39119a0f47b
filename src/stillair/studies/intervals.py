"""Means and 95% intervals of a figure measured for several training seeds and runs."""

import numpy as np

Interval = tuple[float, float]


def mean_and_interval(
    values: np.ndarray, same_runs: bool, signed: bool = False
) -> tuple[float | None, Interval | None]:
    """Summarise `values`, by training seed and run, in which NaN marks a crash.

    The interval is Student's, for the mean. With several seeds it adds the variance between them,
    with Welch's degrees of freedom; both sources hold the scatter of single flights, so it then
    errs on the wide side.
    With `same_runs`, nothing is random and runs add no variance.
    Unless the figure is `signed`, the interval stops at zero.
    """
    kept = ~np.isnan(values)
    if not kept.any():
        return None, None
    filled = np.where(kept, values, 0)
    mean = float(filled.sum(dtype=float) / kept.sum())
    parts = []  # each source's variance of the mean, and its degrees of freedom
    for axis, varies in ((0, not same_runs), (1, len(values) > 1)):
        if not varies:
            continue
        counts = kept.sum(axis)
        means = filled.sum(axis, dtype=float)[counts > 0] / counts[counts > 0]
        if len(means) < 2:
            return mean, None
        parts.append((means.var(ddof=1) / len(means), len(means) - 1))
    variance = sum(part for part, _ in parts)
    if variance == 0:
        return mean, (mean, mean)
    from scipy.special import stdtrit  # Late: a single flight never needs it.

    freedom = 1 / sum((part / variance) ** 2 / count for part, count in parts)
    margin = float(stdtrit(freedom, 0.975) * np.sqrt(variance))
    return mean, (mean - margin if signed else max(mean - margin, 0.0), mean + margin)
