"""A controller as the user names it: checked at once, and trained only when all input is good."""

import os
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from numbers import Real
from pathlib import Path
from typing import Any, Protocol

from stillair.api.common.autopilots import names_autopilot, read_twin
from stillair.base.errors import InputError, suggest
from stillair.base.files import FileName, as_path, name_or_file
from stillair.base.parameter_file import is_parameter_file
from stillair.base.schema import STRICT, entry
from stillair.control.cascade import Cascade
from stillair.control.contract import Controller, Settings
from stillair.control.controller_file import read_controller
from stillair.control.controllers.stock.twin import Twin
from stillair.control.inner_loops import InnerLoops
from stillair.control.plugins import lookup
from stillair.control.plugins.plain import PlainLaw, is_plain
from stillair.control.rate_limits import MAX_RATE, MIN_RATE
from stillair.control.ready import ReadyController, resolve_settings
from stillair.control.recipes import Recipes
from stillair.control.registry import (
    CONTROLLERS,
    RECIPES,
    find_controller,
    sending,
    with_inner_loops,
)
from stillair.learn.training import cached_training
from stillair.model.vehicle import Vehicle
from stillair.scenario.groups import MAX_SEED
from stillair.sim.pilot import Pilot
from stillair.studies.entrant import Entrant
from stillair.user_code.names import place_of


class PlainController(Protocol):
    """Any object that is stepped as a `Pilot` is. It may have `rate`, `lookahead` and `ok` too."""

    def reset(self) -> object:
        """Forget the flight so far."""

    def step(self, state: Any, accel: Any, reference: Any, /) -> Any:
        """Return each rotor's thrust [N], or the numbers of the command that it `sends`."""


ControllerLike = FileName | Controller | ReadyController | PlainController | Callable[..., Any]

MAX_RUNS = 10_000_000  # flights of one controller
OWN_PHYSICS = Recipes[str | None](default=None, paper="basic")  # that a recipe must train on


@dataclass(frozen=True)
class Counts:
    """A seed, and numbers of flights and trainings, for `parse` to check."""

    __pydantic_config__ = STRICT
    seed: int | None = entry(None, ge=0, le=MAX_SEED)
    runs: int = entry(1, ge=1, le=MAX_RUNS)
    train_seeds: int = entry(1, ge=1, le=100)
    seeds: int = entry(1, ge=1, le=100)


def one_of(given: object, names: Collection[str], option: str) -> str:
    """Return the name that the user gave for `option`, in any letter case."""
    name = str(given).strip().lower()
    if name not in names:
        raise InputError(f"{option}: unknown '{name:.80}'; {suggest(name, names)}")
    return name


def _own_rate(law: Controller) -> int:
    rate: Any = law.rate
    if not isinstance(rate, Real) or rate not in range(MIN_RATE, MAX_RATE + 1):
        raise InputError(
            f"{law.name}: its rate should be a whole number from {MIN_RATE} to {MAX_RATE} Hz, "
            f"not {rate!r:.80}"
        )
    return int(law.rate)


def moved_to(vehicle: Vehicle, finished: ReadyController) -> ReadyController:
    """Give a controller a vehicle, if that differs only in keys that it never depended on."""
    learnt_them = finished.law.trainer and finished.trained_on == "full"
    # Those keys are the ones that a vehicle's `repr` leaves out.
    if learnt_them or vehicle == finished.vehicle or repr(vehicle) != repr(finished.vehicle):
        return finished
    moved = replace(finished, vehicle=vehicle)
    return moved if moved.hash == finished.hash else finished  # A user's law may read any key.


def _validated(ready: ReadyController) -> ReadyController:
    """Find the mistakes in a user's law now, before any other controller is trained."""
    _ = ready.code
    return ready


