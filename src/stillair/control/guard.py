"""The wrapper around every controller, in simulation and in Python alike.

It screens the inputs, keeps the thrust finite and within limits, and sets the `ok` flag.
"""

from dataclasses import dataclass, replace
from typing import Any

import casadi as ca
import numpy as np

from stillair.control.contract import Controller, Inputs, Outputs
from stillair.kernel import flatten, select, tree_map
from stillair.model import rotation
from stillair.model.paths import Reference
from stillair.model.sensors import Measurement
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
    memory = GuardedMemory(0.0, hover, controller.reset(parameters.inner, inputs))
    return tree_map(lambda leaf: ca.SX.zeros(ca.SX(leaf).shape), memory)


def _within(tree: Any, limit: float) -> ca.SX:
    return ca.sumsqr(flatten(tree)) <= limit**2  # A NaN compares false.


def _plausible(measurement: Measurement, reference: tuple[Reference, ...]) -> ca.SX:
    state = measurement.state
    checks = [
        _within(state.position, MAX_POSITION),
        _within(state.velocity, MAX_VELOCITY),
        _within(state.attitude, 100),
        ca.sumsqr(state.attitude) >= 1e-4,
        _within(state.rates, MAX_RATES),
        _within(measurement.accel, MAX_ACCEL),
    ]
    for row in reference:
        checks += [_within(row.position, MAX_POSITION), _within(row.velocity, MAX_VELOCITY)]
        checks += [_within(row.acceleration, MAX_ACCEL), _within(row.yaw, MAX_YAW)]
    plausible = checks[0]
    for check in checks[1:]:
        plausible = ca.logic_and(plausible, check)
    return plausible


def guarded_step(
    controller: Controller,
    parameters: GuardedParameters,
    memory: GuardedMemory,
    measurement: Measurement,
    reference: tuple[Reference, ...],
) -> tuple[Outputs, GuardedMemory]:
    """Step a controller safely.

    Bad inputs give level hover thrust and leave the memory as it was. If good inputs make the
    controller's own numbers blow up, it gives the same thrust and resets at the next step.
    """
    good_inputs = _plausible(measurement, reference)
    state = replace(measurement.state, attitude=rotation.canonical(measurement.state.attitude))
    last_thrust = select(memory.started, memory.last_thrust, parameters.hover_thrust)
    inputs = Inputs(state, measurement.accel, reference, last_thrust)
    inner = select(memory.started, memory.inner, controller.reset(parameters.inner, inputs))
    outputs, inner = controller.step(parameters.inner, inner, inputs)

    sound = _within((outputs.thrust, inner), MAX_INTERNAL)
    usable = ca.logic_and(good_inputs, sound)
    thrust = select(usable, outputs.thrust, parameters.hover_thrust)
    thrust = rotation.clip(thrust, parameters.min_thrust, parameters.max_thrust)
    started, inner = select(good_inputs, (sound, inner), (memory.started, memory.inner))
    diagnostics = tree_map(lambda value: ca.if_else(usable, value, 0), outputs.diagnostics)
    return (
        Outputs(thrust, ca.logic_and(usable, outputs.ok), diagnostics),
        GuardedMemory(started, thrust, inner),
    )
