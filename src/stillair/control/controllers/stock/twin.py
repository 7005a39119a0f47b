"""What the twins of all autopilots share, for the code that names, tunes and judges them."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import casadi as ca

from stillair.control.commands import Command
from stillair.control.contract import Controller, Setting, Settings
from stillair.control.inner_loops import LoopGains
from stillair.estimation.weighting import Weighting
from stillair.model.dynamics import State
from stillair.model.vehicle import Vehicle

Version = tuple[int, int]  # major and minor, such as (1, 16)


@dataclass(frozen=True)
class Setup:
    """An autopilot as a log or a parameter file shows it. The empty one is the factory's."""

    parameters: Mapping[str, float] = field(default_factory=dict)  # by that version's names
    version: Version | None = None  # None if the file does not say

    trace_key = None  # It reaches a flight only through settings, so no trace depends on it.


@dataclass(frozen=True)
class Envelope:
    """The limits that an autopilot sets itself while it holds a position or flies a path."""

    tilt: float  # rad
    speed: float  # m/s, horizontal
    climb: float  # m/s
    descent: float  # m/s


@dataclass(frozen=True)
class Twin(Controller):
    """An autopilot's own controller. Its settings are that autopilot's parameters.

    Its `setup` only gives the settings their defaults. All that decides a flight is a setting, a
    difference between versions included, and `prepare` turns each gain into a kernel parameter.
    """

    setup: Setup = field(default_factory=Setup, kw_only=True, compare=False, repr=False)

    title: ClassVar[str]  # the autopilot's name in a sentence, such as "PX4"
    # The settings that are gains, by loop: "horizontal", "vertical", "attitude", "rate" and "yaw".
    gains: ClassVar[Mapping[str, tuple[str, ...]]]

    @abstractmethod
    def documented(self, vehicle: Vehicle) -> dict[str, Setting]:
        """Declare the modelled parameters, with the autopilot's own defaults and ranges."""

    @abstractmethod
    def adopted(self) -> dict[str, float]:
        """Return the settings that `setup` stands for, with other versions' names translated."""

    @abstractmethod
    def as_parameters(self, changes: Settings) -> dict[str, float]:
        """Undo `adopted`: return changed settings in the names and units of `setup`'s version."""

    @abstractmethod
    def notes(self, vehicle: Vehicle, settings: Settings) -> list[str]:
        """Say where the real autopilot may fly otherwise: its version, and what is not modelled."""

    @abstractmethod
    def envelope(self, settings: Settings) -> Envelope:
        """Return its limits on tilt and speed."""

    @abstractmethod
    def loop_gains(self, vehicle: Vehicle, settings: Settings) -> LoopGains:
        """Return the proportional gains of its rate and attitude loops on this vehicle."""

    @abstractmethod
    def reset_inner(self, parameters: Any, state: State) -> Any:
        """Return the memory of the loops beneath a command. `parameters` are from `prepare`."""

    @abstractmethod
    def step_inner(
        self, parameters: Any, memory: Any, state: State, command: Command
    ) -> tuple[ca.SX, Any]:
        """Carry out a command: return each rotor's thrust [N], and the next memory."""

    def weighting(self, parameters: Any) -> Weighting | None:
        """Pick from `prepare`'s parameters how its estimator weighs a satellite receiver."""
        return None

    def translated(self, chosen: Settings) -> Settings:
        """Return the user's settings under today's names, if some bear another version's."""
        return chosen

    def remarks(self, vehicle: Vehicle, settings: Settings) -> list[str]:
        """Add to its own `notes` those that all twins share."""
        notes = self.notes(vehicle, settings)
        if self.setup.parameters and len(vehicle.thrust_curve) == 2:
            notes.append(
                f"The thrust of {vehicle.name} is linear in the motor signal. Real propellers' "
                "thrust is steeper, which raises the loops' gain: give it a thrust_curve."
            )
        return notes

    def settings(self, vehicle: Vehicle, rate: int) -> dict[str, Setting]:
        """Declare the documented settings, with `setup`'s values as their defaults.

        An autopilot flies a value outside its documented range, so such a value widens the range.
        """
        declared = self.documented(vehicle)
        for name, value in self.adopted().items():
            low, high = min(declared[name].low, value), max(declared[name].high, value)
            declared[name] = replace(declared[name], default=value, low=low, high=high)
        return declared


def weighting_of(law: Controller, parameters: Any) -> Weighting | None:
    """Return the weighting that a law brings. With None it flies on the scenario's own."""
    return law.weighting(parameters) if isinstance(law, Twin) else None
