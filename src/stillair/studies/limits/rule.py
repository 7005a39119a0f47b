"""When the runs at one wind, delay or payload count as a pass."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stillair.model.sensors.satellites import WANDER_TIME, Receiver
from stillair.scenario.schema import Scenario
from stillair.scenario.sensors import chosen_aid

CONFIDENCE = 0.95
PLAIN_MAX_ERROR = 1.0  # m, where the position is known well
WAYPOINT_RADIUS = 2.0  # m within which PX4 and ArduCopter count a waypoint as reached, by default


@dataclass(frozen=True)
class Rule:
    """A run fails if it crashes or strays by over `max_error`. A level may have few that do."""

    max_error: float  # m
    reliability: float  # the share of all possible runs that must not fail
    runs: int
    same_runs: bool = False  # Nothing is random, so one run stands for all.

    @cached_property
    def allowed_failures(self) -> int:
        """The most failures that still show the reliability, by the exact binomial test."""
        if self.same_runs:
            return 0
        from scipy.special import bdtr  # Late: a single flight never needs it.

        chances = bdtr(np.arange(self.runs), self.runs, 1 - self.reliability)
        return int((chances <= 1 - CONFIDENCE).sum()) - 1


def fewest_runs(reliability: float) -> int:
    """Count the runs that show a reliability if none of them fails."""
    return math.ceil(math.log(1 - CONFIDENCE) / math.log(reliability))


def default_runs(reliability: float) -> int:
    """Count runs enough that one stray failure does not decide."""
    return round(5 / (1 - reliability))


def _wander_radius(scenario: Scenario, reliability: float) -> float:
    """Return an error [m] that the sensors alone cause in under 1% of the failures allowed.

    The horizontal GPS wander starts at zero and has a Rayleigh distribution. A long flight gives it
    about two chances for each of its time constants.
    """
    receiver = chosen_aid(scenario)
    if not isinstance(receiver, Receiver):
        return 0.0
    age = (scenario.lead_in_s + scenario.duration) / WANDER_TIME
    grown = math.sqrt(1 - ((1 + age) * math.exp(-age)) ** 2)
    odds = 100 * max(2 * age, 1) / (1 - reliability)
    return scenario.noise_level * receiver.wander[0] * grown * math.sqrt(2 * math.log(odds))


def default_max_error(scenario: Scenario, reliability: float, stock: bool = False) -> float:
    """Choose how far [m] a run may stray, with room for the wander of a GPS.

    A `stock` autopilot holds its place if it would still reach a waypoint there.
    """
    wander = _wander_radius(scenario, reliability)
    if stock:  # The two errors are independent. A centimetre of wander must not add a metre.
        return float(math.ceil(round(math.hypot(wander, WAYPOINT_RADIUS), 1)))
    return max(float(math.ceil(wander)), PLAIN_MAX_ERROR)
