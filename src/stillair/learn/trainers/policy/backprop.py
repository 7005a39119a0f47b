"""The default recipe for `rl`: Adam on exact gradients through the closed loop.

The kernel takes those gradients. What is left is less work than importing JAX, so it is in NumPy.
"""

import itertools
import math
import statistics
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from stillair.base.chunks import local_threads, split
from stillair.control.cascade import Cascade, inner_of
from stillair.control.contract import Controller, blank_weights
from stillair.control.controllers.learned.dcrl import Dcrl
from stillair.control.controllers.learned.policy import LAYER_NAMES, command_span, thrust_span
from stillair.control.guard import guard_parameters
from stillair.control.ready import ReadyController, resolve_settings
from stillair.control.registry import with_inner_loops
from stillair.kernel import Call, Workload, blank, build
from stillair.learn.first_weights import random_network
from stillair.learn.outcome import Outcome
from stillair.learn.tasks import hovering
from stillair.learn.trainers.policy import adjoint
from stillair.model.agility import agility
from stillair.model.vehicle import Vehicle

ROUNDS = 2000
EPISODES = 64  # in a round
LEARNING_RATE = 0.01
MAX_INFLUENCE = 3  # An episode's gradient counts for at most this many times the median one.
MEAN_DECAY, SQUARE_DECAY = 0.9, 0.99  # Adam's


Matrices = list[np.ndarray]


def make_problem(job: ReadyController) -> tuple[Controller, adjoint.Problem, hovering.LoopShape]:
    """Set up the task and `dcrl` above any inner loops, with zeros in place of the weights."""
    vehicle, rate, dcrl = job.vehicle, job.command_rate, Dcrl(sends=job.command)
    period = hovering.training_period(vehicle, rate)
    settings = resolve_settings(dcrl, vehicle, rate, {})
    weights = blank_weights(dcrl, vehicle)
    parameters: Any = dcrl.prepare_at(vehicle, settings, rate, weights, period)
    law, _ = with_inner_loops(dcrl, rate, inner_of(job.law))
    if isinstance(law, Cascade):
        period /= adjoint.INNER_STEPS
        parameters = law.prepare_around(parameters, vehicle, 1 / period)
    task = hovering.robust_task(vehicle, rate, period, job.trained_on)
    shape = hovering.LoopShape.of(task, 1, len(dcrl.lookahead(settings)))
    return law, adjoint.Problem(task, guard_parameters(parameters, vehicle)), shape


def wrench_basis(vehicle: Vehicle, rate: int) -> np.ndarray:
    """Map thrust, roll, pitch and yaw, each in a size that suits the vehicle, to actions."""
    quick = agility(vehicle, rate)
    response = np.array([quick.response, quick.response, quick.yaw_response])
    torque = vehicle.inertia * np.minimum(0.12 / response**2, quick.angular_acceleration)
    return (vehicle.allocation * [vehicle.weight / 2, *torque]).T / thrust_span(vehicle)


def workload(job: ReadyController) -> Workload:
    """Return the program that takes the gradients, with the problem and the actions' basis."""
    law, problem, shape = make_problem(job)
    span = command_span(job.vehicle, job.command_rate, job.command)
    # A command to inner loops is well conditioned as it is.
    basis = wrench_basis(job.vehicle, job.rate) if span is None else np.eye(len(span)) / 2
    program = partial(adjoint.program, law, blank(problem), shape)
    return Workload(program, (problem, basis.astype(np.float32)))


def _at_target(free: Matrices) -> tuple[np.ndarray, np.ndarray]:
    """Return the outputs of the two hidden layers where every input is zero."""
    first = np.maximum(free[0][-1], 0)
    return first, np.maximum(first @ free[1][:-1] + free[1][-1], 0)


def actor(free: Matrices, basis: np.ndarray) -> Matrices:
    """Turn the optimiser's variables into the actor's matrices.

    The last layer is learned in the wrench basis, where it is well conditioned. Its bias is not
    free: it makes the action zero at the target, so the policy has no offset.
    """
    last = free[2][:-1] @ basis
    return [free[0], free[1], np.vstack([last, -_at_target(free)[1] @ last])]


def by_free(free: Matrices, basis: np.ndarray, by_actor: Matrices) -> Matrices:
    """Carry a gradient in the actor's matrices back through `actor`."""
    first, second = _at_target(free)
    by_bias = basis @ by_actor[2][-1]
    by_second = -(free[2][:-1] @ by_bias) * (second > 0)
    gradient = [by_actor[0].copy(), by_actor[1].copy(), np.zeros_like(free[2])]
    gradient[0][-1] += (free[1][:-1] @ by_second) * (first > 0)
    gradient[1][:-1] += first[:, np.newaxis] * by_second
    gradient[1][-1] += by_second
    gradient[2][:-1] = by_actor[2][:-1] @ basis.T - second[:, np.newaxis] * by_bias
    return gradient


