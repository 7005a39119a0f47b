"""Gymnasium steps per second on one core: our vectorised hover environment beside crazyflow's.

Ours takes one RK4 step of rotors, drag and noise for each 10 ms. crazyflow's DroneReachPos-v0, on
its default fitted attitude model, takes one Euler step of 2 ms at its default 500 Hz, and five at
100 Hz. Both compute rewards and reset themselves.
"""

import argparse

import gymnasium
import numpy as np

import stillair.gym  # noqa: F401 (It registers the environments.)
from harness import pinned, print_machine, print_table
from peer_scripts import best_rate
from peers import run_peer
from stillair.base.progress import note

STEPS = 201  # an episode and its reset


def our_rate(name: str, batch: int, seconds: float, repeats: int) -> float:
    """Return the steps per second under fixed random actions. Resets count only as time."""
    environment = gymnasium.make_vec(f"stillair/{name}-v0", num_envs=batch)
    environment.reset(seed=0)
    action = np.random.default_rng(0).uniform(-0.01, 0.01, environment.action_space.shape)
    action = action.astype(np.float32)

    def work() -> None:
        for _ in range(STEPS):
            environment.step(action)

    with pinned(1):
        return best_rate(work, batch * (STEPS - 1), seconds, repeats)


def main() -> None:
    """Measure and print."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batches", type=int, nargs="+", default=[64, 1024, 4096, 16384, 65536])
    parser.add_argument("--seconds", type=float, default=1, help="length of a repeat")
    parser.add_argument("--repeats", type=int, default=3, help="the fastest counts")
    options = parser.parse_args()
    spells = {"seconds": options.seconds, "repeats": options.repeats}

    note("Timing stillair")
    rates = {"stillair Hover-v0": [our_rate("Hover", n, **spells) for n in options.batches]}
    for rate in (100, 500):
        note(f"Timing crazyflow at {rate} Hz")
        measured = run_peer(
            "crazyflow", "crazyflow_gym", batches=options.batches, rate=rate, **spells
        )
        rates[f"crazyflow, {rate} Hz"] = measured
    best = max(rates["stillair Hover-v0"])
    rows = [
        (name, *(f"{x / 1e6:.2f}" for x in row), f"{best / max(row):.1f}")
        for name, row in rates.items()
    ]
    others = [
        (name, f"{our_rate(name, 1024, **spells) / 1e6:.2f}") for name in ("Track", "Compensate")
    ]

    print_machine()
    header = ("Environment", *map(str, options.batches), "Our best over its best")
    print_table("Million steps per second, by batch.", header, rows)
    print_table("Our others, at a batch of 1024.", ("Environment", "Million steps/s"), others)


if __name__ == "__main__":
    main()
