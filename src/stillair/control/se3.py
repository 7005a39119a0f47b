"""`se3`: geometric tracking on SE(3), with feed-forward and no integrator."""

from dataclasses import dataclass

import casadi as ca
import numpy as np

from stillair.control import frame
from stillair.control.agility import agility
from stillair.control.allocation import Allocator, allocate
from stillair.control.contract import Controller, Inputs, Outputs, Setting, Settings, Weights
from stillair.model import rotation
from stillair.model.dynamics import Airframe, State, drag
from stillair.model.vehicle import GRAVITY, Vehicle


@dataclass(frozen=True)
class Se3Parameters:
    """Each gain is in 1/s: the rate of change that it asks for per unit of error."""

    airframe: Airframe
    allocator: Allocator
    max_lift: ca.SX  # N
    max_speed: ca.SX  # m/s, of closing in on the reference
    max_rates: ca.SX  # rad/s, of tilt and of yaw
    position_gain: ca.SX
    velocity_gain: ca.SX
    attitude_gain: ca.SX  # about body x, y, z
    rate_gain: ca.SX  # about body x, y, z


@dataclass(frozen=True)
class Se3(Controller):
    """Position error gives a force; the body turns its thrust along it, tilt before heading."""

    name = "se3"

    def settings(self, vehicle: Vehicle, rate: int) -> dict[str, Setting]:
        """Scale the gains from the vehicle's response times."""
        quick = agility(vehicle, rate)

        def gain(value: float, about: str) -> Setting:
            return Setting(value, value / 10, value * 5, f"1/s: {about}")

        # With the motor lag, one axis is a chain of five poles. These four place them all at a
        # real part near -0.2 / response, with damping of 0.4 or more.
        # A long lag is known and gentler than a delay, so only a part of it need slow the gains.
        response = max(
            quick.response - 0.4 * max(vehicle.motor_lag - 0.03, 0), quick.torque_response
        )
        position = 0.09 / response
        speed = min(5.0, quick.side_acceleration / position)
        return {
            "position_gain": gain(position, "velocity per position error"),
            "velocity_gain": gain(0.21 / response, "acceleration per velocity error"),
            "tilt_gain": gain(0.38 / response, "roll and pitch rate per tilt error"),
            "tilt_rate_gain": gain(0.8 / response, "angular acceleration per rate error"),
            "yaw_gain": gain(0.3 / quick.yaw_response, "yaw rate per heading error"),
            "yaw_rate_gain": gain(1 / quick.yaw_response, "yaw acceleration per yaw rate error"),
            "max_speed": Setting(speed, 0.1, 30, "m/s: of closing in on a distant reference"),
        }

    def lookahead(self, settings: Settings) -> tuple[float, ...]:
        """Look once ahead, for the reference's jerk and yaw rate."""
        return (0.0, frame.PREVIEW)

    def prepare(
        self, vehicle: Vehicle, settings: Settings, rate: int, weights: Weights
    ) -> Se3Parameters:
        """Gather the gains, and limit the rates to those from which the rotors can brake."""
        quick = agility(vehicle, rate)
        attitude_gain = np.array([settings[f"{axis}_gain"] for axis in ("tilt", "tilt", "yaw")])
        braking = 1.5 * quick.angular_acceleration / attitude_gain
        return Se3Parameters(
            Airframe.of(vehicle),
            Allocator.of(vehicle),
            quick.max_lift,
            settings["max_speed"],
            np.array([braking[:2].min(), min(braking[2], 3.0)]),
            settings["position_gain"],
            settings["velocity_gain"],
            attitude_gain,
            np.array([settings[f"{axis}_rate_gain"] for axis in ("tilt", "tilt", "yaw")]),
        )

    def step(self, parameters: Se3Parameters, memory: None, inputs: Inputs) -> tuple[Outputs, None]:
        """Return the thrust. It keeps no memory."""
        p, state, (now, soon) = parameters, inputs.state, inputs.reference
        mass, inertia = p.airframe.mass, p.airframe.inertia
        to_world = rotation.matrix(state.attitude)

        approach = p.position_gain * (now.position - state.position)
        velocity = now.velocity + frame.clip_error(approach, p.max_speed, p.max_speed)
        acceleration = now.acceleration + p.velocity_gain * (velocity - state.velocity)
        on_path = State(now.position, now.velocity, state.attitude, ca.SX.zeros(3))
        force = mass * (acceleration + ca.DM([0, 0, GRAVITY]))
        force -= to_world @ drag(p.airframe, on_path, ca.SX.zeros(3))
        force = frame.feasible_force(force, mass * GRAVITY, p.max_lift)

        wanted = frame.force_frame(force, mass, now, soon)
        error = frame.relative_state(wanted, state, state.position, state.velocity)
        turn = -p.attitude_gain * rotation.tilt_and_twist(error.attitude)
        turn = frame.clip_error(turn, p.max_rates[0], p.max_rates[1])
        torque = inertia * p.rate_gain * (turn - error.rates)
        torque = frame.torque_while_spinning(p.airframe, torque, state.rates, wanted.spin)
        return Outputs(
            allocate(p.allocator, ca.vertcat(ca.dot(force, to_world[:, 2]), torque))
        ), None
