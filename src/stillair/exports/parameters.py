"""A tuning as files for a ground station: what changes, what undoes it, and the measured drag."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path
from typing import cast

from stillair.base.errors import InputError
from stillair.base.files import FileName, write_bytes
from stillair.base.outputs import Format, Output, check_outputs
from stillair.base.parameter_file import (
    EXTENSIONS,
    Autopilot,
    ParameterFile,
    parameter_text,
    read_parameters,
    value_text,
)
from stillair.base.seal import BLANK_SEAL, seal, sealed_by
from stillair.control.controllers.stock.twin import Twin
from stillair.exports.drag_parameters import DRAG_MODELS
from stillair.model.vehicle import Vehicle

Changes = Mapping[str, tuple[float, float]]  # each parameter's value before and after

USUAL_EXTENSION = {"px4": ".params", "arducopter": ".param"}
SYSTEM_IDS = ("MAV_SYS_ID", "SYSID_THISMAV", "MAV_SYSID")
UNDO = "undo"  # in the seal, in place of a command: no command counts such a file as its own

PARAMETERS = Format("a parameter file", EXTENSIONS, lambda path: sealed_by(path, start="#"))


def extension_for(path: Path, autopilot: str) -> str:
    """Say in which ground station's format a file of that name is written."""
    suffix = path.suffix.lower()
    return suffix if suffix in EXTENSIONS else USUAL_EXTENSION[autopilot]


def blank(output: Output) -> None:
    """Leave no earlier advice in a file, if there is one, where it could pass for this run's."""
    if output.path.exists():
        text = f"# Written by stillair {BLANK_SEAL}.\n# No parameter changes.\n"
        output.write(seal(text, output.command))


def _beside(path: Path, word: str) -> Path:
    return path.with_name(f"{path.stem}.{word}{path.suffix}")


def _is_undo_file(path: Path) -> bool:
    """Tell by its name or its seal, so that neither editing nor renaming it loses the guard."""
    with suppress(OSError):
        return path.is_file() and (".undo" in path.stem.lower() or sealed_by(path) == [UNDO])
    return False


def _holds(path: Path, wanted: ParameterFile) -> bool:
    def texts(file: ParameterFile) -> dict[str, str]:
        return {name: value_text(value) for name, value in file.values.items()}

    with suppress(InputError):
        return path.is_file() and texts(read_parameters(path)) == texts(wanted)
    return False


@dataclass(frozen=True)
class _Writer:
    twin: Twin
    extension: str

    def _file(self, values: Mapping[str, float]) -> ParameterFile:
        setup = self.twin.setup
        system = next((setup.parameters[x] for x in SYSTEM_IDS if x in setup.parameters), 1)
        autopilot = cast("Autopilot", self.twin.name)
        return ParameterFile(autopilot, values, version=setup.version, system=round(system))

    def _content(self, file: ParameterFile, comments: Sequence[str], command: str) -> bytes:
        comments = [f"Written by stillair {BLANK_SEAL}.", *comments]
        return seal(parameter_text(file, self.extension, comments), command)

    def undo(self, path: Path, changes: Changes, origin: Sequence[str]) -> Path:
        """Keep the earlier values under a name that is free, or that holds them already."""
        file = self._file({name: before for name, (before, _) in changes.items()})
        comments = [f"This undoes the {path.name} that names it.", *origin]
        if unread := sorted(changes.keys() - self.twin.setup.parameters.keys()):
            comments.append(f"Factory defaults, not read from your vehicle: {', '.join(unread)}.")
        words = chain([UNDO], (f"{UNDO}-{number}" for number in count(2)))
        names = (_beside(path, word) for word in words)
        name = next(x for x in names if not os.path.lexists(x) or _holds(x, file))
        if not name.exists():
            write_bytes(name, self._content(file, comments, UNDO))
        return name

    def write(self, output: Output, changes: Changes, comments: Sequence[str]) -> None:
        """Write the new values."""
        file = self._file({name: after for name, (_, after) in changes.items()})
        output.write(self._content(file, comments, output.command))


@dataclass(frozen=True)
class ParameterOutputs:
    """The files that one `--out` stands for."""

    tuned: Output
    drag: Output

    @classmethod
    def checked(
        cls, command: str, out: FileName, inputs: Iterable[object], overwrite: bool
    ) -> ParameterOutputs:
        """Refuse names that would fail or destroy a file. Call this before any long work."""
        inputs = list(inputs)
        (tuned,) = check_outputs(command, {"--out": (out, PARAMETERS)}, inputs, True)
        assert tuned
        names = {"--out": tuned.path, "--out's drag file": _beside(tuned.path, "drag")}
        for path in filter(_is_undo_file, names.values()):
            raise InputError(
                f"--out: {path} is an undo file, which is never replaced; choose another name"
            )
        wanted = {option: (path, PARAMETERS) for option, path in names.items()}
        return cls(*filter(None, check_outputs(command, wanted, inputs, overwrite)))

    def write(
        self, twin: Twin, changes: Changes, vehicle: Vehicle, comments: Sequence[str] = ()
    ) -> dict[str, Path]:
        """Write each file after its undo file, and return the paths by their purpose.

        Without changes the tuned file holds only comments, so that no earlier advice is left in it.
        """
        writer = _Writer(twin, extension_for(self.tuned.path, twin.name))
        paths = {"tuned": self.tuned.path}
        told = [f"{name} was {value_text(before)}." for name, (before, _) in changes.items()]
        if changes:
            paths["undo"] = writer.undo(self.tuned.path, changes, comments[:1])
            told.append(f"{paths['undo'].name} undoes this.")
        writer.write(self.tuned, changes, [*comments, *(told or ["No parameter changes."])])
        if drag := _drag_changes(twin, vehicle):
            paths |= {
                "drag": self.drag.path,
                "drag_undo": writer.undo(self.drag.path, drag, comments[:1]),
            }
            about = "Measured drag, at the mass that flew. Try it apart from any change of gains."
            writer.write(self.drag, drag, [about, DRAG_MODELS[twin.name].effect])
        else:
            blank(self.drag)
        return paths


def _drag_changes(twin: Twin, vehicle: Vehicle) -> Changes:
    model = DRAG_MODELS[twin.name]
    before = model.factory_values | dict(twin.setup.parameters)
    values = model.values_for(vehicle, before) if model.exists_in(twin.setup) else {}
    return {
        name: (before[name], value)
        for name, value in values.items()
        if value_text(value) != value_text(before[name])
    }
