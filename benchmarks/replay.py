"""Whether the vehicles that agree with a log hold the truth, and what `replay` says and predicts.

Each drawn drone flies twice in the same gusts: on the default gains, then on stiffer ones. Only the
first log is used to identify and to predict. With `--launch`, the real autopilot flies.
"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

import stillair
from fleet import working_drone
from stillair.api.identify import identify_logs
from stillair.logs.evidence.measured import Flight
from stillair.logs.evidence.mixers import torque_per_demand
from stillair.logs.flight_log import FlightLog
from stillair.logs.readers.reading import read_log
from stillair.logs.replay.response_check import check_response, wrong_vehicles
from stillair.logs.replay.result import replay_log
from stillair.model.vehicle import Vehicle

STIFFER = {
    "px4": {"MPC_XY_P": 1.5, "MPC_XY_VEL_P_ACC": 3.0, "MPC_XY_VEL_I_ACC": 1.5},
    "arducopter": {"PSC_POSXY_P": 1.5, "PSC_VELXY_P": 3.0, "PSC_VELXY_D": 0.5},
}
PATHS = ("square", "hover")


def flown_log(
    options: argparse.Namespace, file: Path, seed: int, vehicle: Vehicle, settings: dict[str, float]
) -> FlightLog | None:
    """Fly, unless the log is there already. There is none after a crash."""
    rng = np.random.default_rng([seed, 1])
    scenario = {
        "vehicle": vehicle,
        "settings": settings,
        "path": PATHS[seed % 2],
        "size": 12,
        "speed": 3,
        "wind": rng.uniform(3, 8),
        "wind_from": rng.uniform(0, 360),
        "turbulence": 0.15,
        "sensors": "rtk",
        "duration": 75,
        "seed": seed,
    }
    crashed = file.with_suffix(".crashed")
    if not file.exists():
        if options.launch:
            flight = stillair.sitl(options.autopilot, launch=options.launch, log=file, **scenario)
        else:
            flight = stillair.fly(options.autopilot, out=file, threads=1, **scenario)
        if flight.crashed:
            crashed.touch()
    return None if crashed.exists() else read_log(file)


def coverage(log: FlightLog, true: Vehicle, found: Vehicle) -> dict[str, tuple[float, ...]]:
    """Return each truth over the set's median, the set's spread, and the truth's rank in it."""
    evidence = found.evidence
    authority = [
        torque_per_demand(Flight.of(log, each, None).twin, log) / each.inertia
        for each in (true, found)
    ]
    drawn = authority[1] / evidence.of("inertia")
    timing = found.motor_lag * evidence.of("motor_lag") + found.delay * evidence.of("delay")
    pairs = {
        "roll": (authority[0][0], drawn[:, 0]),
        "pitch": (authority[0][1], drawn[:, 1]),
        "lag + delay": (true.motor_lag + true.delay, timing),
    }
    return {
        name: (truth / np.median(draws), np.log(draws).std(), np.mean(draws < truth))
        for name, (truth, draws) in pairs.items()
    }


def study(options: argparse.Namespace, folder: Path, seed: int) -> tuple | None:
    """Print one drone's line, and return its coverage, verdicts and prediction."""
    true = working_drone(seed, np.random.default_rng(seed).uniform(0, options.heaviest))
    name = f"{options.autopilot}-{seed}{'.ulg' if options.autopilot == 'px4' else '.bin'}"
    if not (log := flown_log(options, folder / name, seed, true, {})):
        print(f"{seed}: {true.mass:.1f} kg crashes on the default gains")
        return None
    found = identify_logs([log], None, None).vehicle
    if not found.evidence:
        print(f"{seed}: {true.mass:.1f} kg has no vehicles that agree")
        return None
    covered = coverage(log, true, found)
    verdicts = [
        check_response(Flight.of(log, each, None)).agrees
        for each in (true, *wrong_vehicles(true).values())[: 5 if options.wrong else 1]
    ]
    stiffer, ratio = STIFFER[options.autopilot], np.nan
    twin = Flight.of(log, found, None).twin
    replay = replay_log(log, found, {"stiffer": replace(twin, settings=twin.settings | stiffer)})
    if options.second and (second := flown_log(options, folder / f"2-{name}", seed, true, stiffer)):
        logged = replay_log(second, found, {}).logged_rmse_m
        ratio = (replay.results[1].rmse_m or np.inf) / logged
    spreads = ", ".join(f"{x} {a:.2f} +-{b:.2f} @{c:.2f}" for x, (a, b, c) in covered.items())
    errors = [replay.logged_rmse_m, *(each.rmse_m or np.inf for each in replay.results)]
    print(
        f"{seed}: {true.mass:.1f} kg, {PATHS[seed % 2]}, {found.evidence.flight}; {spreads}; "
        f"agrees {replay.agrees}; true and wrong {verdicts}; logged, flown and stiffer "
        f"{np.round(errors, 3)} m; predicted over second {ratio:.2f}",
        flush=True,
    )
    return covered, verdicts, ratio


def main() -> None:
    """Print a line for each drone, and then the totals."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("autopilot", choices=STIFFER)
    parser.add_argument("--launch", help="the real autopilot's program; PX4's twin needs none")
    parser.add_argument("--vehicles", type=int, default=24)
    parser.add_argument("--first-seed", type=int, default=7100)
    parser.add_argument("--heaviest", type=float, default=0.8, help="share of the fleet's range")
    parser.add_argument("--wrong", action="store_true", help="also judge threefold errors")
    parser.add_argument("--second", action="store_true", help="also fly the stiffer gains")
    parser.add_argument("--folder", type=Path, help="keep the logs here, and use them again")
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.vehicles)
    with tempfile.TemporaryDirectory() as temporary:
        rows = [study(options, options.folder or Path(temporary), seed) for seed in seeds]
    covered, verdicts, ratios = zip(*filter(None, rows), strict=True)
    for name in covered[0]:
        error, spread, rank = np.transpose([each[name] for each in covered])
        print(
            f"{name}: the middle 95% holds {np.sum(abs(rank - 0.5) <= 0.475)} of {len(rank)}, and "
            f"the set {np.sum(abs(rank - 0.5) < 0.5)}; median deviation {np.median(spread):.0%}; "
            f"median error {np.median(abs(np.log(error))):.0%}"
        )
    for label, columns in (("true", slice(1)), ("wrong", slice(1, None))):
        said = [x for each in verdicts for x in each[columns]]
        print(label, "vehicles:", {x: said.count(x) for x in (True, None, False)})
    print("predicted over second flight:", np.sort(ratios).round(2))


if __name__ == "__main__":
    main()
