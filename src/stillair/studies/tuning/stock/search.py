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

POPULATION = 12
FIRST_STEP = 0.25  # the first generation's standard deviation, in the logarithm of a gain
FIRST_RUN = 2**30  # Far beyond the runs of the verdict.
GUST_RUNS = 16
WATCHED_CASES = 32  # of a strain and a vehicle, which every candidate flies
ANCHOR = 0.01  # on the squared distance from the start, so that a gain without effect stays
FREE_ACTIVITY = 1.5  # times the motors' activity at the start, beyond which it is penalised
UNSETTLED = 0.3  # the penalty for each factor of e by which a case fails to settle

Case = tuple[Strain, int]


@dataclass(frozen=True)
class _Judge:
    """Scores candidates on the same runs. Lower is better, and the start scores about 0."""

    gusts: Gusts
    settling: Settling
    runs: np.ndarray
    start: Errors

    def __call__(self, controller: ReadyController, cases: Sequence[Case]) -> tuple[float, bool]:
        """Return the score, and whether every one of these cases settled."""
        left = self.settling.left(controller, cases)
        excess = np.log(np.maximum(left, 1))
        errors = self.gusts.fly(controller, self.runs, FIRST_RUN)
        true, estimated, activity = (
            _log_ratio(getattr(errors, key), getattr(self.start, key))
            for key in ("true", "estimated", "activity")
        )
        busier = max(activity - np.log(FREE_ACTIVITY), 0)
        unsettled = UNSETTLED * (excess.max() + excess.mean())
        return (true + 3 * estimated) / 4 + busier + unsettled, not excess.any()


def _log_ratio(new: np.ndarray, old: np.ndarray) -> float:
    """Return the mean over the runs. A crash counts as a figure of 10."""
    return float(np.mean(np.log(np.nan_to_num(new, nan=10) / np.nan_to_num(old, nan=10))))


def _worst(cases: Sequence[Case], risk: np.ndarray) -> list[Case]:
    """Choose the cases to watch: the riskiest of each strain, then the next of each, and so on."""
    by_strain = np.argsort(-risk.reshape(len(REQUIRED), -1), axis=1, kind="stable")
    places = by_strain + by_strain.shape[1] * np.arange(len(REQUIRED))[:, np.newaxis]
    return [cases[at] for at in places.T.flat[:WATCHED_CASES]]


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

    A candidate flies only the cases that came closest to failing. The best of each generation
    then flies all of them, which shows the cases to watch next.
    """
    from cmaes import CMA  # Late: only this command needs it.

    vehicles = range(len(settling.allowed))
    cases = list(product(REQUIRED, vehicles))
    runs = gusts.on_allowed(np.resize(vehicles, GUST_RUNS).tolist(), USUAL_DELAY / 2)
    judge = _Judge(gusts, settling, runs, gusts.fly(space.start, runs, FIRST_RUN))
    origin = np.zeros(len(space.groups))
    strategy = CMA(origin, FIRST_STEP, space.bounds, seed=seed, population_size=POPULATION)
    risk, safe = np.log(settling.left(space.start, cases)), []
    for _ in range(generations):
        points = [strategy.ask() for _ in range(POPULATION)]
        controllers = [space.controller(point) for point in points]
        judged = list(run_chunks(partial(judge, cases=_worst(cases, risk)), controllers, workers))
        scores = [score + ANCHOR * x @ x for x, (score, _) in zip(points, judged, strict=True)]
        strategy.tell(list(zip(points, scores, strict=True)))
        best = min(range(POPULATION), key=lambda at: (not judged[at][1], scores[at]))
        left = settling.left(controllers[best], cases)
        risk = np.maximum(risk - 0.5, np.log(left))  # A case that once failed is watched a while.
        if left.max() <= 1:
            safe.append((scores[best], points[best]))
        advance(1)
    return [point for _, point in sorted(safe, key=lambda pair: pair[0])]
