"""Whether the bridge idles soon after a landing on rigid ground, and never in the air."""

import argparse
import itertools
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

import stillair
from airframes import extreme_vehicles, random_vehicle
from harness import print_table
from stillair.control.ready import ReadyController
from stillair.model.vehicle import Vehicle

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from descents import descend

LANDINGS = 20  # for each controller and vehicle
IDLE_WITHIN = 3.0  # s
PRESETS = ("crazyflie", "quad-665g", "x500")
DESCENTS = 80  # for each vehicle
# Each number of rotors flies its own controller and sensors, which keeps the builds few.
BY_ROTORS = {4: ("pid", "rtk"), 6: ("indi", "gps"), 8: ("pid", "gps")}


def landing_row(name: str, vehicle: str, seed: int) -> list[object]:
    """Land one controller on one preset."""
    seen = descend(ready(name, vehicle), "rtk", LANDINGS, seed, lands=True)
    seconds = seen["idled"] - seen["touched"]
    good = (seconds > 0) & (seconds < IDLE_WITHIN) & (seen["idled_in_air"] == 0)
    times = f"{np.median(seconds):.2f}", f"{seconds.max():.2f}"
    return [f"`{name}`", vehicle, good.sum(), *times, (seen["least_upright"] < 0.5).sum()]


def ready(name: str, vehicle: object) -> ReadyController:
    """Return a controller at its defaults, trained if it needs to be."""
    if name == "dcrl":
        return stillair.train(name, vehicle=vehicle)
    return stillair.show("controller", name, vehicle=vehicle)


def drawn_vehicles(seed: int) -> Iterator[Vehicle]:
    """Yield vehicles from 30 g to 25 kg that can fly."""
    for number in itertools.count(seed):
        with suppress(stillair.InputError):
            yield random_vehicle(number, heaviest=25)


def fleet(seed: int) -> Iterator[tuple[ReadyController, str]]:
    """Yield controllers with their sensors: on presets, on extreme vehicles, then on drawn ones."""
    for name, vehicle in itertools.product(("dcrl", "nmpc-observer"), PRESETS):
        yield ready(name, vehicle), "rtk"
    for vehicle in itertools.chain(extreme_vehicles().values(), drawn_vehicles(seed)):
        name, sensors = BY_ROTORS[len(vehicle.rotor)]
        yield ready(name, vehicle), sensors


def descent_rows(count: int, seed: int) -> list[list[object]]:
    """Descend in free air, and sum up by controller."""
    flown: dict[str, list[dict[str, np.ndarray]]] = {}
    for place, (controller, sensors) in zip(range(count // DESCENTS), fleet(seed), strict=False):
        seen = descend(controller, sensors, DESCENTS, seed + place, lands=False)
        flown.setdefault(controller.law.name, []).append(seen)
    rows = []
    for name, parts in flown.items():
        seen = {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}
        lost = seen["lost_speed"][seen["false_touches"] > 0]
        speeds = [f"{x:.2f}" for x in np.percentile(lost, [50, 100])] if len(lost) else ["", ""]
        counts = (seen["idled_in_air"] > 0).sum(), (seen["least_upright"] < 0).sum(), len(lost)
        rows.append([f"`{name}`", len(seen["idled"]), *counts, *speeds])
    return rows


def main() -> None:
    """Print both tables."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--descents", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=1000)
    options = parser.parse_args()
    cases = itertools.product(("dcrl", "nmpc-observer", "pid"), PRESETS)
    print_table(
        f"{LANDINGS} landings on rigid ground, after which the climb is wrong by 0.2 to 1 m/s:",
        ["Controller", "Vehicle", "Idle within 3 s", "Median, s", "Longest, s", "Tilted past 60°"],
        [landing_row(*case, options.seed + place) for place, case in enumerate(cases)],
    )
    header = ["Controller", "Descents", "Idled in the air", "Turned over", "With a false touch"]
    print_table(
        "Descents through gusts, with the sink that a false touch added:",
        [*header, "Median, m/s", "Most, m/s"],
        descent_rows(options.descents, options.seed),
    )


if __name__ == "__main__":
    main()
