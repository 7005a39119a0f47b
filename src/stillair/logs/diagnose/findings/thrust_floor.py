"""A lowest thrust that nearly carries the vehicle, so that PX4 cannot bring it down."""

import numpy as np

from stillair.logs.airborne import runs
from stillair.logs.diagnose.findings.finding import STEP, Evidence, Finding, Plot
from stillair.logs.samples import GROUND_MARGIN, Samples

AT_FLOOR = 0.03  # of the lowest thrust, either way
SHORTEST = 2.0  # s; a thrust that is well below the weight has it falling fast by then
LEAST_DESCENT = 0.1  # m/s that it is asked to sink
LEAST_CLIMB = 0.3  # m/s on average, which shows that it does not stand on the ground
SHOWN = 5.0  # s to each side, in the plot


def find_thrust_floor(evidence: Evidence) -> list[Finding]:
    """Find a time in which the thrust stays at MPC_THR_MIN, and yet the vehicle rises."""
    log = evidence.log
    floor = log.flown_parameters.get("MPC_THR_MIN")
    if not floor or not {"motors", "velocity", "reference_velocity"} <= log.signals.keys():
        return []
    samples = Samples.of(log, [(start + GROUND_MARGIN, end) for start, end in log.flights], STEP)
    time, thrust = samples.time, samples.mean("motors").mean(axis=1)
    climb, wanted = (samples.mean(name)[:, 2] for name in ("velocity", "reference_velocity"))
    stuck = samples.usable(("motors", "velocity", "reference_velocity"))
    stuck &= (np.abs(thrust / floor - 1) < AT_FLOOR) & (wanted < -LEAST_DESCENT)
    for first, last in runs(stuck):
        seconds, rise = (last - first) * STEP, float(climb[first:last].sum() * STEP)
        if seconds < SHORTEST or rise < LEAST_CLIMB * seconds:
            continue
        start = float(time[first])
        facts = (
            f"From {start:.1f} s the thrust stays at MPC_THR_MIN, {floor:.2g}, for {seconds:.1f} "
            f"s. PX4 asks for a descent, but the vehicle rises by {rise:.1f} m."
        )
        advice = (
            "Lower MPC_THR_MIN to about half of the thrust that hovers before you fly in Position, "
            "Altitude or an automatic mode. As it is, PX4 can take this state for a landing, and "
            "stop the motors in the air."
        )
        near = (time > start - SHOWN) & (time < start + seconds + SHOWN)
        asked = near & samples.usable(("reference_velocity",))
        lines = {"flown": (time[near], climb[near]), "asked for": (time[asked], wanted[asked])}
        plot = Plot("It cannot sink at its lowest thrust.", "climb rate (m/s)", lines)
        figures = {"from_s": start, "duration_s": seconds, "rise_m": rise, "floor": floor}
        title = "The lowest thrust is too high to descend"
        return [Finding("thrust_floor", title, facts, advice, False, figures, plot)]
    return []
