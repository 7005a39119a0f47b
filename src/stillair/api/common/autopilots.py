"""An autopilot as the user names it: by its name, a flight log or a parameter file."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from stillair.base.errors import InputError
from stillair.base.files import FileName, name_or_file
from stillair.base.parameter_file import is_parameter_file, read_parameters
from stillair.control.controllers.stock.registry import twin_for
from stillair.control.controllers.stock.twin import Twin
from stillair.control.controllers.stock.twin_loops import TwinLoops
from stillair.control.inner_loops import InnerLoops
from stillair.control.registry import AUTOPILOTS, find_inner_loops

if TYPE_CHECKING:
    from stillair.logs.flight_log import FlightLog

LOG_EXTENSIONS = {".ulg", ".ulog", ".bin", ".log", ".tlog"}


def names_autopilot(path: Path) -> bool:
    """Tell a log or a parameter file from a controller file, which may have any name."""
    head = b""
    with suppress(OSError, ValueError):  # Whoever reads it will say what is wrong.
        if path.is_file():
            with path.open("rb") as file:
                head = file.read(16)
    if head[4:9] == b"\0\0\0\0{":  # the end of a safetensors header's length, and its start
        return False
    is_log = head.startswith((b"ULog", b"\xa3\x95", b"FMT"))
    return (
        is_log or is_parameter_file(path) or bool(LOG_EXTENSIONS & {*map(str.lower, path.suffixes)})
    )


def _twin_in(path: Path, parameters: dict[str, float], firmware: str | None) -> Twin:
    try:
        return twin_for(parameters, firmware)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def flown_twin(log: "FlightLog") -> Twin:
    """Return a log's autopilot, with the tuning that it flew for longest."""
    return _twin_in(log.path, log.flown_parameters, log.recording.firmware)


def read_twin(path: Path) -> Twin:
    """Return the autopilot of a log or a parameter file."""
    if is_parameter_file(path):
        file = read_parameters(path)
        version = ".".join(map(str, file.version or ()))
        return _twin_in(path, dict(file.values), f"{file.autopilot or ''} {version}")
    from stillair.logs.readers.reading import read_log  # Late: it brings in SciPy.

    return flown_twin(read_log(path))


def read_inner_loops(given: FileName) -> InnerLoops:
    """Read the value of `--autopilot`."""
    found = name_or_file(given, AUTOPILOTS, "--autopilot")
    if isinstance(found, str):
        return find_inner_loops(found)
    if not names_autopilot(found):
        raise InputError(f"--autopilot: {found} is no log or parameter file of PX4 or ArduCopter")
    return TwinLoops(read_twin(found))
