"""A controller as the user names it: checked at once, and trained only when all input is good."""

import os
from dataclasses import dataclass, replace

from stillair.base.errors import InputError
from stillair.base.files import FileName, name_or_file
from stillair.base.schema import STRICT, entry
from stillair.control.contract import Controller, Settings
from stillair.control.controller_file import read_controller
from stillair.control.ready import MAX_RATE, MIN_RATE, ReadyController, resolve_settings
from stillair.control.registry import CONTROLLERS, find_controller
from stillair.learn.training import cached_training
from stillair.model.vehicle import Vehicle
from stillair.sim.scenario import MAX_SEED
from stillair.studies.entrant import Entrant

ControllerLike = FileName | Controller | ReadyController

MAX_RUNS = 10_000_000  # flights of one controller


@dataclass(frozen=True)
class Options:
    """The options that are not part of a scenario, for `parse` to check."""

    __pydantic_config__ = STRICT
    recipe: str | None = None
    settings: dict[str, float] | None = None
    rate: int | None = entry(None, ge=MIN_RATE, le=MAX_RATE)
    seed: int | None = entry(None, ge=0, le=MAX_SEED)
    runs: int = entry(1, ge=1, le=MAX_RUNS)
    train_seeds: int = entry(1, ge=1, le=100)
    seeds: int = entry(1, ge=1, le=100)
    threads: int | None = entry(None, ge=1, le=1024)


@dataclass(frozen=True)
class Request:
    """A control law, or a finished controller if the user gave one."""

    label: str
    law: Controller
    finished: ReadyController | None = None

    @classmethod
    def of(cls, controller: ControllerLike, recipe: str | None) -> "Request":
        """Look up a name, or read a controller file."""
        recipe = recipe and recipe.strip().lower()
        if isinstance(controller, Controller):
            request = cls(controller.name, controller)
        elif isinstance(controller, ReadyController):
            request = cls(controller.law.name, controller.law, controller)
        elif isinstance(found := name_or_file(controller, CONTROLLERS, "controller"), str):
            return cls(found, find_controller(found, recipe or "default"))
        else:
            finished = read_controller(found)
            request = cls(os.fspath(controller), finished.law, finished)
        if recipe not in (None, request.law.recipe):
            raise InputError(
                f"--recipe: {request.label} has the {request.law.recipe} recipe, not '{recipe}'"
            )
        return request

    @property
    def needs_training(self) -> bool:
        """Whether its weights are yet to come from the cache or a training."""
        return self.finished is None and self.law.trainer is not None

    def draft(
        self, vehicle: Vehicle, rate: int | None, settings: Settings | None
    ) -> ReadyController:
        """Settle all but the weights. A finished controller keeps its own vehicle and rate."""
        if self.finished is None:
            rate = rate or self.law.rate
            chosen = resolve_settings(self.law, vehicle, rate, settings or {})
            return ReadyController(self.law, vehicle, rate, chosen)
        own = self.finished
        if rate not in (None, own.rate):
            raise InputError(f"--rate: {self.label} was made for {own.rate} Hz, not {rate} Hz")
        if len(own.vehicle.rotor) != len(vehicle.rotor):
            raise InputError(
                f"{self.label} commands {len(own.vehicle.rotor)} rotors, but {vehicle.name} has "
                f"{len(vehicle.rotor)}"
            )
        chosen = resolve_settings(
            self.law, own.vehicle, own.rate, {**own.settings, **(settings or {})}
        )
        return replace(own, settings=chosen)

    def complete(self, draft: ReadyController, seed: int, threads: int | None) -> ReadyController:
        """Add the weights that a draft needs, training them on first use."""
        if not self.needs_training:
            return draft
        policy = cached_training(draft, seed, threads)
        return replace(draft, weights=policy.weights, seed=seed, training=policy.training)

    def entrant(self, draft: ReadyController, seeds: int, threads: int | None) -> Entrant:
        """Complete a draft once for each training seed, or just once if it needs no training."""
        numbers = range(seeds if self.needs_training else 1)
        return Entrant(self.label, [self.complete(draft, seed, threads) for seed in numbers])
