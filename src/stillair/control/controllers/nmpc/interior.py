"""Input bounds for the Riccati recursion, by Mehrotra's interior point method.

Every iterate is strictly inside the bounds, so the iterations may be cut short.
"""

from dataclasses import dataclass, replace

import casadi as ca
import numpy as np

from stillair.control.controllers.nmpc.quadratic import QuadraticProgram, Solve, Stage
from stillair.control.controllers.nmpc.riccati import Riccati
from stillair.kernel import Index, repeat_while, scan, scratch, select, when
from stillair.model.rotation import clip

MAX_ITERATIONS = 100
START_MARGIN = 0.15  # of an input's range: the first iterate keeps this far from the bounds
MIN_SLACK = 3e-6  # float32 cannot steer an input closer to its bound than this
TOLERANCE = 5e-5  # of full thrust
BOUNDARY_FRACTION = 0.995  # of the way to a bound that one iteration may go


@dataclass(frozen=True)
class _Progress:
    complementarity: ca.SX  # the mean product of slack and multiplier
    change: ca.SX  # the largest change of an input that the last iteration asked for
    iterations: ca.SX


@dataclass(frozen=True)
class _Solving:
    begun: ca.SX  # whether the pass without bounds is done
    progress: _Progress
    unbounded: ca.SX  # that pass's first inputs
    gain: ca.SX  # and their gain


def _both(change: ca.SX) -> ca.SX:
    """Map a change of the inputs to that of the slacks: lower bounds, then upper."""
    return ca.vertcat(change, -change)


