"""Options that several commands share."""

import dataclasses
import inspect
import re
from collections.abc import Collection, Iterable, Iterator
from typing import Annotated, Any, get_args

from typer import Argument, Option

from stillair.api.common.options import ControlOptions
from stillair.base.errors import InputError
from stillair.scenario.groups import SENSORS
from stillair.scenario.schema import Scenario

WRITES = "writes"  # Marks an option that names an output.

ABOUT_CONTROLLER = (
    "A name, a controller file, an autopilot's log or parameter file, or your own as FILE.py:NAME."
)
ABOUT_CONTROLLERS = (
    "Names, controller files, an autopilot's logs or parameter files, or your own as FILE.py:NAME."
)
ABOUT_TRAINING_SEED = "Seed of a learned controller's training."

Controller = Annotated[str, Option(metavar="NAME|FILE", help=ABOUT_CONTROLLER)]
ControllerOut = Annotated[
    str | None, Option(metavar="FILE.safetensors", help="Write a controller file."), WRITES
]
Log = Annotated[str, Argument(metavar="LOG", help="A PX4, ArduPilot, Crazyflie uSD or CSV log.")]
Mass = Annotated[float | None, Option(metavar="KG", help="Mass as flown, with the battery.")]
Arm = Annotated[float | None, Option(metavar="M", help="Distance from the centre to a rotor.")]
Trainings = Annotated[
    int, Option(metavar="N", help="Trainings of each learned controller, from seeds 0 to N - 1.")
]


def _optional(kind: Any, metavar: str, about: str, *names: str, hidden: bool = False) -> Any:
    return Annotated[kind | None, Option(*names, metavar=metavar, help=about, hidden=hidden)]


def _control_options() -> Iterator[tuple[str, Any]]:
    for field in dataclasses.fields(ControlOptions):
        kind, shown = get_args(field.type)
        if field.name == "settings":  # `parse_settings` makes its mapping.
            yield field.name, _optional(list[str], shown.metavar, shown.text, "--set")
        else:
            number = next((each for each in (int, float) if each in get_args(kind)), None)
            yield field.name, _optional(number or str, shown.metavar, shown.text)


SHARED = {
    "columns": _optional(str, "MAP.toml", "Says what a CSV log's columns hold."),
    "report": Annotated[
        str | None, Option(metavar="PAGE.html", help="Write a report that works offline."), WRITES
    ],
    "overwrite": Annotated[
        bool,
        Option(
            "--overwrite", help="Replace a file that this command did not write, or you edited."
        ),
    ],
    "json": Annotated[bool, Option("--json", help="Print one JSON object instead of tables.")],
    **dict(_control_options()),
    "cluster": _optional(str, "ADDRESS", "Spread the work over a Dask scheduler's workers."),
    "scenario": _optional(
        str, "FILE", "A TOML file with any of the settings below, which override it."
    ),
}

# For the scenario's settings that are neither one number nor a list that their help spells out.
METAVARS = {
    "vehicle": "NAME|FILE",
    "path": "NAME|FILE",
    "yaw": "DEGREES|forward|path",
    "reference": "full|position",
    "take_off": "M",
    "ground": "rigid|soft|none",
    "sensors": "|".join(SENSORS),
    "imu_filters": "px4|arducopter",
    "gyro_notch": "HZ|rotors",
    "wind": "M/S|FILE",
    "wind_file": "FILE",
    "path_columns": "ROLE=COLUMN,...",
    "wind_columns": "ROLE=COLUMN,...",
    "effect": "NAME[,KEY=VALUE...]",
    "seed": "N",
}


def _scenario_options(helps: dict[str, str | None]) -> Iterator[tuple[str, Any]]:
    """Yield an option for each field. All are text: the scenario checks them as from a file."""
    for field in dataclasses.fields(Scenario):
        about, metavar = field.metadata["description"], METAVARS.get(field.name, "NUMBER")
        if listed := re.fullmatch(r"([A-Z]+,[A-Z,]+): (.)(.*)", about):
            metavar, about = listed[1], listed[2].upper() + listed[3]
        if isinstance(field.default, str | float | int):
            about += f" [default: {field.default}]"
        about = helps.get(field.name, about)
        kind = list[str] if field.default == () else str
        yield field.name, _optional(kind, metavar, about or "", hidden=about is None)


def is_output(parameter: inspect.Parameter) -> bool:
    """Say whether an option names what the command writes."""
    return WRITES in get_args(parameter.annotation)


def shared_parameters(
    names: Collection[str], own: Iterable[inspect.Parameter], helps: dict[str, str | None]
) -> list[inspect.Parameter]:
    """Return the `SHARED` options of these names, `--json`, and `--overwrite` if a command writes.

    "scenario" brings its settings too. `helps` replace the help of those that mean something else
    to this command, and None hides one.
    """

    def parameter(name: str, kind: Any) -> inspect.Parameter:
        default = False if get_args(kind)[0] is bool else None
        keyword = inspect.Parameter.KEYWORD_ONLY
        return inspect.Parameter(name, keyword, default=default, annotation=kind)

    writes = any(map(is_output, [*own, *(parameter(name, SHARED[name]) for name in names)]))
    wanted = {*names, "json", *["overwrite"] * writes}
    added = {name: kind for name, kind in SHARED.items() if name in wanted}
    if "scenario" in added:
        added.update(_scenario_options(helps))
    return [parameter(name, kind) for name, kind in added.items()]


def parse_settings(assignments: list[str] | None) -> dict[str, float]:
    """Turn the values of `--set` into numbers by name."""
    settings = {}
    for assignment in assignments or []:
        name, _, value = assignment.partition("=")
        try:
            settings[name.strip().lower().replace("-", "_")] = float(value)
        except ValueError:
            raise InputError(f"--set: should be NAME=NUMBER, not '{assignment}'") from None
    return settings
