"""Fly a twin beside the real autopilot: their errors, the gains at which they oscillate, speed.

The real one is the program in STILLAIR_PX4 or STILLAIR_ARDUCOPTER. It listens on every network
interface, so run this in a network namespace that has only loopback.
"""

import argparse
import math
import os
import sys
import time
from dataclasses import dataclass
from statistics import geometric_mean

import numpy as np

import stillair
from harness import print_machine, print_table
from stillair.control.controllers.stock.registry import twin_for
from stillair.links.sitl import arducopter, flight, px4
from stillair.links.sitl.autopilot import Autopilot
from stillair.links.sitl.parameters import set_parameters
from stillair.links.sitl.pilot import GaveUpError, Pilot
from stillair.links.sitl.plan import Plan
from stillair.links.sitl.session import TURNS, CrashError
from stillair.links.sitl.start import Start, connected
from stillair.model.vehicle import Vehicle
from stillair.model.vehicle_file import parse_vehicle
from stillair.scenario.file import load_scenario

Gains = dict[str, float]

GUSTS = {"wind": 7.0, "turbulence": 0.2, "sensors": "rtk", "duration": 60.0}
STEP = 1.05  # from one gain to the next
STAGE, SCORED = 8, 3  # s at each gain, and the last of those in which it is judged
# It oscillates beyond either. A steady hover on the default gains has about a tenth of each.
ROCKING = 0.5  # rad/s of roll and pitch rate, RMS
SURGING = 0.6  # deviation of a rotor's command, over its hover thrust
STAGES_AROUND = 7  # the real one starts so many steps below the twin's gain, and goes as far above
TOLERANCE = 0.2


def multirotor(rotors: int, mass: float, arm: float, motor_lag: float, lift: float) -> Vehicle:
    """Make one of usual proportions, with a thrust of `lift` times its weight."""
    full, inertia = lift * mass * 9.81 / rotors, 0.24 * mass * arm**2
    angles = (np.arange(rotors) + 0.5) * math.tau / rotors
    keys = {
        "name": f"{mass:g} kg {'quad' if rotors == 4 else 'hexa'}",
        "mass": mass,
        "inertia": [inertia, 1.1 * inertia, 1.9 * inertia],
        "max_thrust": full,
        "thrust_curve": [0, 0.3 * full, 0.7 * full],
        "motor_lag": motor_lag,
        "delay": 0.004,
        "rotor_drag": [0.22 * mass, 0.22 * mass, 0.25 * mass],
        "rotor": [
            {"position": [arm * math.cos(a), arm * math.sin(a), 0], "spin": ("cw", "ccw")[i % 2]}
            for i, a in enumerate(angles)
        ],
    }
    return parse_vehicle(keys, keys["name"])


VEHICLES = (
    multirotor(4, mass=1.0, arm=0.18, motor_lag=0.03, lift=2.4),
    multirotor(4, mass=2.6, arm=0.3, motor_lag=0.05, lift=2.6),
    multirotor(6, mass=7.0, arm=0.45, motor_lag=0.07, lift=2.3),
)


@dataclass(frozen=True)
class Study:
    """One autopilot's link, and the gains that it is flown with."""

    link: type[Autopilot]
    gain_sets: dict[str, Gains]

    @property
    def name(self) -> str:
        """Its name as a controller."""
        return self.link.name

    @property
    def program(self) -> str:
        """The real one."""
        variable = f"STILLAIR_{self.name.upper()}"
        return os.environ.get(variable) or sys.exit(f"Set {variable} to the autopilot's program.")

    def scaled(self, vehicle: Vehicle, loop: str, factor: float) -> Gains:
        """Return a loop's default P, I and D times `factor`. The position's P stays as it is."""
        twin = stillair.show("controller", self.name, vehicle=vehicle)
        names = twin.law.gains[loop][1:] if loop == "horizontal" else twin.law.gains[loop]
        return {name: factor * twin.settings[name] for name in names}


def _outer(names: str, *values: float) -> Gains:
    return dict(zip(names.split(), values, strict=True))


PX4_GAINS = "MPC_XY_P MPC_XY_VEL_P_ACC MPC_XY_VEL_I_ACC MPC_Z_VEL_P_ACC"
ARDUCOPTER_GAINS = "PSC_POSXY_P PSC_VELXY_P PSC_VELXY_D"
STUDIES = {
    "px4": Study(
        px4.Px4,
        {
            "default": {},
            "firm": _outer(PX4_GAINS, 1.3, 2.6, 1.5, 5),
            "stiff": _outer(PX4_GAINS, 1.6, 3.6, 3.5, 7),
        },
    ),
    "arducopter": Study(
        arducopter.ArduCopter,
        {
            "default": {},
            "soft": _outer(ARDUCOPTER_GAINS, 0.8, 1.5, 0.25),
            "firm": _outer(ARDUCOPTER_GAINS, 1.3, 2.6, 0.8),
        },
    ),
}


def print_errors(study: Study, first_seed: int) -> list[float]:
    """Fly both in the same gusts. Return each of the twin's errors over the real one's."""
    rows, ratios = [], []
    for vehicle in VEHICLES:
        for label, gains in study.gain_sets.items():
            flown = {"vehicle": vehicle, "settings": gains, "seed": first_seed + len(rows), **GUSTS}
            real = stillair.sitl(study.name, launch=study.program, **flown).to_dict()
            twin = stillair.fly(study.name, **flown).to_dict()
            rows.append([vehicle.name, label])
            for key in ("estimated_rmse_m", "rmse_m"):
                pair = [math.nan if one["crashed"] else one[key] for one in (real, twin)]
                ratios.append(pair[1] / pair[0])
                rows[-1] += [*(f"{100 * error:.1f}" for error in pair), f"{ratios[-1]:.2f}"]
            print(*rows[-1], file=sys.stderr)
    means = [f"{geometric_mean(ratios[column::2]):.2f}" for column in (0, 1)]
    rows.append(["all", "", "", "", means[0], "", "", means[1]])
    header = ("Vehicle", "Gains", "Estimated: real", "twin", "ratio", "True: real", "twin", "ratio")
    print_table(f"RMSE in cm of a hold in {GUSTS}, from seed {first_seed}", header, rows)
    return ratios


