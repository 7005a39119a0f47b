"""Whether the real autopilots hold in the wind that `limits` grants their twins.

Real flights are slow, so each case flies only the hardest of 100 winds, as the twin ranks them. The
programs come from STILLAIR_PX4 and STILLAIR_ARDUCOPTER. They listen on every network interface, so
run this in a network namespace that has only loopback.
"""

import argparse
import os
from dataclasses import replace

import numpy as np

import stillair
from fleet import working_drone
from stillair.api.common.request import Request
from stillair.scenario.schema import Scenario
from stillair.sim.rollout import Rollout
from stillair.studies.entrant import Entrant
from stillair.studies.flight import Flight
from stillair.studies.limits.plan import Plan
from stillair.studies.limits.wind import wind_limits

WINDS = 100
# The autopilot, the drone's seed and its place in the range of masses, sensors, and parameters.
CASES = (
    ("px4", 9001, 0.25, "rtk", {"MPC_TILTMAX_AIR": 25}),
    ("px4", 9002, 0.45, "gps", {}),
    ("px4", 9003, 0.65, "rtk", {}),
    ("arducopter", 9004, 0.3, "rtk", {}),
    ("arducopter", 9005, 0.45, "gps", {"ANGLE_MAX": 2000}),
)


def largest(flight: Flight) -> float:
    """Return the largest error [m] of a flight's hold. A hard landing after it does not count."""
    time, scenario = flight.samples["t"], flight.scenario
    if time[-1] < scenario.duration - 0.1:
        return np.inf
    held = (time >= scenario.settle) & (time <= scenario.duration)
    return np.linalg.norm(flight.vector("") - flight.vector("ref_"), axis=1)[held].max()


def check(autopilot: str, seed: int, share: float, sensors: str, settings: dict) -> None:
    """Print the limit, and the real autopilot's error in it or in the first wind that it holds."""
    vehicle = working_drone(seed, share)
    control = {"vehicle": vehicle, "settings": settings}
    air = {"sensors": sensors, "turbulence": 0.2, "wind_from": 300}
    ready = Request.of(autopilot, None).configure(vehicle, None, settings)
    # With no uncertainty the limit is at its highest, so the check is at its strictest.
    plan = replace(Plan.for_autopilot(Scenario(**air), vehicle, True), uncertainty=0)
    (found,), allowed = wind_limits([Entrant(autopilot, [ready])], plan, None), plan.max_error
    print(
        f"{autopilot}, {vehicle.mass:.1f} kg, {len(vehicle.rotor)} rotors, {sensors}, {settings}: "
        f"limit {found.mean_m_s} m/s within {allowed:g} m, set by {found.cause}",
        flush=True,
    )
    if not (wind := found.mean_m_s):
        return
    rollout = Rollout(ready, Scenario(wind=wind, **air), vehicle)
    errors = [rollout.trace(seed=seed)[0]["max_error_m"] for seed in range(1, WINDS + 1)]
    given = control | air | {"seed": 1 + int(np.argmax(errors))}
    program = os.environ[f"STILLAIR_{autopilot.upper()}"]
    for tried in np.arange(wind, 0, -1).tolist():
        twin = stillair.fly(autopilot, wind=tried, **given)
        real = stillair.sitl(autopilot, launch=program, wind=tried, **given)
        print(
            f"  {tried:g} m/s: twin {largest(twin):.2f} m, real {largest(real):.2f} m",
            f"({real.crash_cause} at {real.crash_time_s:.0f} s)" if real.crashed else "",
            flush=True,
        )
        if largest(real) <= allowed:
            break


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=int, nargs="*", default=range(len(CASES)))
    for number in parser.parse_args().cases:
        check(*CASES[number])
