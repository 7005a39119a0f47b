"""The array operations over which networks are written, in JAX."""

import jax
import jax.numpy as jnp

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
