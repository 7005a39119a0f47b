"""Position error in rotorpy, a simulator that stillair's controllers were never trained on.

They get rotorpy's mass, inertia, geometry, thrust limit, torque ratio and motor lag, but none of
its drag. Every controller sees the exact state and an accelerometer, and never the wind.
"""

import argparse
import sys

from harness import print_machine, print_table
from peers import HERE, run_peer
from stillair.base.progress import note

VEHICLES = ("hummingbird", "crazyflie")
PATHS = {"hover": "Hover", "circle": "Circle, 1 m radius, 0.2 Hz"}
RIVALS = ("SE3Control", "RAPTOR")


def cell(errors: list[float | None]) -> str:
    """Format one RMSE for each wind."""
    return " / ".join("crash" if error is None else f"{error:.3f}" for error in errors)


def main() -> None:
    """Measure and print."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--controllers", default="se3,rl,dcrl", help="stillair's, by name")
    parser.add_argument("--rivals", nargs="*", choices=RIVALS, default=RIVALS)
    parser.add_argument("--vehicles", nargs="+", choices=VEHICLES, default=VEHICLES)
    parser.add_argument("--paths", nargs="+", choices=PATHS, default=list(PATHS))
    parser.add_argument("--winds", nargs="+", type=float, default=[0, 3.6, 8], help="m/s")
    parser.add_argument("--duration", type=float, default=15, help="s; the first third is unscored")
    options = parser.parse_args()

    flights = {key: getattr(options, key) for key in ("paths", "winds", "duration")}
    server = [sys.executable, str(HERE / "serve_pilot.py")]
    rows = []
    for vehicle in options.vehicles:
        for name in (*options.rivals, *filter(None, options.controllers.split(","))):
            note(f"Flying {name} on the {vehicle}")
            errors = run_peer("rotorpy", vehicle=vehicle, controller=name, server=server, **flights)
            label = name if name in RIVALS else f"stillair `{name}`"
            rows.append((vehicle, label, *(cell(errors[path]) for path in options.paths)))

    print_machine()
    winds = " / ".join(f"{wind:g}" for wind in options.winds)
    print_table(
        f"Position RMSE [m] in rotorpy, in steady wind of {winds} m/s.",
        ("Vehicle", "Controller", *(PATHS[path] for path in options.paths)),
        rows,
    )


if __name__ == "__main__":
    main()
