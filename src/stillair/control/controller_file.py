"""The controller file: weights and JSON metadata in one safetensors file. It holds no code."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import safetensors
import safetensors.numpy

from stillair.base.cache import digest
from stillair.base.errors import InputError
from stillair.base.files import read_bytes, write_bytes
from stillair.base.schema import STRICT, entry, parse
from stillair.control.contract import Weights
from stillair.control.ready import MAX_RATE, MIN_RATE, ReadyController, resolve_settings
from stillair.control.registry import find_controller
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


def _checksum(metadata: str, weights: Weights) -> str:
    return digest(metadata.encode(), *(weights[name].tobytes() for name in sorted(weights)))


def save_controller(controller: ReadyController, path: Path) -> None:
    """Write a controller file, whole or not at all."""
    described = controller.to_dict() | {"format": FORMAT, "training": controller.training or None}
    metadata = json.dumps({key: described[key] for key in _Metadata.__annotations__})
    weights = {name: np.ascontiguousarray(array) for name, array in controller.weights.items()}
    header = {"stillair": metadata, "checksum": _checksum(metadata, weights)}
    write_bytes(path, safetensors.numpy.save(weights, header))


def read_controller(path: Path) -> ReadyController:
    """Read a controller file, refusing one that is damaged or does not fit its controller."""
    content = read_bytes(path, SIZE_LIMIT)
    try:
        weights = safetensors.numpy.load(content)
        header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])["__metadata__"]
        values = dict(json.loads(header["stillair"]))
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError, RecursionError):
        raise InputError(f"{path}: not a stillair controller file, or a damaged one") from None
    if header.get("checksum") != _checksum(header["stillair"], weights):
        raise InputError(f"{path}: damaged: its content does not match its checksum")
    if values.get("format") != FORMAT:
        raise InputError(f"{path}: has format {values.get('format')!r}; it needs a newer stillair")
    metadata = parse(_Metadata, values, path)
    vehicle = parse_vehicle(metadata.vehicle, f"{path}: vehicle")
    try:
        law = find_controller(metadata.controller, metadata.recipe)
        settings = resolve_settings(law, vehicle, metadata.rate, metadata.settings)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if {name: array.shape for name, array in weights.items()} != law.weight_shapes(vehicle):
        raise InputError(f"{path}: its weights do not have the shapes that {law.name} needs")
    if not all(np.isfinite(array).all() for array in weights.values()):
        raise InputError(f"{path}: its weights are not all finite")
    training = vars(metadata.training) if metadata.training else {}
    return ReadyController(law, vehicle, metadata.rate, settings, weights, metadata.seed, training)
