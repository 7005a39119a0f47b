"""The bridge and a controller as one step, for the simulator and for Python."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import casadi as ca
import numpy as np

from stillair.control.bridge.block import (
    BridgeMemory,
    BridgeParameters,
    blank_bridge,
    bridge_step,
    start_bridge,
)
from stillair.control.bridge.messages import Estimate, Goal
from stillair.control.contract import Controller, Inputs, Outputs, Setting, Settings, Weights
from stillair.control.guard import (
    GuardedMemory,
    GuardedParameters,
    blank_memory,
    guard_parameters,
    guarded_step,
)
from stillair.control.ready import ReadyController
from stillair.kernel import select, tree_map
from stillair.model.rotation import wrap_angle
from stillair.model.vehicle import Vehicle

RATE_SPAN = 0.02  # s over which a path's yaw rate and jerk are taken


@dataclass(frozen=True)
class BridgedParameters:
    """The bridge's and the controller's parameters."""

    bridge: BridgeParameters
    controller: GuardedParameters
    lookahead: tuple[ca.SX, ...]  # s, the controller's


@dataclass(frozen=True)
class BridgedMemory:
    """Both memories, and the last answer. All zeros mean that it starts afresh."""

    bridge: BridgeMemory
    controller: GuardedMemory
    thrust: ca.SX  # N per rotor
    ok: ca.SX


@dataclass(frozen=True, kw_only=True)
class Bridged(Controller):
    """A controller as an autopilot flies it: told only the present setpoint, through the bridge.

    It has the inner controller's settings, but its own name, since it flies differently.
    """

    recipe: str = field(init=False)
    inner: Controller

    def __post_init__(self) -> None:
        object.__setattr__(self, "name", f"{self.inner.name} behind the bridge")
        for name in ("recipe", "trainer", "step_seconds"):
            object.__setattr__(self, name, getattr(self.inner, name))

    @property
    def built_in(self) -> bool:
        """Whether the inner controller's code is stillair's."""
        return self.inner.built_in

    def settings(self, vehicle: Vehicle, rate: int) -> dict[str, Setting]:
        """Declare the inner controller's."""
        return self.inner.settings(vehicle, rate)

    def weight_shapes(self, vehicle: Vehicle) -> dict[str, tuple[int, ...]]:
        """Declare the inner controller's."""
        return self.inner.weight_shapes(vehicle)

    def lookahead(self, settings: Settings) -> tuple[float, ...]:
        """Look only far enough for the yaw rate and jerk, which a setpoint has and a path lacks."""
        return (0.0, RATE_SPAN)

    def prepare(
        self, vehicle: Vehicle, settings: Settings, rate: int, weights: Weights
    ) -> BridgedParameters:
        """Set up both parts."""
        inner = guard_parameters(self.inner.prepare(vehicle, settings, rate, weights), vehicle)
        lookahead = tuple(self.inner.lookahead(settings))
        return BridgedParameters(BridgeParameters.of(vehicle, rate), inner, lookahead)

    def host_functions(self, parameters: BridgedParameters) -> dict[str, Callable[..., None]]:
        """Supply the inner controller's."""
        return self.inner.host_functions(parameters.controller.inner)

    def host_fingerprint(self, vehicle: Vehicle) -> object:
        """Describe the inner controller's."""
        return self.inner.host_fingerprint(vehicle)

    def reset(self, parameters: BridgedParameters, inputs: Any = None) -> BridgedMemory:
        """Return zeros. The first step takes over from its own estimate."""
        controller = blank_memory(self.inner, parameters.controller, len(parameters.lookahead))
        return BridgedMemory(blank_bridge(), controller, controller.last_thrust, ca.SX(0))

    def step_on_messages(
        self, parameters: BridgedParameters, memory: BridgedMemory, estimate: Estimate, goal: Goal
    ) -> tuple[Outputs, BridgedMemory]:
        """Step as the firmware does. `ok` is 0 if the autopilot should take over."""
        bridge = select(memory.bridge.engaged, memory.bridge, start_bridge(estimate))
        orders, bridge = bridge_step(
            parameters.bridge, bridge, estimate, goal, memory.thrust, memory.ok
        )
        started = select(orders.resets, 0, memory.controller.started)
        outputs, controller = guarded_step(
            self.inner,
            parameters.controller,
            replace(memory.controller, started=started),
            orders.measurement,
            tuple(map(orders.target.after, parameters.lookahead)),
        )
        idle = (orders.thrust * ca.SX.ones(outputs.thrust.shape), 1, 0)
        thrust, ok, started = select(
            orders.flies,
            (orders.under_ceiling(outputs.thrust), outputs.ok, controller.started),
            idle,
        )
        diagnostics = outputs.diagnostics | {"landed": orders.landed}
        following = BridgedMemory(bridge, replace(controller, started=started), thrust, ok)
        return Outputs(thrust, orders.sound, diagnostics), following

    def step(
        self, parameters: BridgedParameters, memory: BridgedMemory, inputs: Inputs
    ) -> tuple[Outputs, BridgedMemory]:
        """Pass the inputs on as the messages of an autopilot in flight."""
        now, soon = inputs.reference
        yaw_rate = wrap_angle(soon.yaw - now.yaw) / RATE_SPAN
        jerk = (soon.acceleration - now.acceleration) / RATE_SPAN
        goal = Goal(now.position, now.velocity, now.acceleration, now.yaw, yaw_rate, ca.SX(0), jerk)
        estimate = Estimate(
            tree_map(lambda part: select(inputs.valid, part, np.nan), inputs.state),
            select(inputs.accel_valid, inputs.accel, np.nan),
        )
        outputs, memory = self.step_on_messages(parameters, memory, tree_map(ca.SX, estimate), goal)
        return replace(outputs, ok=ca.logic_and(outputs.ok, memory.ok)), memory


def behind_bridge(controller: ReadyController) -> ReadyController:
    """Put the bridge around a controller. The result flies wherever the controller does."""
    return replace(controller, law=Bridged(inner=controller.law))
