"""What stops `advise` from advising gains, and what the user can do about each."""

from dataclasses import dataclass

from stillair.logs.diagnose.observation import Observation

TEST_FLIGHT = (
    "Fly for two minutes in Position or Loiter mode, or a mission, on a breezy day: straight legs "
    "of 5 m/s in two directions with brisk starts and stops, some climbs, and a hover of 30 s."
)


@dataclass(frozen=True)
class Obstacle:
    """A reason to advise no gains."""

    kind: str
    reason: str  # a clause that can follow "because"
    remedy: str  # sentences


NO_AUTOPILOT = Obstacle(
    "no_autopilot",
    "the log holds no PX4 or ArduCopter parameters",
    "Give the autopilot's own log: a .ulg or a .bin file. For another controller, use "
    "stillair identify and then stillair tune.",
)
NO_SETPOINT = Obstacle(
    "no_setpoint", "the log does not show the autopilot holding a position", TEST_FLIGHT
)
DISAGREES = Obstacle(
    "disagrees",
    "the model does not fly as the drone did",
    TEST_FLIGHT,
)


WORSE_IN_REPLAY = Obstacle(
    "worse_in_replay",
    "the best gains for the scenario would have flown this very flight worse",
    "Tune for a flight that is more like yours, with --path and --speed.",
)


def no_replay(cause: str) -> Obstacle:
    """Say that the model cannot be checked."""
    return Obstacle("no_replay", f"the model cannot be checked ({cause})", TEST_FLIGHT)


def no_vehicle(cause: str) -> Obstacle:
    """Say that no model can be fitted."""
    return Obstacle("no_vehicle", f"no model can be fitted to the log ({cause})", TEST_FLIGHT)


def obstacles_in(seen: Observation) -> list[Obstacle]:
    """List those that a review of the log shows."""
    found = []
    if any(finding.hardware for finding in seen.findings):
        remedy = (
            "Repair each hardware fault. Gains cannot cure one, and higher gains can worsen it."
        )
        found.append(Obstacle("hardware", "the drone has a hardware fault", remedy))
    kinds = {finding.kind for finding in seen.findings}
    if "thrust_floor" in kinds:
        remedy = "Lower MPC_THR_MIN, before any flight in a mode that holds the height."
        found.append(Obstacle("thrust_floor", "it cannot descend", remedy))
    if "crash" in kinds:
        remedy = "Find the cause of the crash, and inspect the drone."
        found.append(Obstacle("crash", "the flight ends in a crash", remedy))
    if seen.log.ends_retuned:
        remedy = (
            "Fly again on the gains that it has now. Or save its parameters, and give that file to "
            "stillair tune with the vehicle that stillair identify finds in this log."
        )
        found.append(Obstacle("retuned", "the drone no longer has the gains that flew", remedy))
    if seen.drift.tracking_rmse_m is None:
        found.append(NO_SETPOINT)
    return found
