"""Make a multirotor hold its course in wind."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from stillair.base.errors import InputError, JobError
from stillair.base.version import VERSION as __version__

if TYPE_CHECKING:
    from stillair.api import (
        compare,
        export,
        fly,
        identify,
        limits,
        load_controller,
        load_vehicle,
        observe,
        reproduce,
        show,
        train,
        tune,
    )

__all__ = [
    "InputError",
    "JobError",
    "__version__",
    "compare",
    "export",
    "fly",
    "identify",
    "limits",
    "load_controller",
    "load_vehicle",
    "observe",
    "reproduce",
    "show",
    "train",
    "tune",
]


def __getattr__(name: str) -> Any:
    # NumPy and CasADi load at the first use of the API, so that `--help` stays quick.
    if name in __all__:
        return getattr(import_module("stillair.api"), name)
    raise AttributeError(f"module 'stillair' has no attribute '{name}'")


def __dir__() -> list[str]:
    return __all__