def _flat(matrices: Matrices) -> np.ndarray:
    return np.concatenate([matrix.ravel() for matrix in matrices])


def _shaped(flat: np.ndarray, like: Matrices) -> Matrices:
    ends = itertools.accumulate(matrix.size for matrix in like)
    return [flat[end - m.size : end].reshape(m.shape) for end, m in zip(ends, like, strict=True)]


def _episode_gradients(call: Call) -> tuple[np.ndarray, np.ndarray]:
    """Fly a call's episodes. Return their gradients, and the length of each."""
    gradients = call.run().get("gradient")[..., 0]
    sizes = np.sqrt(np.einsum("ij,ij->i", gradients, gradients))
    gradients[~np.isfinite(sizes)] = 0
    return gradients, sizes


def _combine(gradients: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Average the episodes' gradients, so that none that exploded can steer the step."""
    usable = np.isfinite(sizes) & (sizes > 0)
    weights = np.zeros_like(sizes)
    if usable.any():
        typical = statistics.median(sizes[usable].tolist())
        weights[usable] = np.minimum(MAX_INFLUENCE / sizes[usable], 1 / typical) / len(sizes)
    return np.einsum("i,ij->j", weights, gradients)


@dataclass
class Adam:
    """Adam, with a rate that rises from a tenth and then falls as a cosine to a hundredth."""

    mean: np.ndarray | float = 0.0
    square: np.ndarray | float = 0.0
    steps: int = 0

    def change(self, gradient: np.ndarray) -> np.ndarray:
        """Take in a gradient, and return what to add to the variables."""
        rising = ROUNDS / 20
        fallen = (self.steps - rising) / (ROUNDS - rising)
        cosine = 0.01 + 0.99 * math.cos(math.pi / 2 * fallen) ** 2
        rate = LEARNING_RATE * (0.1 + 0.9 * self.steps / rising if fallen < 0 else cosine)
        self.steps += 1
        self.mean = MEAN_DECAY * self.mean + (1 - MEAN_DECAY) * gradient
        self.square = SQUARE_DECAY * self.square + (1 - SQUARE_DECAY) * gradient**2
        size = np.sqrt(self.square / (1 - SQUARE_DECAY**self.steps)) + 1e-8
        return -rate / (1 - MEAN_DECAY**self.steps) * self.mean / size


def train(job: ReadyController, threads: int | None, advance: Callable[[int], None]) -> Outcome:
    """Train the actor for `ROUNDS` rounds. The result does not depend on `threads`."""
    episodes, seed = workload(job), job.seed or 0
    problem, basis = episodes.numbers
    zeros = blank_weights(job.law, job.vehicle)
    sizes = [len(matrix) - 1 for matrix in zeros.values()]
    free = random_network(np.random.default_rng(seed), [*sizes, len(basis)])
    variables = _flat(free)
    free = _shaped(variables, free)
    optimiser, errors = Adam(), []
    # One pool serves all rounds: a round is too short to start threads for.
    with ThreadPoolExecutor(local_threads(threads)) as pool:
        kernel = build(episodes.program)
        lanes = kernel.target.lanes
        pieces = split(EPISODES, lanes * max(EPISODES // lanes // local_threads(threads), 1))
        calls = [Call(kernel, len(piece)) for piece in pieces]
        for call in calls:
            call.set(problem=problem, seed=hovering.TRAINING_SEEDS + seed)
        for first_run in range(0, ROUNDS * EPISODES, EPISODES):
            matrices = actor(free, basis)
            weights = _flat(matrices)
            for piece, call in zip(pieces, calls, strict=True):
                call.set(problem_layers=weights, first_run=first_run + piece.start)
            others = pool.map(_episode_gradients, calls[1:])
            flown = zip(_episode_gradients(calls[0]), *others, strict=True)
            gradient = _shaped(_combine(*map(np.concatenate, flown)), matrices)
            variables += optimiser.change(_flat(by_free(free, basis, gradient)))
            errors.append(np.concatenate([call.fields("episode")["error"] for call in calls]))
            advance(1)
    trained = dict(zip(LAYER_NAMES, _shaped(weights, matrices), strict=True))
    return Outcome(trained, np.reshape(errors, (ROUNDS, -1)))