@dataclass(frozen=True)
class Request:
    """A control law, or a finished controller if the user gave one."""

    label: str
    law: Controller
    finished: ReadyController | None = None
    files: tuple[str, ...] = ()  # that it was read from, besides one that names it
    command: str | None = None  # that a plain object is asked to send
    physics: str = "full"  # that it is to be trained on
    inner: InnerLoops | None = None  # beneath its command, if the user named any

    @classmethod
    def of(cls, controller: ControllerLike, recipe: str | None) -> Request:
        """Look up a name, read a controller file, a log or parameters, or load the user's code."""
        recipe = recipe and recipe.strip().lower()
        if isinstance(controller, str) and controller.strip().lower() in CONTROLLERS:
            name = controller.strip().lower()
            return cls(name, find_controller(name, recipe or "default"))
        if isinstance(controller, Pilot):
            controller = controller.controller
        if isinstance(controller, ReadyController):
            request = cls(controller.law.name, controller.law, controller)
        elif is_plain(controller) or callable(controller):
            law = lookup.as_law(controller, getattr(controller, "__name__", "controller"), recipe)
            request = cls(law.name, law)
        elif named := lookup.split_name(controller):
            request = cls._of_code(*named, recipe)
        else:
            found = name_or_file(controller, [*CONTROLLERS, *lookup.installed()], "controller")
            request = cls._of_file(os.fspath(controller), as_path(found, "controller"))  # type: ignore[arg-type]
        if recipe in RECIPES and len(request.law.recipes) == 1 and not request.finished:
            return request  # As with a built-in one that no paper defines.
        if recipe not in (None, request.law.recipe):
            raise InputError(
                f"--recipe: {request.label} has the {request.law.recipe} recipe, not '{recipe}'"
            )
        return request

    @classmethod
    def _of_file(cls, label: str, path: Path) -> Request:
        if names_autopilot(path):
            return cls(label, read_twin(path))
        finished = read_controller(path)
        return cls(label, finished.law, finished)

    @classmethod
    def _of_code(cls, code: str, saved: str | None, recipe: str | None) -> Request:
        law = lookup.as_law(lookup.load_code(code), code, recipe)
        if saved is None:
            return cls(code, law, files=(place_of(code),))
        finished = read_controller(as_path(saved, "controller"), law)
        return cls(f"{code}@{saved}", finished.law, finished, (place_of(code), saved))

    def sending(self, command: str | None) -> Request:
        """Choose what it sends. A finished controller keeps what it was made for."""
        if command is None:
            return self
        command = command.strip().lower()
        if self.finished is None and isinstance(self.law, PlainLaw):
            return replace(self, command=command)  # What it sends shows only once it is made.
        if self.finished is None:
            return replace(self, law=sending(self.law, command))
        if command != (own := self.finished.command):
            raise InputError(f"--command: {self.label} was made to send {own}, not {command:.80}")
        return self

    def above(self, inner: InnerLoops, named: FileName) -> Request:
        """Choose the inner loops beneath its command, which the user has `named` so."""
        chosen = replace(self, inner=inner, files=(*self.files, os.fspath(named)))
        if self.finished and isinstance(self.law, Cascade):
            law = replace(self.law, inner=inner)
            return replace(chosen, law=law, finished=replace(self.finished, law=law))
        return chosen

    def training_on(self, physics: str) -> Request:
        """Choose the physics of any training that it needs. A paper's recipe keeps to basic."""
        return replace(self, physics=physics)

    @property
    def needs_training(self) -> bool:
        """Whether its weights are yet to come from the cache or a training."""
        return self.finished is None and self.law.trainer is not None

    @property
    def is_log(self) -> bool:
        """Whether the user named an autopilot by its flight log."""
        from_file = isinstance(self.law, Twin) and self.label not in CONTROLLERS
        path = Path(self.label)
        return from_file and not self.finished and path.is_file() and not is_parameter_file(path)

    def translated(self, settings: Settings | None) -> Settings:
        """Return settings under the law's own names. An autopilot's differ between versions."""
        if not isinstance(self.law, Twin):
            return settings or {}
        return self.law.translated({name.upper(): x for name, x in (settings or {}).items()})

    def configure(
        self, vehicle: Vehicle, rate: int | None, settings: Settings | None
    ) -> ReadyController:
        """Settle all but the weights. A finished controller keeps its own vehicle and rate."""
        settings = self.translated(settings)
        if self.finished is None:
            law = self.law
            if isinstance(law, PlainLaw):
                law = law.fitted(vehicle, rate)
                law = sending(law, self.command or law.sends)
            law, rate = with_inner_loops(law, rate or _own_rate(law), self.inner)
            physics = OWN_PHYSICS[law.recipe] or self.physics
            defaults = law.defaults_on_full(vehicle, rate) if physics == "full" else {}
            chosen = resolve_settings(law, vehicle, rate, {**defaults, **settings})
            return _validated(ReadyController(law, vehicle, rate, chosen, trained_on=physics))
        own = moved_to(vehicle, self.finished)
        if rate not in (None, made_for := own.command_rate):
            raise InputError(f"--rate: {self.label} was made for {made_for} Hz, not {rate} Hz")
        if len(own.vehicle.rotor) != len(vehicle.rotor):
            raise InputError(
                f"{self.label} commands {len(own.vehicle.rotor)} rotors, but {vehicle.name} has "
                f"{len(vehicle.rotor)}"
            )
        chosen = resolve_settings(self.law, own.vehicle, own.rate, {**own.settings, **settings})
        return _validated(replace(own, settings=chosen))

    def complete(self, ready: ReadyController, seed: int, threads: int | None) -> ReadyController:
        """Add the weights that a controller needs, training them on first use."""
        if not self.needs_training:
            return ready
        policy = cached_training(ready, seed, threads)
        return replace(ready, weights=policy.weights, seed=seed, training=policy.training)

    def entrant(self, ready: ReadyController, seeds: int, threads: int | None) -> Entrant:
        """Complete a controller once for each training seed, or once if it needs no training."""
        numbers = range(seeds if self.needs_training else 1)
        return Entrant(self.label, [self.complete(ready, seed, threads) for seed in numbers])
