"""`dcrl`: the policy, flying in a frame in which the observed disturbance looks like gravity."""

import math
from dataclasses import dataclass

import casadi as ca
import numpy as np

from stillair.control import frame
from stillair.control.agility import agility
from stillair.control.contract import Controller, Inputs, Outputs, Setting, Settings, Weights
from stillair.control.observer import (
    Disturbance,
    Observer,
    expected_torque,
    observe,
    prepare_observer,
    start_observer,
)
from stillair.control.rl import Policy, Rl
from stillair.model import rotation
from stillair.model.vehicle import GRAVITY, Vehicle

PAPER_FILTER = 2 * math.pi * 30  # rad/s
MIN_FREEDOM = 0.03  # With no side force to spare, the policy still sees this much sideways error.


@dataclass(frozen=True)
class DcrlParameters:
    """The three parts, and the limits of compensation."""

    policy: Policy
    observer: Observer
    max_lift: ca.SX  # N
    max_torque: ca.SX  # N m about each body axis


@dataclass(frozen=True)
class Dcrl(Controller):
    """Disturbance observer, compensation frame, and the same policy as `rl`."""

    name = "dcrl"
    recipes = Rl.recipes
    trainer = Rl.trainer

    def settings(self, vehicle: Vehicle, rate: int) -> dict[str, Setting]:
        """Scale the observer's bandwidths from the vehicle's response time."""
        if self.recipe == "paper":
            return {"force_bandwidth": Setting(PAPER_FILTER, 0, 1000, "rad/s: force observer")}
        response = agility(vehicle, rate).response
        return {
            "force_bandwidth": Setting(0.8 / response, 0, 1000, "rad/s: force observer"),
            "torque_bandwidth": Setting(0.25 / response, 0, 100, "rad/s: torque observer"),
        }

    def weight_shapes(self, vehicle: Vehicle) -> dict[str, tuple[int, ...]]:
        """Take the policy's weights."""
        return Rl(self.recipe).weight_shapes(vehicle)

    def lookahead(self, settings: Settings) -> tuple[float, ...]:
        """Look once ahead, for the reference's jerk and yaw rate. The paper does not."""
        return (0.0,) if self.recipe == "paper" else (0.0, frame.PREVIEW)

    def prepare(
        self, vehicle: Vehicle, settings: Settings, rate: int, weights: Weights
    ) -> DcrlParameters:
        """Set up the parts. Cancelling torque may use up to 70% of what the rotors can give."""
        return self.prepare_at(vehicle, settings, rate, weights, 1 / rate)

    def prepare_at(
        self, vehicle: Vehicle, settings: Settings, rate: int, weights: Weights, period: float
    ) -> DcrlParameters:
        """Do the same for steps of another `period` [s], as a trainer may take."""
        quick = agility(vehicle, rate)
        bandwidths = settings["force_bandwidth"], settings.get("torque_bandwidth", 0.0)
        return DcrlParameters(
            Rl(self.recipe).prepare(vehicle, settings, rate, weights),
            prepare_observer(vehicle, period, *bandwidths),
            quick.max_lift,
            0.7 * quick.angular_acceleration * np.array(vehicle.inertia),
        )

    def reset(self, parameters: DcrlParameters, inputs: Inputs) -> Disturbance:
        """Start with no disturbance."""
        return start_observer(parameters.observer, inputs)

    def step(
        self, parameters: DcrlParameters, memory: Disturbance, inputs: Inputs
    ) -> tuple[Outputs, Disturbance]:
        """Return the thrust, with the estimated force [N, world] and torque [N m, body]."""
        p, rl = parameters, Rl(self.recipe)
        memory = observe(p.observer, memory, inputs)
        now, soon = inputs.reference[0], inputs.reference[-1]
        mass = p.observer.airframe.mass
        weight = mass * GRAVITY

        wanted = mass * now.acceleration + ca.vertcat(0, 0, weight) - memory.force
        force = frame.feasible_force(wanted, weight, p.max_lift)
        view = frame.force_frame(force, mass, now, soon)
        # The policy's own side force must fit in what is left, or it would trade away height.
        spare = frame.side_force_limit(force[2], p.max_lift) - rotation.length(force[:2])
        freedom = rotation.clip(spare / (0.6 * weight), MIN_FREEDOM, 1)

        action = rl.action(p.policy, rl.observe(p.policy, inputs, view, freedom))
        extra_lift = rotation.length(force) - weight
        lift = ca.fmin(weight + ca.dot(p.policy.thrust_span, action) + extra_lift, p.max_lift)
        torque = rotation.clip(expected_torque(memory, lift), -p.max_torque, p.max_torque)
        thrust = rl.thrust(p.policy, action, ca.vertcat(extra_lift, -torque))
        return Outputs(thrust, diagnostics={"force": memory.force, "torque": memory.torque}), memory
