"""Putting the drag that the Crazyflie's Kalman filter ignores back into its estimate.

In wind that filter sees a tilt with no acceleration to match. Given poses, its position and
velocity then run upwind of the truth. Given only positions, its attitude goes wrong instead.

A controller cannot see the fixes, but each one leaves two traces. The position moves by the
filter's gain times its distance from the fix, and the position's variance falls by that same gain.
So this observer can follow the fixes themselves, on all three axes of the accelerometer.
"""

from dataclasses import dataclass, replace

import casadi as ca

from stillair.estimation.crazyflie_filter import Variances
from stillair.kernel import all_of, select
from stillair.model import rotation
from stillair.model.dynamics import State
from stillair.model.sensors.ideal import Measurement
from stillair.model.vehicle import GRAVITY

# Between the errors of position and velocity in a settled filter: from 0.71 for poses, to 0.82.
CORRELATION = 0.73
QUICKNESS = 2.0  # the observer's gain on position over the filter's
MAX_BANDWIDTH = 6.0  # rad/s
MIN_BANDWIDTH = 0.5  # rad/s; a filter that is slower has no fixes of position, as on optical flow
MAX_PULL = 0.15  # m in one step; more is a jump, which is passed on whole
MAX_OFFSET = 2.0  # m between the filter and the observer
MAX_MISSED = 0.7 * GRAVITY  # m/s^2


@dataclass(frozen=True)
class Correction:
    """The observer's memory. All zeros mean that it starts afresh."""

    position_offset: ca.SX  # m, from the filter's estimate to the observer's
    velocity: ca.SX  # m/s
    missed: ca.SX  # m/s^2, world: acceleration that a wrong tilt or the accelerometer's bias hides
    acceleration: ca.SX  # m/s^2, world, as measured at the last step
    filter_position: ca.SX  # m, at the last step
    filter_velocity: ca.SX  # m/s
    variances: Variances

    @classmethod
    def blank(cls) -> Correction:
        """Return a memory that starts afresh."""
        zero = ca.SX.zeros(3)
        return cls(zero, zero, zero, zero, zero, zero, Variances(ca.SX(0), ca.SX(0)))

    def applied(self, state: State) -> State:
        """Correct the filter's `state`. Position and velocity are those of the last step."""
        tilt = ca.vertcat(-self.missed[1], self.missed[0], 0) / GRAVITY
        attitude = rotation.turned(state.attitude, tilt)
        position = self.filter_position + self.position_offset
        return State(position, self.velocity, attitude, state.rates)


def _gain(before: Variances, now: Variances, period: ca.SX) -> ca.SX:
    """Return the part of the way to its fixes that the filter has moved since the last step."""
    growth = 2 * CORRELATION * ca.sqrt(before.position * before.velocity) * period
    return rotation.clip(1 - now.position / (before.position + growth), 0, 1)


def correct(
    memory: Correction, estimate: Measurement, variances: Variances, period: ca.SX
) -> Correction:
    """Advance by one `period` [s], which must be that of the filter's predictions.

    Without fixes of position, it leaves the estimate as it is.
    """
    state = estimate.state
    acceleration = rotation.matrix(state.attitude) @ estimate.accel - ca.DM([0, 0, GRAVITY])
    zero = ca.SX.zeros(3)
    afresh = Correction(
        zero, state.velocity, zero, acceleration, state.position, state.velocity, variances
    )

    velocity = memory.velocity + period * ((memory.acceleration + acceleration) / 2 + memory.missed)
    coasted = period * (memory.filter_velocity + period / 2 * acceleration)
    corrected = state.position - memory.filter_position - coasted
    offset = memory.position_offset + period * (memory.velocity + velocity) / 2 - coasted
    # The filter's gain times the distance from the observer to the fix.
    pull = corrected - _gain(memory.variances, variances, period) * offset
    jumped = ca.sumsqr(pull) > MAX_PULL**2
    pull, offset = select(jumped, (zero, memory.position_offset), (pull, offset - corrected))

    # Its three poles are a Butterworth filter's, and follow the quality of the fixes.
    own = CORRELATION * ca.sqrt(variances.velocity / variances.position)
    bandwidth = ca.fmin(QUICKNESS * own, MAX_BANDWIDTH)
    step = bandwidth / own * pull
    tracked = replace(
        afresh,
        position_offset=offset + step,
        velocity=velocity + bandwidth * step,
        missed=rotation.clip_length(memory.missed + bandwidth**2 / 2 * step, MAX_MISSED),
    )
    sound = all_of(  # A NaN compares false.
        memory.variances.position > 0,
        own > MIN_BANDWIDTH,
        ca.sumsqr(tracked.position_offset) < MAX_OFFSET**2,
    )
    return select(sound, tracked, afresh)
