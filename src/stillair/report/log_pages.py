"""The reports of `identify` and `observe`."""

from pathlib import Path

import numpy as np
from numpy.polynomial.polynomial import polyval

from stillair.logs.fitting import Check
from stillair.logs.identification import Identification
from stillair.logs.observation import Observation
from stillair.report import log_tables, tables
from stillair.report.page import write_page
from stillair.report.plots import COLOURS, Figure, draw_line, label_axes

CLOCK = "time on the log's clock (s)"
DIRECTIONS = {"x": "east", "y": "north", "z": "up"}
# Title, caption, axis, and each line's column and name.
PLOTS = (
    (
        "Outside force",
        "All that the rotors do not explain: drag, and any error of mass or thrust.",
        "force (N)",
        {f"force_{axis}": name for axis, name in DIRECTIONS.items()},
    ),
    (
        "Wind",
        "The level wind whose drag makes that force. An updraught looks like thrust.",
        "velocity (m/s)",
        {f"wind_{axis}": DIRECTIONS[axis] for axis in "xy"},
    ),
    (
        "Tracking error and GPS accuracy",
        "The tracking error is of the estimated position, so GPS wander comes on top of it.",
        "distance (m)",
        {"tracking_error": "tracking error", "gps_accuracy": "reported GPS accuracy"},
    ),
    (
        "Motor commands",
        "A motor saturates at 0 and at 1.",
        "share of full command",
        {"highest_command": "highest", "lowest_command": "lowest"},
    ),
)


def _check_figure(check: Check) -> Figure:
    data = [
        draw_line("measured", COLOURS[1], check.time, check.measured, width=2.5),
        draw_line("predicted", COLOURS[0], check.time, check.predicted),
    ]
    caption = f"Both smoothed alike. RMSE {check.rmse:.2g} {check.unit}, R² {check.explained:.2f}."
    return Figure(check.quantity.capitalize(), caption, data, label_axes(CLOCK, check.unit))


def write_identification_page(found: Identification, path: Path) -> None:
    """Write the parameters, and predicted against measured."""
    vehicle, commands = found.vehicle, np.linspace(0, 1, 51)
    curve = draw_line("one rotor", COLOURS[0], commands, polyval(commands, vehicle.thrust_curve))
    caption = f"Source: {vehicle.source['thrust_curve']}."
    sections = {
        "On a stretch that the fit did not use": list(map(_check_figure, found.checks)),
        "Rotors": [Figure("Thrust curve", caption, [curve], label_axes("command", "thrust (N)"))],
    }
    write_page(
        path,
        title="Identified vehicle",
        headline=log_tables.headline(found.log),
        summary=log_tables.identification_tables(found),
        notes=found.notes,
        sections=sections,
        details=[*tables.vehicle_tables(vehicle), *log_tables.log_tables(found.log)],
    )


def write_observation_page(seen: Observation, path: Path) -> None:
    """Write force, wind and the causes of a drift over time."""
    figures, samples = [], seen.samples
    for title, caption, axis, lines in PLOTS:
        data = [
            draw_line(name, colour, samples["log_time"], samples[column])
            for (column, name), colour in zip(lines.items(), COLOURS, strict=False)
            if column in samples
        ]
        figures += [Figure(title, caption, data, label_axes(CLOCK, axis))] * bool(data)
    write_page(
        path,
        title="Outside force and wind",
        headline=log_tables.headline(seen.log),
        summary=log_tables.observation_tables(seen),
        notes=log_tables.observation_notes(seen),
        sections={"The flight": figures},
        details=[*tables.vehicle_tables(seen.vehicle), *log_tables.log_tables(seen.log)],
    )
