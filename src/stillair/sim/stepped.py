"""A batch of worlds stepped from Python, for controllers that do not live in a kernel."""

from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from stillair.kernel import (
    Call,
    Target,
    build,
    integer,
    lane_input,
    lane_output,
    when,
)
from stillair.sim.crashes import first_cause, impact_checks
from stillair.sim.setup import FlightSetup
from stillair.sim.structure import FlightStructure
from stillair.sim.world import World


def _step_program(flight: FlightStructure) -> None:
    traced, step = flight.declare(), integer("step")
    simulator = traced.simulator
    thrust = lane_input("thrust", flight.conditions.hover_thrust).load()
    start = simulator.start(traced.start)
    stored = lane_output("world", start)

    def advance(_: World) -> World:
        return simulator.advance(stored.load(), thrust, step - 1)

    world = when(step >= 1, advance, start)
    measurement = simulator.measure(world, step)
    stored.store(world)
    lane_output("measurement", measurement).store(measurement)
    if traced.handler:
        contact, handler = simulator.contact(world), traced.handler
        ground = {
            "touching": contact.since_touch < handler.period,
            "cause": first_cause(impact_checks(contact, handler.crash_speed)),
        }
        lane_output("ground", ground).store(ground)


class SteppedWorlds:
    """The same worlds, winds and noise as a fused rollout's runs 0 to `runs` - 1."""

    def __init__(self, setup: FlightSetup, runs: int = 1, target: Target | None = None) -> None:
        self.setup = setup
        kernel = build(partial(_step_program, setup.structure), target)
        self._call = Call(kernel, runs).set(**setup.inputs(kernel.target))
        self._step = 0

    def _run(self, thrust: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        by_run = np.broadcast_to(thrust, (self._call.runs, len(self.setup.vehicle.rotor)))
        measured = self._call.set(thrust=by_run, step=self._step).run().get("measurement")[:, 0]
        if self.setup.raw_samples:
            return measured[:, :6], measured[:, 6:]
        return measured[:, :13], measured[:, 13:16]

    def reset(self) -> tuple[np.ndarray, np.ndarray]:
        """Start every flight. Return each run's measured state and accelerometer reading.

        With `raw_samples`, those two are the IMU's reading and the packed fix that arrived last.
        """
        self._step = 0
        return self._run(0.0)

    def advance(self, thrust: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """Fly one control period on each run's thrusts [N], and return the next measurements."""
        if self._step >= self.setup.steps:
            raise IndexError("the flight has reached the scenario's duration; call reset")
        self._step += 1
        return self._run(thrust)

    @property
    def reference(self) -> np.ndarray:
        """The present step's reference, with one row for each lookahead time."""
        return self.setup.reference_at(
            self._step / self.setup.rate + np.array(self.setup.lookahead)
        )

    @property
    def true_state(self) -> np.ndarray:
        """Each run's true state, for scoring."""
        return self._call.get("world")[:, 0, :13]

    @property
    def touching(self) -> np.ndarray:
        """Whether each run touched the ground in the last step. The scenario must have one."""
        return self._call.fields("ground")["touching"][:, 0] > 0

    @property
    def crash_cause(self) -> np.ndarray:
        """Each run's `Cause` if it has ever touched the ground too fast or tipped over, or 0."""
        return self._call.fields("ground")["cause"][:, 0].astype(int)
