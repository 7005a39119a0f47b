"""Training a policy from start to checked result, and the cache of those results."""

import time
from dataclasses import replace
from importlib import import_module

from stillair.base.cache import cache_folder, digest
from stillair.base.errors import InputError
from stillair.base.progress import note, progress
from stillair.control.controller_file import read_controller, save_controller
from stillair.control.ready import ReadyController
from stillair.control.rl import Rl
from stillair.learn.check import check_policy
from stillair.model.vehicle import Vehicle

# By recipe: its module, and a version to raise whenever its results would change.
RECIPES = {"default": ("backprop", 1), "paper": ("trace_policy_gradient", 1)}


def train_policy(
    vehicle: Vehicle, rate: int, recipe: str, seed: int, threads: int | None = None
) -> ReadyController:
    """Train `rl` and check it. A policy that fails the check raises `JobError`."""
    started = time.perf_counter()
    note(f"Training the policy for {vehicle.name} ({recipe} recipe, {rate} Hz, seed {seed})")
    trainer = import_module(f"stillair.learn.{RECIPES[recipe][0]}")  # Late: it imports JAX.
    with progress("Training", trainer.ROUNDS) as advance:
        outcome = trainer.train(vehicle, rate, seed, threads, advance)
    policy = ReadyController(Rl(recipe), vehicle, rate, {}, outcome.weights, seed)
    record = {"check": check_policy(policy, threads), **outcome.curve()}
    return replace(policy, training={"seconds": round(time.perf_counter() - started, 1), **record})


def cached_policy(
    vehicle: Vehicle, rate: int, recipe: str, seed: int, threads: int | None = None
) -> ReadyController:
    """Return the policy from the cache, training it if its entry is absent or damaged."""
    key = digest(vehicle, rate, recipe, RECIPES[recipe], seed)
    path = cache_folder("policies") / f"{key}.safetensors"
    try:
        return read_controller(path)
    except InputError:
        policy = train_policy(vehicle, rate, recipe, seed, threads)
    save_controller(policy, path)
    return policy
