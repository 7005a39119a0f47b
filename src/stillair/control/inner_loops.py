"""What lies beneath a command: an autopilot's loops from there to the rotors."""

from dataclasses import dataclass, replace
from typing import Any, Protocol

import casadi as ca
import numpy as np

from stillair.control.commands import Command
from stillair.control.contract import Inputs, Setting, Settings
from stillair.model.vehicle import Vehicle

SEPARATION = 0.5  # the most that an outer attitude gain may be of the rate gain beneath it


@dataclass(frozen=True)
class LoopGains:
    """Proportional gains [1/s] about the three body axes, on a vehicle in a hover."""

    rate: np.ndarray  # angular acceleration per rate error
    attitude: np.ndarray  # rate per angle error
    holds_attitude: bool = False  # whether commanded rates, too, pass through the attitude loop

    def as_assumed(self) -> dict[str, float]:
        """Return them as the settings of an outer controller that needs to know them."""
        return {
            "inner_tilt_rate_gain": float(self.rate[:2].mean()),
            "inner_yaw_rate_gain": float(self.rate[2]),
            "inner_tilt_gain": float(self.attitude[:2].mean()),
            "inner_yaw_gain": float(self.attitude[2]),
        }

    def slowed(self, declared: dict[str, Setting]) -> dict[str, Setting]:
        """Lower the default gains of a controller that sends rates, as far as these loops need.

        An attitude loop on the rates' integral adds an integrator to the controller's own. That
        loop then has to be well slower than the rate loop, and so have those above it.
        """
        if not (self.holds_attitude and {"tilt_gain", "yaw_gain"} <= declared.keys()):
            return declared
        tilt = SEPARATION * self.rate[:2].min() / declared["tilt_gain"].default
        yaw = SEPARATION * self.rate[2] / declared["yaw_gain"].default
        shares = dict.fromkeys(("position_gain", "velocity_gain", "tilt_gain"), tilt)
        slowed = dict(declared)
        for name, share in (shares | {"yaw_gain": yaw}).items():
            kept, usual = float(np.clip(share, 0.01, 1)), declared[name]
            slowed[name] = replace(usual, default=kept * usual.default, low=kept * usual.low)
        return slowed


class InnerLoops(Protocol):
    """`prepare`, `reset` and `step` are as a controller's."""

    @property
    def name(self) -> str:
        """What `--autopilot` calls them."""

    def settings(self, vehicle: Vehicle) -> Settings:
        """Return the values that a hash and a controller file need, besides the name."""

    def gains(self, vehicle: Vehicle) -> LoopGains:
        """Return their proportional gains."""

    def notes(self, vehicle: Vehicle) -> list[str]:
        """Say where the real autopilot may fly otherwise."""

    def prepare(self, vehicle: Vehicle, rate: float) -> Any:
        """Work out the parameters for steps at `rate` [Hz]."""

    def reset(self, parameters: Any, inputs: Inputs) -> Any:
        """Return the memory to start from."""

    def step(
        self, parameters: Any, memory: Any, inputs: Inputs, command: Command
    ) -> tuple[ca.SX, Any]:
        """Return each rotor's thrust [N], and the next memory."""
