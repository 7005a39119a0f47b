"""Fused flights: controller and world in one kernel, many runs to a call."""

import math
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from stillair.base.chunks import Workers, run_chunks, slots, split
from stillair.control.controllers.stock.twin import weighting_of
from stillair.control.ready import ControllerStructure, ReadyController
from stillair.kernel import SCALAR, Call, Target, build, integer, parameters
from stillair.model.vehicle import Vehicle
from stillair.scenario.schema import Scenario
from stillair.sim.loop import ClosedLoop
from stillair.sim.recorders import FullTrace, GroundStatistics, Statistics
from stillair.sim.setup import FlightSetup, physics_rate
from stillair.sim.structure import FlightStructure

TICK_SECONDS = 1e-8  # A physics step's rough cost.
CHUNK_SECONDS = 0.4  # Enough to hide Python's share, yet quick to answer Ctrl-C.

Columns = dict[str, np.ndarray]


def _flight_program(controller: ControllerStructure, flight: FlightStructure) -> None:
    settings = parameters("controller", controller.parameters)
    traced = flight.declare(weighting_of(controller.law, settings.inner))
    loop = ClosedLoop(traced.simulator, controller.law, settings, traced.reference, traced.handler)
    steps, estimated = integer("steps"), flight.has_estimator
    crash_distance, hover = traced.conditions.crash_distance, traced.conditions.hover_thrust
    statistics = Statistics(
        integer("first_scored"), steps, crash_distance, hover, estimated, integer("inner_steps")
    )
    scores = GroundStatistics(statistics) if traced.handler else statistics
    loop.fly(traced.start, steps, [scores, FullTrace(integer("traced"), estimated)])


class Rollout:
    """A controller built into a scenario, on the `vehicle` that truly flies."""

    def __init__(
        self,
        controller: ReadyController,
        scenario: Scenario,
        vehicle: Vehicle,
        ticks_per_second: int | None = None,
        target: Target | None = None,
    ) -> None:
        rate = ticks_per_second or physics_rate([controller.rate])
        self.controller = controller
        self._recipe = (controller, scenario, vehicle, rate, target)
        self.setup = FlightSetup(scenario, vehicle, controller.rate, rate, controller.lookahead)
        self.program = partial(_flight_program, controller.structure, self.setup.structure)
        target = target or (SCALAR if controller.host_functions() else None)
        self._kernel = build(self.program, target)
        self.inputs = self.setup.inputs(self._kernel.target) | {
            "steps": self.setup.steps,
            "first_scored": self.setup.first_scored,
            "inner_steps": controller.rate // controller.command_rate,
        }

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        # A kernel does not travel: another machine builds its own, for its own CPU.
        return Rollout, self._recipe

    @property
    def ticks(self) -> int:
        """The physics steps of one flight."""
        return self.setup.steps * self.setup.ticks_per_step

    def chunks(self, runs: int, workers: Workers) -> list[range]:
        """Cut the runs into whole vectors of lanes, so that every worker gets some."""
        lanes = self._kernel.target.lanes
        seconds = self.ticks * TICK_SECONDS + self.setup.steps * self.controller.law.step_seconds
        size = min(CHUNK_SECONDS / seconds, runs / slots(workers), 2**14)
        return split(runs, lanes * math.ceil(size / lanes))

    def _fly(self, runs: range, controller: ReadyController, traced: bool, **changes: Any) -> Call:
        call = Call(self._kernel, len(runs), {"trace": self.setup.steps * traced})
        inputs = self.inputs | {"controller": controller.parameters} | changes
        call.set(**inputs, **controller.host_functions())
        return call.set(first_run=runs.start, traced=traced).run()

    def statistics(
        self, runs: int, workers: Workers = None, advance: Callable[[int], None] | None = None
    ) -> Columns:
        """Fly runs 0 to `runs` - 1, and return each one's figures. `advance` hears of progress."""
        (figures,) = fly_batches([Batch(self, range(runs))], workers, advance)
        return figures

    def figures(self, runs: range) -> Columns:
        """Fly some runs in one call, on this thread."""
        return self._figures(self._fly(runs, self.controller, traced=False))

    def varied(
        self, controller: ReadyController, conditions: np.ndarray, first_run: int
    ) -> Columns:
        """Fly a controller of the same structure, with a row of packed `conditions` for each run.

        The scenario must have the longest of their delays, and any turbulence or noise.
        """
        runs = range(first_run, first_run + len(conditions))
        return self._figures(self._fly(runs, controller, traced=False, conditions=conditions))

    def each(self, controllers: np.ndarray, conditions: np.ndarray) -> Columns:
        """Fly as `varied` does, with a row of packed controller parameters for each run too."""
        call = Call(self._kernel, len(conditions), {"trace": 0})
        call.set(**self.inputs | {"controller": controllers, "conditions": conditions})
        return self._figures(call.set(first_run=0, traced=False).run())

    def trace(self, run: int = 0, **changes: Any) -> tuple[Columns, Columns]:
        """Fly one run. Return its figures, and each control step up to any crash.

        The steps begin at time 0, unless it crashed in the lead-in. `changes` replace inputs.
        """
        call = self._fly(range(run, run + 1), self.controller, traced=True, **changes)
        figures = {name: values[0] for name, values in self._figures(call).items()}
        survived, lead = int(figures["survived_steps"]), self.setup.lead_steps
        kept = slice(lead if survived >= 0 else 0, lead + survived + 1)
        samples = {name: values[kept] for name, values in call.fields("trace").items()}
        times = (np.arange(self.setup.steps)[kept] - lead) / self.controller.rate
        return figures, {"t": times, **samples}

    def _figures(self, call: Call) -> Columns:
        figures = {name: values[:, 0] for name, values in call.fields("statistics").items()}
        return figures | {"survived_steps": figures["survived_steps"] - self.setup.lead_steps}


@dataclass(frozen=True)
class Batch:
    """Some runs of a rollout: in its own scenario, or each in a row of packed `conditions`."""

    rollout: Rollout
    runs: range
    conditions: np.ndarray | None = None

    def part(self, chunk: range) -> Batch:
        """Take the runs at these places."""
        rows = slice(chunk.start, chunk.stop)
        conditions = None if self.conditions is None else self.conditions[rows]
        return Batch(self.rollout, self.runs[rows], conditions)

    def fly(self) -> Columns:
        """Return each run's figures."""
        if self.conditions is None:
            return self.rollout.figures(self.runs)
        return self.rollout.varied(self.rollout.controller, self.conditions, self.runs.start)


def fly_batches(
    batches: Iterable[Batch], workers: Workers, advance: Callable[[int], None] | None = None
) -> Generator[Columns]:
    """Yield the figures of each batch in turn. Workers that are free go on to the later ones."""
    places: deque[tuple[range, int]] = deque()  # of each chunk in its batch, and that one's size

    def parts() -> Iterator[Batch]:
        for batch in batches:
            for chunk in batch.rollout.chunks(len(batch.runs), workers):
                places.append((chunk, len(batch.runs)))
                yield batch.part(chunk)

    with closing(run_chunks(Batch.fly, parts(), workers)) as flown:
        for figures in flown:
            chunk, size = places.popleft()
            if chunk.start == 0:
                whole = {n: np.empty((size, *x.shape[1:]), x.dtype) for n, x in figures.items()}
            for name, values in figures.items():
                whole[name][chunk.start : chunk.stop] = values
            if advance:
                advance(len(chunk))
            if chunk.stop == size:
                yield whole
