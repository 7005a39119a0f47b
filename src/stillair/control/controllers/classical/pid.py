"""`pid`: a cascade of position P, velocity PID, attitude P and rate PID, tuned to the vehicle."""

import math
from dataclasses import dataclass, replace

import casadi as ca
import numpy as np

from stillair.control import thrust_frame
from stillair.control.allocation import allocate
from stillair.control.contract import Controller, Inputs, Outputs, Setting, Settings, Weights
from stillair.control.controllers.classical.se3 import (
    Se3Parameters,
    closing_speed,
    gain,
    loop_response,
    prepare_loops,
    rate_error,
    tracking_force,
    velocity_error,
)
from stillair.estimation.low_pass import blend
from stillair.model import rotation
from stillair.model.agility import MAX_TILT, agility
from stillair.model.dynamics import State
from stillair.model.vehicle import GRAVITY, Vehicle

WORLD_AXES, BODY_AXES = ("xy", "xy", "z"), ("roll", "pitch", "yaw")
VELOCITY_FILTER = math.tau * 5  # rad/s, on the derivative of velocity
RATE_FILTER = math.tau * 30  # rad/s, on the derivative of the body rates
RATE_INTEGRAL_LIMIT = 0.7  # of the angular acceleration that the rotors can add to a hover
WINDUP_RATE_ERROR = math.radians(400)  # rad/s; the rate integrators fade out toward this error


@dataclass(frozen=True)
class Terms:
    """A loop's integral and derivative gains on three axes, and its derivative's filter."""

    integral: ca.SX  # 1/s^2
    derivative: ca.SX
    blend: ca.SX


@dataclass(frozen=True)
class PidParameters:
    """The proportional gains, and the terms that two of its loops add."""

    proportional: Se3Parameters
    velocity: Terms
    rates: Terms
    max_rate_integral: ca.SX  # rad/s^2
    period: ca.SX  # s


@dataclass(frozen=True)
class LoopMemory:
    """What a PID loop keeps. The derivative is of the measurement, so a jump gives no kick."""

    integral: ca.SX  # as an acceleration
    measured: ca.SX
    derivative: ca.SX

    @classmethod
    def starting_at(cls, measured: ca.SX) -> LoopMemory:
        """Start with an empty integrator."""
        return cls(ca.SX.zeros(3), measured, ca.SX.zeros(3))

    def updated(self, measured: ca.SX, terms: Terms, period: ca.SX) -> LoopMemory:
        """Take in a measurement."""
        change = (measured - self.measured) / period - self.derivative
        return LoopMemory(self.integral, measured, self.derivative + terms.blend * change)

    def acceleration(self, terms: Terms) -> ca.SX:
        """Return what the integral and the derivative add to the proportional term."""
        return self.integral - terms.derivative * self.derivative


PidMemory = tuple[LoopMemory, LoopMemory]  # the velocity loop's and the rate loop's
Factors = tuple[float, float, float, float]  # of an outer loop's P, and an inner loop's P, I and D


def _loops(outer: str, inner: str, time: float, factors: Factors) -> dict[str, Setting]:
    """Declare the gains of two nested loops, scaled by a response `time` [s]."""
    outer_p, p, i, d = factors
    return {
        f"{outer}_p": gain(outer_p / time, f"{inner} per {outer} error"),
        f"{inner}_p": gain(p / time, f"acceleration per {inner} error"),
        f"{inner}_i": Setting(i / time**2, 0, 10 * i / time**2, "1/s²: per its integral"),
        f"{inner}_d": Setting(d, 0, 3, "per measured acceleration"),
    }


def _position_loops(axis: str, time: float, factors: Factors) -> dict[str, Setting]:
    gains = _loops(axis, f"{axis}_vel", time, factors).items()
    endings = ("", "_ACC", "_ACC", "_ACC")
    return {
        name: replace(setting, autopilot_name=f"MPC_{name.upper()}{ending}")
        for (name, setting), ending in zip(gains, endings, strict=True)
    }


def _attitude_loops(
    axis: str, time: float, factors: Factors, tuned: bool = True
) -> dict[str, Setting]:
    return {
        name: replace(setting, tuned=tuned, autopilot_name=f"MC_{name.upper()}")
        for name, setting in _loops(axis, f"{axis}rate", time, factors).items()
    }


