"""The default recipe for `rl`: Adam on exact gradients through the closed loop."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from stillair.base.chunks import available_cores, run_chunks, split
from stillair.control import networks
from stillair.control.agility import agility
from stillair.control.dcrl import Dcrl
from stillair.control.guard import guard_parameters
from stillair.control.ready import resolve_settings
from stillair.control.rl import LAYER_NAMES, thrust_span
from stillair.kernel import Call, build, shapes
from stillair.learn import adjoint
from stillair.learn.arrays import IN_JAX, random_network
from stillair.learn.outcome import Outcome
from stillair.model.vehicle import Vehicle
from stillair.sim import tasks

ROUNDS = 2000
EPISODES = 64  # in a round
LEARNING_RATE = 0.01
MAX_INFLUENCE = 3  # An episode's gradient counts for at most this many times the median one.


def make_problem(vehicle: Vehicle, rate: int) -> tuple[adjoint.Problem, tasks.LoopShape]:
    """Set up the task and `dcrl`, with zeros in place of the weights."""
    law, period = Dcrl(), tasks.training_period(vehicle, rate)
    settings = resolve_settings(law, vehicle, rate, {})
    blank = {name: np.zeros(shape) for name, shape in law.weight_shapes(vehicle).items()}
    inner = law.prepare_at(vehicle, settings, rate, blank, period)
    task = tasks.robust_task(vehicle, rate, period)
    shape = tasks.LoopShape.of(task, 1, len(law.lookahead(settings)))
    return adjoint.Problem(task, guard_parameters(inner, vehicle)), shape


def _wrench_basis(vehicle: Vehicle, rate: int) -> np.ndarray:
    """Map thrust, roll, pitch and yaw, each in a size that suits the vehicle, to actions."""
    quick = agility(vehicle, rate)
    response = np.array([quick.response, quick.response, quick.yaw_response])
    torque = vehicle.inertia * np.minimum(0.12 / response**2, quick.angular_acceleration)
    return (vehicle.allocation * [vehicle.weight / 2, *torque]).T / thrust_span(vehicle)


def _actor(free: list[Any], basis: Any) -> list[Any]:
    """Turn the optimiser's variables into the actor's matrices.

    The last layer is learned in the wrench basis, where it is well conditioned. Its bias is not
    free: it makes the action zero at the target, so the policy has no offset.
    """
    last = free[2][:-1] @ basis
    at_target = networks.hidden(free, jnp.zeros(len(free[0]) - 1), IN_JAX) @ last
    return [free[0], free[1], jnp.vstack([last, -at_target])]


def _flat_actor(free: list[Any], basis: Any) -> Any:
    return jnp.concatenate([matrix.ravel() for matrix in _actor(free, basis)])


def _combine(gradients: np.ndarray) -> np.ndarray:
    """Average the episodes' gradients, so that none that exploded can steer the step."""
    sizes = np.sqrt(np.einsum("ij,ij->i", gradients, gradients, dtype=float))
    usable = np.isfinite(sizes) & (sizes > 0)
    if not usable.any():
        return np.zeros_like(gradients[0])
    typical = np.median(sizes[usable])
    weights = np.minimum(MAX_INFLUENCE / sizes[usable], 1 / typical) / len(sizes)
    return np.einsum("i,ij->j", weights.astype(np.float32), gradients[usable])


_OPTIMISER = optax.adam(
    optax.warmup_cosine_decay_schedule(
        LEARNING_RATE / 10, LEARNING_RATE, ROUNDS // 20, ROUNDS, LEARNING_RATE / 100
    ),
    b2=0.99,
)


@jax.jit
def _update(free: list[Any], state: Any, gradient: Any, basis: Any) -> tuple[Any, Any, Any]:
    (by_free,) = jax.vjp(partial(_flat_actor, basis=basis), free)[1](gradient)
    change, state = _OPTIMISER.update(by_free, state)
    free = optax.apply_updates(free, change)
    return free, state, _flat_actor(free, basis)


def train(
    vehicle: Vehicle, rate: int, seed: int, threads: int | None, advance: Callable[[int], None]
) -> Outcome:
    """Train the actor for `ROUNDS` rounds. The result does not depend on `threads`."""
    problem, shape = make_problem(vehicle, rate)
    kernel = build(lambda: adjoint.program(problem, shape), (shapes(problem), shape))
    lanes = kernel.target.lanes
    pieces = split(EPISODES, lanes * max(EPISODES // lanes // (threads or available_cores()), 1))
    calls = [Call(kernel, len(piece)) for piece in pieces]
    for call in calls:
        call.set(problem=problem, seed=tasks.TRAINING_SEEDS + seed)

    layers = Dcrl().weight_shapes(vehicle)
    sizes = [rows - 1 for rows, _ in layers.values()]
    free = random_network(np.random.default_rng(seed), [*sizes, 4])
    basis = _wrench_basis(vehicle, rate).astype(np.float32)
    state = jax.jit(_OPTIMISER.init)(free)
    gradient = np.zeros(sum(rows * columns for rows, columns in layers.values()), np.float32)
    errors = []
    for first_run in range(0, ROUNDS * EPISODES, EPISODES):
        free, state, flat = _update(free, state, gradient, basis)
        weights = np.asarray(flat)
        for piece, call in zip(pieces, calls, strict=True):
            call.set(problem_layers=weights, first_run=first_run + piece.start)
        flown = list(run_chunks(lambda call: call.run().get("gradient")[..., 0], calls, threads))
        gradient = _combine(np.concatenate(flown))
        errors.append(np.concatenate([call.fields("episode")["error"] for call in calls]))
        advance(1)

    ends = np.cumsum([rows * columns for rows, columns in layers.values()])
    matrices = (
        part.reshape(size)
        for part, size in zip(np.split(weights, ends), layers.values(), strict=False)
    )
    return Outcome(dict(zip(LAYER_NAMES, matrices, strict=True)), np.reshape(errors, (ROUNDS, -1)))
