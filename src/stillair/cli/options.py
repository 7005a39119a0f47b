"""Options that several commands share."""

import dataclasses
import inspect
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

from typer import Option

from stillair.base.errors import InputError
from stillair.sim.scenario import Scenario

Command = TypeVar("Command", bound=Callable[..., None])

Json = Annotated[bool, Option("--json", help="Print one JSON object instead of tables.")]
Rate = Annotated[
    int | None, Option(metavar="HZ", help="Control rate. [default: the controller's own]")
]
Recipe = Annotated[
    str | None, Option(metavar="default|paper", help="Our best version, or the paper's.")
]
Report = Annotated[
    str | None, Option(metavar="PAGE.html", help="Write a report that works offline.")
]
ScenarioFile = Annotated[
    str | None, Option(metavar="FILE", help="A TOML file with any of the settings below.")
]
Set = Annotated[
    list[str] | None,
    Option("--set", metavar="NAME=VALUE", help="Change a setting that `show controller` lists."),
]
Threads = Annotated[int | None, Option(metavar="N", help="Threads to use. [default: all cores]")]
Vehicle = Annotated[str | None, Option(metavar="NAME|FILE", help="[default: quad-665g]")]


def with_scenario_options(command: Command) -> Command:
    """Show a command's `**options` to typer as one option for each field of a scenario.

    They arrive as text: the scenario checks them, the same as from a file or from Python.
    """
    signature = inspect.signature(command)
    *parameters, _ = signature.parameters.values()
    for field in dataclasses.fields(Scenario):
        about = field.metadata["description"]
        if isinstance(field.default, str | float | int):
            about += f" [default: {field.default}]"
        kind: Any = list[str] | None if field.default == () else str | None
        metavar = "NUMBER" if field.type in (float, int, float | None) else "TEXT"
        annotation = Annotated[kind, Option(metavar=metavar, help=about)]
        keyword = inspect.Parameter.KEYWORD_ONLY
        parameters.append(
            inspect.Parameter(field.name, keyword, default=None, annotation=annotation)
        )
        command.__annotations__[field.name] = annotation
    command.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    return command


def parse_settings(assignments: list[str] | None) -> dict[str, float]:
    """Read the values of `--set`."""
    settings = {}
    for assignment in assignments or []:
        name, _, value = assignment.partition("=")
        try:
            settings[name.strip().lower().replace("-", "_")] = float(value)
        except ValueError:
            raise InputError(f"--set: should be NAME=NUMBER, not '{assignment}'") from None
    return settings