def _net(by_bound: ca.SX) -> ca.SX:
    """Apply the transpose of `_both`."""
    lower, upper = ca.vertsplit(by_bound, by_bound.numel() // 2)
    return lower - upper


def _slacks(stage: Stage, inputs: ca.SX) -> ca.SX:
    return ca.fmax(ca.vertcat(inputs - stage.lower, stage.upper - inputs), MIN_SLACK / 100)


class _InteriorPoint:
    def __init__(self, riccati: Riccati) -> None:
        self.riccati, self.qp = riccati, riccati.qp
        stages, inputs = self.qp.stages, self.qp.inputs
        self.bounds = 2 * inputs * stages
        self.multipliers = scratch("qp_multipliers", np.zeros(2 * inputs), stages)
        self.targets = scratch("qp_targets", np.zeros(2 * inputs), stages)
        self.direction = scratch("qp_direction", np.zeros(inputs), stages)

    def _point(self, row: Index) -> tuple[ca.SX, ca.SX, ca.SX]:
        inputs = self.qp.solution.load(row)
        return inputs, _slacks(self.qp.load(row), inputs), self.multipliers.load(row)

    def start(self, complementarity: ca.SX) -> _Progress:
        """Begin at the old plan, moved inside the bounds, with all products equal."""

        def one(_: None, row: Index) -> None:
            stage = self.qp.load(row)
            margin = START_MARGIN * (stage.upper - stage.lower)
            inputs = clip(ca.SX.zeros(self.qp.inputs), stage.lower + margin, stage.upper - margin)
            self.qp.solution.store(inputs, row)
            self.multipliers.store(complementarity / _slacks(stage, inputs), row)

        scan(one, None, self.qp.stages)
        return _Progress(complementarity, np.inf, 0.0)

    def barrier(self, row: Index) -> tuple[ca.SX, ca.SX]:
        """Return what the bounds add to a stage's input Hessian's diagonal, and to its gradient."""
        inputs, slacks, multipliers = self._point(row)
        stiffness = ca.sum2(ca.reshape(multipliers / slacks, -1, 2))
        return stiffness, -stiffness * inputs

    def _predict(self, mean: ca.SX) -> ca.SX:
        """Take the Newton direction toward zero products, and return the product to aim for."""

        def visit(totals: tuple[ca.SX, ca.SX], row: Index, wanted: ca.SX) -> tuple[ca.SX, ca.SX]:
            inputs, slacks, multipliers = self._point(row)
            self.direction.store(wanted - inputs, row)
            relative = _both(wanted - inputs) / slacks  # The multipliers' is -1 minus this.
            reach = ca.mmax(ca.vertcat(totals[0], -relative, 1 + relative))
            return reach, totals[1] - ca.dot(slacks * multipliers, relative * (1 + relative))

        reach, second_order = self.riccati.forward(visit, (1.0, 0.0), gaps=True)
        reached = (1 - 1 / reach) * mean + second_order / (reach**2 * self.bounds)
        return mean * clip(reached / mean, 0, 1) ** 3

    def _multiplier_change(self, row: Index, direction: ca.SX) -> ca.SX:
        _, slacks, multipliers = self._point(row)
        return (self.targets.load(row) - multipliers * _both(direction)) / slacks - multipliers

    def iterate(self, progress: _Progress) -> _Progress:
        """Take one predictor and corrector step, on factors that include the `barrier`."""
        aim = self._predict(progress.complementarity)

        def correction(row: Index) -> ca.SX:
            _, slacks, multipliers = self._point(row)
            relative = _both(self.direction.load(row)) / slacks
            target = ca.fmax(aim, MIN_SLACK * multipliers)
            target += slacks * multipliers * relative * (1 + relative)
            self.targets.store(target, row)
            return -_net(target / slacks)

        def visit(most: tuple[ca.SX, ca.SX], row: Index, extra: ca.SX) -> tuple[ca.SX, ca.SX]:
            _, slacks, multipliers = self._point(row)
            direction = self.direction.load(row) + extra
            self.direction.store(direction, row)
            shrink = -ca.vertcat(
                _both(direction) / slacks, self._multiplier_change(row, direction) / multipliers
            )
            return ca.fmax(most[0], ca.mmax(shrink)), ca.fmax(most[1], ca.norm_inf(direction))

        self.riccati.resolve(correction)
        reach, change = self.riccati.forward(visit, (BOUNDARY_FRACTION, 0.0), gaps=False)
        length = BOUNDARY_FRACTION / reach

        def move(total: ca.SX, row: Index) -> ca.SX:
            inputs, _, multipliers = self._point(row)
            direction = self.direction.load(row)
            multipliers += length * self._multiplier_change(row, direction)
            inputs += length * direction
            self.qp.solution.store(inputs, row)
            self.multipliers.store(multipliers, row)
            return total + ca.dot(_slacks(self.qp.load(row), inputs), multipliers)

        total = scan(move, 0.0, self.qp.stages)
        return _Progress(total / self.bounds, change, progress.iterations + 1)


def solve(qp: QuadraticProgram, max_iterations: ca.SX) -> Solve:
    """Fill `qp.solution`, in at most `max_iterations` of the interior point method.

    One Riccati pass is the whole solve when it breaks no bound. A failure leaves NaN.
    """
    riccati = Riccati(qp)
    method, zeros = _InteriorPoint(riccati), ca.SX.zeros(qp.inputs)

    def keep(violation: ca.SX, row: Index, inputs: ca.SX) -> ca.SX:
        stage = qp.load(row)
        qp.solution.store(inputs, row)
        beyond = ca.fmax(ca.fmax(stage.lower - inputs, inputs - stage.upper), 0)
        return violation + ca.dot(beyond, riccati.factors.load(row).pivots)

    def without_bounds(blank: _Solving) -> _Solving:
        # About the sum of the multipliers that would hold the inputs at their bounds.
        violation = riccati.forward(keep, 0.0, gaps=True)
        unbounded, gain = qp.solution.load(0), riccati.factors.load(0).gain
        mean = 3 * violation / method.bounds
        progress = when(violation > 0, lambda _: method.start(mean), blank.progress)
        return _Solving(1.0, progress, unbounded, gain)

    def one_pass(last: _Solving) -> _Solving:
        # The factorisation is most of the solver's code, so both kinds of pass share one copy.
        riccati.factorise(lambda row: select(last.begun, method.barrier(row), (zeros, zeros)))
        progress = when(last.begun, method.iterate, last.progress)
        return when(ca.logic_not(last.begun), without_bounds, replace(last, progress=progress))

    def unfinished(last: _Solving) -> ca.SX:
        progress = last.progress
        going = ca.logic_and(progress.change > TOLERANCE, progress.iterations < max_iterations)
        return ca.logic_or(ca.logic_not(last.begun), going)

    blank = _Solving(0.0, _Progress(0.0, 0.0, 0.0), zeros, np.zeros((qp.inputs, qp.states)))
    done = repeat_while(unfinished, one_pass, blank, 1 + MAX_ITERATIONS)
    return Solve(done.progress.iterations, done.unbounded - qp.solution.load(0), done.gain)
