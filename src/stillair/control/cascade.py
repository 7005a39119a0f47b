"""A cascade: an outer controller that sends commands, above faster inner loops."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import casadi as ca
import numpy as np

from stillair.control.commands import COMMANDS, Command
from stillair.control.contract import Controller, Inputs, Outputs, Setting, Settings, Weights
from stillair.control.inner_loops import InnerLoops
from stillair.kernel import Buffer, scope, scratch, tree_map, when
from stillair.model.rotation import clip
from stillair.model.vehicle import Vehicle

MIN_INNER_RATE = 500  # Hz
LEAST_ASSUMED_GAIN = 0.1  # 1/s; an outer controller divides by it


@dataclass(frozen=True)
class CascadeParameters:
    """Both parts' parameters, and what tells the outer one the thrust that it asked for."""

    outer: Any
    inner: Any
    inner_steps: ca.SX  # in one outer step
    mass: ca.SX  # kg
    share: ca.SX  # each rotor's part of the collective thrust
    thrust_limits: ca.SX  # N per rotor: the lowest and the highest


@dataclass(frozen=True)
class CascadeMemory:
    """Both parts' memory, and what holds between the outer steps."""

    outer: Any
    inner: Any
    command: Command
    asked_thrust: ca.SX  # N per rotor
    wait: ca.SX  # inner steps until the next outer one
    accel_sum: ca.SX  # m/s^2, over the good readings since the last outer step
    accel_count: ca.SX


def _no_accel() -> tuple[ca.SX, ca.SX]:
    return ca.SX.zeros(3), ca.SX(0)


def inner_rate(outer_rate: int) -> int:
    """Choose the rate [Hz] of the inner loops: the lowest multiple that is fast enough."""
    return outer_rate * math.ceil(MIN_INNER_RATE / outer_rate)


