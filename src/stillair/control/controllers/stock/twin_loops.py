"""A twin's inner loops, beneath another controller."""

from dataclasses import dataclass
from typing import Any

import casadi as ca

from stillair.control.commands import Command
from stillair.control.contract import Inputs, Settings
from stillair.control.controllers.stock.twin import Twin
from stillair.control.inner_loops import LoopGains
from stillair.model.setting import resolve
from stillair.model.vehicle import Vehicle


@dataclass(frozen=True)
class TwinLoops:
    """They fly the parameters of the twin's setup, and filter the gyroscope themselves."""

    twin: Twin

    @property
    def name(self) -> str:
        """The twin's."""
        return self.twin.name

    def settings(self, vehicle: Vehicle) -> Settings:
        """Return the autopilot's parameters."""
        return resolve(self.name, self.twin.settings(vehicle, self.twin.rate), {})

    def gains(self, vehicle: Vehicle) -> LoopGains:
        """Return their proportional gains."""
        return self.twin.loop_gains(vehicle, self.settings(vehicle))

    def notes(self, vehicle: Vehicle) -> list[str]:
        """Return the twin's."""
        return self.twin.remarks(vehicle, self.settings(vehicle))

    def prepare(self, vehicle: Vehicle, rate: float) -> Any:
        """Set up the twin for steps at `rate` [Hz]."""
        return self.twin.prepare(vehicle, self.settings(vehicle), round(rate), {})

    def reset(self, parameters: Any, inputs: Inputs) -> Any:
        """Return the memory to start from."""
        return self.twin.reset_inner(parameters, inputs.unfiltered)

    def step(
        self, parameters: Any, memory: Any, inputs: Inputs, command: Command
    ) -> tuple[ca.SX, Any]:
        """Return each rotor's thrust [N]."""
        return self.twin.step_inner(parameters, memory, inputs.unfiltered, command)
