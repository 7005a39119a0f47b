"""The one list of what is looked for in a log. None of it needs a fitted vehicle."""

import numpy as np

from stillair.logs.diagnose.findings.battery import find_battery_trouble
from stillair.logs.diagnose.findings.crash import find_crashes
from stillair.logs.diagnose.findings.finding import Evidence, Finding
from stillair.logs.diagnose.findings.gps import find_gps_trouble, has_fix
from stillair.logs.diagnose.findings.heading import find_heading_error
from stillair.logs.diagnose.findings.imbalance import find_imbalance
from stillair.logs.diagnose.findings.oscillation import QUICKEST_INPUT, find_oscillations
from stillair.logs.diagnose.findings.saturation import find_saturation
from stillair.logs.diagnose.findings.thrust_floor import find_thrust_floor
from stillair.logs.diagnose.findings.thrust_loss import find_thrust_loss
from stillair.logs.diagnose.findings.vibration import find_vibration
from stillair.logs.flight_log import FlightLog

# Each kind, what finds it, and the signals of which it needs one. They are in the order in which to
# cure them, since an earlier fault can cause a later one.
CHECKS = (
    ("thrust_loss", find_thrust_loss, {"motors"}),
    ("thrust_floor", find_thrust_floor, {"motors"}),
    ("crash", find_crashes, {"accel", "rates", "attitude", "velocity"}),
    ("heading", find_heading_error, {"velocity", "position"}),
    ("vibration", find_vibration, {"vibration", "accel"}),
    ("motor_imbalance", find_imbalance, {"motors"}),
    ("battery", find_battery_trouble, {"voltage"}),
    ("gps", find_gps_trouble, {"gps_accuracy", "satellites"}),
    ("oscillation", find_oscillations, {"rates", "attitude"}),
    ("saturation", find_saturation, {"motors"}),
)


def unchecked(log: FlightLog) -> list[str]:
    """List the kinds of finding that cannot be looked for, since the log lacks their signals."""
    logged = log.signals.keys() - log.derived
    if "attitude" not in logged:  # A motion says nothing of the heading without it.
        logged -= {"velocity", "position"}
    if "gps_accuracy" not in logged and not has_fix(log.signals.get("satellites")):
        logged -= {"satellites"}
    return [kind for kind, _, needs in CHECKS if needs.isdisjoint(logged)]


def review(evidence: Evidence) -> list[Finding]:
    """Return all that is found wrong."""
    if not len(evidence.samples.start):
        return []
    findings = [finding for _, find, _ in CHECKS for finding in find(evidence)]
    if any(finding.kind == "heading" for finding in findings):
        # The circling is then no matter of gains.
        return [x for x in findings if x.figures.get("frequency_hz", np.inf) > QUICKEST_INPUT]
    return findings
