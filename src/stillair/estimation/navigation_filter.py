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

from stillair.estimation.covariance import Covariance
from stillair.estimation.inertial import Increment, carry_forward, extend
from stillair.estimation.weighting import Weighting
from stillair.kernel import Index, lane_output, tree_map, when
from stillair.model import rotation
from stillair.model.dynamics import State
from stillair.model.sensors import imu
from stillair.model.sensors.aids import Aid, Fix
from stillair.model.sensors.ideal import Measurement
from stillair.model.sensors.satellites import Receiver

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
    correction: ca.SX  # what fixes did to the state and is yet to be let in, as nine numbers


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
    """The filter. It is tuned to its sensors or as an autopilot is, and never sees the truth."""

    aid: Aid
    noise: ca.SX  # level
    vibration: ca.SX  # level
    tick: ca.SX  # s between the IMU's readings
    period: ca.SX  # s between fixes
    weighting: Weighting | None = None  # an autopilot's, for a satellite receiver

    @property
    def _level(self) -> ca.SX:
        return ca.fmax(self.noise, MIN_NOISE)

    @property
    def _receiver(self) -> Receiver:
        assert isinstance(self.aid, Receiver)
        return self.aid

    @property
    def _kept(self) -> ca.SX | None:
        """The share of a correction that is still held back at the next fix, if any is."""
        lateness = self.weighting and self.weighting.lateness
        return None if lateness is None else ca.exp(-self.period / lateness)

    def start(self, aligned: State) -> EstimatorMemory:
        """Begin from a settled estimate, with no bias or drift known."""
        belief = Belief(aligned, ca.SX.zeros(6), ca.SX.zeros(len(self.aid.first_drift)))
        return EstimatorMemory(belief, tree_map(ca.SX, Increment()), ca.SX.zeros(9))

    def take_reading(self, memory: EstimatorMemory, mean: ca.SX) -> EstimatorMemory:
        """Take in the IMU's mean reading over a tick."""
        return replace(memory, increment=extend(memory.increment, mean, self.tick))

    def take_fix(self, memory: EstimatorMemory, fix: Fix, first: Index) -> EstimatorMemory:
        """Fuse the fix that was taken at the belief's instant, then move the belief to now."""
        known = np.concatenate([self.aid.alignment, imu.BIAS, self.aid.first_drift])
        deviations = self._level * ca.DM(known)
        if self.weighting:
            deviations[9:] = self.weighting.first_deviations(self._receiver)
        covariance = Covariance(lane_output("covariance", 0.0, len(known) ** 2))
        when(first, lambda _: covariance.reset(deviations), None)
        belief = memory.belief
        for name in fix.readings:
            belief = self._fuse(belief, covariance, fix, name)
        belief = self._predict(belief, covariance, memory.increment)
        correction = _error(self._moved(memory.belief, memory.increment), belief)[:9]
        if (kept := self._kept) is not None:
            waiting = kept * memory.correction
            correction += waiting + ca.vertcat(self.period * waiting[3:6], ca.SX.zeros(6))
        increment = tree_map(ca.SX, Increment())
        return replace(memory, belief=belief, increment=increment, correction=correction)

    def _fuse(self, belief: Belief, covariance: Covariance, fix: Fix, name: str) -> Belief:
        def residual(belief: Belief) -> ca.SX:
            return self.aid.residuals(fix.readings, belief.state, belief.drift)[name]

        noise = self._level * ca.DM(self.aid.noise[name])
        correction = covariance.update(
            residual(belief),
            -_slope(residual, belief),
            self.weighting.noise(self._receiver, self.period)[name] if self.weighting else noise,
            fix.valid[name],
            GATE if name in self.aid.gated else math.inf,
        )
        return _corrected(belief, correction)

    def _moved(self, belief: Belief, increment: Increment) -> Belief:
        return Belief(
            carry_forward(belief.state, belief.bias, increment),
            imu.bias_step(belief.bias, self.period)[0],
            self.aid.drift_step(belief.drift, self.period)[0],
        )

    def _predict(self, belief: Belief, covariance: Covariance, increment: Increment) -> Belief:
        time = self.period
        if self.weighting:
            density, kicks = self.weighting.imu, self.weighting.kicks(self._receiver, time)
        else:
            density = imu.white_density(self._level, self.vibration)
            bias, drift = imu.bias_step(belief.bias, time), self.aid.drift_step(belief.drift, time)
            kicks = self._level * ca.vertcat(bias[1], drift[1])
        accel, gyro = ca.vertsplit(density**2, 3)
        walk = ca.blockcat([[time**3 / 3, time**2 / 2], [time**2 / 2, time]])
        noise = ca.diagcat(ca.kron(walk, ca.diag(accel)), ca.diag(gyro * time), ca.diag(kicks**2))
        following = self._moved(belief, increment)
        transition = _slope(lambda near: _error(following, self._moved(near, increment)), belief)
        covariance.predict(transition, noise)
        return following

    def estimate(self, memory: EstimatorMemory, filtered: ca.SX) -> Measurement:
        """Return the present state, with the IMU's `filtered` reading less its bias.

        A fix's correction is let in over the time until the next, so that it kicks no motor.
        """
        belief, increment = memory.belief, memory.increment
        state = carry_forward(belief.state, belief.bias, increment)
        let_in = increment.time / self.period * (1 if self._kept is None else 1 - self._kept)
        state = displaced(state, (let_in - 1) * memory.correction)
        accel, rates = ca.vertsplit(filtered - belief.bias, 3)
        return Measurement(replace(state, rates=rates), accel)
