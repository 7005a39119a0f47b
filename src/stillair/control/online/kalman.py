"""A small extended Kalman filter, whose covariance is part of a controller's memory."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Generic

import casadi as ca
import numpy as np

from stillair.kernel import flatten, tree_map, unflatten
from stillair.kernel.tree import Tree
from stillair.model.rotation import clip

MAX_SURPRISE = 5.0  # standard deviations; one reading counts as no more, whatever it says


@dataclass(frozen=True)
class Gaussian(Generic[Tree]):
    """An estimate, and the upper triangle of its covariance."""

    mean: Tree
    triangle: ca.SX

    @classmethod
    def of(cls, mean: Tree, covariance: ca.SX) -> "Gaussian[Tree]":
        """Keep half of the covariance, so that rounding cannot make it lopsided."""
        return cls(mean, ca.vertcat(*ca.triu(ca.densify(covariance)).nonzeros()))

    @property
    def covariance(self) -> ca.SX:
        """The whole matrix."""
        size = flatten(self.mean).numel()
        return ca.triu2symm(ca.SX(ca.Sparsity.upper(size), self.triangle))


@dataclass(frozen=True)
class Prior(Generic[Tree]):
    """What is known of each number of a filter's state without any reading."""

    first: Tree
    variances: Tree  # of `first`
    largest: Tree  # variances; without a cap, what a hover cannot show grows ever less certain
    wander: Tree  # the variance gained in a step
    lowest: Tree
    highest: Tree

    @classmethod
    def of(
        cls, *, deviations: Tree, largest: Tree, wander: Tree, rate: int, **values: Tree
    ) -> "Prior[Tree]":
        """Take standard deviations; for `wander`, those of a second's change."""
        return cls(
            variances=tree_map(np.square, deviations),
            largest=tree_map(np.square, largest),
            wander=tree_map(lambda deviation: deviation**2 / rate, wander),
            **values,
        )

    def start(self) -> Gaussian[Tree]:
        """Return the first estimate."""
        return Gaussian.of(self.first, ca.diag(flatten(self.variances)))

    def widened(self, belief: Gaussian[Tree], wander: Tree) -> Gaussian[Tree]:
        """Add a step of a random walk with these variances."""
        covariance = belief.covariance
        room = ca.fmax(flatten(self.largest) - ca.diag(covariance), 0)
        return Gaussian.of(belief.mean, covariance + ca.diag(ca.fmin(flatten(wander), room)))

    def bounded(self, belief: Gaussian[Tree]) -> Gaussian[Tree]:
        """Bring the estimate within its limits."""
        return replace(belief, mean=tree_map(clip, belief.mean, self.lowest, self.highest))


def _linearised(function: Callable[[Tree], Any], mean: Tree) -> list[ca.SX]:
    """Return a function's value, as a column, and its Jacobian at `mean`."""
    point = flatten(mean)
    symbols = ca.SX.sym("point", point.numel())
    value = flatten(function(unflatten(symbols, mean)))
    return ca.substitute([value, ca.jacobian(value, symbols)], [symbols], [point])


def predict(belief: Gaussian[Tree], step: Callable[[Tree], Tree]) -> Gaussian[Tree]:
    """Carry an estimate through `step`."""
    mean, slope = _linearised(step, belief.mean)
    return Gaussian.of(unflatten(mean, belief.mean), slope @ belief.covariance @ slope.T)


def update(
    belief: Gaussian[Tree], residual: Callable[[Tree], ca.SX], variances: ca.SX, valid: ca.SX = 1.0
) -> Gaussian[Tree]:
    """Take in a reading, if it is `valid`. At the true state, `residual` is white noise."""
    misses, slope = _linearised(residual, belief.mean)
    covariance = belief.covariance
    change = ca.SX.zeros(covariance.shape[0])
    for i in range(misses.numel()):
        shared = covariance @ slope[i, :].T
        scale = valid / ca.sqrt(ca.fmax(slope[i, :] @ shared, 0) + variances[i])
        gain = shared * scale
        surprise = scale * (misses[i] + slope[i, :] @ change)
        change -= gain * clip(surprise, -MAX_SURPRISE, MAX_SURPRISE)
        covariance = ca.triu2symm(ca.triu(covariance - gain @ gain.T))
    return Gaussian.of(unflatten(flatten(belief.mean) + change, belief.mean), covariance)
