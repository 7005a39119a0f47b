"""How close `identify` comes on simulated logs, and how often its 95% intervals hold the truth."""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from simulated_logs import truth_and_estimates


def main() -> None:
    """Print a row for each parameter."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--vehicles", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=1000)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.vehicles)
    with tempfile.TemporaryDirectory() as folder:
        trials = [truth_and_estimates(Path(folder) / "log.csv", seed) for seed in seeds]
    print("parameter          fitted  mean error  worst error  covered")
    for name in trials[0]:
        pairs = [trial[name] for trial in trials]
        truth, value, std = np.array([(true, x.value, x.std) for true, x in pairs]).T
        fitted = sum(x.source == "log" for _, x in pairs)
        error, covered = value / truth - 1, np.mean(np.abs(value - truth) < 1.96 * std)
        print(f"{name:18} {fitted:6} {error.mean():+11.1%} {abs(error).max():12.1%} {covered:8.0%}")


if __name__ == "__main__":
    main()