@dataclass(frozen=True)
class Pid(Controller):
    """All its gains ask for accelerations. For a real autopilot's controller, see `stock`."""

    name = "pid"

    def settings(self, vehicle: Vehicle, rate: int) -> dict[str, Setting]:
        """Scale the gains from the vehicle's response times."""
        tilt = loop_response(vehicle, rate, cancelling=True)
        yaw = agility(vehicle, rate).yaw_response
        # A tuning does not score the heading, so it would switch those loops off.
        gains = (
            _position_loops("xy", tilt, (0.088, 0.36, 0.048, 0.09))
            | _position_loops("z", tilt, (0.145, 0.38, 0.04, 0.0))
            | _attitude_loops("roll", tilt, (0.36, 1.1, 0.135, 0.26))
            | _attitude_loops("pitch", tilt, (0.36, 1.1, 0.135, 0.26))
            | _attitude_loops("yaw", yaw, (0.3, 1.0, 0.1, 0.0), tuned=False)
        )
        return gains | {"max_speed": closing_speed(vehicle, rate, gains["xy_p"].default)}

    def lookahead(self, settings: Settings) -> tuple[float, ...]:
        """Look once ahead, for the reference's yaw rate."""
        return (0.0, thrust_frame.PREVIEW)

    def prepare(
        self, vehicle: Vehicle, settings: Settings, rate: int, weights: Weights
    ) -> PidParameters:
        """Gather the gains by loop."""

        def world(term: str) -> np.ndarray:
            return np.array([settings[axis + term] for axis in WORLD_AXES])

        def body(term: str) -> np.ndarray:
            return np.array([settings[axis + term] for axis in BODY_AXES])

        proportional = world("_p"), world("_vel_p"), body("_p"), body("rate_p")
        return PidParameters(
            prepare_loops(vehicle, rate, settings["max_speed"], proportional),
            Terms(world("_vel_i"), world("_vel_d"), blend(VELOCITY_FILTER, rate)),
            Terms(body("rate_i"), body("rate_d"), blend(RATE_FILTER, rate)),
            RATE_INTEGRAL_LIMIT * agility(vehicle, rate).angular_acceleration,
            1 / rate,
        )

    def reset(self, parameters: PidParameters, inputs: Inputs) -> PidMemory:
        """Start with empty integrators."""
        state = inputs.state
        return LoopMemory.starting_at(state.velocity), LoopMemory.starting_at(state.rates)

    def step(
        self, parameters: PidParameters, memory: PidMemory, inputs: Inputs
    ) -> tuple[Outputs, PidMemory]:
        """Return the thrust."""
        force, outer = _velocity_loop(parameters, memory[0], inputs)
        mass = parameters.proportional.airframe.mass
        wanted = thrust_frame.force_frame(force, mass, inputs.reference[0], inputs.reference[1])
        wanted = thrust_frame.Frame(wanted.attitude, spin=wanted.spin)
        thrust, inner = attitude_loop(parameters, memory[1], inputs.state, force, wanted)
        return Outputs(thrust), (outer, inner)


def _velocity_loop(
    p: PidParameters, memory: LoopMemory, inputs: Inputs
) -> tuple[ca.SX, LoopMemory]:
    """Return a feasible force [N, world]. What its limits cut off unwinds the integrator."""
    gains, mass = p.proportional, p.proportional.airframe.mass
    memory = memory.updated(inputs.state.velocity, p.velocity, p.period)
    wanted = tracking_force(gains, inputs) + mass * memory.acceleration(p.velocity)
    force = thrust_frame.feasible_force(wanted, mass * GRAVITY, gains.max_lift)

    error, excess = velocity_error(gains, inputs), (wanted - force) / mass
    sideways = error[:2] - 2 / gains.velocity_gain[:2] * excess[:2]
    error = ca.vertcat(sideways, ca.if_else(excess[2] * error[2] > 0, 0, error[2]))
    integral = memory.integral + p.period * p.velocity.integral * error
    limit = math.tan(MAX_TILT) * GRAVITY
    return force, replace(memory, integral=thrust_frame.clip_error(integral, limit, GRAVITY))


def attitude_loop(
    p: PidParameters, memory: LoopMemory, state: State, force: ca.SX, wanted: thrust_frame.Frame
) -> tuple[ca.SX, LoopMemory]:
    """Return the rotor thrusts [N] that turn toward the `wanted` frame of a feasible `force`."""
    lift = ca.dot(force, rotation.matrix(state.attitude)[:, 2])
    return rate_loop(p, memory, state, rate_error(p.proportional, state, wanted), lift, wanted.spin)


def rate_loop(
    p: PidParameters, memory: LoopMemory, state: State, error: ca.SX, lift: ca.SX, spin: ca.SX
) -> tuple[ca.SX, LoopMemory]:
    """Return rotor thrusts [N] for a rate `error` [rad/s], a `lift` [N] and a known `spin` [rad/s].

    An axis that they cannot serve in full stops integrating.
    """
    gains, airframe = p.proportional, p.proportional.airframe
    memory = memory.updated(state.rates, p.rates, p.period)
    torque = airframe.inertia * (gains.rate_gain * error + memory.acceleration(p.rates))
    torque = thrust_frame.torque_while_spinning(airframe, torque, state.rates, spin)
    thrust = allocate(gains.allocator, ca.vertcat(lift, torque))

    unmet = (torque - airframe.mixer[1:, :] @ thrust) / airframe.inertia
    saturated = unmet * ca.sign(error) > 1e-3 * p.max_rate_integral
    share = ca.if_else(saturated, 0, ca.fmax(1 - (error / WINDUP_RATE_ERROR) ** 2, 0))
    integral = memory.integral + p.period * p.rates.integral * share * error
    limit = p.max_rate_integral
    return thrust, replace(memory, integral=rotation.clip(integral, -limit, limit))
