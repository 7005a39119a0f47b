"""Fly a real PX4 with an exported module beside a stock one, in the same gusty winds.

    python benchmarks/px4_module.py VEHICLE --stock STOCK/bin/px4 --module BUILD/bin/px4 ...

Each `--module` is a simulator build of PX4 with a module exported for that vehicle. PX4 listens on
every interface, so run this in a network namespace that has only loopback.
"""

import argparse
from typing import Any

import stillair

GUSTY = {"wind": 8, "turbulence": 0.2, "sensors": "rtk"}


def fly(program: str, module: bool, task: str, **options: Any) -> None:
    """Fly once, and print a row of the table."""
    flight = stillair.sitl("px4", launch=[program], module=module, **GUSTY, **options)
    if flight.crashed:
        cells = [f"crashed: {flight.crash_cause}", "", ""]
    else:
        errors = (flight.rmse_m, flight.estimated_rmse_m, flight.max_error_m)
        cells = [f"{100 * error:.1f}" for error in errors]
    remarks = [note for note in flight.entrant.remarks if "stillair" in note]
    print("|", " | ".join([program, task, *cells, " ".join(remarks)]), "|", flush=True)


def main() -> None:
    """Fly the holds and then the mission with each build."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vehicle")
    parser.add_argument("--stock", nargs="*", default=[])
    parser.add_argument("--module", nargs="*", default=[])
    parser.add_argument("--seeds", nargs="*", type=int, default=[21, 22], help="of the holds")
    parser.add_argument("--mission", help="a .plan file")
    given = parser.parse_args()
    builds = [(path, False) for path in given.stock] + [(path, True) for path in given.module]
    print("| Build | Task | RMSE, cm | of the estimate | Largest error | Module's warnings |")
    print("|---|---|---|---|---|---|")
    for seed in given.seeds:
        for build in builds:
            fly(*build, f"hold, seed {seed}", vehicle=given.vehicle, duration=40, seed=seed)
    for build in builds if given.mission else ():
        fly(*build, "mission", vehicle=given.vehicle, path=given.mission, seed=20)


if __name__ == "__main__":
    main()
