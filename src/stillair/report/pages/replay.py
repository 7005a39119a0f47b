"""The report of `replay`."""

import numpy as np

from stillair.base.outputs import Output
from stillair.logs.replay.result import Predicted, Replay
from stillair.report.pages.identification import CLOCK
from stillair.report.pages.page import write_page
from stillair.report.pages.plots import (
    COLOURS,
    INK,
    LOG_AXIS,
    Figure,
    draw_line,
    draw_over_time,
    label_axes,
    plain_numbers,
)
from stillair.report.tables.common import Passage, vehicle_tables
from stillair.report.tables.logs import headline, log_tables
from stillair.report.tables.replay import replay_tables

DIRECTIONS = ("East", "North", "Up")
TILTS = ("roll", "pitch")


def _lines(replay: Replay, axis: int | None) -> list[dict]:
    def line(flown: Predicted, name: str, colour: str, width: float) -> dict:
        values = flown.error if axis is None else flown.offset[:, axis]
        return draw_over_time(name, colour, replay.time, values, width=width)

    predicted = (
        line(each, each.controller, COLOURS[i % len(COLOURS)], 1.5)
        for i, each in enumerate(replay.results)
    )
    return [line(replay.logged, "logged", "#aaaaaa", 3.5), *predicted]


def error_figure(replay: Replay) -> Figure:
    """Draw the predicted errors over the logged one."""
    caption = "The estimate's distance from the setpoint: as logged, and as the model predicts it."
    return Figure("Position error", caption, _lines(replay, None), label_axes(CLOCK, "error (m)"))


def _axis_figure(replay: Replay, axis: int) -> Figure:
    layout = label_axes(CLOCK, "position less setpoint (m)")
    return Figure(DIRECTIONS[axis], "", _lines(replay, axis), layout)


def _response_figures(replay: Replay) -> list[Figure]:
    """Draw the gain and the phase from demanded torque to turning, as measured and as modelled."""
    bands, turning = replay.response.measured.tilt, replay.response.turning
    if not len(bands.axis):
        return []
    # The air's part is the model's, so that what is left is the rotors'.
    terms = turning.residual_terms(bands.axis, bands.frequency)[:, 0]
    by_rotors = np.sum((terms * bands.response)[:, [0, 2, 3]], axis=1) / bands.response[:, 1]
    noise = np.einsum("bc,bcd,bd->b", terms, bands.noise, terms.conj()).real / 2
    spread = np.sqrt(noise) / np.abs(terms[:, 1] * bands.response[:, 1])
    ratio = by_rotors * np.take(replay.vehicle.inertia, bands.axis)
    frequency = np.geomspace(0.8 * bands.frequency.min(), 1.25 * bands.frequency.max())
    s, vehicle = 2j * np.pi * frequency, replay.vehicle
    modelled = np.exp(-s * vehicle.delay) / (1 + s * vehicle.motor_lag)
    views = (
        ("Gain", "torque made over torque demanded", np.abs, spread * np.abs(ratio)),
        ("Phase", "degrees", lambda x: np.degrees(np.angle(1j * x)) - 90, np.degrees(spread)),
    )
    figures = []
    for title, unit, part, bars in views:
        data = [draw_line("vehicle", INK, frequency, part(modelled))]
        for axis, name in enumerate(TILTS):
            rows = bands.axis == axis
            points = draw_line(
                f"logged {name}", COLOURS[axis], bands.frequency[rows], part(ratio[rows])
            )
            bar = {"array": plain_numbers(bars[rows]), "thickness": 1}
            data.append(points | {"mode": "markers", "error_y": bar})
        layout = label_axes("frequency (Hz)", unit)
        layout["xaxis"] |= LOG_AXIS
        caption = "How the rotors answer the rate controller. Bars are one standard deviation."
        figures.append(Figure(title, caption, data, layout))
    return figures


def write_replay_page(replay: Replay, output: Output) -> None:
    """Write the verdict, the errors over time, and the response to setpoints."""
    errors = [error_figure(replay), *(_axis_figure(replay, axis) for axis in range(3))]
    sections = {
        "Predicted and logged error": errors if len(replay.time) else [],
        "Response to setpoints": _response_figures(replay),
    }
    write_page(
        output,
        title="Replay",
        headline=headline(replay.log),
        summary=replay_tables(replay),
        notes=replay.notes,
        sections={title: figures for title, figures in sections.items() if figures},
        details=[*vehicle_tables(replay.vehicle), *log_tables(replay.log)],
        answer=[Passage("Does the model agree?", [replay.verdict])],
    )
