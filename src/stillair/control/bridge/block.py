"""One step of the bridge, which comes just before the controller's."""

import math
from dataclasses import dataclass, replace

import casadi as ca
import numpy as np

from stillair.control.bridge import ground, jumps, setpoints
from stillair.control.bridge.ground import Ground, Lift
from stillair.control.bridge.jumps import Jumps, yaw_of
from stillair.control.bridge.messages import LARGEST, Estimate, Goal
from stillair.control.bridge.setpoints import Setpoint, Target
from stillair.kernel import select, tree_map
from stillair.model.paths.reference import Reference
from stillair.model.sensors.ideal import Measurement
from stillair.model.vehicle import GRAVITY, Vehicle

PATIENCE = 0.5  # s of failed steps after which the autopilot takes over


@dataclass(frozen=True)
class BridgeParameters:
    """What the bridge knows of the vehicle."""

    period: ca.SX  # s
    mass: ca.SX  # kg
    motor_blend: ca.SX  # the part of the way to its command that a motor gets in a step
    idle_thrust: ca.SX  # N per rotor
    hover_thrust: ca.SX  # N per rotor, on average
    idle_lift: ca.SX  # m/s^2 from all rotors

    @classmethod
    def of(cls, vehicle: Vehicle, rate: int) -> BridgeParameters:
        """Work them out for steps at `rate` [Hz]."""
        lag_in_steps = (vehicle.motor_lag + vehicle.delay) * rate
        blend = -math.expm1(-1 / lag_in_steps) if lag_in_steps else 1.0
        idle, hover = vehicle.min_thrust, vehicle.hover_thrust.mean()
        idle_lift = len(vehicle.rotor) * idle / vehicle.mass
        return cls(1 / rate, vehicle.mass, blend, idle, hover, idle_lift)


@dataclass(frozen=True)
class BridgeMemory:
    """Set `engaged` to 0 while another controller flies. The next whole estimate sets it to 1."""

    engaged: ca.SX
    jumps: Jumps
    ground: Ground
    target: Reference
    lift: ca.SX  # m/s^2 from the modelled rotors
    failing_time: ca.SX  # s


@dataclass(frozen=True)
class Orders:
    """What the controller is to do in this step."""

    resets: ca.SX  # whether it first forgets the flight so far
    flies: ca.SX  # whether it steps at all
    measurement: Measurement
    target: Target
    thrust: ca.SX  # N for every rotor, if it does not step
    idle_thrust: ca.SX  # N per rotor
    ceiling: ca.SX  # N beyond idle for all rotors together, to which a larger answer is scaled down
    landed: ca.SX
    sound: ca.SX  # 0 if the autopilot should take over; the thrust serves until it does

    def under_ceiling(self, thrust: ca.SX) -> ca.SX:
        """Limit the controller's thrusts [N]. Scaling keeps the torque's direction."""
        extra = thrust - self.idle_thrust
        total = ca.sum1(extra)
        return select(total > self.ceiling, self.idle_thrust + extra * self.ceiling / total, thrust)


def start_bridge(estimate: Estimate) -> BridgeMemory:
    """Return the memory of a bridge that takes over here, and is yet to take its first step."""
    state = estimate.state
    target = Reference(state.position, state.velocity, np.zeros(3), yaw_of(state.attitude))
    lift = select(estimate.landed, 0, GRAVITY)
    return BridgeMemory(0.0, Jumps.none(state), Ground.first(estimate), target, lift, 0.0)


def blank_bridge() -> BridgeMemory:
    """Return zeros in the shape of the memory."""
    like = start_bridge(tree_map(ca.SX, Estimate()))
    return tree_map(lambda leaf: ca.SX.zeros(ca.SX(leaf).shape), like)


def _accel_without_lag(estimate: Estimate, lift_change: ca.SX, period: ca.SX) -> ca.SX:
    """The filter shows a change of thrust late, which an observer would take for a disturbance."""
    filter_lag = 1 / (math.sqrt(2) * math.pi * estimate.accel_cutoff)
    missed = select(estimate.accel_cutoff > 0, lift_change / period * filter_lag, 0)
    return estimate.accel + ca.vertcat(0, 0, missed)


def bridge_step(
    parameters: BridgeParameters,
    memory: BridgeMemory,
    estimate: Estimate,
    goal: Goal,
    last_thrust: ca.SX,
    last_ok: ca.SX,
) -> tuple[Orders, BridgeMemory]:
    """Return the controller's orders, and the next memory.

    While `memory.engaged` is 0, pass `start_bridge(estimate)` in place of the memory.
    `last_thrust` [N] is what was sent at the previous step, by rotor or as a total, and `last_ok`
    is 0 if the controller failed there.
    """
    period, was_engaged, whole = parameters.period, memory.engaged, estimate.is_whole
    lift_change = parameters.motor_blend * (ca.sum1(last_thrust) / parameters.mass - memory.lift)
    lift_change = select(was_engaged, lift_change, 0)
    failing_time = select(last_ok, 0, was_engaged * (memory.failing_time + period))
    memory = replace(memory, lift=memory.lift + lift_change, failing_time=failing_time)

    absorbed = jumps.absorb(memory.jumps, estimate, period)
    faded = jumps.fade(absorbed, period)
    # The held heading turns as the jump fades, so that the vehicle itself does not.
    held = replace(memory.target, yaw=memory.target.yaw + faded.undo_yaw - absorbed.undo_yaw)
    state = faded.hidden(estimate.state)
    # Without a position it still keeps its attitude.
    blind = replace(state, position=held.position, velocity=np.zeros(3))
    state = select(estimate.has_position, state, blind)

    lift = Lift(memory.lift, parameters.idle_lift)
    watched = ground.watch(memory.ground, estimate, goal, state.position[2], lift, period)
    contact = select(whole, watched, memory.ground)
    airborne = ca.logic_not(contact.landed)
    taking_off = ca.logic_and(whole, ground.wants_take_off(contact, estimate, goal))
    engaged = ca.logic_or(was_engaged, whole)
    flies = ca.logic_and(engaged, ca.logic_or(airborne, taking_off))

    # On the ground only the target's height moves, since a sideways pull would tip the vehicle.
    position = ca.vertcat(state.position[:2], select(flies, held.position[2], state.position[2]))
    yaw = select(flies, yaw_of(state.attitude), held.yaw)
    held = select(airborne, held, Reference(position, yaw=yaw))
    setpoint = Setpoint.of(goal, ca.logic_and(whole, flies), ca.logic_and(whole, airborne))
    target = setpoints.follow(held, setpoint, state.position, faded, period)

    unloading = ca.logic_and(whole, contact.unloading)
    orders = Orders(
        # The ground's push is no disturbance to learn.
        resets=ca.logic_or(contact.landed, ca.logic_not(was_engaged)),
        flies=flies,
        measurement=Measurement(state, _accel_without_lag(estimate, lift_change, period)),
        target=target,
        thrust=select(contact.landed, parameters.idle_thrust, parameters.hover_thrust),
        idle_thrust=parameters.idle_thrust,
        ceiling=select(unloading, parameters.mass * contact.ceiling(lift), LARGEST),
        landed=contact.landed,
        sound=ca.logic_and(whole, memory.failing_time < PATIENCE),
    )
    return orders, replace(
        memory, engaged=engaged, jumps=faded, ground=contact, target=target.reference
    )
