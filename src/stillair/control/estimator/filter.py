"""An error-state Kalman filter whose fixes arrive one period after they were taken.

The filter stays at the instant of the fix that is on its way, and the IMU's increment since then
carries its estimate to the present. So a late fix is fused where it belongs.

The error is a column: position, velocity, attitude (world frame), the IMU's bias, the aid's drift.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import casadi as ca
import numpy as np

from stillair.control.estimator.covariance import Covariance
from stillair.control.estimator.inertial import Increment, LowPass, carry_forward, extend, smooth
from stillair.kernel import Index, tree_map, when
from stillair.model import imu, rotation
from stillair.model.aids import Aid, Fix
from stillair.model.dynamics import State
from stillair.model.sensors import Measurement

GATE = 30.0  # A sound reading of three numbers exceeds this once in 700,000 fixes.
MIN_NOISE = 0.25  # The level that the filter assumes at least, since its own model is not exact.


@dataclass(frozen=True)
class Belief:
    """The estimate at the instant of a fix. The state's rates are not estimated."""

    state: State
    bias: ca.SX  # of the IMU
    drift: ca.SX  # of the aid


@dataclass(frozen=True)
class EstimatorMemory:
    """The filter's memory, apart from its covariance."""

    belief: Belief
    increment: Increment  # since the belief's instant
    reading: ca.SX  # the IMU's last
    smoothed: LowPass


def displaced(state: State, error: ca.SX) -> State:
    """Shift a state by nine numbers: position, velocity and a small turn, in the world frame."""
    position, velocity, turn = ca.vertsplit(error, 3)
    attitude = rotation.turned(state.attitude, turn)
    return State(state.position + position, state.velocity + velocity, attitude, state.rates)


def _corrected(belief: Belief, error: ca.SX) -> Belief:
    state, bias, drift = ca.vertsplit(error, [0, 9, 15, error.numel()])
    return Belief(displaced(belief.state, state), belief.bias + bias, belief.drift + drift)


def _error(start: Belief, end: Belief) -> ca.SX:
    return ca.vertcat(
        end.state.position - start.state.position,
        end.state.velocity - start.state.velocity,
        rotation.turn_between(start.state.attitude, end.state.attitude),
        end.bias - start.bias,
        end.drift - start.drift,
    )


def _slope(function: Callable[[Belief], ca.SX], belief: Belief) -> ca.SX:
    """Differentiate a function of the belief by the belief's error."""
    error = ca.SX.sym("error", 15 + belief.drift.numel())
    slope = ca.jacobian(function(_corrected(belief, error)), error)
    return ca.sparsify(ca.substitute(slope, error, ca.SX.zeros(error.shape)))


@dataclass(frozen=True)
class Estimator:
    """The filter, tuned to its sensors. It sees their readings, never the truth."""

    aid: Aid
    noise: ca.SX  # level
    vibration: ca.SX  # level
    tick: ca.SX  # s between the IMU's readings

    @property
    def _level(self) -> ca.SX:
        return ca.fmax(self.noise, MIN_NOISE)

    def start(self, aligned: State, reading: ca.SX) -> EstimatorMemory:
        """Begin from a first estimate and a first reading, with no bias or drift known."""
        belief = Belief(aligned, ca.SX.zeros(6), ca.SX.zeros(len(self.aid.first_drift)))
        smoothed = LowPass(reading, ca.SX.zeros(6))
        return EstimatorMemory(belief, tree_map(ca.SX, Increment()), reading, smoothed)

    def take_reading(self, memory: EstimatorMemory, reading: ca.SX) -> EstimatorMemory:
        """Take in the IMU's reading at the end of a tick."""
        mean = (memory.reading + reading) / 2
        increment = extend(memory.increment, mean, self.tick)
        smoothed = smooth(memory.smoothed, mean, self.tick)
        return EstimatorMemory(memory.belief, increment, reading, smoothed)

    def take_fix(self, memory: EstimatorMemory, fix: Fix, first: Index) -> EstimatorMemory:
        """Fuse the fix that was taken at the belief's instant, then move the belief to now."""
        deviations = np.concatenate([self.aid.alignment, imu.BIAS, self.aid.first_drift])
        covariance = Covariance(len(deviations))
        when(first, lambda _: covariance.reset(self._level * ca.DM(deviations)), None)
        belief = memory.belief
        for name in fix.readings:
            belief = self._fuse(belief, covariance, fix, name)
        belief = self._predict(belief, covariance, memory.increment)
        return replace(memory, belief=belief, increment=tree_map(ca.SX, Increment()))

    def _fuse(self, belief: Belief, covariance: Covariance, fix: Fix, name: str) -> Belief:
        def residual(belief: Belief) -> ca.SX:
            return self.aid.residuals(fix.readings, belief.state, belief.drift)[name]

        correction = covariance.update(
            residual(belief),
            -_slope(residual, belief),
            self._level * ca.DM(self.aid.noise[name]),
            fix.valid[name],
            GATE if name in self.aid.gated else math.inf,
        )
        return _corrected(belief, correction)

    def _predict(self, belief: Belief, covariance: Covariance, increment: Increment) -> Belief:
        time = increment.time

        def moved(belief: Belief) -> Belief:
            return Belief(
                carry_forward(belief.state, belief.bias, increment),
                imu.bias_step(belief.bias, time)[0],
                self.aid.drift_step(belief.drift, time)[0],
            )

        accel, gyro = ca.vertsplit(imu.white_density(self._level, self.vibration) ** 2, 3)
        walk = ca.blockcat([[time**3 / 3, time**2 / 2], [time**2 / 2, time]])
        kicks = imu.bias_step(belief.bias, time)[1], self.aid.drift_step(belief.drift, time)[1]
        noise = ca.diagcat(
            ca.kron(walk, ca.diag(accel)),
            ca.diag(gyro * time),
            ca.diag((self._level * ca.vertcat(*kicks)) ** 2),
        )
        following = moved(belief)
        covariance.predict(_slope(lambda near: _error(following, moved(near)), belief), noise)
        return following

    def estimate(self, memory: EstimatorMemory) -> Measurement:
        """Return the present state. Its rates and the accelerometer are smoothed, less bias."""
        belief = memory.belief
        accel, rates = ca.vertsplit(memory.smoothed.value - belief.bias, 3)
        state = carry_forward(belief.state, belief.bias, memory.increment)
        return Measurement(replace(state, rates=rates), accel)
