"""Whether `advise` helps in the real PX4 and ArduCopter: drawn drones, each advised from one log.

STILLAIR_PX4 and STILLAIR_ARDUCOPTER name their SITL programs. Each step's result is kept in
FOLDER, so a study that was stopped goes on where it was.
"""

import argparse
import json
import math
import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import product, starmap
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

import stillair
from board_log import thin_to_board_rates
from fleet import working_drone
from harness import print_machine, print_table
from stillair.api.common.request import Request
from stillair.base.parameter_file import read_parameters
from stillair.base.progress import note
from stillair.control.ready import ReadyController
from stillair.model.vehicle import Vehicle
from stillair.scenario.schema import Scenario
from stillair.studies.tuning.stock.gains import twin_of, with_gains
from stillair.studies.tuning.stock.margins import Margins
from stillair.studies.tuning.stock.settling import SHOVE, Settling, Strain

AUTOPILOTS = {"px4": ".ulg", "arducopter": ".bin"}
LOGGED = {"wind": 6, "turbulence": 0.15, "wind_from": 240}
SCORED = {"wind": 8, "turbulence": 0.2, "duration": 40}
DELAYS = (0.0, 0.01)  # s more
LEGS = ((30, 0), (30, 30), (0, 30), (0, 0))  # m north and east of home, with a stop at each
METRES_PER_DEGREE = 111_200

Figures = dict[str, Any]


def mission_text() -> str:
    """Write a short mission at the equator: take off to 8 m, fly a square, and land."""
    items = [(0, 16, 0, 0, 0, 0), (3, 22, 0, 0, 0, 8)]
    items += [(3, 16, 2, north, east, 8) for north, east in LEGS] + [(3, 21, 0, 0, 0, 0)]
    lines = [
        f"{at}\t0\t{frame}\t{command}\t{stay}\t0\t0\t0\t{1 + north / METRES_PER_DEGREE:.8f}\t"
        f"{1 + east / METRES_PER_DEGREE:.8f}\t{height}\t1"
        for at, (frame, command, stay, north, east, height) in enumerate(items)
    ]
    return "\n".join(["QGC WPL 110", *lines, ""])


def owners_gains(defaults: ReadyController, settling: Settling) -> dict[str, float]:
    """Return no gains if the defaults settle. Else return the nearest inner gains that fly well."""
    if settling.left(defaults, [(Strain(), 0), (Strain(start=SHOVE), 0)]).max() <= 1:
        return {}
    strains = (Strain(delay=0.005, start=SHOVE), Strain(inner_gain=1.2), Strain(inner_gain=0.8))
    factors = product((0.35, 0.5, 0.7, 1, 1.4, 2, 3), (1, 1.5, 2.2), (0.5, 0.7, 1))
    loops = twin_of(defaults).gains
    for rate, damping, attitude in sorted(factors, key=lambda x: np.sum(np.log(x) ** 2)):
        scales = {name: rate * damping ** name.endswith("D") for name in loops["rate"]}
        scales |= dict.fromkeys(loops["attitude"], attitude)
        gains = {name: round(defaults.settings[name] * x, 5) for name, x in scales.items()}
        if settling.left(with_gains(defaults, gains), [(x, 0) for x in strains]).max() <= 1:
            return gains
    raise SystemExit(f"No inner gains fly {defaults.vehicle.name}.")


