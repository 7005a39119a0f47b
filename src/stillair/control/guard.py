"""The wrapper around every controller, in simulation and in Python alike.

It screens the inputs, keeps the thrust finite and within limits, and sets the `ok` flag.
"""

from dataclasses import dataclass, replace
from typing import Any

import casadi as ca
import numpy as np

from stillair.control.contract import Controller, Inputs, Outputs
from stillair.kernel import all_of, flatten, select, tree_map
from stillair.model import rotation
from stillair.model.dynamics import State
from stillair.model.paths.reference import Reference
from stillair.model.sensors.ideal import Measurement
from stillair.model.vehicle import Vehicle

# Longer vectors than these are faults, not flight.
MAX_POSITION = 1e5  # m; float32 resolves 8 mm there
MAX_VELOCITY = 300.0  # m/s
MAX_RATES = 200.0  # rad/s
MAX_ACCEL = 500.0  # m/s^2
MAX_YAW = 1e5  # rad
MAX_INTERNAL = 1e18  # a controller's own outputs and memory


@dataclass(frozen=True)
class GuardedParameters:
    """A controller's parameters, with the thrusts [N per rotor] that the guard needs."""

    inner: Any
    min_thrust: ca.SX
    max_thrust: ca.SX
    hover_thrust: ca.SX


@dataclass(frozen=True)
class GuardedMemory:
    """A controller's memory. All zeros mean that it resets at its next good step."""

    started: ca.SX
    last_thrust: ca.SX
    target: ca.SX  # the last good reference's position and yaw
    inner: Any


def guard_parameters(inner: Any, vehicle: Vehicle) -> GuardedParameters:
    """Add the vehicle's limits, rounded inward so that float32 cannot exceed them."""
    low, high = np.float32(vehicle.min_thrust), np.float32(vehicle.max_thrust)
    low = np.nextafter(low, high) if float(low) < vehicle.min_thrust else low
    high = np.nextafter(high, low) if float(high) > vehicle.max_thrust else high
    return GuardedParameters(inner, low, high, vehicle.hover_thrust)


def blank_memory(controller: Controller, parameters: GuardedParameters, rows: int) -> GuardedMemory:
    """Return zeros in the shape of the memory, for a controller with `rows` lookahead times."""
    resting, hover = Measurement(), parameters.hover_thrust
    inputs = tree_map(ca.SX, Inputs(resting.state, resting.accel, (Reference(),) * rows, hover))
    memory = GuardedMemory(0.0, hover, np.zeros(4), controller.reset(parameters.inner, inputs))
    return tree_map(lambda leaf: ca.SX.zeros(ca.SX(leaf).shape), memory)


def _within(tree: Any, limit: float) -> ca.SX:
    return ca.sumsqr(flatten(tree)) <= limit**2  # A NaN compares false.


def _plausible_state(state: State) -> ca.SX:
    return all_of(
        _within(state.position, MAX_POSITION),
        _within(state.velocity, MAX_VELOCITY),
        _within(state.attitude, 100),
        ca.sumsqr(state.attitude) >= 1e-4,
        _within(state.rates, MAX_RATES),
    )


def _plausible_row(row: Reference) -> ca.SX:
    return all_of(
        _within(row.position, MAX_POSITION),
        _within(row.velocity, MAX_VELOCITY),
        _within(row.acceleration, MAX_ACCEL),
        _within(row.yaw, MAX_YAW),
    )


def guarded_step(
    controller: Controller,
    parameters: GuardedParameters,
    memory: GuardedMemory,
    measurement: Measurement,
    reference: tuple[Reference, ...],
) -> tuple[Outputs, GuardedMemory]:
    """Step a controller safely. Any bad input clears `ok`.

    It flies on without a good accelerometer, and holds the last good position without a good
    reference. A bad state gives level hover thrust and leaves the memory as it was. If the
    controller's own numbers blow up, it gives the same thrust and resets at the next step.
    """
    good_accel = _within(measurement.accel, MAX_ACCEL)
    good_reference = all_of(*map(_plausible_row, reference))
    has_target = ca.logic_or(good_reference, memory.started)
    can_fly = ca.logic_and(_plausible_state(measurement.state), has_target)
    held = Reference(position=memory.target[:3], yaw=memory.target[3])
    reference = tuple(select(good_reference, row, held) for row in reference)
    inputs = Inputs(
        replace(measurement.state, attitude=rotation.canonical(measurement.state.attitude)),
        ca.if_else(good_accel, measurement.accel, 0),
        reference,
        select(memory.started, memory.last_thrust, parameters.hover_thrust),
        good_accel,
        can_fly,
        measurement.gyro,
        measurement.raw_accel,
    )
    inner = select(memory.started, memory.inner, controller.reset(parameters.inner, inputs))
    outputs, following = controller.step(parameters.inner, inner, inputs)
    inner = tree_map(lambda _, leaf: leaf, inner, following)  # A dict's keys may change order.

    sound = _within((outputs.thrust, inner), MAX_INTERNAL)
    usable = ca.logic_and(can_fly, sound)
    thrust = select(usable, outputs.thrust, parameters.hover_thrust)
    thrust = rotation.clip(thrust, parameters.min_thrust, parameters.max_thrust)
    started, inner = select(can_fly, (sound, inner), (memory.started, memory.inner))
    diagnostics = tree_map(lambda value: ca.if_else(usable, value, 0), outputs.diagnostics)
    target = ca.vertcat(reference[0].position, reference[0].yaw)
    return (
        Outputs(thrust, all_of(usable, good_accel, good_reference, outputs.ok), diagnostics),
        GuardedMemory(started, thrust, target, inner),
    )
