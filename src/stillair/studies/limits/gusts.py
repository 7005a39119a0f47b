"""The gust that goes with a mean wind, as a forecast would state it."""

import math

import numpy as np

from stillair.model.wind.free_stream import USUAL_HEIGHT, gust_shape, prepare_wind
from stillair.scenario.schema import Scenario

GUST_TIME = 3.0  # s over which weather services average a gust
STEP = 0.01  # s


def _turbulent_peak(scenario: Scenario, mean: float, share: float) -> float:
    """Return how far [m/s] turbulence lifts the gust above the mean, in that `share` of flights.

    Rice's formula counts how often the running mean of Dryden's first-order process passes a level.
    """
    from scipy.optimize import brentq  # Late: a single flight never needs SciPy.

    wind = prepare_wind(mean, 0, scenario.turbulence, 0, scenario.height or USUAL_HEIGHT, GUST_TIME)
    if not (deviation := float(wind.deviation[0])):
        return 0.0
    forgotten = float(wind.decay[0])
    time_constants = -math.log1p(-min(forgotten, 1 - 1e-12))  # in the time of a gust
    smoothed = math.sqrt(2 * (time_constants - forgotten)) / time_constants
    slope = math.sqrt(2 * forgotten) / GUST_TIME
    crossings = slope / (math.tau * smoothed) * max(scenario.duration - scenario.settle, 0)

    def share_above(level: float) -> float:
        starts_below = (1 + math.erf(level / math.sqrt(2))) / 2
        return 1 - starts_below * math.exp(-crossings * math.exp(-(level**2) / 2))

    if share_above(0) <= share:
        return 0.0
    return deviation * smoothed * brentq(lambda level: share_above(level) - share, 0, 10)


def _set_peak(scenario: Scenario) -> float:
    """Return what the scenario's own gusts add [m/s], averaged over the time of a gust."""
    times = np.arange(0, scenario.duration + GUST_TIME, STEP)
    shape = gust_shape(times, scenario.gust_duration, scenario.gust_interval)
    total, width = np.cumsum(shape * (times < scenario.duration)), round(GUST_TIME / STEP)
    return scenario.gust * float(np.max(total[width:] - total[:-width])) / width


def gust_speed(scenario: Scenario, mean: float, reliability: float) -> float:
    """Return the 3 s gust [m/s] that flights in a `mean` wind [m/s] are shown to withstand.

    Twice as many flights meet it as may fail, so most of those that meet it pass. Turbulence and
    the scenario's own gusts seldom peak together, so they add as squares.
    """
    turbulent = _turbulent_peak(scenario, mean, 2 * (1 - reliability))
    return mean + math.hypot(turbulent, _set_peak(scenario))
