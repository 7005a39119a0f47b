"""Training a controller from start to checked result, and the cache of those results."""

import time
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

from stillair.base.cache import cache_folder, digest
from stillair.base.errors import InputError
from stillair.base.progress import note, progress
from stillair.control.controller_file import read_controller, save_controller
from stillair.control.ready import ReadyController
from stillair.control.rl import Rl
from stillair.learn.check import check_policy
from stillair.learn.outcome import Outcome

# Raise this whenever a change alters what a training gives, so that caches make it anew.
RECIPE_VERSION = 1
POLICY_TRAINERS = {"default": "backprop", "paper": "trace_policy_gradient"}


def _train_policy(job: ReadyController, threads: int | None) -> tuple[Outcome, dict[str, Any]]:
    trainer = import_module(f"stillair.learn.{POLICY_TRAINERS[job.law.recipe]}")
    with progress("Training", trainer.ROUNDS) as advance:
        outcome = trainer.train(job.vehicle, job.rate, job.seed, threads, advance)
    return outcome, check_policy(replace(job, weights=outcome.weights), threads)


def run_training(job: ReadyController, threads: int | None, checkpoint: Path) -> ReadyController:
    """Give a controller its weights, from its seed. One that fails its check raises `JobError`.

    The trainers are imported late, because they bring in JAX.
    """
    started = time.perf_counter()
    about = f"{job.law.recipe} recipe, {job.rate} Hz, seed {job.seed}"
    note(f"Training {job.law.name} for {job.vehicle.name!r} ({about})")
    if isinstance(job.law, Rl):
        outcome, check = _train_policy(job, threads)
    else:
        from stillair.learn.compensators.trainer import train_compensator

        outcome, check = train_compensator(job, checkpoint)
    record = {"seconds": round(time.perf_counter() - started, 1), "check": check, **outcome.curve()}
    return replace(job, weights=outcome.weights, training=record)


def cached_training(draft: ReadyController, seed: int, threads: int | None) -> ReadyController:
    """Return the training that a draft needs, running it if its entry is absent or damaged."""
    job = replace(draft, seed=seed)
    if draft.law.trainer == Rl.trainer:  # One policy serves all that is built around it.
        job = replace(job, law=Rl(draft.law.recipe), settings={})
    key = digest(job.hash, seed, RECIPE_VERSION)
    path = cache_folder("policies") / f"{key}.safetensors"
    try:
        return read_controller(path)
    except InputError:
        pass
    trained = run_training(job, threads, cache_folder("checkpoints") / path.name)
    save_controller(trained, path)
    return trained
