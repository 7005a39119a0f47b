"""The search for gains: CMA-ES on the error in gusts, under the required margins."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np

from stillair.base.chunks import Workers, run_chunks
from stillair.control.ready import ReadyController
from stillair.studies.tuning.stock.gains import GainSpace
from stillair.studies.tuning.stock.gusts import Errors, Gusts
from stillair.studies.tuning.stock.margins import REQUIRED, USUAL_DELAY
from stillair.studies.tuning.stock.settling import Settling, Strain

POPULATION = 10
# Factors on the outer loops, the attitude loop and the rate loop, for the first generation.
FIRST_FACTORS = ((1.2, 1.9), (0.65, 1.0), (0.4, 0.6, 0.9, 1.35))
FIRST_STEP = 0.25  # the first generation's standard deviation, in the logarithm of a gain
FIRST_RUN = 2**30  # Far beyond the runs of the verdict.
GUST_RUNS = 16
WATCHED_CASES = 32  # of a strain and a vehicle, which every candidate flies
CHECK_EVERY = 2  # generations
FORGOTTEN = 1.0  # of the logarithm of what a case once left, at each check
OUTSIDE = 0.3  # on the squared distance beyond the bounds
ANCHOR = 0.005  # on the squared distance from the start, so that a gain without effect stays
FREE_ACTIVITY = 1.5  # times the motors' activity at the start, beyond which it is penalised
UNSETTLED = 0.3  # the penalty for each factor of e by which a case fails to settle

Case = tuple[Strain, int]


@dataclass(frozen=True)
class _Judge:
    """Scores candidates on the same runs. Lower is better, and the start scores about 0."""

    space: GainSpace
    gusts: Gusts
    settling: Settling
    runs: np.ndarray
    start: Errors

    def __call__(self, point: np.ndarray, cases: Sequence[Case]) -> tuple[float, bool]:
        """Return the score, and whether every one of these cases settled."""
        controller, inside = self.space.controller(point), self.space.clipped(point)
        left = self.settling.left(controller, cases)
        excess = np.log(np.maximum(left, 1))
        errors = self.gusts.fly(controller, self.runs, FIRST_RUN)
        true, estimated, activity = (
            _log_ratio(getattr(errors, key), getattr(self.start, key))
            for key in ("true", "estimated", "activity")
        )
        busier = max(activity - np.log(FREE_ACTIVITY), 0)
        unsettled = UNSETTLED * (excess.max() + excess.mean())
        far = ANCHOR * inside @ inside + OUTSIDE * np.sum((point - inside) ** 2)
        return (true + 3 * estimated) / 4 + busier + unsettled + far, not excess.any()


def _log_ratio(new: np.ndarray, old: np.ndarray) -> float:
    """Return the mean over the runs. A crash counts as a figure of 10."""
    return float(np.mean(np.log(np.nan_to_num(new, nan=10) / np.nan_to_num(old, nan=10))))


def _worst(cases: Sequence[Case], risk: np.ndarray) -> list[Case]:
    """Choose the cases to watch: the riskiest of each strain, then the next of each, and so on."""
    by_strain = np.argsort(-risk.reshape(len(REQUIRED), -1), axis=1, kind="stable")
    places = by_strain + by_strain.shape[1] * np.arange(len(REQUIRED))[:, np.newaxis]
    return [cases[at] for at in places.T.flat[:WATCHED_CASES]]


def _first_guesses(space: GainSpace) -> list[np.ndarray]:
    """Spread points over what differs most between vehicles: how stiff each loop can be."""
    terms = [names[0].removesuffix("_ACC")[-1] for names in space.groups]
    points = []
    for outer, attitude, rate in product(*FIRST_FACTORS):
        by_loop = {"horizontal": outer, "vertical": outer**0.5, "attitude": attitude, "rate": rate}
        powers = {("horizontal", "I"): 2, ("horizontal", "D"): 0, ("rate", "D"): 0.7}
        factors = [by_loop[x[0]] ** powers.get(x, 1) for x in zip(space.loops, terms, strict=True)]
        points.append(space.clipped(np.log(factors)))
    return points


def search_gains(
    space: GainSpace,
    gusts: Gusts,
    settling: Settling,
    generations: int,
    seed: int,
    workers: Workers,
    advance: Callable[[int], None],
) -> list[np.ndarray]:
    """Return the points found to have the required margins on every vehicle, the best first.

    A candidate flies only the cases that came closest to failing. The best of a generation then
    flies all of them, which shows the cases to watch next.
    """
    from cmaes import CMA  # Late: only this command needs it.

    vehicles = range(len(settling.allowed))
    cases = list(product(REQUIRED, vehicles))
    runs = gusts.on_allowed(np.resize(vehicles, GUST_RUNS).tolist(), USUAL_DELAY / 2)
    judge = _Judge(space, gusts, settling, runs, gusts.fly(space.start, runs, FIRST_RUN))
    risk, safe = np.log(settling.left(space.start, cases)), []
    points, strategy, unchecked = _first_guesses(space), None, []
    for generation in range(generations):
        judged = list(run_chunks(partial(judge, cases=_worst(cases, risk)), points, workers))
        scores = [score for score, _ in judged]
        if strategy is None:
            mean = points[np.argmin(scores)]
            strategy = CMA(mean, FIRST_STEP, seed=seed, population_size=POPULATION)
        else:
            strategy.tell(list(zip(points, scores, strict=True)))
        unchecked += [
            (not settled, score, x) for x, (score, settled) in zip(points, judged, strict=True)
        ]
        if (generations - 1 - generation) % CHECK_EVERY == 0:
            _, score, best = min(unchecked, key=lambda each: each[:2])
            left = _left_in_all(settling, space.controller(best), workers)
            risk = np.maximum(risk - FORGOTTEN, np.log(left))
            safe += [(score, best)] * bool(left.max() <= 1)
            unchecked = []
        points = [strategy.ask() for _ in range(POPULATION)]
        advance(1)
    return [point for _, point in sorted(safe, key=lambda pair: pair[0])]


def _left_in_all(settling: Settling, controller: ReadyController, workers: Workers) -> np.ndarray:
    vehicles = range(len(settling.allowed))
    by_strain = ([(strain, at) for at in vehicles] for strain in REQUIRED)
    return np.concatenate(list(run_chunks(partial(settling.left, controller), by_strain, workers)))
