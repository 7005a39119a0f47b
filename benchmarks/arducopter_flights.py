"""Fly `arducopter` and the real ArduCopter on the same vehicles, in the same air.

    python benchmarks/arducopter_flights.py errors|onsets [VEHICLE ...]

STILLAIR_ARDUCOPTER names the real one's SITL program.
`errors` compares the errors in gusts at three sets of gains. `onsets` raises one loop's gain until
it oscillates. The real one changes its gains in flight, which spares it a start for each.
"""

import argparse
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

import stillair
from stillair.api.common.entrants import read_scene
from stillair.control.controllers.stock.arducopter.controller import ArduCopter
from stillair.control.controllers.stock.arducopter.parameters import SETTINGS
from stillair.control.controllers.stock.twin import Setup
from stillair.links.sitl import arducopter
from stillair.links.sitl.flight import prepare
from stillair.links.sitl.parameters import set_parameters
from stillair.links.sitl.pilot import Pilot
from stillair.links.sitl.plan import Plan
from stillair.links.sitl.session import TURNS
from stillair.links.sitl.start import Start, connected
from stillair.model import frames
from stillair.model.vehicle import GRAVITY, Vehicle


def vehicle_of(layout: str, mass: float, arm: float, inertia: float, lag: float) -> Vehicle:
    """Make a vehicle with 2.4 times its weight in thrust, on a usual thrust curve."""
    rotors = frames.named_layout(layout)
    top = 2.4 * mass * GRAVITY / len(rotors)
    placed = [{"position": [arm * x for x in each.position], "spin": each.spin} for each in rotors]
    numbers = {"mass": mass, "inertia": [inertia, 1.1 * inertia, 1.9 * inertia], "rotor": placed}
    motors = {"max_thrust": top, "thrust_curve": [0, 0.3 * top, 0.7 * top], "motor_lag": lag}
    return stillair.load_vehicle(numbers | motors | {"delay": 0.004})


VEHICLES = {
    "0.8 kg quad": vehicle_of("quad x", 0.8, 0.17, 0.007, 0.025),
    "1.8 kg quad": vehicle_of("quad x", 1.8, 0.226, 0.024, 0.04),
    "6 kg hexa": vehicle_of("hexa x", 6.0, 0.4, 0.22, 0.07),
}
GAINS = {
    "default": {},
    "soft": {"PSC_POSXY_P": 0.6, "PSC_VELXY_P": 1.2, "PSC_VELXY_I": 0.5, "PSC_VELXY_D": 0.25},
    "stiff": {"PSC_POSXY_P": 1.5, "PSC_VELXY_P": 3, "PSC_VELXY_D": 0.8, "ATC_INPUT_TC": 0.1},
}
GUSTS = {"wind": 7, "turbulence": 0.2, "seed": 5, "sensors": "rtk"}
SETTLING, SCORED = 10, 40  # s, for each set of gains


@dataclass(frozen=True)
class Loop:
    """Gains that are raised together, and the signal in which they oscillate."""

    gains: tuple[str, ...]
    signal: Callable[[np.ndarray, np.ndarray], np.ndarray]  # of body rates and rotor thrusts
    limit: float  # of its RMS: in rad/s, or as a share of the weight
    stage: int  # s at each gain, of which the second half is measured

    def scaled(self, factor: float) -> dict[str, float]:
        """Return the default gains times a factor."""
        return {name: factor * SETTINGS[name].default for name in self.gains}

    def size(self, rates: np.ndarray, thrusts: np.ndarray) -> float:
        """Return the signal's RMS about its mean."""
        return float(np.linalg.norm(self.signal(rates, thrusts).std(axis=0)))


LOOPS = {
    "rate": Loop(
        ArduCopter.gains["rate"],
        lambda _, thrusts: thrusts - thrusts.mean(axis=1, keepdims=True),
        0.15,
        4,
    ),
    "climb rate": Loop(("PSC_VELZ_P",), lambda _, thrusts: thrusts.sum(axis=1), 0.15, 8),
    "velocity": Loop(("PSC_VELXY_P",), lambda rates, _: rates[:, :2], 1.0, 16),
}
CALM = {"settle": 0, "seed": 5, "sensors": "rtk"}
STEP = 1.1  # from one gain to the next


