"""Autopilots' parameter files: QGroundControl's, Mission Planner's and MAVProxy's."""

import math
import re
import textwrap
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from stillair.base.errors import InputError
from stillair.base.files import read_bytes

Autopilot = Literal["px4", "arducopter"]

EXTENSIONS = (".params", ".param", ".parm")
SIZE_LIMIT = 4 * 2**20  # bytes; a whole file has about 50 kB
INT32, REAL32 = 6, 9  # of MAV_PARAM_TYPE, in which all below 9 are integers
COMMENT_WIDTH = 90  # characters
AUTOPILOT_COMPONENT = 1  # MAV_COMP_ID_AUTOPILOT1; gimbals and cameras have parameters too
STACKS: dict[Autopilot, str] = {"px4": "PX4 Pro", "arducopter": "ArduPilot"}
# How the names begin that only one of the two has.
OWN_NAMES: dict[Autopilot, str] = {
    "px4": r"MPC_|MC_|EKF2_|CA_|COM_|CAL_|IMU_GYRO_|IMU_DGYRO_|THR_MDL_|SYS_AUTOSTART|PWM_MAIN_",
    "arducopter": r"PSC_|ATC_|EK[23]_|INS_|WPNAV_|LOIT_|AHRS_|SERVO\d|FRAME_|MOT_THST_|MOT_SPIN_",
}
OTHER_VEHICLES = {"TECS_": "a plane", "ATC_STR_": "a rover", "H_RSC_": "a helicopter"}

_NAME = r"[A-Za-z_][\w.-]{0,15}"  # MAVLink allows 16 characters.
_SEPARATOR = r"[\s,;=]+"
_UNTYPED = re.compile(rf"(?P<name>{_NAME})(?P<mark>{_SEPARATOR})(?P<value>\S+)", re.ASCII)
_TYPED = re.compile(
    rf"(?P<system>\d{{1,3}}){_SEPARATOR}(?P<component>\d{{1,3}}){_SEPARATOR}{_UNTYPED.pattern}"
    rf"{_SEPARATOR}(?P<type>\d\d?)",
    re.ASCII,
)
# A line with a parameter's name, or with a number in its last column, is no title.
_NO_TITLE = re.compile(r"\b[A-Z][A-Z0-9]*_[A-Z0-9]|[,;\t]-?[\d.]+$")
_LONGEST_LINE = 200  # characters, without its comment


@dataclass(frozen=True)
class ParameterFile:
    """What a parameter file holds. It need not hold every parameter of its autopilot."""

    autopilot: Autopilot | None  # None if neither a header nor any name tells
    values: Mapping[str, float]
    types: Mapping[str, int] = field(default_factory=dict)  # MAV_PARAM_TYPE, where it is stated
    version: tuple[int, ...] | None = None  # of the firmware, such as (1, 16, 0)
    system: int = 1  # the vehicle's MAVLink system ID


class _Row(NamedTuple):
    name: str
    value: float
    type: int | None = None
    system: int = 1
    component: int = AUTOPILOT_COMPONENT


def is_parameter_file(path: Path) -> bool:
    """Tell whether a name is that of a parameter file, also with an editor's `.txt` after it."""
    return path.name.lower().removesuffix(".txt").endswith(EXTENSIONS)


def autopilot_of(names: Collection[str]) -> Autopilot | None:
    """Tell whose parameters these are. It is None for names of neither autopilot, or of both."""
    owners = [
        autopilot
        for autopilot, pattern in OWN_NAMES.items()
        if any(re.match(pattern, name) for name in names)
    ]
    return owners[0] if len(owners) == 1 else None


