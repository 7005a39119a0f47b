"""Training speed: stillair's two recipes beside SBX's PPO on the same cores.

SBX steps a trivial environment, and its compilation is left out. stillair starts from an empty
cache, so its time has compilation, the physics and the final check too.
"""

import argparse

from harness import empty_cache, print_machine, print_table, run_stillair
from peers import run_peer
from stillair.base.progress import note
from stillair.control.registry import RECIPES


def train(recipe: str, cores: int) -> tuple[int, float]:
    """Return the control steps and seconds of one training."""
    with empty_cache() as cache:
        record = run_stillair(f"train dcrl --recipe {recipe} --json", cores, cache).json["training"]
    return record["steps"][-1], record["seconds"]


def main() -> None:
    """Measure and print."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cores", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--recipes", nargs="+", choices=RECIPES, default=RECIPES)
    parser.add_argument("--peer-seconds", type=float, default=3, help="length of a peer's repeat")
    parser.add_argument("--repeats", type=int, default=3, help="of the peer; the fastest counts")
    options = parser.parse_args()

    rows = []
    for cores in options.cores:
        note(f"Timing SBX on {cores} core(s)")
        spells = {"seconds": options.peer_seconds, "repeats": options.repeats}
        peer = run_peer("sbx", cores=cores, **spells)["steps_per_s"]
        rows.append(("SBX PPO", cores, "", "", f"{peer / 1e3:,.0f}", "1.00"))
        for recipe in options.recipes:
            steps, seconds = train(recipe, cores)
            speed = f"{steps / seconds / 1e3:,.0f}", f"{steps / seconds / peer:.2f}"
            rows.append((f"stillair, {recipe} recipe", cores, f"{steps:,}", seconds, *speed))

    print_machine()
    print_table(
        "Control steps flown and learned from. stillair's seconds include compiling and checking.",
        ("Trainer", "Cores", "Steps", "Seconds", "k steps/s", "Over SBX"),
        rows,
    )


if __name__ == "__main__":
    main()