@contextmanager
def hovering(vehicle: Vehicle, options: Mapping[str, object]) -> Iterator[tuple[Pilot, Callable]]:
    """Yield the pilot of a real ArduCopter at time 0, and a function that holds for a time."""
    scenario, _ = read_scene(None, {**options, "vehicle": vehicle}, [])
    plan = Plan.of(arducopter.ArduCopter, scenario, vehicle, {}, {}, None)
    with connected(plan, Start((os.environ["STILLAIR_ARDUCOPTER"],))) as (session, _):
        prepare(session, plan, [])
        pilot, place = Pilot(session), plan.setup.reference_at(np.zeros(1))
        pilot.watch()
        pilot.take_off()
        pilot.approach(place[0])
        pilot.begin()

        def hold(seconds: float) -> dict[str, np.ndarray]:
            first, heard = len(session.truths), len(pilot.motions)
            pilot.follow(place[[0] * round(seconds * TURNS)])
            rows, fields = np.array(session.truths[first:]), session.vehicle.truth_fields
            truth = {name: rows[:, at : at + size] for name, (at, size) in fields.items()}
            estimates = np.array(pilot.motions[heard:])[:, 1:4] - pilot.origin
            return truth | {
                "error": truth["state.position"] - place[0, :3],
                "own error": frames.world_from_ned(estimates) - place[0, :3],
            }

        hold(plan.setup.scenario.lead_in_s)
        yield pilot, hold


def fly_twin(vehicle: Vehicle, gains: Mapping[str, float], **options: object) -> stillair.Flight:
    """Fly the twin, whose gains may lie outside their documented range."""
    return stillair.fly(ArduCopter(setup=Setup(gains)), vehicle=vehicle, **options)


def rms(rows: np.ndarray) -> float:
    """Return the RMS of the rows' lengths."""
    return float(np.sqrt((rows**2).sum(axis=1).mean()))


def errors(vehicle: Vehicle) -> None:
    """Print the true error and the estimate's error [cm], of the twin and of the real one."""
    defaults = {name: SETTINGS[name].default for gains in GAINS.values() for name in gains}
    stage = SETTLING + SCORED
    with hovering(vehicle, GUSTS | {"duration": stage * len(GAINS)}) as (pilot, hold):
        world = pilot.session.vehicle
        for count, (name, gains) in enumerate(GAINS.items()):
            set_parameters(pilot.session, defaults | gains)
            start = count * stage + SETTLING
            hold(start - (world.steps - world.first_step) / world.rate)
            real = hold(SCORED)
            twin = fly_twin(vehicle, gains, **GUSTS, settle=start, duration=start + SCORED)
            pairs = (
                (twin.rmse_m, rms(real["error"])),
                (twin.estimated_rmse_m, rms(real["own error"])),
            )
            figures = (f"{100 * a:6.1f} {100 * b:6.1f} {a / b:5.2f}" for a, b in pairs)
            print(f"  {name:<12}", "   ".join(figures), flush=True)


def onset(size_at: Callable[[Loop, float], float], loop: Loop, factor: float) -> float:
    """Raise a factor on the gains in steps, and return that at which the loop passes its limit."""
    before = size_at(loop, factor)
    if before > loop.limit:
        return np.nan
    while (size := size_at(loop, factor * STEP)) < loop.limit:
        factor, before = factor * STEP, size
    return factor * STEP ** (np.log(loop.limit / before) / np.log(size / before))


def onsets(vehicle: Vehicle) -> None:
    """Print the factor on the default gains at which each loop oscillates, in both."""

    def twin_size(loop: Loop, factor: float) -> float:
        flight = fly_twin(vehicle, loop.scaled(factor), **CALM, duration=loop.stage, lead_in=1)
        late = flight.samples["t"] > loop.stage / 2
        rates = np.column_stack([flight.samples[f"w{axis}"][late] for axis in "xyz"])
        thrusts = [flight.samples[f"thrust_{i + 1}"][late] for i in range(len(vehicle.rotor))]
        return 1e3 if flight.crashed else loop.size(rates, np.transpose(thrusts) / vehicle.weight)

    def real_size(loop: Loop, factor: float) -> float:
        set_parameters(pilot.session, loop.scaled(factor))
        hold(loop.stage / 2)
        truth = hold(loop.stage / 2)
        return loop.size(truth["state.rates"], truth["thrust"] / vehicle.weight)

    with hovering(vehicle, CALM | {"duration": 900}) as (pilot, hold):
        for name, loop in LOOPS.items():
            twin = onset(twin_size, loop, 1)
            real = onset(real_size, loop, twin / STEP**3)
            print(f"  {name:<12} {twin:6.2f} {real:6.2f} {twin / real:5.2f}", flush=True)
            set_parameters(pilot.session, loop.scaled(1))
            hold(6)


def main() -> None:
    """Run one of the comparisons."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("study", choices=["errors", "onsets"])
    parser.add_argument("vehicles", nargs="*", choices=list(VEHICLES))
    arguments = parser.parse_args()
    for name in arguments.vehicles or VEHICLES:
        print(f"{name}: twin, real, ratio", flush=True)
        {"errors": errors, "onsets": onsets}[arguments.study](VEHICLES[name])


if __name__ == "__main__":
    main()
