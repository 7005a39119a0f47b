"""Shell completion of names. Each list is loaded only when the shell asks for it."""

import inspect
from collections.abc import Callable, Iterable
from functools import partial
from typing import get_args

from typer import Context


def _controllers() -> list[str]:
    from stillair.control.plugins.lookup import installed
    from stillair.control.registry import CONTROLLERS

    return [*CONTROLLERS, *installed()]


def _autopilots() -> Iterable[str]:
    from stillair.control.registry import AUTOPILOTS

    return AUTOPILOTS


def _vehicles() -> Iterable[str]:
    from stillair.model.vehicle_file import preset_names

    return preset_names()


def _paths() -> Iterable[str]:
    from stillair.model.paths.builtin import PATHS

    return PATHS


def _suites() -> Iterable[str]:
    from stillair.studies.scoreboard.suite import shipped_suites

    return shipped_suites()


# By the name of a command's parameter.
NAMES: dict[str, Callable[[], Iterable[str]]] = {
    "controller": _controllers,
    "controllers": _controllers,
    "autopilot": _autopilots,
    "vehicle": _vehicles,
    "like": _vehicles,
    "path": _paths,
    "suite": _suites,
}


def _listed(names: Callable[[], Iterable[str]]) -> Callable[[str], list[str]]:
    def complete(incomplete: str) -> list[str]:
        earlier, comma, _ = incomplete.rpartition(",")
        return [earlier + comma + name for name in names() if name not in earlier.split(",")]

    return complete


def _of_kind(context: Context) -> list[str]:
    """Complete the name in `show KIND NAME`."""
    return list(NAMES.get(context.params.get("kind") or "", list)())


def add_completions(command: Callable[..., None]) -> None:
    """Complete a command's names, and the choices in a metavar such as `dcrl|malstm`.

    Where no name fits what was typed, the shell offers files.
    """
    for name, parameter in inspect.signature(command).parameters.items():
        option = get_args(parameter.annotation)[1]
        metavar = option.metavar or ""
        if name in NAMES:
            option.autocompletion = _listed(NAMES[name])
        elif name == "name":
            option.autocompletion = _of_kind
        elif "|" in metavar and metavar.islower():
            option.autocompletion = _listed(partial(metavar.split, "|"))
