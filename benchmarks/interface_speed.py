"""How long a user waits: for whole commands, cold and warm, and for one `pilot.step`."""

import argparse
import os
from statistics import median

import stillair
from closed_loop import Plant, circle, time_flights
from harness import empty_cache, pinned, print_machine, print_table, run_stillair
from stillair.base.progress import note
from stillair.control.registry import CONTROLLERS

WIND = 3.6  # m/s
README = (
    f"compare --controllers se3,pid,indi,rl,dcrl --wind {WIND} --turbulence 0.2 --report page.html"
)
COLD = ("fly --controller se3", "train dcrl", "train dcrl --recipe paper", README)
WARM = (
    "--help",
    "fly",
    "fly --duration 200 --out flight.csv",
    "fly --duration 2000 --out flight.csv",
    README,
)


def command_row(command: str, cold: bool, cores: int, repeats: int) -> tuple[str, ...]:
    """Time a command, each time on an empty cache or else on the one that a first call filled."""
    cache = "empty" if cold else "warm"
    note(f"Timing stillair {command} ({cache} cache)")
    if not cold:
        run_stillair(command, cores)
    timed = []
    for _ in range(repeats):
        with empty_cache() as empty:
            timed.append(run_stillair(command, cores, empty if cold else None))
    return f"`stillair {command}`", cache, f"{median(run.seconds for run in timed):.2f}"


def step_row(name: str, duration: float, repeats: int) -> tuple[object, ...]:
    """Time `pilot.step` in closed loop, around a circle in wind."""
    note(f"Timing the step of {name}")
    vehicle = stillair.load_vehicle()
    pilot = stillair.load_controller(name, vehicle=vehicle)
    with pinned(1):
        figures = time_flights(pilot, Plant.of(vehicle), circle(duration, WIND), repeats)
    times = (f"{figures['step_us'][key]:.1f}" for key in ("median", "p99", "unfiltered_p99"))
    return f"`{name}`", pilot.rate, *times, f"{1e3 * figures['rmse_m']:.1f}"


def main() -> None:
    """Measure and print."""
    names = [name for name in CONTROLLERS if not name.startswith("nmpc-")]
    parts = ("cold", "warm", "step")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--matching", default="", help="only the commands that contain this text")
    parser.add_argument("--controllers", default=",".join(names), help="whose steps to time")
    parser.add_argument("--cores", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--cold-repeats", type=int, default=1)
    parser.add_argument("--repeats", type=int, default=5, help="of warm commands and of flights")
    parser.add_argument("--duration", type=float, default=20, help="s of each stepped flight")
    options = parser.parse_args()

    print_machine()
    kinds = (("cold", COLD, options.cold_repeats), ("warm", WARM, options.repeats))
    rows = [
        command_row(command, part == "cold", options.cores, repeats)
        for part, commands, repeats in kinds
        for command in commands
        if part in options.parts and options.matching in command
    ]
    if rows:
        title = f"Whole commands on {options.cores} core(s)."
        print_table(title, ("Command", "Cache", "Median seconds"), rows)
    if "step" in options.parts:
        chosen = options.controllers.split(",")
        print_table(
            f"`pilot.step` on a circle in {WIND} m/s of wind; each step's best of "
            f"{options.repeats} flights.",
            ("Controller", "Hz", "Median us", "p99 us", "Unfiltered p99 us", "RMSE mm"),
            [step_row(name, options.duration, options.repeats) for name in chosen],
        )


if __name__ == "__main__":
    main()
