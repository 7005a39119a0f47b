"""The array operations over which networks are written, and the kernel's version of them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import casadi as ca

from stillair.kernel import call, dense


@dataclass(frozen=True)
class Operations:
    """A vector of features is a column in the kernel, and the last axis in JAX.

    A stack of tokens has one such vector for each token.
    """

    dense: Callable[[Any, Any], Any]  # layer, features or tokens
    relu: Callable[[Any], Any]
    sin: Callable[[Any], Any]
    cos: Callable[[Any], Any]
    tanh: Callable[[Any], Any]
    split: Callable[[Any, int], Any]  # the features, into equal parts
    take: Callable[[Any, slice], Any]  # some of the features
    join: Callable[[Any], Any]
    stack: Callable[[Any], Any]  # vectors into tokens
    unstack: Callable[[Any], Any]  # tokens into one long vector
    inner: Callable[[Any, Any], Any]  # for each token of the first, its product with each other
    softmax: Callable[[Any], Any]
    mix: Callable[[Any, Any], Any]  # for each vector of weights, that blend of the tokens
    leaf: Callable[..., Any]  # apply a function whose code many uses may share


def _softmax(scores: ca.SX) -> ca.SX:
    powers = [ca.exp(column - ca.mmax(column)) for column in ca.horzsplit(scores)]
    return ca.horzcat(*(column / ca.sum1(column) for column in powers))


IN_KERNEL = Operations(
    dense=lambda layer, x: ca.horzcat(*(dense(layer, column) for column in ca.horzsplit(x))),
    relu=lambda x: ca.if_else(x > 0, x, 0),
    sin=ca.sin,
    cos=ca.cos,
    tanh=ca.tanh,
    split=lambda x, parts: ca.vertsplit(x, x.shape[0] // parts),
    take=lambda x, span: x[span, :],
    join=ca.vcat,
    stack=ca.hcat,
    unstack=ca.vec,
    inner=lambda a, b: b.T @ a,
    softmax=_softmax,
    mix=lambda weights, tokens: tokens @ weights,
    leaf=call,
)
