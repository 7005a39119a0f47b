"""Telling when the vehicle leaves the ground, and when it has landed.

An impact can leave the estimated height and climb wrong for seconds, so a landing is told by the
accelerometer. When something other than the rotors seems to carry a descending vehicle, the bridge
*unloads* the rotors: it keeps their thrust under what holds the vehicle up. On the ground that is
ever less, down to idle. In the air the vehicle starts to fall, and the ceiling is lifted at once.
"""

from dataclasses import dataclass, replace

import casadi as ca

from stillair.control.bridge.messages import LARGEST, Estimate, Goal, given
from stillair.kernel import all_of, select
from stillair.model import rotation
from stillair.model.vehicle import GRAVITY

TAKE_OFF_WISH = 0.05  # m above the vehicle, or m/s upward, that a goal must ask for
LIFT_OFF = 0.04  # m that it must rise under thrust
FALLING_SPEED = 0.4  # m/s
DESCENT_WISH = 0.02  # m below the vehicle, or m/s downward
SINKING_SPEED = 0.25  # m/s, from which a descent is taken to be in the air
SMOOTHING_TIME = 0.08  # s, against vibration
# The part of its weight that something else must carry to start the unloading. One foot carries
# little, but a vehicle that only holds its height in gusts should be left alone.
TOUCH_SUPPORT, TOUCH_SUPPORT_IN_HOLD = 0.2, 0.4
CLEAR_DESCENT_WISH = 0.1  # m or m/s, from which the first applies
JOLT = 0.3 * GRAVITY  # m/s^2 in a single reading that start it too, beyond the vibration
JOLT_OVER_VIBRATION = 4.0
VIBRATION_TIME = 1.0  # s over which that is measured
TOUCH_SPEED = 2.0  # m/s of estimated speed, above which it is not standing on anything
UNLOADED_FORCE = 0.7 * GRAVITY  # m/s^2 that the ceiling lets the accelerometer read
LOWEST_CEILING = 0.1  # of the way from idle to a hover
ALLOWED_FALL = 0.3  # m/s that it may gain downward while it is unloaded
MOST_REGAINED = 0.7  # m/s more that it may gain, if it has just lost as much
FORGETTING_TIME = 2.0  # s, of such a loss
RESTING_LIFT = 0.2  # of the way from idle to a hover
RESTING_FORCE = 0.85 * GRAVITY  # m/s^2
SETTLE_TIME = 0.25  # s at rest that count as a landing
HOVER_LEARNING_TIME = 3.0  # s
LEAST_HOVER_LIFT = 0.4 * GRAVITY  # m/s^2
NO_HEIGHT = -LARGEST  # stands for none, since the guard allows no NaN in a memory


@dataclass(frozen=True)
class Lift:
    """What the modelled rotors give, in m/s^2 along their shafts."""

    now: ca.SX
    idle: ca.SX


@dataclass(frozen=True)
class Ground:
    """What is known of the vehicle's contact with the ground."""

    landed: ca.SX
    height: ca.SX  # m, as the controller sees it
    felt: ca.SX = GRAVITY  # m/s^2 upward at the accelerometer, smoothed
    vibration: ca.SX = 0.0  # m/s^2 by which its readings differ from that, on average
    lifted: ca.SX = GRAVITY  # m/s^2 upward from the modelled rotors, smoothed alike
    hover_lift: ca.SX = GRAVITY  # m/s^2 of modelled lift that it truly takes to stay up
    unloading: ca.SX = 0.0  # whether the thrust has a ceiling
    fall: ca.SX = 0.0  # m/s gained downward since that began, less what it lost just before
    resting_time: ca.SX = 0.0  # s
    touchdown_goal: ca.SX = NO_HEIGHT  # m, the goal's height when it last touched

    @classmethod
    def first(cls, estimate: Estimate) -> Ground:
        """Begin with the autopilot's own view."""
        return cls(estimate.landed, estimate.state.position[2])

    @property
    def needed_lift(self) -> ca.SX:
        """The modelled lift [m/s^2] that would hold it up now.

        A surplus may come from strong rotors and a shortfall from free fall, so neither errs low.
        """
        surplus = self.felt - GRAVITY
        return self.lifted * GRAVITY / ca.fmax(self.felt, GRAVITY) - ca.fmin(surplus, 0)

    def above_idle(self, lift: Lift) -> ca.SX:
        """Return how much more lift [m/s^2] a hover takes than the idling rotors give."""
        return ca.fmax(self.hover_lift - lift.idle, LEAST_HOVER_LIFT / 2)

    def ceiling(self, lift: Lift) -> ca.SX:
        """Return the most lift [m/s^2] beyond idle that is allowed during the unloading."""
        lowest = LOWEST_CEILING * self.above_idle(lift)
        return ca.fmax(
            self.lifted - lift.idle + UNLOADED_FORCE - ca.fmin(self.felt, GRAVITY), lowest
        )


def _climb_wish(goal: Goal, estimate: Estimate) -> ca.SX:
    """Return how far [m] the goal asks to go up. A velocity counts for one second.

    A goal that moves down asks for a descent, even if the estimated height has drifted below it.
    """
    height, climb = goal.position[2], select(given(goal.velocity[2]), goal.velocity[2], 0)
    by_height = all_of(given(height), climb >= -DESCENT_WISH)
    return select(by_height, height - estimate.state.position[2], climb)


