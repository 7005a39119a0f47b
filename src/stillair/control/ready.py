"""A controller that is ready to fly: a control law with its vehicle, rate, settings and weights."""

import inspect
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Real
from pathlib import Path
from typing import Any

from stillair.base.cache import digest
from stillair.base.errors import InputError, suggest
from stillair.control.contract import Controller, Settings, Weights
from stillair.control.guard import GuardedParameters, guard_parameters
from stillair.kernel import shapes
from stillair.model.vehicle import Vehicle

MIN_RATE, MAX_RATE = 20, 1000  # Hz


@dataclass(frozen=True, eq=False)
class ReadyController:
    """All that a controller file holds. `vehicle` is the one that the controller believes in."""

    law: Controller
    vehicle: Vehicle
    rate: int  # Hz
    settings: Settings
    weights: Weights = field(default_factory=dict, repr=False)
    seed: int | None = None  # of its training
    training: dict[str, Any] = field(default_factory=dict, repr=False)  # curve, check and time

    @property
    def lookahead(self) -> tuple[float, ...]:
        """The times [s from now] at which it wants the reference."""
        return self.law.lookahead(self.settings)

    @cached_property
    def parameters(self) -> GuardedParameters:
        """The numbers that its kernels take."""
        inner = self.law.prepare(self.vehicle, self.settings, self.rate, self.weights)
        return guard_parameters(inner, self.vehicle)

    def host_functions(self) -> dict[str, Any]:
        """Make the Python functions that one call of its kernels needs; most have none."""
        return self.law.host_functions(self.parameters.inner)

    @cached_property
    def structure(self) -> object:
        """What a build depends on; the source counts in case the law is not the package's own."""
        kinds = [kind for kind in type(self.law).__mro__ if issubclass(kind, Controller)]
        try:
            source = digest(*(Path(inspect.getfile(kind)).read_bytes() for kind in kinds))
        except (OSError, TypeError):  # Typed in at a prompt: only a fresh trace can tell.
            return None
        return self.law.structure, source, len(self.lookahead), shapes(self.parameters)

    @cached_property
    def hash(self) -> str:
        """A fingerprint of everything that decides how it flies."""
        arrays = (self.weights[name].tobytes() for name in sorted(self.weights))
        settings = sorted(self.settings.items())
        return digest(self.law.name, self.law.recipe, self.vehicle, self.rate, settings, *arrays)[
            :16
        ]

    def to_dict(self) -> dict[str, Any]:
        """Describe it, without its weights."""
        return {
            "controller": self.law.name,
            "recipe": self.law.recipe,
            "hash": self.hash,
            "vehicle": self.vehicle.to_dict(),
            "rate": self.rate,
            "seed": self.seed,
            "lookahead": self.lookahead,
            "settings": dict(self.settings),
            "training": self.training,
        }


def resolve_settings(law: Controller, vehicle: Vehicle, rate: int, chosen: Settings) -> Settings:
    """Check the chosen settings against their ranges, and add the defaults of the others."""
    declared = law.settings(vehicle, rate)
    for name, value in chosen.items():
        if name not in declared:
            hint = suggest(name, declared) if declared else "it has none"
            raise InputError(f"{law.name} has no setting '{name}'; {hint}")
        low, high = declared[name].low, declared[name].high
        if not isinstance(value, Real) or not low <= float(value) <= high:
            raise InputError(f"{name}: should be from {low:.3g} to {high:.3g}, not {value!r}")
        if declared[name].whole and value != int(value):
            raise InputError(f"{name}: should be a whole number, not {value!r}")
    return {name: float(chosen.get(name, setting.default)) for name, setting in declared.items()}
