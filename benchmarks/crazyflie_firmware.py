"""Fly the exported `dcrl` in the real Crazyflie firmware, beside what `compare` predicts.

tests/crazyflie_support.py says what STILLAIR_CRAZYFLIE must name.
"""

import argparse
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import stillair

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from crazyflie_support import Swarm, link, predicted


def spread(errors: np.ndarray) -> str:
    """Give the mean and the worst, in cm."""
    return f"{100 * errors.mean():.1f} (worst {100 * errors.max():.1f})"


def main() -> None:
    """Print a hold's RMSE in a steady 3 m/s, and a go-to's largest error in it and in calm air."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=12)
    parser.add_argument("--seed", type=int, default=101)
    options = parser.parse_args()
    dcrl = stillair.load_controller("dcrl", vehicle="crazyflie").controller
    with TemporaryDirectory() as folder:
        library = link(dcrl, Path(folder))
        for wind in (3, 0):
            hold, leg = predicted(dcrl, Path(folder), wind=wind, seed=options.seed)
            print(f"{wind} m/s, compare: hold {100 * hold:.1f}, go-to {100 * leg:.1f}", flush=True)
            for sends in ("pose", "position"):
                swarm = Swarm(library, dcrl, options.runs, sends, wind=wind, seed=options.seed)
                held = spread(swarm.take_off().hold_errors()) if wind else "not flown"
                flown = spread((swarm if wind else swarm.take_off()).go_to_errors())
                print(f"{wind} m/s, firmware on {sends}: hold {held}, go-to {flown}", flush=True)


if __name__ == "__main__":
    main()
