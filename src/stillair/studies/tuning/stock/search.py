"""The search for gains: a pattern search along the edge of the required margins.

Stiffer is nearly always better, until some vehicle does not settle. So each candidate is first
pushed to that edge, and a move that only buys margin is rewarded with the stiffness that it allows.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np

from stillair.base.chunks import Workers, run_chunks
from stillair.studies.tuning.stock.exam import Exam, Marks, WatchList
from stillair.studies.tuning.stock.gains import SMOOTHING, GainSpace
from stillair.studies.tuning.stock.gusts import Gusts
from stillair.studies.tuning.stock.margins import REQUIRED
from stillair.studies.tuning.stock.settling import Settling

# The first candidates: factors on the attitude gain, and on the rate loop's P and D.
FIRST_ATTITUDES = (0.65, 1.0)
FIRST_RATES = (
    *((0.35, 0.35), (0.5, 0.5), (0.5, 0.9), (0.7, 0.7)),
    *((0.7, 1.3), (1.0, 1.0), (1.2, 1.8), (1.9, 2.0)),
)
# What they share. With less lag in its horizontal loop, ArduCopter needs less of the D term.
FIRST_FACTORS = {
    **{"MPC_XY_P": 1.8, "MPC_XY_VEL_P_ACC": 1.9, "MPC_XY_VEL_I_ACC": 3, "MPC_Z_P": 1.4},
    **{"PSC_POSXY_P": 1.8, "PSC_VELXY_P": 1.6, "PSC_VELXY_D": 0.5, "PSC_VELXY_FLTE": 2.5},
    **{SMOOTHING: 0.65, "PSC_POSZ_P": 1.5, "PSC_ACCZ_P": 0.65},
}
# All steps are in the logarithm of a gain.
FIRST_RUNG, RUNG, MOST_RUNGS = 0.16, 0.07, 4  # of the push to the edge
FIRST_STEP, SHRINK, LEAST_STEP = 0.4, 0.8, 0.1  # of the moves, from sweep to sweep
LEAST_GAIN = 0.003  # of the score, for which a move is taken
CHECKS = 3  # whole exams after a sweep, at most


def _first_points(space: GainSpace) -> list[np.ndarray]:
    """Spread points over what differs most between vehicles: how stiff the inner loops can be."""
    points = []
    for attitude, (proportional, derivative) in product(FIRST_ATTITUDES, FIRST_RATES):
        by_term = {"P": proportional, "I": 1.0, "D": derivative}
        factors = [
            by_term[name[-1]] if loop == "rate" else attitude if loop == "attitude" else 1.0
            for (name, *_), loop in zip(space.groups, space.loops, strict=True)
        ]
        shared = [FIRST_FACTORS.get(name, 1.0) for name, *_ in space.groups]
        points.append(space.clipped(np.log(factors) + np.log(shared)))
    return list(np.unique(points, axis=0))


@dataclass(frozen=True)
class _Edge:
    """Pushes candidates to the edge of a short exam."""

    space: GainSpace
    exam: Exam
    workers: Workers

    def push(self, point: np.ndarray, rung: float = RUNG) -> Marks:
        """Stiffen or soften the horizontal loops rung by rung, to the last one that settles."""
        stiffer = rung * np.equal(self.space.loops, "horizontal")
        calm = self.exam.calm(point)
        settled, first = calm.max() <= 0, (point, calm)
        for _ in range(MOST_RUNGS):
            moved = self.space.clipped(point + (stiffer if settled else -stiffer))
            if np.array_equal(moved, point):
                break
            shortfall = self.exam.calm(moved)
            if settled and shortfall.max() > 0:
                break
            point, calm = moved, shortfall
            if not settled and calm.max() <= 0:
                break
        if calm.max() > max(first[1].max() - 1, 0):  # The fault lies in another loop.
            point, calm = first
        return self.exam.marks(point, calm)

    def push_all(self, points: Sequence[np.ndarray], rung: float) -> list[Marks]:
        """Push each, and return the best first."""
        pushed = run_chunks(partial(self.push, rung=rung), points, self.workers)
        return sorted(pushed, key=lambda marks: marks.score)

    def _moved(self, point: np.ndarray, move: tuple[int, float]) -> Marks:
        group, step = move
        moved = point.copy()
        moved[group] += step
        moved = self.space.clipped(moved)
        is_vertical = self.space.loops[group] == "vertical"
        return self.exam.marks(moved) if is_vertical else self.push(moved)

    def sweep(self, best: Marks, step: float) -> tuple[Marks, int]:
        """Try each gain up and down, and then the good moves together. Count the candidates."""
        point, room = best.point, self.space.bounds - best.point[:, np.newaxis]
        ends = np.argwhere(np.abs(room) > LEAST_STEP / 2).tolist()
        moves = [(group, step if upper else -step) for group, upper in ends]
        tried = list(run_chunks(partial(self._moved, point), moves, self.workers))
        good = sorted(
            (at for at, marks in enumerate(tried) if marks.score < best.score - LEAST_GAIN),
            key=lambda at: tried[at].score,
        )
        taken: set[int] = set()
        for at in good:
            if (group := moves[at][0]) in taken:
                continue
            together = self._moved(best.point, moves[at]) if taken else tried[at]
            if together.score < best.score:
                best = together
                taken.add(group)
        return best, len(moves) + len(good)


def search_gains(
    space: GainSpace,
    gusts: Gusts,
    settling: Settling,
    budget: int,
    workers: Workers,
    advance: Callable[[int], None],
) -> tuple[list[np.ndarray], int]:
    """Return the points that have the margins on every vehicle, the best first, and how many flew.

    A candidate flies only the cases that are likeliest to fail. After each sweep the best flies
    all of them, which shows the cases to watch next. No sweep begins once `budget` is spent.
    """
    exam, vehicles = partial(Exam, space, gusts, settling), range(len(settling.allowed))
    whole, watched = exam(vehicles, list(product(REQUIRED, vehicles))), WatchList(len(vehicles))
    safe: list[Marks] = []

    def short_exam() -> _Edge:
        return _Edge(space, exam(watched.vehicles, watched.cases), workers)

    def checked(best: Marks, edge: _Edge) -> tuple[Marks, _Edge]:
        for _ in range(CHECKS):
            watched.add(marks := whole.marks(best.point))
            if marks.passed:
                safe.append(marks)
                break
            was_hopeful, edge = best.passed, short_exam()
            best = edge.push(best.point)
            if not (was_hopeful and best.passed):
                break
        return best, edge

    points = _first_points(space)
    # Gains that are too soft fail on other vehicles than those that are too stiff.
    for marks in run_chunks(whole.marks, (points[len(points) // 4], points[-1]), workers):
        watched.add(marks)
    watched.add(whole.marks(short_exam().push_all(points[::2], FIRST_RUNG)[0].point))
    edge = short_exam()
    best, edge = checked(edge.push_all(points, FIRST_RUNG)[0], edge)
    tried, step = len(points), FIRST_STEP
    advance(tried)
    while tried + len(space.groups) < budget and step >= LEAST_STEP:
        best, count = edge.sweep(best, step)
        best, edge = checked(best, edge)
        advance(min(count, budget - tried))
        tried, step = tried + count, step * SHRINK
    return [marks.point for marks in sorted(safe, key=lambda marks: marks.score)], tried
