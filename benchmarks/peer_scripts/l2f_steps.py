"""l2f's RK4 steps per second, with no controller, observation or wind."""

import l2f
import numpy as np

from peer_scripts import best_rate

BATCH = 1024
STEPS = 50  # between two looks at the clock


def measure(seconds: float, repeats: int) -> dict[str, float]:
    """Step a batch under a constant command."""
    vector, device = l2f.vector_selector[BATCH], l2f.Device()
    rng, world = vector.VectorRng(), vector.VectorEnvironment()
    parameters = vector.VectorParameters()
    start, even, odd = (vector.VectorState() for _ in range(3))
    vector.initialize_rng(device, rng, 0)
    vector.initialize_environment(device, world)
    vector.sample_initial_parameters(device, world, parameters, rng)
    vector.sample_initial_state(device, world, parameters, start, rng)
    action = np.zeros((BATCH, 4), np.float32)

    def work() -> None:
        source = start  # Each spell starts afresh, so the states stay ordinary numbers.
        for target in (even, odd) * (STEPS // 2):
            vector.step(device, world, parameters, source, action, target, rng)
            source = target

    return {"steps_per_s": best_rate(work, BATCH * STEPS, seconds, repeats), "batch": BATCH}
