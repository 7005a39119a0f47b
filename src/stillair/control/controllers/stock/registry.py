"""The twins by name, and the one that an autopilot's parameters stand for."""

import math
import re
from collections.abc import Mapping

from stillair.base.errors import InputError
from stillair.base.parameter_file import autopilot_of
from stillair.control.controllers.stock.arducopter.controller import ArduCopter
from stillair.control.controllers.stock.px4.controller import Px4
from stillair.control.controllers.stock.twin import Setup, Twin

TWINS: dict[str, type[Twin]] = {kind.name: kind for kind in (Px4, ArduCopter)}


def twin_for(parameters: Mapping[str, float], firmware: str | None = None) -> Twin:
    """Return the twin with these parameters. `firmware` is a text such as "PX4 1.16.0"."""
    named = re.match(r"(PX4)|Ardu|APM", firmware or "", re.IGNORECASE)
    name = ("px4" if named[1] else "arducopter") if named else autopilot_of(parameters)
    if name is None or not parameters:
        raise InputError("holds no parameters of PX4 or ArduCopter, or mixes those of both")
    version = re.search(r"(\d+)\.(\d+)", firmware or "")
    numbers = {key: float(value) for key, value in parameters.items() if math.isfinite(value)}
    return TWINS[name](setup=Setup(numbers, version and (int(version[1]), int(version[2]))))
