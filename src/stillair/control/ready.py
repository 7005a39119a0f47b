"""A controller that is ready to fly: a control law with its vehicle, rate, settings and weights."""

import pickle
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

from stillair.base.cache import digest
from stillair.control.cascade import Cascade, outer_of
from stillair.control.contract import Controller, Settings, Weights, blank_weights
from stillair.control.controllers.stock.twin import Twin
from stillair.control.guard import GuardedParameters, guard_parameters
from stillair.control.plugins import validation
from stillair.kernel import blank, pack, shapes
from stillair.model.setting import resolve
from stillair.model.vehicle import Vehicle
from stillair.user_code.modules import pickle_with_code


@dataclass(frozen=True, eq=False)
class ControllerStructure:
    """A controller without its numbers: what a program closes over, to serve all that are alike."""

    law: Controller
    parameters: GuardedParameters  # blank
    lookahead: tuple[float, ...]  # blank
    code: str | None  # for a user's law, the digest of one traced step

    @property
    def trace_key(self) -> object:
        """What the cache's index knows it by."""
        if self.code is None:
            return self.law, self.parameters, self.lookahead
        return self.code, shapes(self.parameters), self.lookahead


@dataclass(frozen=True, eq=False)
class ReadyController:
    """All that a controller file holds. `vehicle` is the one that the controller believes in."""

    law: Controller
    vehicle: Vehicle
    rate: int  # Hz at which it is stepped; in a cascade, that of the inner loops
    settings: Settings
    weights: Weights = field(default_factory=dict, repr=False)
    seed: int | None = None  # of its training
    training: dict[str, Any] = field(default_factory=dict, repr=False)  # curve, check and time
    trained_on: str = "full"  # the physics of its training, past or to come, if it needs one

    def __getstate__(self) -> dict[str, Any]:
        # A user's law travels with its code, to a worker that cannot import their file.
        state = {member.name: getattr(self, member.name) for member in fields(self)}
        return state if self.law.built_in else state | {"law": pickle_with_code(self.law)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        law = state["law"]
        vars(self).update(state, law=pickle.loads(law) if isinstance(law, bytes) else law)

    @property
    def _stand_in(self) -> ReadyController:
        """Itself, or a copy with blank weights while it awaits its training."""
        if self.law.trainer and not self.weights:
            return replace(self, weights=blank_weights(self.law, self.vehicle))
        return self

    @property
    def command(self) -> str:
        """What the controller that the user named sends: "rotors", "rates" or "acceleration"."""
        return outer_of(self.law, self.rate)[0].sends

    @property
    def command_rate(self) -> int:
        """How often [Hz] it sends that."""
        return outer_of(self.law, self.rate)[1]

    @cached_property
    def lookahead(self) -> tuple[float, ...]:
        """The times [s from now] at which it wants the reference."""
        if self.law.built_in:
            return self.law.lookahead(self.settings)
        return validation.checked_lookahead(outer_of(self.law, self.rate)[0], self.settings)

    @cached_property
    def parameters(self) -> GuardedParameters:
        """The numbers that its kernels take."""
        law, rate = outer_of(self.law, self.rate)
        given = self.vehicle, self.settings, rate, self.weights
        inner = law.prepare(*given) if law.built_in else validation.checked_parameters(law, *given)
        if isinstance(self.law, Cascade):
            inner = self.law.prepare_around(inner, self.vehicle, self.rate)
        return guard_parameters(inner, self.vehicle)

    def host_functions(self) -> dict[str, Any]:
        """Make the Python functions that one call of its kernels needs; most have none."""
        return self.law.host_functions(self._stand_in.parameters.inner)

    @cached_property
    def code(self) -> str | None:
        """The digest of a user's law. It is traced for this, which finds mistakes."""
        law = self.law
        if law.built_in:
            return None
        rows, rotors = len(self.lookahead), len(self.vehicle.rotor)
        parameters = self._stand_in.parameters.inner
        if isinstance(law, Cascade):
            code = validation.trace_digest(law.outer, parameters.outer, rows, rotors)
            return digest(code, law.inner.name)
        return validation.trace_digest(law, parameters, rows, rotors)

    @cached_property
    def structure(self) -> ControllerStructure:
        """All that a program may know of it while being traced."""
        code = self.code  # First, since it explains what is wrong with a user's law.
        return ControllerStructure(self.law, blank(self.parameters), blank(self.lookahead), code)

    @cached_property
    def hash(self) -> str:
        """A fingerprint of everything that decides how it flies."""
        law = self.law
        parts: list[object] = [self.weights[name].tobytes() for name in sorted(self.weights)]
        if not law.built_in:
            untrained = law.trainer and not self.weights
            numbers = None if untrained else pack(self.parameters).tobytes()
            parts += [self.code, self.lookahead, numbers, law.host_fingerprint(self.vehicle)]
        if isinstance(law, Cascade):
            parts += [self.command, self.command_rate, law.inner.name]
            parts += sorted(law.inner.settings(self.vehicle).items())
        settings = sorted(self.settings.items())
        return digest(law.name, law.recipe, self.vehicle, self.rate, settings, *parts)[:16]

    @property
    def notes(self) -> list[str]:
        """Where the real autopilot may fly otherwise, if this is or lies above a twin."""
        if isinstance(self.law, Cascade):
            return self.law.inner.notes(self.vehicle)
        return self.law.remarks(self.vehicle, self.settings) if isinstance(self.law, Twin) else []

    def describe_command(self) -> dict[str, Any]:
        """Say what it sends and how often [Hz], and the same of any inner loops beneath it."""
        described = {"command": self.command, "rate": self.command_rate}
        if isinstance(self.law, Cascade):
            described |= {"autopilot": self.law.inner.name, "inner_rate": self.rate}
        return described

    def to_dict(self) -> dict[str, Any]:
        """Describe it, without its weights."""
        return {
            "controller": self.law.name,
            "recipe": self.law.recipe,
            "hash": self.hash,
            "vehicle": self.vehicle.name,
            "vehicle_file": self.vehicle.to_dict(),
            **self.describe_command(),
            "seed": self.seed,
            "lookahead": self.lookahead,
            "settings": dict(self.settings),
            "training": self.training,
            "trained_on": self.trained_on if self.law.trainer else None,
        }


def resolve_settings(law: Controller, vehicle: Vehicle, rate: int, chosen: Settings) -> Settings:
    """Check the chosen settings against their ranges, and add the defaults of the others."""
    outer, rate = outer_of(law, rate)
    declared = (
        outer.settings(vehicle, rate)
        if law.built_in
        else validation.checked_settings(outer, vehicle, rate)
    )
    if isinstance(law, Cascade):
        declared = law.informed(declared, vehicle)
    return resolve(law.name, declared, chosen)
