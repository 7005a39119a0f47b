"""`dcrl`: the policy, flying in a frame in which the observed disturbance looks like gravity."""

import math
from dataclasses import dataclass

import casadi as ca

from stillair.control import thrust_frame
from stillair.control.contract import Inputs, MultiCommand, Outputs, Setting, Settings, Weights
from stillair.control.controllers.learned.moment_lead import MomentLead
from stillair.control.controllers.learned.policy import Policy
from stillair.control.controllers.learned.recipes import RECIPES
from stillair.control.controllers.learned.rl import Rl
from stillair.estimation.disturbance_observer import (
    Disturbance,
    DisturbanceObserver,
    expected_torque,
    observe,
    prepare_observer,
    start_observer,
)
from stillair.model import rotation
from stillair.model.agility import DELAY_ALLOWANCE, MAX_TILT, agility
from stillair.model.vehicle import GRAVITY, Vehicle

LIGHT = 0.1  # kg
MIN_AUTHORITY = 0.03  # With no force to spare, the policy still sees this much of its errors.


@dataclass(frozen=True)
class DcrlParameters:
    """The three parts, and the limits of compensation."""

    policy: Policy
    observer: DisturbanceObserver
    max_lift: ca.SX  # N
    moment_lead: MomentLead | None  # None if the moment is left to the observer


@dataclass(frozen=True)
class Dcrl(MultiCommand):
    """Disturbance observer, compensation frame, and the same policy as `rl`."""

    name = "dcrl"
    recipes = Rl.recipes
    trainer = Rl.trainer

    def __post_init__(self) -> None:
        _ = self._rl  # It refuses a command that the recipe cannot send.

    @property
    def _rl(self) -> Rl:
        return Rl(self.recipe, sends=self.sends)

    def settings(self, vehicle: Vehicle, rate: int) -> dict[str, Setting]:
        """Declare the observer's bandwidths. Above inner loops, torque is left to those."""
        declared = RECIPES[self.recipe].observer_settings(agility(vehicle, rate).response)
        if self.sends != "rotors":
            declared.pop("torque_bandwidth", None)
        if "torque_bandwidth" in declared:
            about = "the vehicle's key of this name, as fed forward on a path"
            declared["airspeed_moment"] = Setting(0.0, 0, 0.3, about, tuned=False)
        return declared

    def defaults_on_full(self, vehicle: Vehicle, rate: int) -> Settings:
        """Meet the airspeed moment sooner, on a vehicle so light that it is the main disturbance.

        On a heavier one, a quicker observer gains little and passes vibration on to the motors.
        """
        declared = self.settings(vehicle, rate)
        if "airspeed_moment" not in declared or vehicle.mass > LIGHT:
            return {}
        response = agility(vehicle, rate).response
        slope = vehicle.airspeed_moment * vehicle.weight * vehicle.lever / min(vehicle.inertia[:2])
        dead_time = vehicle.delay + 0.5 / rate + DELAY_ALLOWANCE
        # A tilt of 1 rad gains g * response of airspeed in a response time, and meets its moment.
        bandwidth = min(18 * slope * GRAVITY * response**2, 0.7 / dead_time)
        return {
            "torque_bandwidth": max(bandwidth, declared["torque_bandwidth"].default),
            "airspeed_moment": vehicle.airspeed_moment,
        }

    def weight_shapes(self, vehicle: Vehicle) -> dict[str, tuple[int, ...]]:
        """Take the policy's weights."""
        return self._rl.weight_shapes(vehicle)

    def lookahead(self, settings: Settings) -> tuple[float, ...]:
        """Look as far ahead as the recipe does."""
        return RECIPES[self.recipe].lookahead

    def prepare(
        self, vehicle: Vehicle, settings: Settings, rate: int, weights: Weights
    ) -> DcrlParameters:
        """Set up the parts."""
        return self.prepare_at(vehicle, settings, rate, weights, 1 / rate)

    def prepare_at(
        self, vehicle: Vehicle, settings: Settings, rate: int, weights: Weights, period: float
    ) -> DcrlParameters:
        """Do the same for steps of another `period` [s], as a trainer may take."""
        bandwidths = settings["force_bandwidth"], settings.get("torque_bandwidth", 0.0)
        return DcrlParameters(
            self._rl.prepare(vehicle, settings, rate, weights),
            prepare_observer(vehicle, period, *bandwidths),
            agility(vehicle, rate).max_lift,
            MomentLead.of(vehicle, rate, settings) if settings.get("airspeed_moment") else None,
        )

    def reset(self, parameters: DcrlParameters, inputs: Inputs) -> Disturbance:
        """Start with no disturbance."""
        return start_observer(parameters.observer, inputs)

    def step(
        self, parameters: DcrlParameters, memory: Disturbance, inputs: Inputs
    ) -> tuple[Outputs, Disturbance]:
        """Return the thrust, with the estimated force [N, world] and torque [N m, body]."""
        p, rl = parameters, self._rl
        memory = observe(p.observer, memory, inputs)
        now, soon = inputs.reference[0], inputs.reference[-1]
        mass = p.observer.airframe.mass
        weight = mass * GRAVITY

        wanted = mass * now.acceleration + ca.vertcat(0, 0, weight) - memory.force
        force = thrust_frame.feasible_force(wanted, weight, p.max_lift)
        view = thrust_frame.force_frame(force, mass, now, soon)
        authority = _authority(force, weight, p.max_lift)
        action = rl.action(p.policy, rl.observe(p.policy, inputs, view, authority))
        extra_lift = rotation.length(force) - weight
        if self.sends != "rotors":
            command = rl.outer_command(p.policy, action, inputs, view, extra_lift)
            return Outputs(command=command, diagnostics={"force": memory.force}), memory
        own = p.policy.mixer @ (p.policy.thrust_span * action)  # what the action adds to hover
        torque = thrust_frame.torque_while_spinning(
            p.observer.airframe, own[1:], inputs.state.rates, view.spin
        )
        torque -= expected_torque(memory, ca.fmin(weight + own[0] + extra_lift, p.max_lift))
        if p.moment_lead:
            torque -= p.moment_lead.coming(inputs.state.attitude, memory.force, now.acceleration)
        thrust = rl.thrust(p.policy, action, ca.vertcat(extra_lift, torque - own[1:]))
        return Outputs(thrust, diagnostics={"force": memory.force, "torque": memory.torque}), memory


def _authority(force: ca.SX, weight: ca.SX, max_lift: ca.SX) -> ca.SX:
    """Return how much the policy may add to the frame's `force`, sideways and downward: 0 to 1.

    Its own demands must fit in what is left, or it would trade away height and attitude.
    """
    side, lift = rotation.length(force[:2]), force[2]
    spare_force = (thrust_frame.side_force_limit(lift, max_lift) - side) / (0.6 * weight)
    spare_tilt = 1.2 - 1.2 * side / rotation.length(force) / math.sin(MAX_TILT)
    down = (lift / weight - thrust_frame.MIN_LIFT) / 0.5
    sideways = ca.mmin(ca.vertcat(spare_force, spare_tilt, down))
    return rotation.clip(ca.vertcat(sideways, down), MIN_AUTHORITY, 1)
