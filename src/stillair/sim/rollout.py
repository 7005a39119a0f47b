"""Fused flights: controller and world in one kernel, many runs to a call."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from stillair.base.chunks import available_cores, run_chunks, split
from stillair.control.ready import ReadyController
from stillair.kernel import SCALAR, Call, Target, build, integer, parameters
from stillair.model.vehicle import Vehicle
from stillair.sim.loop import ClosedLoop
from stillair.sim.recorders import FullTrace, Statistics
from stillair.sim.scenario import Scenario
from stillair.sim.setup import FlightSetup, physics_rate

TICK_SECONDS = 1e-8  # A physics step's rough cost.
CHUNK_SECONDS = 0.4  # Enough to hide Python's share, yet quick to answer Ctrl-C.

Columns = dict[str, np.ndarray]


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
        self.setup = FlightSetup(scenario, vehicle, controller.rate, rate, controller.lookahead)
        structure = controller.structure and (controller.structure, self.setup.structure)
        target = target or (SCALAR if controller.host_functions() else None)
        self._kernel = build(self._program, structure, target)
        self._inputs = self.setup.inputs(self._kernel.target) | {
            "controller": controller.parameters,
            "steps": self.setup.steps,
            "first_scored": self.setup.first_scored,
        }

    def _program(self) -> None:
        traced = self.setup.declare()
        settings = parameters("controller", self.controller.parameters)
        loop = ClosedLoop(traced.simulator, self.controller.law, settings, traced.reference)
        steps, estimated = integer("steps"), self.setup.scenario.has_estimator
        crash_distance, hover = (
            traced.conditions.crash_distance,
            traced.conditions.airframe.hover_thrust,
        )
        statistics = Statistics(integer("first_scored"), steps, crash_distance, hover, estimated)
        loop.fly(traced.start, steps, [statistics, FullTrace(integer("traced"), estimated)])

    @property
    def ticks(self) -> int:
        """The physics steps of one flight."""
        return self.setup.steps * self.setup.ticks_per_step

    def _fly(self, runs: range, traced: bool) -> Call:
        call = Call(self._kernel, len(runs), {"trace": self.setup.steps * traced})
        call.set(**self._inputs, **self.controller.host_functions())
        return call.set(first_run=runs.start, traced=traced).run()

    def statistics(
        self, runs: int, threads: int | None = None, advance: Callable[[int], None] | None = None
    ) -> Columns:
        """Fly runs 0 to `runs` - 1, and return each one's figures. `advance` hears of progress."""
        lanes = self._kernel.target.lanes
        seconds = self.ticks * TICK_SECONDS + self.setup.steps * self.controller.law.step_seconds
        size = min(CHUNK_SECONDS / seconds, runs / (threads or available_cores()), 2**14)
        chunks = split(runs, lanes * math.ceil(size / lanes))
        calls = run_chunks(partial(self._fly, traced=False), chunks, threads)
        results: Columns = {}
        for chunk, call in zip(chunks, calls, strict=True):
            for name, values in call.fields("statistics").items():
                if name not in results:
                    results[name] = np.empty((runs, *values.shape[2:]), values.dtype)
                results[name][chunk.start : chunk.stop] = values[:, 0]
            if advance:
                advance(len(chunk))
        return results

    def varied(
        self, controller: ReadyController, conditions: np.ndarray, first_run: int
    ) -> Columns:
        """Fly a controller of the same structure, with a row of packed `conditions` for each run.

        The scenario must have the longest of their delays, and any turbulence or noise.
        """
        call = Call(self._kernel, len(conditions), {"trace": 0})
        call.set(**self._inputs | {"controller": controller.parameters, "conditions": conditions})
        figures = call.set(first_run=first_run, traced=False).run().fields("statistics")
        return {name: values[:, 0] for name, values in figures.items()}

    def trace(self, run: int = 0) -> tuple[Columns, Columns]:
        """Fly one run. Return its figures, and each control step up to any crash."""
        call = self._fly(range(run, run + 1), traced=True)
        figures = {name: values[0, 0] for name, values in call.fields("statistics").items()}
        kept = int(figures["survived_steps"]) + 1
        samples = {name: values[:kept] for name, values in call.fields("trace").items()}
        return figures, {"t": np.arange(len(samples["ok"])) / self.controller.rate, **samples}
