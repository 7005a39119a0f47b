"""Rigid-body flight with airspeed drag, and its Runge-Kutta step."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace

import casadi as ca
import numpy as np

from stillair.kernel import tree_map
from stillair.model import rotation
from stillair.model.vehicle import GRAVITY, Vehicle


@dataclass(frozen=True)
class State:
    """The 13 numbers of a rigid body. The default is level and at rest at the origin."""

    position: ca.SX = field(default_factory=lambda: np.zeros(3))  # m, world
    velocity: ca.SX = field(default_factory=lambda: np.zeros(3))  # m/s, world
    attitude: ca.SX = field(default_factory=lambda: np.eye(4)[0])  # w, x, y, z; body to world
    rates: ca.SX = field(default_factory=lambda: np.zeros(3))  # rad/s, body


@dataclass(frozen=True)
class Airframe:
    """The numbers of a `Vehicle` that the physics needs, with the same names and units."""

    mass: ca.SX
    inertia: ca.SX
    mixer: ca.SX
    min_thrust: ca.SX
    max_thrust: ca.SX
    hover_thrust: ca.SX
    motor_lag: ca.SX
    delay: ca.SX
    rotor_drag: ca.SX
    body_drag: ca.SX
    centre_of_pressure: ca.SX

    @classmethod
    def of(cls, vehicle: Vehicle) -> "Airframe":
        """Take the numbers from a vehicle."""
        return cls(*(np.asarray(getattr(vehicle, field.name)) for field in fields(cls)))


@dataclass(frozen=True)
class Mismatch:
    """How the true vehicle differs from its description. The default is not at all."""

    mass_scale: ca.SX = 1.0
    inertia_scale: ca.SX = 1.0
    thrust_scale: ca.SX = 1.0  # newtons made for each newton commanded
    lag_scale: ca.SX = 1.0
    drag_scale: ca.SX = 1.0
    delay: ca.SX = 0.0  # s, added
    centre_of_mass: ca.SX = field(default_factory=lambda: np.zeros(2))  # m: forward, left


@dataclass(frozen=True)
class Surroundings:
    """What acts on the vehicle from outside, in the world frame."""

    wind: ca.SX  # m/s
    force: ca.SX  # N, at the centre of mass


def mismatched(airframe: Airframe, mismatch: Mismatch) -> Airframe:
    """Return the airframe that truly flies."""
    forward, left = ca.vertsplit(mismatch.centre_of_mass)
    lever = ca.vertcat(0, -left, forward, 0) @ airframe.mixer[0, :]
    return replace(
        airframe,
        mass=airframe.mass * mismatch.mass_scale,
        inertia=airframe.inertia * mismatch.inertia_scale,
        mixer=(airframe.mixer + lever) * mismatch.thrust_scale,
        motor_lag=airframe.motor_lag * mismatch.lag_scale,
        delay=airframe.delay + mismatch.delay,
        rotor_drag=airframe.rotor_drag * mismatch.drag_scale,
        body_drag=airframe.body_drag * mismatch.drag_scale,
        centre_of_pressure=airframe.centre_of_pressure - ca.vertcat(forward, left, 0),
    )


def drag(airframe: Airframe, state: State, wind: ca.SX) -> ca.SX:
    """Return the air's force [N, body frame], which acts at the centre of pressure."""
    air = rotation.matrix(state.attitude).T @ (state.velocity - wind)
    air += ca.cross(state.rates, airframe.centre_of_pressure)
    return -(airframe.rotor_drag + airframe.body_drag * rotation.length(air)) * air


def gyroscopic_torque(inertia: ca.SX, rates: ca.SX) -> ca.SX:
    """Return rates x (inertia * rates) [N m], in a form whose differences are loop invariants."""
    after, before = [1, 2, 0], [2, 0, 1]
    return (inertia[before] - inertia[after]) * (rates[after] * rates[before])


def derivative(airframe: Airframe, state: State, wrench: ca.SX, outside: Surroundings) -> State:
    """Return the state's rate of change under the rotors' `wrench`: thrust [N], torque [N m]."""
    air_force = drag(airframe, state, outside.wind)
    force = rotation.matrix(state.attitude) @ (air_force + ca.vertcat(0, 0, wrench[0]))
    torque = wrench[1:] + ca.cross(airframe.centre_of_pressure, air_force)
    return State(
        position=state.velocity,
        velocity=force / airframe.mass + (outside.force / airframe.mass - ca.DM([0, 0, GRAVITY])),
        attitude=rotation.multiply(state.attitude, ca.vertcat(0, 0.5 * state.rates)),
        rates=(torque - gyroscopic_torque(airframe.inertia, state.rates)) / airframe.inertia,
    )


def specific_force(airframe: Airframe, state: State, wrench: ca.SX, outside: Surroundings) -> ca.SX:
    """Return what an accelerometer at the centre of mass reads [m/s^2, body frame]."""
    push = rotation.matrix(state.attitude).T @ outside.force
    return (
        ca.vertcat(0, 0, wrench[0]) + drag(airframe, state, outside.wind) + push
    ) / airframe.mass


def runge_kutta_change(
    airframe: Airframe, state: State, wrenches: Sequence[ca.SX], outside: Surroundings, step: ca.SX
) -> State:
    """Return the change of state over `step` [s], given the wrench at its start, middle and end."""

    def slope(previous: State, span: ca.SX, wrench: ca.SX) -> State:
        ahead = tree_map(lambda value, rate: value + span * rate, state, previous)
        return derivative(airframe, ahead, wrench, outside)

    first = derivative(airframe, state, wrenches[0], outside)
    second = slope(first, step / 2, wrenches[1])
    third = slope(second, step / 2, wrenches[1])
    fourth = slope(third, step, wrenches[2])
    return tree_map(
        lambda a, b, c, d: (step / 6) * (a + d) + (step / 3) * (b + c), first, second, third, fourth
    )


def apply_change(state: State, change: State) -> State:
    """Add a change to a state, and bring the quaternion back to unit length."""
    state = tree_map(lambda value, step: value + step, state, change)
    # One Newton step: the length is off by the integrator's error, and ends off by its square.
    return replace(state, attitude=state.attitude * (1.5 - 0.5 * ca.sumsqr(state.attitude)))
