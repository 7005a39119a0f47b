"""`arducopter`: the stock controller of ArduCopter, under its own parameter names."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import casadi as ca
import numpy as np

from stillair.control.commands import Command
from stillair.control.contract import Inputs, Outputs, Setting, Settings, Weights
from stillair.control.controllers.stock.arducopter import notes, versions
from stillair.control.controllers.stock.arducopter.compensation import (
    air_density_ratio,
    voltage_ratio,
)
from stillair.control.controllers.stock.arducopter.inner import AXES, InnerMemory
from stillair.control.controllers.stock.arducopter.loops import Loops, Memory, tilt_limit
from stillair.control.controllers.stock.arducopter.mixer import frame_factors
from stillair.control.controllers.stock.arducopter.motors import Motors
from stillair.control.controllers.stock.arducopter.parameters import (
    CIRCUMSTANCES,
    GAINS,
    SETTINGS,
    check_flyable,
)
from stillair.control.controllers.stock.arducopter.vertical import HOVER_RANGE
from stillair.control.controllers.stock.twin import Envelope, Twin
from stillair.control.inner_loops import LoopGains
from stillair.model.dynamics import State
from stillair.model.throttle import signal_for
from stillair.model.vehicle import Vehicle

HIGHEST_IDLE = 0.5  # of a hover's signal, by default. A strong vehicle could not descend otherwise.


@dataclass(frozen=True)
class ArduCopter(Twin):
    """ArduCopter in Guided mode, from a setpoint to the motors."""

    name: ClassVar[str] = "arducopter"
    title: ClassVar[str] = "ArduCopter"
    rate: ClassVar[int] = notes.LOOP_RATE
    gains: ClassVar[Mapping[str, tuple[str, ...]]] = GAINS

    def documented(self, vehicle: Vehicle) -> dict[str, Setting]:
        """Declare them, with an idle and a hover throttle that suit this vehicle."""
        declared = versions.documented_for(self.setup)
        hovering = signal_for(vehicle.thrust_curve, vehicle.weight / len(vehicle.rotor))
        found: dict[str, Any] = {
            "MOT_SPIN_MIN": min(declared["MOT_SPIN_MIN"].default, HIGHEST_IDLE * hovering),
            "air_density_ratio": air_density_ratio(self.setup),
        }
        values = {name: setting.default for name, setting in declared.items()}
        motors = Motors.of(vehicle, values | found | self.adopted(), self.rate)
        found["voltage_ratio"] = voltage_ratio(self.setup, vehicle, motors)
        found["MOT_THST_HOVER"] = np.clip(motors.hover_throttle(vehicle), *HOVER_RANGE)
        for name, default in found.items():
            declared[name] = replace(declared[name], default=round(float(default), 4))
        return declared

    def translated(self, chosen: Settings) -> dict[str, float]:
        """Accept the names and units of every version."""
        own = {name.upper(): name for name in CIRCUMSTANCES}
        return versions.as_settings({own.get(name, name): x for name, x in chosen.items()})

    def adopted(self) -> dict[str, float]:
        """Return the modelled parameters of the setup."""
        given = self.translated(self.setup.parameters)
        settings = {name: float(value) for name, value in given.items() if name in SETTINGS}
        check_flyable(settings)
        return settings

    def as_parameters(self, changes: Settings) -> dict[str, float]:
        """Return the changes as the setup's version names and scales them."""
        return versions.as_parameters(self.setup, changes)

    def notes(self, vehicle: Vehicle, settings: Settings) -> list[str]:
        """Say where the real one may fly otherwise."""
        of_setup = [*notes.version_notes(self.setup), *notes.setup_notes(self.setup)]
        return [*of_setup, *notes.flight_notes(vehicle, settings)]

    def envelope(self, settings: Settings) -> Envelope:
        """Return the limits of its automatic modes."""
        speeds = (settings[f"WPNAV_SPEED{way}"] / 100 for way in ("", "_UP", "_DN"))
        return Envelope(tilt_limit(settings), *speeds)

    def loop_gains(self, vehicle: Vehicle, settings: Settings) -> LoopGains:
        """Scale the rate gains from the mixer's units to angular acceleration."""
        motors, nudge = Motors.of(vehicle, settings, self.rate), 1e-3
        hover = vehicle.weight / len(vehicle.rotor)
        signals = [signal_for(vehicle.thrust_curve, part * hover) for part in (1 - nudge, 1)]
        slope = nudge * hover / max(np.ptp(motors.throttle(np.array(signals))), 1e-9)
        authority = slope * np.diag(vehicle.mixer[1:] @ frame_factors(vehicle)) / vehicle.inertia
        rate, angle = (
            np.array([settings[f"ATC_{loop}_{axis}_P"] for axis in AXES]) for loop in ("RAT", "ANG")
        )
        return LoopGains(rate * authority, angle, holds_attitude=True)

    def prepare(self, vehicle: Vehicle, settings: Settings, rate: int, weights: Weights) -> Loops:
        """Bring the parameters to SI units."""
        return Loops.of(vehicle, settings, rate)

    def reset(self, parameters: Loops, inputs: Inputs) -> Memory:
        """Take over without a jump."""
        return parameters.start(inputs.unfiltered)

    def step(self, parameters: Loops, memory: Memory, inputs: Inputs) -> tuple[Outputs, Memory]:
        """Run all loops once."""
        thrust, memory = parameters.step(memory, inputs)
        return Outputs(thrust), memory

    def reset_inner(self, parameters: Loops, state: State) -> InnerMemory:
        """Take over without a jump."""
        return parameters.inner.start(state)

    def step_inner(
        self, parameters: Loops, memory: InnerMemory, state: State, command: Command
    ) -> tuple[ca.SX, InnerMemory]:
        """Run the loops beneath an attitude target."""
        return parameters.obey(memory, state, command)
