"""How the search scores a candidate, and which flights are worth its time."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stillair.studies.tuning.stock.gains import GainSpace
from stillair.studies.tuning.stock.gusts import Gusts
from stillair.studies.tuning.stock.margins import REQUIRED, USUAL_DELAY
from stillair.studies.tuning.stock.settling import Settling, Strain

FIRST_RUN = 2**30  # Far beyond the runs of the verdict.
USUAL_RUNS, WATCHED_RUNS = 10, 6  # in gusts: of the first vehicles, and of the weakest
WATCHED_CASES = 32  # of a strain and a vehicle

# The score is the logarithm of the error over that at the start, plus these penalties.
ANCHOR = 0.005  # on the squared distance from the start, so that a gain without effect stays
FAILURE = 0.15  # for any failure, and again for each factor of e by which the worst fails
# The motors' activity is free up to this many times that at the start, or up to this level,
# which is below that of most drones on PX4's defaults.
FREE_GROWTH, FREE_ACTIVITY = 1.5, 3.0

Case = tuple[Strain, int]


def _logarithm(figures: np.ndarray) -> np.ndarray:
    """Count a crash as a figure of 10."""
    return np.log(np.nan_to_num(figures, nan=10))


@dataclass(frozen=True)
class Marks:
    """How a candidate did. A shortfall is a logarithm, which is above 0 for a failure."""

    point: np.ndarray
    merit: float  # the score, but for failures
    calm: np.ndarray  # the shortfall in each case of a strain and a vehicle
    windy: np.ndarray  # that of each vehicle in gusts, where it must beat the start

    @property
    def passed(self) -> bool:
        """Whether nothing failed."""
        return bool(max(self.calm.max(), self.windy.max()) <= 0)

    @property
    def score(self) -> float:
        """Lower is better."""
        excess = np.maximum(np.r_[self.calm, self.windy], 0)
        return float(self.merit + FAILURE * (excess.any() + excess.max()) + excess.mean())


class Exam:
    """Flies any candidate in the same gusts on some vehicles, and in some calm cases."""

    def __init__(
        self,
        space: GainSpace,
        gusts: Gusts,
        settling: Settling,
        vehicles: Sequence[int],
        cases: Sequence[Case],
    ) -> None:
        self._space, self._gusts, self._settling, self._cases = space, gusts, settling, cases
        self._runs = gusts.on_allowed(vehicles, USUAL_DELAY)
        self._start = gusts.fly(space.start, self._runs, FIRST_RUN)

    def calm(self, point: np.ndarray) -> np.ndarray:
        """Return the shortfall in each calm case."""
        return np.log(self._settling.left(self._space.controller(point), self._cases))

    def marks(self, point: np.ndarray, calm: np.ndarray | None = None) -> Marks:
        """Fly the gusts, and the calm cases unless their shortfalls are known."""
        controller = self._space.controller(point)
        errors, start = self._gusts.fly(controller, self._runs, FIRST_RUN), self._start
        true = _logarithm(errors.true) - _logarithm(start.true)
        estimated = _logarithm(errors.estimated) - _logarithm(start.estimated)
        free = np.fmax(FREE_GROWTH * start.activity, FREE_ACTIVITY)
        busier = max(np.mean(_logarithm(errors.activity / free)), 0)
        merit = np.mean(true + 3 * estimated) / 4 + busier + ANCHOR * point @ point
        return Marks(point, merit, self.calm(point) if calm is None else calm, estimated)


class WatchList:
    """The cases and vehicles that have failed in whole exams, and so are the likeliest to."""

    def __init__(self, vehicles: int) -> None:
        self._calm, self._windy = np.zeros((len(REQUIRED), vehicles)), np.zeros(vehicles)

    def add(self, marks: Marks) -> None:
        """Share one point among those that fail. One that fails alone is the weakest."""
        for blame, shortfall in zip(
            (*self._calm, self._windy),
            (*marks.calm.reshape(self._calm.shape), marks.windy),
            strict=True,
        ):
            excess = np.maximum(shortfall, 0)
            blame += excess / excess.sum() if excess.any() else 0

    @property
    def cases(self) -> list[Case]:
        """A vehicle that has failed under one strain is suspect under the others too."""
        blame = self._calm + 0.3 * self._calm.mean(axis=0)
        worst = np.argsort(-blame, axis=None, kind="stable")[:WATCHED_CASES]
        places = (divmod(at, len(self._windy)) for at in worst.tolist())
        return [(REQUIRED[strain], vehicle) for strain, vehicle in places]

    @property
    def vehicles(self) -> list[int]:
        """Those to fly in gusts."""
        blame = self._windy + 0.1 * self._calm.mean(axis=0)
        worst = np.argsort(-blame, kind="stable")[:WATCHED_RUNS]
        return [*range(len(blame))[:USUAL_RUNS], *worst.tolist()]
