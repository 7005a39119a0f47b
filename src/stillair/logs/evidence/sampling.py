"""Draws from a posterior distribution."""

from collections.abc import Callable

import numpy as np

WALKERS, MOVES = 512, 120


def sample(misfit: Callable[[np.ndarray], np.ndarray], size: int, seed: int = 0) -> np.ndarray:
    """Draw rows of `size` numbers from a standard normal prior, times exp(-misfit).

    This is differential-evolution Markov chain Monte Carlo. The misfit is phased in, and the
    walkers are drawn anew by its weight meanwhile, so that none is left behind in a far valley.
    """
    rng = np.random.default_rng(seed)
    walkers = rng.normal(size=(WALKERS, size))
    cost, weight = misfit(walkers), 0.0
    for following in np.minimum(np.geomspace(1e-2, 1e2, MOVES), 1):
        if following > weight:
            shares = np.exp((weight - following) * (cost - cost.min()))
            marks = (np.arange(WALKERS) + rng.uniform()) / WALKERS * shares.sum()
            kept = np.minimum(np.searchsorted(np.cumsum(shares), marks), WALKERS - 1)
            walkers, cost, weight = walkers[kept], cost[kept], following
        jump = rng.permutation(walkers) - rng.permutation(walkers)
        tried = walkers + rng.uniform(0.1, 0.7, (WALKERS, 1)) * jump
        tried_cost = misfit(tried)
        rise = weight * (tried_cost - cost) + np.sum(tried**2 - walkers**2, axis=1) / 2
        taken = rise < rng.exponential(size=WALKERS)
        walkers[taken], cost[taken] = tried[taken], tried_cost[taken]
    return rng.permutation(walkers)
