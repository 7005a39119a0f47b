"""The search for gains: CMA-ES on the error in gusts, under the required margins."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import batched, product

import numpy as np

from stillair.base.chunks import Workers, run_chunks
from stillair.studies.tuning.stock.gains import GainSpace
from stillair.studies.tuning.stock.gusts import Gusts
from stillair.studies.tuning.stock.margins import REQUIRED, USUAL_DELAY
from stillair.studies.tuning.stock.settling import Settling, Strain

POPULATION = 10
# Factors on the outer loops, the attitude loop and the rate loop, for the first generation.
FIRST_FACTORS = ((1.2, 1.9), (0.65, 1.0), (0.4, 0.6, 0.9, 1.4))
FIRST_STEP = 0.22  # the next one's standard deviation, in the logarithm of a gain
FIRST_RUN = 2**30  # Far beyond the runs of the verdict.
USUAL_RUNS, WATCHED_RUNS = 10, 6  # in gusts: of the first vehicles, and of those that gain least
WATCHED_CASES = 32  # of a strain and a vehicle
CHECK_EVERY = 3  # generations
FORGOTTEN = 0.7  # at each check, of the logarithm of how badly something failed before

# The score is the logarithm of the error over that at the start, plus these penalties.
ANCHOR = 0.005  # on the squared distance from the start, so that a gain without effect stays
OUTSIDE = 0.3  # on the squared distance beyond the bounds
FAILURE = 0.15  # for any failure, and again for each factor of e by which the worst fails
# The motors' activity is free up to this many times that at the start, or up to this level,
# which is below that of most drones on PX4's defaults.
FREE_GROWTH, FREE_ACTIVITY = 1.5, 3.0

Case = tuple[Strain, int]


def _logarithm(figures: np.ndarray) -> np.ndarray:
    """Count a crash as a figure of 10."""
    return np.log(np.nan_to_num(figures, nan=10))


@dataclass(frozen=True)
class _Marks:
    """How a candidate did. A shortfall is a logarithm, which is above 0 for a failure."""

    merit: float  # the score, but for failures
    calm: np.ndarray  # the shortfall in each case of a strain and a vehicle
    windy: np.ndarray  # that of each vehicle in gusts, where it must beat the start

    @property
    def passed(self) -> bool:
        return bool(max(self.calm.max(), self.windy.max()) <= 0)

    @property
    def score(self) -> float:
        excess = np.maximum(np.r_[self.calm, self.windy], 0)
        return float(self.merit + FAILURE * (excess.any() + excess.max()) + excess.mean())


class _Exam:
    """Flies any candidate in the same gusts on some vehicles, and in some calm cases."""

    def __init__(
        self,
        space: GainSpace,
        gusts: Gusts,
        settling: Settling,
        vehicles: Sequence[int],
        cases: Sequence[Case],
    ) -> None:
        self._space, self._gusts, self._settling, self.cases = space, gusts, settling, cases
        self._runs = gusts.on_allowed(vehicles, USUAL_DELAY)
        self._start = gusts.fly(space.start, self._runs, FIRST_RUN)

    def __call__(self, point: np.ndarray) -> _Marks:
        controller, inside = self._space.controller(point), self._space.clipped(point)
        errors, start = self._gusts.fly(controller, self._runs, FIRST_RUN), self._start
        true = _logarithm(errors.true) - _logarithm(start.true)
        estimated = _logarithm(errors.estimated) - _logarithm(start.estimated)
        free = np.fmax(FREE_GROWTH * start.activity, FREE_ACTIVITY)
        busier = max(np.mean(_logarithm(errors.activity / free)), 0)
        far = ANCHOR * inside @ inside + OUTSIDE * np.sum((point - inside) ** 2)
        merit = np.mean(true + 3 * estimated) / 4 + busier + far
        return _Marks(merit, np.log(self._settling.left(controller, self.cases)), estimated)


def _riskiest(cases: Sequence[Case], risk: np.ndarray) -> list[Case]:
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
        powers = {("horizontal", "I"): 2, ("horizontal", "D"): 0}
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

    A candidate flies only the cases that came closest to failing. Now and then the best flies all
    of them, which shows the cases to watch next.
    """
    from cmaes import CMA  # Late: only this command needs it.

    exam, vehicles = partial(_Exam, space, gusts, settling), range(len(settling.allowed))
    whole = exam(vehicles, list(product(REQUIRED, vehicles)))
    points = _first_guesses(space)
    # Gains that are too soft fail on other vehicles than those that are too stiff.
    soft, stiff = run_chunks(whole, (points[len(points) // 2], points[-1]), workers)
    calm, windy = np.maximum(soft.calm, stiff.calm), np.maximum(soft.windy, stiff.windy)
    strategy, safe = None, []
    for rounds in batched(range(generations), CHECK_EVERY, strict=False):
        watched = [*vehicles[:USUAL_RUNS], *np.argsort(-windy)[:WATCHED_RUNS].tolist()]
        short, tried = exam(watched, _riskiest(whole.cases, calm)), []
        for _ in rounds:
            marks = list(run_chunks(short, points, workers))
            scores = [each.score for each in marks]
            tried += zip(marks, points, strict=True)
            if strategy is None:
                mean = points[np.argmin(scores)]
                strategy = CMA(mean, FIRST_STEP, seed=seed, population_size=POPULATION)
            else:
                strategy.tell(list(zip(points, scores, strict=True)))
            points = [strategy.ask() for _ in range(POPULATION)]
            advance(1)
        _, best = min(tried, key=lambda pair: (not pair[0].passed, pair[0].score))
        checked = whole(best)
        calm = np.maximum(calm - FORGOTTEN, checked.calm)
        windy = np.maximum(windy - FORGOTTEN, checked.windy)
        safe += [(checked.score, best)] * checked.passed
    return [point for _, point in sorted(safe, key=lambda pair: pair[0])]
