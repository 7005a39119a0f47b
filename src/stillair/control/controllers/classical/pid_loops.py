"""The attitude and rate loops of `pid`, beneath another controller."""

from dataclasses import dataclass

import casadi as ca
import numpy as np

from stillair.control import thrust_frame
from stillair.control.commands import Command, Rates
from stillair.control.contract import Inputs, Settings
from stillair.control.controllers.classical import pid
from stillair.control.controllers.classical.pid import LoopMemory, Pid, PidParameters
from stillair.control.inner_loops import LoopGains
from stillair.model import rotation
from stillair.model.setting import resolve
from stillair.model.vehicle import GRAVITY, Vehicle


@dataclass(frozen=True)
class PidLoops:
    """They have `pid`'s default gains for its own rate, however fast they are stepped."""

    name: str = "pid"

    def settings(self, vehicle: Vehicle) -> Settings:
        """Return none, since the vehicle decides them all."""
        return {}

    def gains(self, vehicle: Vehicle) -> LoopGains:
        """Return their proportional gains."""
        gains = Pid().settings(vehicle, Pid.rate)
        rate, attitude = (
            np.array([gains[axis + term].default for axis in pid.BODY_AXES])
            for term in ("rate_p", "_p")
        )
        return LoopGains(rate, attitude)

    def notes(self, vehicle: Vehicle) -> list[str]:
        """Say that no real autopilot has them."""
        return ["The inner loops of pid are tuned to the vehicle, and are no real autopilot's."]

    def prepare(self, vehicle: Vehicle, rate: float) -> PidParameters:
        """Set up `pid` for steps at `rate` [Hz]."""
        gains = resolve(self.name, Pid().settings(vehicle, Pid.rate), {})
        return Pid().prepare(vehicle, gains, round(rate), {})

    def reset(self, parameters: PidParameters, inputs: Inputs) -> LoopMemory:
        """Start with an empty integrator."""
        return LoopMemory.starting_at(inputs.state.rates)

    def step(
        self, parameters: PidParameters, memory: LoopMemory, inputs: Inputs, command: Command
    ) -> tuple[ca.SX, LoopMemory]:
        """Return each rotor's thrust [N]."""
        state = inputs.state
        if isinstance(command, Rates):
            error = command.rates - state.rates
            return pid.rate_loop(parameters, memory, state, error, command.thrust, ca.SX(0))
        gains, mass = parameters.proportional, parameters.proportional.airframe.mass
        force = thrust_frame.feasible_force(command.force(mass), mass * GRAVITY, gains.max_lift)
        tilt = rotation.from_up(force / rotation.length(force))
        attitude = rotation.multiply(tilt, rotation.from_yaw(command.yaw))
        wanted = thrust_frame.Frame(attitude, spin=command.yaw_rate)
        return pid.attitude_loop(parameters, memory, state, force, wanted)
