"""Options that several commands share, and the one way from them to a printed result."""

import dataclasses
import inspect
from collections.abc import Callable, Iterator
from typing import Annotated, Any, TypeVar

from typer import Option

from stillair.base.errors import InputError
from stillair.cli.output import note_files, print_json
from stillair.sim.scenario import Scenario

Command = TypeVar("Command", bound=Callable[..., None])

Cluster = Annotated[
    str | None, Option(metavar="ADDRESS", help="Spread the work over a Dask scheduler's workers.")
]
Controllers = Annotated[str, Option(metavar="A,B,...", help="Names or files.")]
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

SHARED = {
    "report": Report,
    "json": Json,
    "recipe": Recipe,
    "rate": Rate,
    "settings": Set,
    "threads": Threads,
    "cluster": Cluster,
    "scenario": ScenarioFile,
}


def _scenario_options(helps: dict[str, str]) -> Iterator[tuple[str, Any]]:
    """Yield an option for each field. All are text: the scenario checks them as from a file."""
    for field in dataclasses.fields(Scenario):
        about = field.metadata["description"]
        if isinstance(field.default, str | float | int):
            about += f" [default: {field.default}]"
        kind: Any = list[str] | None if field.default == () else str | None
        metavar = "NUMBER" if field.type in (float, int, float | None) else "TEXT"
        yield (
            field.name,
            Annotated[kind, Option(metavar=metavar, help=helps.get(field.name, about))],
        )


def with_shared_options(
    *, without: tuple[str, ...] = (), **helps: str
) -> Callable[[Command], Command]:
    """Show a command's `**options` to typer as the `SHARED` options and a scenario's settings.

    `helps` replace the help of settings that mean something else to this command.
    """
    added = {name: kind for name, kind in SHARED.items() if name not in without}
    if "scenario" in added:
        added.update(_scenario_options(helps))

    def decorate(command: Command) -> Command:
        signature = inspect.signature(command)
        *parameters, _ = signature.parameters.values()
        for name, kind in added.items():
            keyword, default = inspect.Parameter.KEYWORD_ONLY, False if kind is Json else None
            parameters.append(inspect.Parameter(name, keyword, default=default, annotation=kind))
        command.__annotations__.update(added)
        command.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        return command

    return decorate


def run_command(
    function: Callable[..., Any], show: Callable[[Any], None], json: bool, **options: Any
) -> None:
    """Call an API function with a command's options. Print the result as JSON, or `show` it."""
    if "settings" in options:
        options["settings"] = parse_settings(options["settings"])
    result = function(**options)
    if json:
        print_json(result.to_dict())
    else:
        show(result)
    note_files(options.get("out"), options.get("report"))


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
