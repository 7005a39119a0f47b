"""The controller contract. Built-in controllers use nothing else, so one's own is their equal."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import casadi as ca
import numpy as np

from stillair.control.commands import Command
from stillair.model.dynamics import State
from stillair.model.paths.reference import Reference
from stillair.model.setting import Setting, Settings
from stillair.model.vehicle import Vehicle

Weights = Mapping[str, np.ndarray]


@dataclass(frozen=True)
class Inputs:
    """All that a controller sees. The true wind and forces are never among it."""

    state: State  # as measured; the quaternion has unit length
    accel: ca.SX  # m/s^2, specific force in the body frame
    reference: tuple[Reference, ...]  # one for each lookahead time
    last_thrust: ca.SX  # N per rotor: its own previous command, as clipped and sent
    accel_valid: ca.SX = 1.0  # 0 if the accelerometer's reading was bad; `accel` is then zero
    valid: ca.SX = 1.0  # 0 if the guard will discard this step: then leave lasting buffers alone
    gyro: ca.SX | None = None  # rad/s: the body rates before the IMU's filters, if there are any
    raw_accel: ca.SX | None = None  # m/s^2: likewise `accel`, as its mean over the last step

    @property
    def unfiltered(self) -> State:
        """The state for a controller that filters the gyroscope itself."""
        return self.state if self.gyro is None else replace(self.state, rates=self.gyro)


@dataclass(frozen=True)
class Outputs:
    """What a controller answers: rotor thrusts, or else the `command` of the kind that it sends."""

    thrust: ca.SX = None  # N per rotor
    ok: ca.SX = 1.0  # 0 if its solver failed
    diagnostics: dict[str, ca.SX] = field(default_factory=dict)  # numbers or vectors, recorded
    command: Command | None = None


@dataclass(frozen=True)
class Controller(ABC):
    """A control law. Its fields and the shapes of its parameters are its structure.

    `reset` and `step` are traced once over symbols, so they must be pure and cannot use `if` on a
    number. Parameters and memory are any nested dataclasses, tuples or dicts of numbers.
    """

    recipe: str = "default"

    name: ClassVar[str]  # by default, the class's own
    rate: ClassVar[int] = 100  # Hz, unless the user asks for another
    recipes: ClassVar[tuple[str, ...]] = ("default",)
    sends: ClassVar[str] = "rotors"  # or "rates" or "acceleration", above inner loops
    step_seconds: ClassVar[float] = 1e-7  # a step's rough cost in a batch, for sizing chunks
    trainer: ClassVar[str | None] = None  # names the training that gives its weights, if any

    def __init_subclass__(cls) -> None:
        if "name" not in vars(cls):  # A changed `se3` must not pass for `se3`.
            cls.name = cls.__name__

    @property
    def built_in(self) -> bool:
        """Whether its code is stillair's. Other laws are checked, and keyed by their trace."""
        return type(self).__module__.startswith("stillair.")

    def settings(self, vehicle: Vehicle, rate: int) -> dict[str, Setting]:
        """Declare the settings, with defaults and ranges that suit this vehicle and rate [Hz]."""
        return {}

    def defaults_on_full(self, vehicle: Vehicle, rate: int) -> Settings:
        """Give any defaults that differ when it is made for the `full` physics."""
        return {}

    def weight_shapes(self, vehicle: Vehicle) -> dict[str, tuple[int, ...]]:
        """Declare the arrays that training supplies."""
        return {}

    def lookahead(self, settings: Settings) -> tuple[float, ...]:
        """Declare the times [s from now, starting at 0] at which it wants the reference."""
        return (0.0,)

    @abstractmethod
    def prepare(self, vehicle: Vehicle, settings: Settings, rate: int, weights: Weights) -> Any:
        """Work out the parameters, in NumPy, once for each flight."""

    def host_functions(self, parameters: Any) -> dict[str, Callable[..., None]]:
        """Supply the Python functions that `step` reaches by `call_host`; it then runs scalar."""
        return {}

    def host_fingerprint(self, vehicle: Vehicle) -> object:
        """Describe what those functions do, for the controller's hash."""
        return None

    def reset(self, parameters: Any, inputs: Inputs) -> Any:
        """Return the memory to start from, given the first inputs."""
        return None

    @abstractmethod
    def step(self, parameters: Any, memory: Any, inputs: Inputs) -> tuple[Outputs, Any]:
        """Return the outputs and the next memory."""


@dataclass(frozen=True)
class MultiCommand(Controller):
    """A controller that can send any kind of command. `--command` chooses which."""

    sends: str = field(default="rotors", kw_only=True)  # type: ignore[misc]


def blank_weights(law: Controller, vehicle: Vehicle) -> dict[str, np.ndarray]:
    """Return zeros in place of the arrays that training supplies."""
    return {name: np.zeros(shape) for name, shape in law.weight_shapes(vehicle).items()}
