"""What the tables of all results share: their cells, and the scenario, vehicle and controller."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from stillair.control.ready import ReadyController
from stillair.model.vehicle import Vehicle
from stillair.scenario.schema import Scenario

MISSING = "-"
UNITS = {
    "mass": "kg",
    "inertia": "kg m^2",
    "max_thrust": "N per rotor",
    "min_thrust": "N per rotor",
    "torque_ratio": "m",
    "motor_lag": "s",
    "delay": "s",
    "rotor_drag": "N s/m",
    "body_drag": "N s^2/m^2",
    "centre_of_pressure": "m",
    "thrust_curve": "N",
    "rotor_radius": "m",
    "airspeed_moment": "s/m",
    "edgewise_lift": "1/m",
    "axial_drag": "1/s",
    "drag_growth": "",
    "yaw_lead": "s",
    "rotor_spread": "",
    "unsteady_force": "m/s^2",
    "unsteady_torque": "",
    "battery_sag": "",
    "battery_fade": "",
    "endurance": "s",
    "leg_height": "m",
    "stance": "",
}


@dataclass(frozen=True)
class Table:
    """Cells of plain text. The columns after the first `labels` hold numbers."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int = 1


@dataclass(frozen=True)
class Passage:
    """A part of an answer in words: under its heading, a table, paragraphs and numbered steps."""

    heading: str
    paragraphs: Sequence[str] = ()
    table: Table | None = None
    steps: Sequence[str] = ()


def in_cm(metres: float | None) -> str:
    """Write a length in centimetres, to three figures or to a hundredth of a millimetre."""
    if metres is None:
        return MISSING
    value = 100 * metres
    decimals = min(max(2 - math.floor(math.log10(abs(value) or 1e-9)), 0), 3)
    return f"{value:z.{decimals}f}"


def span_in_cm(interval: Sequence[float] | None) -> str:
    """Write an interval of lengths."""
    return MISSING if interval is None else " to ".join(map(in_cm, interval))


def plain_text(value: Any) -> str:
    """Write a number, or a list or table of them, for people."""
    if value is None:
        return MISSING
    if isinstance(value, dict):
        return "; ".join(f"{key} {plain_text(item)}" for key, item in value.items())
    if isinstance(value, list | tuple):
        return ", ".join(map(plain_text, value))
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def _as_typed(value: Any) -> str:
    """Write a setting as its option takes it, so that its commas differ from a headline's."""
    if isinstance(value, dict) and "name" in value:  # An effect's numbers need their keys.
        value = [x if key == "name" else f"{key}={plain_text(x)}" for key, x in value.items()]
    elif isinstance(value, dict):
        value = list(value.values())
    if not isinstance(value, list | tuple):
        return plain_text(value)
    return (" and " if isinstance(value[0], dict) else ",").join(map(_as_typed, value))


def _command(controller: ReadyController) -> str:
    sent = controller.describe_command()
    if "autopilot" not in sent:
        return sent["command"]
    return (
        f"{sent['command']}, to the inner loops of {sent['autopilot']} at {sent['inner_rate']} Hz"
    )


def headline(scenario: Scenario, vehicle: Vehicle) -> str:
    """Describe a scenario in a line: vehicle, path, wind, and whatever else is not default."""
    said = ("vehicle", "path", "wind", "wind_file", "duration")
    defaults = Scenario().to_dict() | {"noise": Scenario(sensors=scenario.sensors).noise_level}
    changed = [
        f"{key.replace('_', ' ')} {_as_typed(value)}"
        for key, value in scenario.to_dict().items()
        if key not in said and value != defaults[key]
    ]
    wind = f"wind {scenario.wind:g} m/s" if scenario.wind else "no mean wind"
    if scenario.wind_file:
        wind = f"wind of {scenario.wind_file}" + f" and {scenario.wind:g} m/s" * bool(scenario.wind)
    return ", ".join([vehicle.name, scenario.path, f"{scenario.duration:g} s", wind, *changed])


def vehicle_tables(vehicle: Vehicle) -> list[Table]:
    """Tabulate a vehicle's numbers with their sources, then its rotors."""
    rows = []
    for key, unit in UNITS.items():
        spread = f" +- {plain_text(vehicle.uncertainty[key])}" if key in vehicle.uncertainty else ""
        rows.append((key, plain_text(getattr(vehicle, key)) + spread, unit, vehicle.source[key]))
    if gain := vehicle.uncertainty.get("thrust_scale"):
        rows.append(("thrust_scale", f"1 +- {plain_text(gain)}", "", ""))
    rotors = [
        (str(number), rotor.spin, *(f"{x:.4g}" for x in (*rotor.position, thrust)))
        for number, (rotor, thrust) in enumerate(
            zip(vehicle.rotor, vehicle.hover_thrust, strict=True), 1
        )
    ]
    title = f"{vehicle.name}: thrust-to-weight {vehicle.thrust_to_weight:.3g}"
    header = ("rotor", "spin", "forward m", "left m", "up m", "hover N")
    return [
        Table(title, ("key", "value", "unit", "source"), rows, labels=4),
        Table(f"Rotors ({vehicle.source['rotor']})", header, rotors, labels=2),
    ]


def vehicle_notes(vehicle: Vehicle) -> list[str]:
    """Give a vehicle's origin, and say what was estimated."""
    notes = [vehicle.notes] if vehicle.notes else []
    if estimated := [key for key, source in vehicle.source.items() if source == "estimated"]:
        notes.append(f"Left out, so estimated from mass and size: {', '.join(estimated)}.")
    return notes


def controller_tables(controller: ReadyController) -> list[Table]:
    """Tabulate what a controller is, its settings, and its training if it had one."""
    training = controller.training
    facts = {
        "recipe": controller.law.recipe,
        "vehicle": controller.vehicle.name,
        "rate": f"{controller.command_rate} Hz",
        "command": _command(controller),
        "lookahead": f"{plain_text(controller.lookahead)} s",
        "hash": controller.hash,
    }
    if training:
        facts["training"] = f"seed {controller.seed}, {training['seconds']:g} s"
        facts["trained on"] = f"{controller.trained_on} physics"
        facts |= {
            f"check: {key}".replace("_", " "): plain_text(x) for key, x in training["check"].items()
        }
    tables = [Table(controller.law.name, ("key", "value"), list(facts.items()), labels=2)]
    declared = controller.law.settings(controller.vehicle, controller.rate)
    rows = [
        (name, plain_text(controller.settings[name]), f"{s.low:.3g} to {s.high:.3g}", s.about)
        for name, s in declared.items()
    ]
    return tables + [Table("Settings", ("name", "value", "range", "meaning"), rows, 4)] * bool(rows)


def scenario_table(scenario: Scenario) -> Table:
    """Tabulate every setting of a scenario."""
    rows = [(key, plain_text(value) or MISSING) for key, value in scenario.to_dict().items()]
    return Table("Scenario", ("key", "value"), rows, labels=2)
