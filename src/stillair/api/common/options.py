"""The options of every function and command that takes a controller, declared once.

`--help` reads this file, so it imports no numerical library.
"""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, get_type_hints

from stillair.base.schema import STRICT, entry, parse
from stillair.control.rate_limits import MAX_RATE, MIN_RATE


@dataclass(frozen=True)
class Help:
    """What `--help` shows for an option. Choices such as "a|b" are completed by the shell too."""

    metavar: str
    text: str


@dataclass(frozen=True)
class ControlOptions:
    """A field here is a keyword argument and a command-line option. None means "not given"."""

    __pydantic_config__ = STRICT
    recipe: Annotated[
        str | None, Help("default|paper", "Our best version of a controller, or its paper's.")
    ] = None
    command: Annotated[
        str | None,
        Help(
            "rotors|rates|acceleration",
            "What it sends; the last two go to an autopilot. [default: its own, or rotors]",
        ),
    ] = None
    autopilot: Annotated[
        str | Path | None,
        Help(
            "NAME|FILE",
            "Whose inner loops fly beneath --command: px4, arducopter, pid, a log or a parameter "
            "file. [default: a controller file's own, or px4]",
        ),
    ] = None
    rate: Annotated[int | None, Help("HZ", "Control rate. [default: the controller's own]")] = (
        entry(None, ge=MIN_RATE, le=MAX_RATE)
    )
    settings: Annotated[
        Mapping[str, float] | None,
        Help("NAME=VALUE", "Change a setting that `show controller` lists. Repeatable."),
    ] = None
    threads: Annotated[int | None, Help("N", "Threads to use. [default: all cores]")] = entry(
        None, ge=1, le=1024
    )


CONTROL = tuple(field.name for field in fields(ControlOptions))
# Those that say which controller is meant.
CHOICE = tuple(name for name in CONTROL if name not in ("settings", "threads"))


def with_control[Result](*names: str) -> Callable[[Callable[..., Result]], Callable[..., Result]]:
    """Give a function these keyword arguments in place of its parameter `control`.

    They are checked, and reach it as one `ControlOptions`. To take one of them by position, the
    function declares it as well.
    """
    types = get_type_hints(ControlOptions)

    def decorate(function: Callable[..., Result]) -> Callable[..., Result]:
        own = inspect.signature(function)
        added = [name for name in names if name not in own.parameters]
        parameters, place = list(own.parameters.values()), list(own.parameters).index("control")
        parameters[place : place + 1] = [
            parameters[place].replace(name=name, annotation=types[name], default=None)
            for name in added
        ]
        public = own.replace(parameters=parameters)

        @wraps(function)
        def call(*arguments: Any, **keywords: Any) -> Result:
            given = public.bind(*arguments, **keywords).arguments
            control = parse(ControlOptions, {name: given.get(name) for name in names})
            others = {name: value for name, value in keywords.items() if name not in added}
            return function(*arguments, control=control, **others)

        call.__signature__ = public  # type: ignore[attr-defined]
        return call

    return decorate
