"""What makes one controller better than another, for `tune`.

A score is in natural logarithms of error: 0.1 less is worth about 10% less error.
"""

import numpy as np

from stillair.studies.tuning.trials import Flights, Performance

RESOLUTION = 1e-4  # m; smaller errors count as this
CHATTER_SCALE = 0.05  # of hover thrust in a step: here, 1% more chatter costs as 1% more error
CRASH_ERROR = 1000.0  # m that a crashed run counts as
CRASH_PENALTY = 10.0  # if all runs crash
UNSETTLED_PENALTY = 0.5  # for each demand that is missed by a factor of e
WORST_MISS = 1e4
SETBACK_PENALTY = 3.0  # on any rise of mean error above the starting controller's


def _errors(flights: Flights) -> np.ndarray:
    return np.maximum(np.nan_to_num(flights.rmse, nan=CRASH_ERROR), RESOLUTION)


def _setbacks(tried: Performance, start: Performance) -> np.ndarray:
    """Return how far the mean error has risen, in the scenario and in the spread."""
    pairs = (tried.scenario, start.scenario), (tried.spread, start.spread)
    return np.log([max(_errors(new).mean() / _errors(old).mean(), 1) for new, old in pairs])


def score(tried: Performance) -> float:
    """Add up error, chatter and crashes in the spread, and the demands that did not settle."""
    spread = tried.spread
    chatter = np.nan_to_num(spread.chatter, nan=1.0) / CHATTER_SCALE
    flying = np.log(_errors(spread)) + np.log1p(chatter**2) + CRASH_PENALTY * np.isnan(spread.rmse)
    # Aim at half of what is allowed, so that the result does not lie on the very edge.
    unsettled = np.log(np.clip(2 * tried.demands, 1, WORST_MISS))
    return float(flying.mean() + UNSETTLED_PENALTY * unsettled.sum())


def search_score(tried: Performance, start: Performance) -> float:
    """Also steer away from what `objection` would refuse."""
    return score(tried) + SETBACK_PENALTY * float(_setbacks(tried, start).sum())


def objection(tried: Performance, start: Performance) -> str | None:
    """Say in what way a controller is no better than `start` in the same runs, if it is not."""
    in_scenario, in_spread = _setbacks(tried, start)
    faults = {
        "crashed more often": tried.scenario.crashes > start.scenario.crashes
        or tried.spread.crashes > start.spread.crashes,
        "had a larger error in the scenario": in_scenario > 0,
        "had a larger error in the spread": in_spread > 0,
        "lost a recovery or delay margin": ((tried.demands > 1) & (start.demands <= 1)).any(),
        "scored no better": score(tried) >= score(start),
    }
    return next((fault for fault, found in faults.items() if found), None)
