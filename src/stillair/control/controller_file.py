"""The controller file: weights and JSON metadata in one safetensors file. It holds no code."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import safetensors
import safetensors.numpy

from stillair.base.cache import digest
from stillair.base.errors import InputError
from stillair.base.files import read_bytes, write_bytes
from stillair.base.outputs import Output
from stillair.base.schema import STRICT, entry, parse
from stillair.control.cascade import inner_of
from stillair.control.contract import Controller, Weights
from stillair.control.controllers.stock.registry import TWINS
from stillair.control.controllers.stock.twin import Setup
from stillair.control.rate_limits import MAX_RATE, MIN_RATE
from stillair.control.ready import ReadyController, resolve_settings
from stillair.control.registry import find_controller, find_inner_loops, sending, with_inner_loops
from stillair.model.vehicle_file import parse_vehicle

FORMAT = 1
SIZE_LIMIT = 64 * 2**20  # bytes


@dataclass(frozen=True)
class _Training:
    __pydantic_config__ = STRICT
    seconds: float
    steps: list[int]
    error_m: list[float]
    check: dict[str, int | float]


@dataclass(frozen=True)
class _Metadata:
    __pydantic_config__ = STRICT
    format: Literal[1]
    controller: str
    recipe: str
    vehicle: dict[str, Any]
    settings: dict[str, float]
    seed: int | None
    training: _Training | None
    rate: int = entry(ge=MIN_RATE, le=MAX_RATE)
    law: Literal["built-in", "own"] = "built-in"  # The caller must supply a user's own.
    command: str = "rotors"
    autopilot: str = "pid"  # whose inner loops fly beneath any other command
    autopilot_settings: dict[str, float] | None = None
    trained_on: Literal["full", "basic"] = "basic"  # The first release knew no other.


def _checksum(header: Mapping[str, str], weights: Weights) -> str:
    texts = (header[key].encode() for key in ("stillair", "command") if key in header)
    return digest(*texts, *(weights[name].tobytes() for name in sorted(weights)))


def _encode(controller: ReadyController, command: str) -> bytes:
    described = controller.to_dict() | {"format": FORMAT, "training": controller.training or None}
    described["vehicle"] = described["vehicle_file"]
    described |= {} if controller.law.built_in else {"law": "own"}
    if controller.command == "rotors":  # The default is left out, as `law` is.
        del described["command"]
    if inner := inner_of(controller.law):
        described["autopilot_settings"] = dict(inner.settings(controller.vehicle))
    if not controller.law.trainer:
        del described["trained_on"]
    keys = (key for key in _Metadata.__annotations__ if key in described)
    metadata = json.dumps({key: described[key] for key in keys})
    weights = {name: np.ascontiguousarray(array) for name, array in controller.weights.items()}
    header = {"stillair": metadata, "command": command}
    return safetensors.numpy.save(weights, header | {"checksum": _checksum(header, weights)})


def save_controller(controller: ReadyController, path: Path) -> None:
    """Write a controller file, whole or not at all. No command will take it for its own output."""
    write_bytes(path, _encode(controller, ""))


def write_controller(controller: ReadyController, output: Output) -> None:
    """Write a controller file as a command's output."""
    output.write(_encode(controller, output.command))


def _decode(path: Path) -> tuple[dict[str, str], dict[str, Any], Weights]:
    """Return an undamaged file's header, metadata and weights."""
    content = read_bytes(path, SIZE_LIMIT)
    try:
        weights = safetensors.numpy.load(content)
        header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])["__metadata__"]
        values = dict(json.loads(header["stillair"]))
    except safetensors.SafetensorError, KeyError, TypeError, ValueError, RecursionError:
        raise InputError(f"{path}: not a stillair controller file, or a damaged one") from None
    if header.get("checksum") != _checksum(header, weights):
        raise InputError(f"{path}: damaged: its content does not match its checksum")
    return header, values, weights


def saved_by(path: Path) -> list[str]:
    """List the commands that can have written a controller file just as it now is."""
    try:
        header, values, _ = _decode(path)
    except InputError:
        return []
    if header.keys() - {"stillair", "checksum", "command"}:  # The user has added to it.
        return []
    if "command" in header:
        return [header["command"]] if header["command"] else []
    # The first release recorded no command. `tune` wrote any controller, and the others only these.
    if values.get("training"):
        return ["train", "tune"]
    return ["tune", "identify"] if values.get("controller") == "pid" else ["tune"]


def _law_for(metadata: _Metadata, path: Path, supplied: Controller | None) -> Controller:
    name = metadata.controller
    if supplied is None and metadata.law == "own":
        raise InputError(
            f"holds the settings of '{name:.80}', but no code. Name that too, as in "
            f"my_file.py:MyController@{path}"
        )
    if supplied is None and name in TWINS:  # Its settings may lie outside the documented ranges.
        return TWINS[name](setup=Setup(metadata.settings))
    if supplied is None:
        return find_controller(name, metadata.recipe)
    if name != supplied.name:
        raise InputError(f"holds the settings of '{name:.80}', not of '{supplied.name}'")
    if metadata.recipe not in (supplied.recipe, *supplied.recipes):
        raise InputError(f"{name} has no recipe '{metadata.recipe:.80}'")
    same = metadata.recipe == supplied.recipe
    return supplied if same else replace(supplied, recipe=metadata.recipe)


def read_controller(path: Path, law: Controller | None = None) -> ReadyController:
    """Read a controller file, refusing one that is damaged or does not fit its controller.

    One saved from a user's own `law` needs that law again: a file never names code to import.
    """
    _, values, weights = _decode(path)
    if values.get("format") != FORMAT:
        raise InputError(f"{path}: has format {values.get('format')!r}; it needs a newer stillair")
    metadata = parse(_Metadata, values, path)
    vehicle = parse_vehicle(metadata.vehicle, f"{path}: vehicle")
    try:
        law = sending(_law_for(metadata, path, law), metadata.command)
        inner = find_inner_loops(metadata.autopilot, metadata.autopilot_settings)
        law, rate = with_inner_loops(law, metadata.rate, inner)
        settings = resolve_settings(law, vehicle, rate, metadata.settings)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if {name: array.shape for name, array in weights.items()} != law.weight_shapes(vehicle):
        raise InputError(f"{path}: its weights do not have the shapes that {law.name} needs")
    if not all(np.isfinite(array).all() for array in weights.values()):
        raise InputError(f"{path}: its weights are not all finite")
    training = vars(metadata.training) if metadata.training else {}
    return ReadyController(
        law, vehicle, rate, settings, weights, metadata.seed, training, metadata.trained_on
    )