def wants_take_off(ground: Ground, estimate: Estimate, goal: Goal) -> ca.SX:
    """After a touch only a new wish lifts it, and not a drift of the estimated height."""
    last = ground.touchdown_goal
    same_goal = all_of(last > NO_HEIGHT, goal.position[2] < last + TAKE_OFF_WISH)
    return all_of(_climb_wish(goal, estimate) > TAKE_OFF_WISH, ca.logic_not(same_goal))


def _watch_for_lift_off(ground: Ground, estimate: Estimate, height: ca.SX, lift: Lift) -> Ground:
    driven = lift.now > GRAVITY / 2
    risen = all_of(driven, height - ground.height > LIFT_OFF)
    # Falling shows that it was no ground.
    falling = all_of(estimate.state.velocity[2] < -FALLING_SPEED, ground.felt < GRAVITY / 2)
    return replace(
        ground,
        landed=ca.logic_not(ca.logic_or(risen, falling)),
        height=select(driven, ground.height, height),
        lifted=ground.hover_lift,
        unloading=0.0,
    )


def _seems_to_touch(ground: Ground, wish: ca.SX, upward: ca.SX) -> ca.SX:
    support = 1 - ground.needed_lift / ground.hover_lift
    jolted = upward - ground.felt > JOLT + JOLT_OVER_VIBRATION * ground.vibration
    return select(
        wish < -CLEAR_DESCENT_WISH,
        ca.logic_or(jolted, support > TOUCH_SUPPORT),
        support > TOUCH_SUPPORT_IN_HOLD,
    )


def _learn_hover(ground: Ground, in_the_air: ca.SX, fell: ca.SX, period: ca.SX) -> ca.SX:
    """The rotors may be stronger than the vehicle file says, and a load or the wind may change."""
    gap = ground.needed_lift - ground.hover_lift
    # The ground can only lessen the lift that is needed.
    learns = all_of(ca.logic_or(in_the_air, gap > 0), ca.logic_not(ground.unloading))
    # A fall shows free air, or else a vehicle that rocks on its feet, so it is half believed.
    share = select(fell, 0.5, select(learns, period / HOVER_LEARNING_TIME, 0))
    return ca.fmax(ground.hover_lift + share * gap, LEAST_HOVER_LIFT)


def _watch_for_landing(
    ground: Ground, estimate: Estimate, goal: Goal, upward: ca.SX, lift: Lift, period: ca.SX
) -> Ground:
    velocity, wish = estimate.state.velocity, _climb_wish(goal, estimate)
    descending = wish < -DESCENT_WISH
    slow = ca.sumsqr(velocity) < TOUCH_SPEED**2
    touches = all_of(descending, slow, _seems_to_touch(ground, wish, upward))
    # The impact counts against the fall, so that a bounce does not pass for free air.
    fall = select(
        ground.unloading, ground.fall, ca.fmin(ground.fall, 0) * (1 - period / FORGETTING_TIME)
    )
    fall = ca.fmax(fall + period * (GRAVITY - upward), -MOST_REGAINED)
    fell = all_of(ground.unloading, fall > ALLOWED_FALL)
    called_off = ca.logic_or(fell, wants_take_off(ground, estimate, goal))
    unloading = select(ground.unloading, ca.logic_not(called_off), touches)

    unloaded = lift.now - lift.idle < RESTING_LIFT * ground.above_idle(lift)
    resting = all_of(unloading, unloaded, slow, ground.felt > RESTING_FORCE)
    resting_time = select(resting, ground.resting_time + period, 0)
    in_the_air = ca.logic_or(ca.logic_not(descending), velocity[2] < -SINKING_SPEED)
    goal_height = select(given(goal.position[2]), goal.position[2], NO_HEIGHT)
    touchdown_goal = select(descending, goal_height, ground.touchdown_goal)
    return replace(
        ground,
        landed=resting_time >= SETTLE_TIME,
        hover_lift=_learn_hover(ground, in_the_air, fell, period),
        unloading=unloading,
        fall=fall,
        resting_time=resting_time,
        touchdown_goal=select(unloading, touchdown_goal, NO_HEIGHT),
    )


def watch(
    ground: Ground, estimate: Estimate, goal: Goal, height: ca.SX, lift: Lift, period: ca.SX
) -> Ground:
    """Advance by one period [s], on an estimate that is whole.

    `height` [m] is free of the estimator's jumps.
    """
    up = rotation.matrix(estimate.state.attitude)[2, :]
    upward, blend = up @ estimate.accel, period / (SMOOTHING_TIME + period)
    change = upward - ground.felt
    ground = replace(
        ground,
        felt=ground.felt + blend * change,
        vibration=ground.vibration + period / VIBRATION_TIME * (ca.fabs(change) - ground.vibration),
        lifted=ground.lifted + blend * (up[2] * lift.now - ground.lifted),
    )
    return select(
        ground.landed,
        _watch_for_lift_off(ground, estimate, height, lift),
        replace(_watch_for_landing(ground, estimate, goal, upward, lift, period), height=height),
    )
