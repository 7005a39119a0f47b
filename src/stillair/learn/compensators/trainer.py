"""Training one compensator, and the check that ends it."""

from pathlib import Path

import numpy as np

from stillair.base.chunks import run_chunks
from stillair.base.errors import JobError
from stillair.base.progress import note, progress
from stillair.control.contract import Weights
from stillair.control.ready import ReadyController
from stillair.learn.compensators.environment import CompensationEnvironment, Exploration
from stillair.learn.compensators.loop import train_agent
from stillair.learn.compensators.recipes import find_recipe
from stillair.learn.outcome import Outcome
from stillair.sim import tasks

CHECK_RUNS = 256
LOST = 1.0  # m further from the path than the NMPC alone ever gets in the same run


def _check(
    job: ReadyController, environment: CompensationEnvironment, trained: Weights
) -> dict[str, float]:
    """Fly unseen runs with and without the compensator. Return the figures, or raise `JobError`."""
    seed = job.seed or 0
    alone, helped = run_chunks(
        lambda weights: environment.fly(
            weights, Exploration(), tasks.CHECK_SEEDS + seed, range(CHECK_RUNS)
        ),
        [environment.blank, trained],
    )
    figures = {
        "runs": CHECK_RUNS,
        "lost": int(np.sum(helped["error"].max(axis=1) > alone["error"].max(axis=1) + LOST)),
        "nmpc_alone_error_m": float(alone["error"].mean()),
        "compensated_error_m": float(helped["error"].mean()),
        "addition_change": float(np.abs(np.diff(helped["addition"], axis=1)).mean()),
    }
    if figures["lost"] or figures["compensated_error_m"] >= figures["nmpc_alone_error_m"]:
        verdict = (
            f"in {CHECK_RUNS} unseen runs it strayed by {figures['compensated_error_m']:.3g} m, "
            f"against {figures['nmpc_alone_error_m']:.3g} m for the NMPC alone, and it lost "
            f"{figures['lost']}"
        )
        if job.law.recipe != "paper":
            raise JobError(f"training failed its check, so nothing was saved: {verdict}")
        # The paper's recipe exists to be measured, and is known to fall short.
        note(f"Do not fly this compensator: {verdict}.")
    return figures


def train_compensator(job: ReadyController, checkpoint: Path) -> tuple[Outcome, dict[str, float]]:
    """Train, and return the outcome with the figures of its check."""
    environment = CompensationEnvironment(job)
    recipe = find_recipe(job.law.name, job.law.recipe)
    with progress("Training", recipe.rounds) as advance:
        outcome = train_agent(environment, recipe, job.seed or 0, checkpoint, advance)
    return outcome, _check(job, environment, outcome.weights)