@dataclass(frozen=True)
class Trial:
    """One drone under one autopilot."""

    autopilot: str
    seed: int
    share: float  # of the range of masses
    root: Path

    @cached_property
    def vehicle(self) -> Vehicle:
        """The truth, of which `advise` is told only the mass and the arm."""
        return working_drone(self.seed, self.share)

    def file(self, name: str) -> Path:
        """Name a file of this trial."""
        return self.root / f"{self.autopilot}-{self.seed}-{name}"

    def kept(self, name: str, step: Callable[[], Figures]) -> Figures:
        """Run a step, unless its result is there already."""
        path = self.file(f"{name}.json")
        if not path.exists():
            note(path.stem)
            path.write_text(json.dumps(step()))
        return json.loads(path.read_text())

    def fly(self, seed: int, **options: Any) -> Figures:
        """Fly the real autopilot."""
        program = os.environ[f"STILLAIR_{self.autopilot.upper()}"]
        flight = stillair.sitl(
            self.autopilot, launch=program, vehicle=self.vehicle, seed=seed, **options
        )
        return {"own": flight.estimated_rmse_m, "true": flight.rmse_m, "notes": flight.notes}

    def set_up(self) -> Figures:
        """Choose the first gains, and find how near their edge they are, both in the twin."""
        defaults = Request.of(self.autopilot, None).configure(self.vehicle, None, {})
        settling = Settling(defaults, Scenario(), [{}])
        gains = owners_gains(defaults, settling)
        margins = Margins.of(with_gains(defaults, gains), settling)
        return {"gains": gains, "gain_margin": margins.gain, "delay_margin": margins.delay}

    def run(self) -> Figures:
        """Fly a log, take advice from it, and fly a hold in gusts before and after."""
        start = self.kept("start", self.set_up)
        log, tuned = self.file(f"log{AUTOPILOTS[self.autopilot]}"), self.file("tuned.param")

        def record() -> Figures:
            (mission := self.file("square.waypoints")).write_text(mission_text())
            options = {"path": mission, "log": log, "overwrite": True, **LOGGED}
            figures = self.fly(self.seed + 10**6, settings=start["gains"], **options)
            if self.autopilot == "px4":
                thin_to_board_rates(log)
            return figures

        def advise() -> Figures:
            size, began = {"mass": self.vehicle.mass, "arm": self.vehicle.arm}, time.process_time()
            advice = stillair.advise(log, out=tuned, wind_limit=False, **size)
            return advice.to_dict() | {"cpu_s": time.process_time() - began}

        def hold(name: str, gains: dict[str, float], delay: float) -> Figures:
            return self.kept(
                f"{name}-{1000 * delay:.0f}ms",
                lambda: self.fly(self.seed, settings=gains, delay=delay, **SCORED),
            )

        self.kept("log", record)
        before = [hold("before", start["gains"], delay) for delay in DELAYS]
        advice = self.kept("advice", advise)
        advised = dict(read_parameters(tuned).values) if advice["changes"] else {}
        after = [hold("after", start["gains"] | advised, x) for x in DELAYS] if advised else before
        return {"start": start, "advice": advice, "before": before, "after": after}


def ratio(result: Figures, key: str, delay: int) -> float:
    """Return an error after over before. A crash is an infinite error."""
    before, after = (result[when][delay][key] or math.inf for when in ("before", "after"))
    return 1.0 if before == after else after / before


def row(trial: Trial, result: Figures) -> list[object]:
    """Lay out one drone."""

    def both(key: str, delay: int) -> str:
        errors = (result[when][delay][key] for when in ("before", "after"))
        return " to ".join("crash" if x is None else f"{100 * x:.1f}" for x in errors)

    vehicle, start = trial.vehicle, result["start"]
    margin = f"{1000 * start['delay_margin']:.0f}" if start["delay_margin"] else "under 10"
    return [
        trial.autopilot,
        f"{vehicle.mass:.1f} kg, {len(vehicle.rotor)} rotors, {1000 * vehicle.motor_lag:.0f} ms",
        "inner loops tuned" if start["gains"] else "default",
        margin,
        both("own", 0),
        f"{ratio(result, 'own', 0):.2f}" if result["advice"]["changes"] else "no change",
        both("true", 0),
        both("own", 1),
    ]


def report(results: dict[Trial, Figures]) -> None:
    """Print each drone, and then the medians and the worst."""
    header = ["Autopilot", "Mass, rotors, lag", "First gains", "Their delay margin in ms"]
    header += ["Estimate in cm", "Ratio", "True in cm", "Estimate with 10 ms more"]
    print_table("RMSE before and after the advice:", header, starmap(row, results.items()))
    rows = []
    for group in (*AUTOPILOTS, "all"):
        own = [x for trial, x in results.items() if group in (trial.autopilot, "all")]
        ratios = [[ratio(x, key, at) for x in own] for at in (0, 1) for key in ("own", "true")]
        rows += [[group, *(f"{median(x):.2f}, {max(x):.2f}" for x in ratios)]] if own else []
    header = ["Drones", "Estimate", "True", "Estimate with 10 ms more", "True with 10 ms more"]
    print_table("After over before; the median and the worst:", header, rows)
    seconds = median(x["advice"]["cpu_s"] for x in results.values())
    print(f"Advice took a median of {seconds:.0f} CPU seconds.")


def main() -> None:
    """Run the study. Each autopilot's drones cover the range of masses evenly."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("--autopilots", nargs="+", choices=AUTOPILOTS, default=[*AUTOPILOTS])
    parser.add_argument("--drones", type=int, default=10, help="for each autopilot")
    parser.add_argument("--first-seed", type=int, default=1000)
    given = parser.parse_args()
    given.folder.mkdir(exist_ok=True)
    trials = [
        Trial(name, given.first_seed + 100 * at + drone, float(share), given.folder.resolve())
        for at, name in enumerate(AUTOPILOTS)
        for drone, share in enumerate(np.linspace(0, 1, given.drones))
        if name in given.autopilots
    ]
    print_machine()
    report({trial: trial.run() for trial in trials})


if __name__ == "__main__":
    main()