@dataclass(frozen=True, kw_only=True)
class Cascade(Controller):
    """It is stepped at the inner loops' rate, and goes by the outer controller's name and settings.

    As on a real link, the outer controller does not learn the rotors' commands. Its `last_thrust`
    is the collective thrust that it asked for, shared among the rotors as in a hover. Its
    `accel` is the mean since its last step, because single readings would alias the vibration.
    """

    recipe: str = field(init=False)
    outer: Controller
    inner: InnerLoops
    outer_rate: int  # Hz
    # Training cannot differentiate a choice made in flight, so it says which steps are outer ones.
    outer_due: bool | None = None

    def __post_init__(self) -> None:
        for name in ("name", "recipe", "trainer"):
            object.__setattr__(self, name, getattr(self.outer, name))
        shared = self.outer.step_seconds * self.outer_rate / inner_rate(self.outer_rate)
        object.__setattr__(self, "step_seconds", Controller.step_seconds + shared)

    @property
    def built_in(self) -> bool:
        """Whether the outer controller's code is stillair's."""
        return self.outer.built_in

    def settings(self, vehicle: Vehicle, rate: int) -> dict[str, Setting]:
        """Declare the outer controller's."""
        return self.informed(self.outer.settings(vehicle, self.outer_rate), vehicle)

    def informed(self, declared: dict[str, Setting], vehicle: Vehicle) -> dict[str, Setting]:
        """Make the inner loops' gains the defaults of the outer settings that assume them."""
        inner = self.inner.gains(vehicle)
        declared, true = inner.slowed(declared) if self.built_in else declared, inner.as_assumed()
        gains = {name: max(true[name], LEAST_ASSUMED_GAIN) for name in true if name in declared}
        return declared | {
            name: replace(declared[name], default=gain, low=gain / 10, high=gain * 10)
            for name, gain in gains.items()
        }

    def weight_shapes(self, vehicle: Vehicle) -> dict[str, tuple[int, ...]]:
        """Declare the outer controller's."""
        return self.outer.weight_shapes(vehicle)

    def lookahead(self, settings: Settings) -> tuple[float, ...]:
        """Look as far ahead as the outer controller."""
        return self.outer.lookahead(settings)

    def prepare(
        self, vehicle: Vehicle, settings: Settings, rate: int, weights: Weights
    ) -> CascadeParameters:
        """Set up both parts."""
        outer = self.outer.prepare(vehicle, settings, self.outer_rate, weights)
        return self.prepare_around(outer, vehicle, rate)

    def prepare_around(self, outer: Any, vehicle: Vehicle, rate: float) -> CascadeParameters:
        """Add the inner loops, at `rate` [Hz], to the outer controller's parameters."""
        return CascadeParameters(
            outer,
            self.inner.prepare(vehicle, rate),
            round(rate / self.outer_rate),
            vehicle.mass,
            vehicle.allocation[:, 0],
            np.array([vehicle.min_thrust, vehicle.max_thrust]),
        )

    def host_functions(self, parameters: CascadeParameters) -> dict[str, Callable[..., None]]:
        """Supply the outer controller's."""
        return self.outer.host_functions(parameters.outer)

    def host_fingerprint(self, vehicle: Vehicle) -> object:
        """Describe the outer controller's."""
        return self.outer.host_fingerprint(vehicle)

    def reset(self, parameters: CascadeParameters, inputs: Inputs) -> CascadeMemory:
        """Start both parts. The first step is an outer one."""
        with scope("inner"):
            inner = self.inner.reset(parameters.inner, inputs)
        outer = tree_map(ca.SX, self.outer.reset(parameters.outer, inputs))
        no_command = tree_map(ca.SX, COMMANDS[self.outer.sends]())
        return CascadeMemory(outer, inner, no_command, inputs.last_thrust, ca.SX(0), *_no_accel())

    def step(
        self, parameters: CascadeParameters, memory: CascadeMemory, inputs: Inputs
    ) -> tuple[Outputs, CascadeMemory]:
        """Return the inner loops' thrust, with the outer controller's last `ok` and diagnostics."""
        report: Any = (1.0, {})
        total, count = memory.accel_sum + inputs.accel, memory.accel_count + inputs.accel_valid
        memory = replace(memory, accel_sum=total, accel_count=count)
        if self.outer_due is None:
            report, memory = self._outer_step_if_due(parameters, memory, inputs)
        elif self.outer_due:
            report, memory = self._outer_step(parameters, memory, inputs)
        with scope("inner"):
            thrust, inner = self.inner.step(parameters.inner, memory.inner, inputs, memory.command)
        return Outputs(thrust, *report), replace(memory, inner=inner, wait=memory.wait - 1)

    def _outer_step(
        self, p: CascadeParameters, memory: CascadeMemory, inputs: Inputs
    ) -> tuple[Any, CascadeMemory]:
        told = replace(
            inputs,
            accel=memory.accel_sum / ca.fmax(memory.accel_count, 1),
            accel_valid=memory.accel_count > 0,
            last_thrust=memory.asked_thrust,
        )
        outputs, outer = self.outer.step(p.outer, memory.outer, told)
        outer = tree_map(lambda _, leaf: leaf, memory.outer, outer)  # A dict's keys may reorder.
        command: Any = tree_map(ca.SX, outputs.command)
        asked = p.share * command.collective(p.mass, inputs.state)
        asked = clip(asked, p.thrust_limits[0], p.thrust_limits[1])
        following = CascadeMemory(outer, memory.inner, command, asked, p.inner_steps, *_no_accel())
        return (outputs.ok, outputs.diagnostics), following

    def _outer_step_if_due(
        self, p: CascadeParameters, memory: CascadeMemory, inputs: Inputs
    ) -> tuple[Any, CascadeMemory]:
        # The report's shape is known only once the step is traced, so a buffer holds it.
        held: list[Buffer] = []

        def outer_step(memory: CascadeMemory) -> CascadeMemory:
            report, memory = self._outer_step(p, memory, inputs)
            held.append(scratch("outer_report", report))
            held[0].store(report)
            return memory

        memory = when(ca.logic_and(memory.wait < 0.5, inputs.valid), outer_step, memory)
        return held[0].load(), memory


def outer_of(law: Controller, rate: int) -> tuple[Controller, int]:
    """Return the controller that the user named, and its rate [Hz], from one that flies."""
    return (law.outer, law.outer_rate) if isinstance(law, Cascade) else (law, rate)


def inner_of(law: Controller) -> InnerLoops | None:
    """Return the inner loops of a controller that flies, if it has any."""
    return law.inner if isinstance(law, Cascade) else None
