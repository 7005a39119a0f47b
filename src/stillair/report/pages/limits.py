"""The report of `limits`: error and crashes against wind, delay and payload."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from stillair.base.outputs import Output
from stillair.report.pages.flight_figures import MIN_ERROR
from stillair.report.pages.page import write_page
from stillair.report.pages.plots import COLOURS, INK, Figure, draw_line, label_axes
from stillair.report.tables.common import controller_tables, scenario_table, vehicle_tables
from stillair.report.tables.limits import AXES, limits_headline, limits_notes, limits_tables
from stillair.studies.limits.plan import Plan
from stillair.studies.limits.study import Limits
from stillair.studies.limits.sweep import RUNS_PAST_LIMIT, Level, Sweep

Measure = Callable[[Level], float | None]


def _lines(
    sweeps: Mapping[str, Sweep], axis: str, measures: Sequence[Measure], floor: float
) -> list[Any]:
    """Draw two measures of each controller, solid and dotted, with a ring at its limit."""
    data = []
    for i, ((label, sweep), colour) in enumerate(zip(sweeps.items(), itertools.cycle(COLOURS))):
        x = AXES[axis].scale * np.array([level.value for level in sweep.levels])
        solid, dotted = (
            np.maximum(np.array([measure(level) for level in sweep.levels], float), floor)
            for measure in measures
        )
        rings = [11 * (place == sweep.passed - 1) for place in range(len(x))]
        marker = {"size": rings, "symbol": "circle-open", "line": {"width": 2}, "opacity": 1}
        data += [
            draw_line(label, colour, x, solid)
            | {"legendgroup": i, "mode": "lines+markers", "marker": marker},
            draw_line(label, colour, x, dotted, dash="dot")
            | {"legendgroup": i, "showlegend": False},
        ]
    return data


def sweep_figures(sweeps: Mapping[str, Sweep], axis: str, plan: Plan) -> list[Figure]:
    """Draw the error and the crash rate of each controller's sweep along one axis."""
    shown = AXES[axis]
    along = f"{shown.quantity} ({shown.unit})"
    allowed = {"type": "line", "xref": "paper", "x0": 0, "x1": 1}
    allowed |= {"y0": plan.max_error, "y1": plan.max_error}
    allowed |= {"line": {"color": INK, "width": 1, "dash": "dash"}}
    errors: list[Measure] = [lambda at: at.high_error_m, lambda at: at.median_error_m]
    shares: list[Measure] = [
        lambda at: 100 * at.crashes / at.runs,
        lambda at: 100 * at.failures / at.runs,
    ]
    share_layout = label_axes(along, "runs (%)")
    share_layout["yaxis"]["range"] = [-4, 104]
    return [
        Figure(
            f"Error against {shown.quantity}",
            f"Solid: {100 * plan.reliability:g}% of the runs stay within this. Dotted: half do. A "
            "line ends where too many crash. A ring marks the limit, and dashes the error allowed.",
            _lines(sweeps, axis, errors, MIN_ERROR),
            label_axes(along, "largest error of a run (m)", log=True) | {"shapes": [allowed]},
        ),
        Figure(
            f"Crash rate against {shown.quantity}",
            "Solid: the runs that crash. Dotted: those that fail in any way. Past the first level "
            f"that fails, every second one is flown, with at most {RUNS_PAST_LIMIT} runs.",
            _lines(sweeps, axis, shares, 0),
            share_layout,
        ),
    ]


def write_limits_page(limits: Limits, output: Output) -> None:
    """Write the report."""
    plan = limits.plan
    sections = {
        axis.capitalize(): sweep_figures(
            {result.controller: result.sweeps[axis] for result in limits.results}, axis, plan
        )
        for axis in AXES
    }
    details = [scenario_table(plan.scenario), *vehicle_tables(plan.vehicle)]
    details += [table for e in limits.entrants for table in controller_tables(e.first)]
    title = "Limits of " + ", ".join(entrant.label for entrant in limits.entrants)
    summary, notes = limits_tables(limits), limits_notes(limits)
    write_page(output, title, limits_headline(plan), summary, notes, sections, details)
