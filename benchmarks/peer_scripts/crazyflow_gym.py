"""Steps per second of crazyflow's vectorised Gymnasium environment for reaching a position."""

import crazyflow.envs  # noqa: F401 (It registers them, and has to load before SciPy does.)
import gymnasium
import jax
import jax.numpy as jnp

from peer_scripts import best_rate

STEPS = 50  # between two waits for its results, so that JAX may run ahead


def measure(batches: list[int], rate: int, seconds: float, repeats: int) -> list[float]:
    """Step each batch under a constant action that is already on the device."""
    rates = []
    for batch in batches:
        environment = gymnasium.make_vec("DroneReachPos-v0", num_envs=batch, freq=rate)
        environment.reset(seed=0)
        action = jnp.tile(jnp.array([0, 0, 0, 0.32]), (batch, 1))  # level, near hover thrust [N]

        def work(
            environment: gymnasium.vector.VectorEnv = environment, action: object = action
        ) -> None:
            jax.block_until_ready([environment.step(action) for _ in range(STEPS)][-1])

        work()  # The first step's result can differ in type from its input, and so compile again.
        rates.append(best_rate(work, batch * STEPS, seconds, repeats))
    return rates