def _number(text: str, mark: str) -> float:
    """Read a value that follows its name after `mark`."""
    if text.lower().startswith("0x"):
        return int(text[:18], 16)
    if "," in text and ("," in mark or re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", text)):
        raise ValueError(text)  # a second column or a thousands separator, for all we know
    value = float(text.replace(",", "."))
    if math.isinf(value):
        raise ValueError(text)
    return value


def _row(line: str) -> _Row | None:
    """Read a line without its comment. Raise `ValueError` for a name whose value is no number."""
    if found := _TYPED.fullmatch(line):
        numbers = (int(found[key]) for key in ("type", "system", "component"))
        return _Row(found["name"].upper(), _number(found["value"], found["mark"]), *numbers)
    if found := _UNTYPED.fullmatch(line):
        return _Row(found["name"].upper(), _number(found["value"], found["mark"]))
    return None


def _rows(path: Path, text: str) -> list[_Row]:
    rows: list[_Row] = []
    for number, whole in enumerate(text.splitlines(), 1):
        line = re.split(r"#|//|@READONLY", whole.replace('"', ""), maxsplit=1)[0]
        line = re.sub(r"\s", " ", line.replace("\N{MINUS SIGN}", "-")).strip(" ,;\ufeff")
        if not line:
            continue
        try:
            row = _row(line) if len(line) <= _LONGEST_LINE else None
        except ValueError:
            row = None
        if row:
            rows.append(row)
        elif rows or _NO_TITLE.search(whole.strip()[:_LONGEST_LINE]):
            raise InputError(
                f"{path}: line {number}, {line[:60]!r}, is not a parameter's name and one number; "
                "write it as in MPC_XY_P,0.95, with a decimal point, or put # before it"
            )
    return rows


def _header(text: str, key: str) -> str:
    """Return what one of QGroundControl's first lines says, as `# Stack: PX4 Pro` does."""
    found = re.search(rf"^\W{{0,3}}# ?{key}: *(.*)", text[:4096], re.MULTILINE | re.IGNORECASE)
    return found[1].strip('\t\r ,;"') if found else ""


def _refuse_other_vehicles(path: Path, stated: str, names: Collection[str]) -> None:
    kinds = [
        kind for start, kind in OTHER_VEHICLES.items() if any(n.startswith(start) for n in names)
    ]
    if re.search(r"fixed|vtol|rover|boat|sub|airship", stated, re.IGNORECASE):
        kinds.append(f"a vehicle of the type '{stated:.40}'")
    if kinds:
        raise InputError(f"{path}: holds the parameters of {kinds[0]}, not of a multicopter")


def read_parameters(path: Path) -> ParameterFile:
    """Read a file of any of the three formats, whatever its name.

    As in the ground stations, a name that stands twice has its later value. NaN is left out.
    """
    text = read_bytes(path, SIZE_LIMIT).decode("utf-8-sig", "replace")
    text = "" if "\0" in text else "\n".join(text.splitlines())
    rows, stack = _rows(path, text), _header(text, "Stack").lower()
    if not rows and not stack:  # A tuning that changes nothing leaves only a header.
        raise InputError(
            f"{path}: holds no parameters as plain UTF-8 text; give a file that QGroundControl, "
            "Mission Planner or MAVProxy saved"
        )
    # Early releases of PX4 had another component's number.
    rows = [row for row in rows if row.component == AUTOPILOT_COMPONENT] or rows
    if len({row.system for row in rows if row.type}) > 1:
        raise InputError(f"{path}: holds the parameters of several vehicles; keep those of one")
    values = {row.name: float(row.value) for row in rows if not math.isnan(row.value)}
    _refuse_other_vehicles(path, _header(text, "Vehicle"), values)
    stated = [name for name, title in STACKS.items() if title[:3].lower() in stack]
    version = re.match(r"v?(\d{1,3})\.(\d{1,3})(?:\.(\d{1,3}))?", _header(text, "Version"))
    return ParameterFile(
        stated[0] if stated else autopilot_of(values),
        values,
        {row.name: row.type for row in rows if row.type and row.name in values},
        tuple(int(part or 0) for part in version.groups()) if version else None,
        rows[0].system if rows else 1,
    )


def value_text(value: float, type: int = REAL32) -> str:
    """Write the shortest number that gives the autopilot this very value."""
    if type < REAL32:
        return str(round(value))
    return np.format_float_positional(np.float32(value), trim="-")


def parameter_text(parameters: ParameterFile, extension: str, comments: Sequence[str] = ()) -> str:
    """Write `.params` as QGroundControl does, `.parm` as MAVProxy does, and else `.param`.

    A parameter of no stated type is a float. Mission Planner knows a comment only by a `#` in the
    first column, and older releases of QGroundControl split a line only at tabs.
    """
    typed = extension.lower() == ".params"
    header = [f"Onboard parameters for Vehicle {parameters.system}", ""] if typed else []
    if parameters.autopilot:
        header += [f"Stack: {STACKS[parameters.autopilot]}", "Vehicle: Multi-Rotor"]
    if parameters.version:
        header.append(f"Version: {'.'.join(map(str, parameters.version))}")
    header += [line for comment in comments for line in textwrap.wrap(comment, COMMENT_WIDTH)]
    if typed:
        header += ["", "Vehicle-Id Component-Id Name Value Type"]
    lines = [f"# {line}".rstrip() for line in header]
    for name in sorted(parameters.values):
        type = parameters.types.get(name, REAL32)
        value = value_text(parameters.values[name], type)
        if typed:
            lines.append(f"{parameters.system}\t{AUTOPILOT_COMPONENT}\t{name}\t{value}\t{type}")
        else:
            lines.append(f"{name:16} {value}" if extension == ".parm" else f"{name},{value}")
    return "\n".join(lines) + "\n"
