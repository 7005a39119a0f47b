"""Tuning a stock autopilot: a search, then a verdict on runs that the search never saw."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np

from stillair.base.chunks import Workers, local_threads, run_chunks
from stillair.base.errors import InputError
from stillair.base.progress import progress
from stillair.control.ready import ReadyController
from stillair.model.perturbation import Values
from stillair.scenario.schema import Scenario
from stillair.studies.tuning.stock.allowed import allowed_vehicles, shows_inner_loops
from stillair.studies.tuning.stock.gains import GainSpace
from stillair.studies.tuning.stock.gusts import Gusts, in_gusts
from stillair.studies.tuning.stock.margins import USUAL_DELAY, Margins
from stillair.studies.tuning.stock.result import ParameterTuning, Standing
from stillair.studies.tuning.stock.search import search_gains
from stillair.studies.tuning.stock.settling import Settling

DEFAULT_BUDGET = 130  # candidates
SEARCH_LEAD_IN, SEARCH_HOLD, SEARCH_PATH = 8, 12, 30  # s, at most
VERDICT_RUNS = 32
VERDICT_WORK = 20  # candidates that take as long
WORTHWHILE = 0.9  # of the error before; a smaller gain does not repay a test flight
TRUE_TOLERANCE = 1.01  # On plain GPS the true error is the receiver's, whatever the gains.
NONE_FOUND = "are not both safe and better on every vehicle that may be yours"


def _shortened(scenario: Scenario) -> Scenario:
    """Cut the flight that every candidate makes."""
    longest = SEARCH_HOLD if scenario.path == "hover" else SEARCH_PATH
    duration, lead_in = min(scenario.duration, longest), min(scenario.lead_in_s, SEARCH_LEAD_IN)
    settle = min(scenario.settle, duration / 2)
    return replace(scenario, duration=duration, lead_in=lead_in, settle=settle)


def _standing(controller: ReadyController, gusts: Gusts, settling: Settling) -> Standing:
    vehicles = range(len(settling.allowed))
    allowed = np.r_[gusts.on_allowed(vehicles), gusts.on_allowed(vehicles, USUAL_DELAY)]
    return Standing(
        gusts.fly(controller, gusts.as_described(VERDICT_RUNS), 0),
        gusts.fly(controller, allowed, VERDICT_RUNS),
        Margins.of(controller, settling),
    )


def objection(after: Standing, before: Standing) -> str | None:
    """Say why gains are not to be advised, as the end of a sentence about them."""
    if not after.margins.enough:
        return "lack the required stability margins"
    if after.described.crashes or after.allowed.crashes:
        return "crash in some of the gusts"
    if np.any(after.allowed.estimated > before.allowed.estimated):
        return "hold worse on some of the vehicles that may be yours"
    if before.described.crashes:
        return None
    if after.described.true.mean() > TRUE_TOLERANCE * before.described.true.mean():
        return "follow the estimate's noise, and make the true error larger"
    gain = after.described.estimated.mean() / before.described.estimated.mean()
    if gain > (WORTHWHILE if before.margins.enough else 1):
        return f"cut the error by less than {1 - WORTHWHILE:.0%}"
    return None


def tune_parameters(
    start: ReadyController,
    scenario: Scenario,
    allowed: Sequence[Values] | None = None,
    workers: Workers = None,
    *,
    held: Collection[str] = (),
    budget: int | None = None,
) -> ParameterTuning:
    """Search the gains of a twin, but for those `held`, on the vehicle that it was made for.

    `allowed` are the vehicles that may be the true one; by default, those that its evidence and
    its uncertainty allow. `in_gusts` completes the scenario.
    """
    scenario, threads = in_gusts(scenario), local_threads(workers)
    allowed = allowed or allowed_vehicles(scenario, start.vehicle)
    space = GainSpace.around(start, held, raise_inner=shows_inner_loops(start.vehicle))
    if not space.groups:
        raise InputError("--set: holds all the gains, so none is left to tune")
    budget = budget or DEFAULT_BUDGET
    with progress("Tuning", budget + VERDICT_WORK) as advance:
        settling, short = Settling(start, scenario, allowed), _shortened(scenario)
        points, tried = search_gains(
            space, Gusts(start, short, allowed), settling, budget, threads, advance
        )
        judge = partial(_standing, gusts=Gusts(start, scenario, allowed), settling=settling)
        # The later points are softer, and so likelier to pass if the best does not.
        places = sorted({0, len(points) // 2, len(points) - 1}) if points else []
        finalists = [space.controller(points[at]) for at in places]
        before, *first = run_chunks(judge, [start, *finalists[:1]], threads)
        kept = ParameterTuning(scenario, start, start, before, before, len(allowed), tried)
        standings, fault = chain(first, map(judge, finalists[1:])), NONE_FOUND
        for controller, after in zip(finalists, standings, strict=True):
            if (cause := objection(after, before)) is None:
                return replace(kept, controller=controller, after=after)
            fault = cause
    return replace(kept, objection=fault)
