"""Position error in RotorPy, a simulator that stillair's controllers were never trained on.

They get RotorPy's mass, inertia, geometry, thrust limit, torque ratio and motor lag, but none of
its drag. Every controller sees the exact state and an accelerometer, and never the wind.
"""

import argparse
import runpy
from importlib import import_module
from itertools import product
from pathlib import Path

from rotorpy.controllers.quadrotor_control import SE3Control
from rotorpy.controllers.raptor import RaptorFoundationPolicy
from rotorpy.trajectories.hover_traj import HoverTraj

from harness import print_table
from stillair.base.progress import progress

ADAPTER = runpy.run_path(str(Path(__file__).parent.parent / "examples" / "rotorpy_pilot.py"))
VEHICLES = ("hummingbird", "crazyflie")
PATHS = {"hover": HoverTraj(), "circle": ADAPTER["CIRCLE"]}
RIVALS = {"SE3Control": SE3Control, "RAPTOR": RaptorFoundationPolicy}


def rmse(name: str, vehicle: str, path: str, wind: float) -> float:
    """Fly a new controller, which has no memory of earlier flights."""
    numbers = import_module(f"rotorpy.vehicles.{vehicle}_params").quad_params
    if name in RIVALS:
        controller = RIVALS[name](numbers)
    else:
        controller = ADAPTER["StillairControl"](name, numbers, PATHS[path])
    return ADAPTER["fly"](controller, numbers, PATHS[path], wind)


def main() -> None:
    """Measure and print."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--controllers", nargs="+", default=["se3", "indi", "rl", "dcrl", "nmpc-observer"]
    )
    parser.add_argument("--winds", nargs="+", type=float, default=[0, 3.6, 8], help="m/s")
    options = parser.parse_args()

    names, winds = [*RIVALS, *options.controllers], options.winds
    flights = list(product(names, VEHICLES, PATHS, winds))
    errors = {}
    with progress("Flying", len(flights)) as advance:
        for flight in flights:
            errors[flight] = rmse(*flight)
            advance(1)

    def row(name: str) -> list[str]:
        places = list(product(VEHICLES, PATHS))
        cells = [", ".join(f"{1e3 * errors[name, *at, w]:.1f}" for w in winds) for at in places]
        windy = [(*at, wind) for at in places for wind in winds if wind]
        ratios = [errors[name, *at] / min(errors[r, *at] for r in RIVALS) for at in windy]
        return [name, *cells, f"{max(ratios):.3f}" if ratios else "-"]

    print_table(
        f"Position RMSE [mm] in RotorPy, in steady winds of {winds} m/s.",
        ("Controller", *map(", ".join, product(VEHICLES, PATHS)), "In wind, over the better peer"),
        map(row, names),
    )


if __name__ == "__main__":
    main()
