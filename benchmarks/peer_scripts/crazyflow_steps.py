"""crazyflow's first-principles RK4 steps per second, with no controller or wind."""

import jax
import numpy as np
from crazyflow import Control, Dynamics, Sim  # It has to load before SciPy does.
from crazyflow.sim.integration import Integrator

from peer_scripts import best_rate

BATCH = 4096
STEPS = 50  # in one call
RPM = 18_000


def measure(seconds: float, repeats: int) -> dict[str, float]:
    """Step a batch under a constant command."""
    sim = Sim(
        n_worlds=BATCH,
        dynamics=Dynamics.first_principles,
        control=Control.rotor_vel,
        integrator=Integrator.rk4,
    )
    sim.rotor_vel_control(np.full((BATCH, 1, 4), RPM, np.float32))

    def work() -> None:
        sim.step(STEPS)
        jax.block_until_ready(sim.data)

    work()  # The first step's result can differ in type from its input, and so compile again.
    return {"steps_per_s": best_rate(work, BATCH * STEPS, seconds, repeats), "batch": BATCH}
