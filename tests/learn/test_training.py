from dataclasses import replace

import jax
import numpy as np
import optax
import pytest
from support import make_vehicle

import stillair
from stillair import kernel as k
from stillair.control.controllers.learned import networks
from stillair.control.controllers.learned.rl import Rl
from stillair.control.ready import ReadyController
from stillair.learn import training
from stillair.learn.first_weights import random_network
from stillair.learn.in_jax import IN_JAX
from stillair.learn.tasks import hovering
from stillair.learn.trainers.policy import adjoint, backprop


@pytest.mark.parametrize(
    "sent",
    [{"physics": "basic"}, pytest.param({"command": "rates", "rate": 50}, marks=pytest.mark.slow)],
)
def test_the_adjoint_is_the_gradient_of_the_episodes_cost(sent):
    policy = stillair.train("rl", **sent)
    law, problem, shape = backprop.make_problem(policy)
    kernel = k.build(lambda: adjoint.program(law, problem, shape, discount=1.0), k.DOUBLE)
    call = k.Call(kernel, 12).set(problem=problem)
    weights = k.pack_layers(policy.parameters)
    direction = np.random.default_rng(0).normal(size=len(weights))

    def cost(step):
        return (
            call.set(problem_layers=weights + step * direction)
            .run()
            .fields("episode")["cost"][:, 0]
        )

    differences = (cost(1e-9) - cost(-1e-9)) / 2e-9
    np.testing.assert_allclose(call.get("gradient")[..., 0] @ direction, differences, rtol=1e-3)


def test_the_actor_and_its_gradient_agree_with_jax():
    rng = np.random.default_rng(0)
    free, basis = random_network(rng, [5, 8, 8, 4]), rng.normal(size=(4, 6))

    def in_jax(free):
        last = free[2][:-1] @ basis
        action = networks.hidden(free, np.zeros(5), IN_JAX) @ last
        return [free[0], free[1], jax.numpy.vstack([last, -action])]

    matrices, pull = jax.vjp(in_jax, free)
    by_actor = [rng.normal(size=matrix.shape).astype(np.float32) for matrix in matrices]
    ours = backprop.actor(free, basis) + backprop.by_free(free, basis, by_actor)
    for matrix, expected in zip(ours, matrices + pull(by_actor)[0], strict=True):
        np.testing.assert_allclose(matrix, expected, atol=1e-5)


def test_adam_agrees_with_optax(monkeypatch):
    monkeypatch.setattr(backprop, "ROUNDS", 60)
    theirs = optax.adam(optax.warmup_cosine_decay_schedule(1e-3, 1e-2, 3, 60, 1e-4), b2=0.99)
    ours, state, update = backprop.Adam(), theirs.init(np.zeros(3)), jax.jit(theirs.update)
    for gradient in np.random.default_rng(0).normal(size=(60, 3)):
        change, state = update(gradient, state)
        np.testing.assert_allclose(ours.change(gradient), change, rtol=1e-3, atol=1e-8)


def test_a_seed_fixes_the_weights_whatever_the_threads(monkeypatch):
    monkeypatch.setattr(backprop, "ROUNDS", 30)
    job = ReadyController(Rl(), stillair.load_vehicle(), 100, {})
    one, four, other = (
        backprop.train(replace(job, seed=seed), threads, lambda _: None).weights["mean"]
        for seed, threads in [(3, 1), (3, 4), (4, 1)]
    )
    np.testing.assert_array_equal(one, four)
    assert not np.array_equal(one, other)


def test_a_policy_that_fails_its_check_is_neither_saved_nor_cached(
    monkeypatch, tmp_path, cache_without_results
):
    monkeypatch.setattr(backprop, "ROUNDS", 5)
    with pytest.raises(stillair.JobError, match="failed its check"):
        stillair.train("dcrl", seed=99, out=tmp_path / "bad.safetensors")
    assert not list(tmp_path.iterdir())
    assert not list(cache_without_results.glob("policies/*"))


def test_the_cache_goes_by_numbers_and_survives_damage(monkeypatch, request):
    policy, trainings = stillair.train("rl"), []
    folder = request.getfixturevalue("cache_without_results")
    monkeypatch.setattr("stillair.learn.cache.build", lambda program: None)  # Nothing is flown.
    monkeypatch.setattr(training, "run_training", lambda *job: trainings.append(job) or policy)
    stillair.train("rl", vehicle=make_vehicle(name="a"))
    stillair.train("dcrl", vehicle=make_vehicle(name="renamed"), settings={"force_bandwidth": 3})
    assert len(trainings) == 1
    (entry,) = folder.glob("policies/*")
    entry.write_bytes(entry.read_bytes()[:-4] + b"junk")
    weights = stillair.train("rl", vehicle=make_vehicle()).weights
    np.testing.assert_array_equal(weights["mean"], policy.weights["mean"])
    assert len(trainings) == 2
    stillair.train("rl", vehicle=make_vehicle(mass=1.21))
    for change in [{"rate": 200}, {"recipe": "paper"}, {"seed": 1}, {"physics": "basic"}]:
        stillair.train("rl", vehicle=make_vehicle(), **change)
    for settings in [{}, {"position_weight": 2}]:
        stillair.train("nmpc-td3", vehicle=make_vehicle(), settings=settings)
    assert len(trainings) == 9


def test_training_covers_the_vehicles_stated_uncertainty():
    vehicle = make_vehicle(motor_lag=0.04, uncertainty={"mass": 0.12, "delay": 0.03})
    task = hovering.robust_task(vehicle, 100, 0.01, "full")
    assert task.ranges["mass"] == pytest.approx((0.8 * vehicle.mass, 1.2 * vehicle.mass))
    assert task.ranges["delay"][1] == pytest.approx(0.06)
