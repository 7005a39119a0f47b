"""The trainer of the policy, in each recipe."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from types import ModuleType

from stillair.base.errors import FailedCheckError, JobError
from stillair.base.progress import progress
from stillair.control.cascade import inner_of
from stillair.control.controllers.learned.rl import Rl
from stillair.control.ready import ReadyController
from stillair.control.recipes import Recipes
from stillair.control.registry import with_inner_loops
from stillair.kernel import Workload
from stillair.learn.outcome import Outcome
from stillair.learn.trainers.contract import Check, Trainer
from stillair.learn.trainers.policy import backprop, check, replay


@dataclass(frozen=True)
class Recipe:
    """One way to train the policy."""

    algorithm: Callable[[], ModuleType]  # imports the module that has `train` and `ROUNDS`
    episodes: Callable[[ReadyController], Workload]  # what that flies for a job
    trials: Callable[[ReadyController], list[check.Trial]]


def _actor_critic() -> ModuleType:
    from stillair.learn.trainers.policy import trace_policy_gradient  # Late: it brings in JAX.

    return trace_policy_gradient


RECIPES = Recipes(
    default=Recipe(lambda: backprop, backprop.workload, check.robust_trials),
    paper=Recipe(_actor_critic, replay.workload, check.paper_trials),
)


class PolicyTrainer(Trainer):
    """One policy serves all the controllers that are built around it, at any of their settings."""

    def job(self, ready: ReadyController) -> ReadyController:
        """Return the policy alone, above the same inner loops if there are any."""
        policy = Rl(ready.law.recipe, sends=ready.command)
        law, _ = with_inner_loops(policy, ready.command_rate, inner_of(ready.law))
        return replace(ready, law=law, settings={})

    def workloads(self, job: ReadyController) -> list[Workload]:
        """List the training's episodes, and each trial of the check."""
        recipe = RECIPES[job.law.recipe]
        return [recipe.episodes(job), *map(check.workload, recipe.trials(job))]

    def train(
        self, job: ReadyController, threads: int | None, checkpoint: Path
    ) -> tuple[Outcome, Check]:
        """Train and check. That takes too little time to need a checkpoint."""
        recipe = RECIPES[job.law.recipe]
        algorithm = recipe.algorithm()
        with progress("Training", algorithm.ROUNDS) as advance:
            outcome = algorithm.train(job, threads, advance)
        trials = recipe.trials(replace(job, weights=outcome.weights))
        return outcome, check.check_policy(trials, job.seed or 0, threads)

    def recheck(self, trained: ReadyController, threads: int | None) -> None:
        """Fly the check again. A policy that failed it was never saved."""
        trials = RECIPES[trained.law.recipe].trials(self.job(trained))
        try:
            check.check_policy(trials, trained.seed or 0, threads)
        except FailedCheckError as error:
            raise JobError(
                f"{trained.law.name}'s policy fails its training check on {trained.vehicle.name} "
                f"at {trained.command_rate} Hz. Train it again with `stillair train`"
            ) from error
