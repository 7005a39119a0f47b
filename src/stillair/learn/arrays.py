"""Networks on the JAX side: their operations, and their first weights."""

import itertools
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np

from stillair.control.operations import Operations

IN_JAX = Operations(
    dense=lambda matrix, x: x @ matrix[:-1] + matrix[-1],
    relu=jax.nn.relu,
    sin=jnp.sin,
    cos=jnp.cos,
    tanh=jnp.tanh,
    split=lambda x, parts: jnp.split(x, parts, axis=-1),
    take=lambda x, span: x[..., span],
    join=lambda parts: jnp.concatenate(parts, axis=-1),
    stack=lambda tokens: jnp.stack(tokens, axis=-2),
    unstack=lambda tokens: tokens.reshape(*tokens.shape[:-2], -1),
    # Products this small run faster as elementwise work than as batched matrix products.
    inner=lambda a, b: jnp.sum(a[..., :, None, :] * b[..., None, :, :], axis=-1),
    softmax=jax.nn.softmax,
    mix=lambda weights, tokens: jnp.sum(weights[..., None] * tokens[..., None, :, :], axis=-2),
    leaf=lambda function, *arguments: function(*arguments),
)


def random_layer(rng: np.random.Generator, inputs: int, outputs: int, gain: float) -> np.ndarray:
    """Draw a layer's matrix, bias included, with a deviation of `gain` / sqrt(`inputs`)."""
    return rng.normal(0, gain / np.sqrt(inputs), (inputs + 1, outputs)).astype(np.float32)


def random_network(rng: np.random.Generator, sizes: Sequence[int]) -> list[np.ndarray]:
    """Draw two ReLU layers and a last layer whose output starts near zero."""
    pairs = zip(itertools.pairwise(sizes), (1.0, np.sqrt(2), 0.05), strict=True)
    return [random_layer(rng, inputs, outputs, gain) for (inputs, outputs), gain in pairs]
