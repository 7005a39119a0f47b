"""What `observe` found, as tables and sentences."""

import numpy as np

from stillair.logs.diagnose.drift import CAUSES
from stillair.logs.diagnose.findings.finding import listed
from stillair.logs.diagnose.observation import Observation
from stillair.report.tables.common import MISSING, Table


def _outside_table(seen: Observation) -> Table:
    rows = [
        (f"{name} {label}", unit, *(f"{x:z.3f}" for x in figure(seen.vector(f"{name}_"), axis=0)))
        for name, unit in (("force", "N"), ("wind", "m/s"))
        if f"{name}_x" in seen.samples
        for label, figure in (("mean", np.mean), ("deviation", np.std))
    ]
    subject = "Outside force and wind" if "wind_x" in seen.samples else "Outside force"
    title = f"{subject}, over {seen.force_share:.0%} of the flight"
    return Table(title, ("quantity", "unit", "east", "north", "up"), rows, labels=2)


def _drift_table(seen: Observation) -> Table:
    drift = seen.drift
    saturated = None if drift.saturated_share is None else 100 * drift.saturated_share
    figures = (
        ("tracking error, RMS", "m", drift.tracking_rmse_m, drift.tracking_share),
        ("- in a hold", "m", drift.hold_rmse_m, drift.hold_share),
        ("- in transit", "m", drift.transit_rmse_m, drift.transit_share),
        ("cross-track error while moving", "m", drift.cross_track_rmse_m, None),
        ("lead of the setpoint while moving", "s", drift.transit_lead_s, None),
        ("GPS accuracy, as reported", "m", drift.gps_accuracy_m, None),
        ("a motor at its limit", "% of the time", saturated, None),
    )
    rows = [
        (name, unit, MISSING if x is None else f"{x:z.2f}", "" if share is None else f"{share:.0%}")
        for name, unit, x, share in figures
    ]
    return Table("Drift", ("quantity", "unit", "value", "of the flight"), rows, labels=2)


def observation_tables(seen: Observation) -> list[Table]:
    """Tabulate any findings, any outside force and wind, and what bears on a drift."""
    rows = [
        (f"{i}. {x.title}", "yes" if x.hardware else "not shown")
        for i, x in enumerate(seen.findings, 1)
    ]
    findings = Table("Findings", ("finding", "hardware fault"), rows, labels=2)
    return [table for table in (findings, _outside_table(seen), _drift_table(seen)) if table.rows]


def unchecked_note(seen: Observation) -> list[str]:
    """Name the faults that could not be looked for, if there are any."""
    kinds = [kind.replace("_", " ").replace("gps", "GPS") for kind in seen.unchecked]
    return [f"Not checked, for lack of valid signals: {listed(kinds)}."] if kinds else []


def verdicts(seen: Observation) -> list[str]:
    """Give the findings, what could not be looked for, and the cause of a drift."""
    said = [f"Finding {i}. {x.text}" for i, x in enumerate(seen.findings, 1)]
    said = said or [
        "The checks that this log allows found no fault."
        if seen.unchecked
        else "No fault was found."
    ]
    return [*said, *unchecked_note(seen), CAUSES[seen.drift.likely_cause]]