def oscillates(vehicle: Vehicle, rates: np.ndarray, thrust: np.ndarray) -> bool:
    """Judge rows of body rates [rad/s], and the first rotor's commands [N]."""
    rocking = np.sqrt(np.mean(np.sum(rates[:, :2] ** 2, axis=1)))
    return bool(rocking > ROCKING or thrust.std() > SURGING * vehicle.hover_thrust[0])


def twin_onset(study: Study, vehicle: Vehicle, loop: str, rate: int | None = None) -> int:
    """Return the fewest steps above the default gains at which the twin oscillates."""
    for steps in range(100):
        twin = twin_for(study.scaled(vehicle, loop, STEP**steps))
        options = {"sensors": "rtk", "lead_in": STAGE // 2, "duration": STAGE}
        flown = stillair.fly(twin, vehicle=vehicle, rate=rate, **options)
        end = slice(-SCORED * (rate or twin.rate), None)
        if flown.crashed or oscillates(
            vehicle, flown.vector("w")[end], flown.samples["thrust_1"][end]
        ):
            return steps
    sys.exit(f"The twin's {loop} loop never oscillates on the {vehicle.name}.")


def real_onset(study: Study, vehicle: Vehicle, loop: str, near: int) -> tuple[float, float]:
    """Raise the gains in flight. Return the steps at which it oscillates, and the seconds flown."""
    stairs = range(near - STAGES_AROUND, near + STAGES_AROUND + 1)
    options = {"sensors": "rtk", "duration": (STAGE + 3.0) * len(stairs)}
    plan = Plan.of(study.link, load_scenario(None, options, lambda _: vehicle), vehicle, {}, {})
    hold = plan.setup.reference_at(np.zeros(STAGE * TURNS))
    with connected(plan, Start((study.program,))) as (session, _):
        flight.prepare(session, plan, [])
        pilot = Pilot(session)
        pilot.watch()
        pilot.take_off()
        pilot.approach(hold[0])
        pilot.begin()
        rates, thrust = (
            session.vehicle.truth_fields[name][0] for name in ("state.rates", "thrust")
        )
        for steps in stairs:
            try:
                set_parameters(session, study.scaled(vehicle, loop, STEP**steps))
                pilot.follow(hold)
            except CrashError, GaveUpError:
                return steps, session.vehicle.time
            end = np.array(session.truths[-SCORED * TURNS :])
            if oscillates(vehicle, end[:, rates : rates + 3], end[:, thrust]):
                return steps, session.vehicle.time
        return math.inf, session.vehicle.time


def twin_speed(study: Study) -> float:
    """Return the seconds that a warm batch flies in a second of the processor, with its lead-in."""
    options = {"vehicle": VEHICLES[0], "threads": 1, **GUSTS}
    stillair.compare([study.name], runs=1, **options)
    started, runs = time.process_time(), 512
    scenario = stillair.compare([study.name], runs=runs, **options).scenario
    return runs * (scenario.duration + scenario.lead_in_s) / (time.process_time() - started)


def print_onsets(study: Study) -> list[float]:
    """Return each of the twin's oscillating gains over the real one's. Print the speeds too."""
    rows, ratios, flown, spent = [], [], 0.0, 0.0
    for vehicle in VEHICLES:
        for loop in ("horizontal", "rate"):
            twin = twin_onset(study, vehicle, loop)
            started = sum(os.times()[:4])  # with the autopilot's, once it has ended
            real, seconds = real_onset(study, vehicle, loop, twin)
            flown, spent = flown + seconds, spent + sum(os.times()[:4]) - started
            ratios.append(STEP ** (twin - real))
            alike = twin_onset(
                study, vehicle, loop, study.link.loop_rate(study.link.usual_rate, {})
            )
            shown = (STEP**real, STEP**twin, ratios[-1], STEP**alike, STEP ** (alike - real))
            rows.append((vehicle.name, loop, *(f"{number:.2f}" for number in shown)))
            print(*rows[-1], file=sys.stderr)
    title = "Multiple of the default gains at which it oscillates in calm air"
    header = ("Vehicle", "Loop", "Real", "Twin", "Ratio", "Twin at the real one's rate", "Ratio")
    print_table(title, header, rows)
    real, twin = flown / spent, twin_speed(study)
    speeds = [(f"{real:.1f}", f"{twin:,.0f}", f"{twin / real:,.0f}")]
    print_table("Seconds flown in a second of one core", ("Real", "Twin", "Ratio"), speeds)
    return ratios


def main() -> None:
    """Run the study, and fail if the twin is off by more than the tolerance."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("autopilot", choices=STUDIES)
    parser.add_argument("--only", choices=("errors", "onsets"))
    parser.add_argument("--seed", type=int, default=100, help="of the first flight in gusts")
    given = parser.parse_args()
    study = STUDIES[given.autopilot]
    print_machine()
    ratios = [] if given.only == "onsets" else print_errors(study, given.seed)
    ratios += [] if given.only == "errors" else print_onsets(study)
    if misses := sum(not abs(ratio - 1) <= TOLERANCE for ratio in ratios):
        sys.exit(f"{misses} of {len(ratios)} ratios are off by more than {TOLERANCE:.0%}.")


if __name__ == "__main__":
    main()
