"""`px4`: its loops, wired together as in PX4."""

import math
from dataclasses import dataclass, replace

import casadi as ca
import numpy as np

from stillair.control.commands import Command, Rates
from stillair.control.contract import Inputs, Outputs, Setting, Settings, Weights
from stillair.control.controllers.stock.filters import Filtered, Filters, filtered
from stillair.control.controllers.stock.px4 import allocator, position, versions
from stillair.control.controllers.stock.px4.allocator import AllocatorParameters
from stillair.control.controllers.stock.px4.attitude import (
    AXES,
    AttitudeParameters,
    attitude_for,
    attitude_loop,
)
from stillair.control.controllers.stock.px4.estimator import ekf2_weighting
from stillair.control.controllers.stock.px4.filters import gyro_filters, velocity_filters
from stillair.control.controllers.stock.px4.hover_thrust import (
    HoverEstimate,
    HoverParameters,
    learn_hover,
)
from stillair.control.controllers.stock.px4.parameters import GAINS, PARAMETERS
from stillair.control.controllers.stock.px4.position import PositionParameters
from stillair.control.controllers.stock.px4.rates import RateMemory, RateParameters, rate_loop
from stillair.control.controllers.stock.twin import Envelope, Twin
from stillair.control.inner_loops import LoopGains
from stillair.control.thrust_frame import PREVIEW
from stillair.estimation.weighting import Weighting
from stillair.kernel import select
from stillair.model import rotation
from stillair.model.dynamics import State
from stillair.model.throttle import padded, signal_for, thrust_at
from stillair.model.vehicle import GRAVITY, Vehicle

NUDGE = 1e-4  # of normalised thrust, to find a slope
# MPC_THR_MIN over the hover thrust: what is enough, and where wind alone may lift the vehicle.
USUAL_DESCENT, LEAST_DESCENT = 0.6, 0.85


@dataclass(frozen=True)
class Px4Parameters:
    """Each loop's parameters, and what turns its commands into newtons."""

    velocity_filters: Filters
    position: PositionParameters
    learning: HoverParameters
    attitude: AttitudeParameters
    gyro_filters: Filters
    rates: RateParameters
    allocator: AllocatorParameters
    thrust_model: ca.SX  # THR_MDL_FAC
    thrust_curve: tuple[ca.SX, ...]  # the vehicle's
    hover: ca.SX  # the normalised thrust at which the described vehicle hovers
    weighting: Weighting | None


@dataclass(frozen=True)
class InnerMemory:
    """What the rate loop and the allocator keep."""

    gyro: Filtered
    rates: RateMemory
    unallocated: ca.SX  # of the last torque
    allocated: ca.SX  # of the last thrust


@dataclass(frozen=True)
class Px4Memory:
    """What all loops keep."""

    velocity: Filtered
    integral: ca.SX  # m/s^2
    hover: ca.SX  # the hover thrust in use
    estimate: HoverEstimate
    inner: InnerMemory


def hover_command(vehicle: Vehicle, thrust_model: float) -> float:
    """Return the normalised thrust at which a vehicle hovers under this THR_MDL_FAC."""
    signal = signal_for(vehicle.thrust_curve, vehicle.weight / len(vehicle.rotor))
    return float(allocator.motor_command(signal, thrust_model))


def authority(vehicle: Vehicle, settings: Settings) -> np.ndarray:
    """Return the angular acceleration [rad/s^2] for each unit of normalised torque, in a hover."""
    mix, model = (
        allocator.mix_of(vehicle, bool(settings["SYS_CTRL_ALLOC"])),
        settings["THR_MDL_FAC"],
    )
    signals = allocator.motor_signal(hover_command(vehicle, model) - ca.DM([0, NUDGE]), model)
    thrusts = thrust_at(vehicle.thrust_curve, signals)
    slope = float(thrusts[0] - thrusts[1]) / NUDGE
    return slope * np.diag(vehicle.mixer @ mix)[1:] / vehicle.inertia


@dataclass(frozen=True)
class Px4(Twin):
    """It starts as if it had been hovering: with the hover thrust learnt, or else trimmed."""

    name = "px4"
    title = "PX4"
    rate = 500  # Boards run the rate loop at 400 or 800 Hz.
    gains = GAINS

    def documented(self, vehicle: Vehicle) -> dict[str, Setting]:
        """Declare PX4's own defaults, but suit the hover thrust and the lowest to the vehicle."""
        hover = hover_command(vehicle, self.adopted().get("THR_MDL_FAC", 0.0))
        lowest = min(PARAMETERS["MPC_THR_MIN"].default, USUAL_DESCENT * hover)
        declared = dict(PARAMETERS)
        for name, value in {"MPC_THR_HOVER": hover, "MPC_THR_MIN": lowest}.items():
            within = min(max(round(value, 2), declared[name].low), declared[name].high)
            declared[name] = replace(declared[name], default=within)
        return declared

    def adopted(self) -> dict[str, float]:
        """Translate the setup's parameters."""
        return versions.adopted(self.setup)

    def as_parameters(self, changes: Settings) -> dict[str, float]:
        """Translate settings back."""
        return versions.as_parameters(self.setup, changes)

    def notes(self, vehicle: Vehicle, settings: Settings) -> list[str]:
        """Say what is not modelled, and where the thrust settings do not suit the vehicle."""
        notes = versions.setup_notes(self.setup, vehicle)
        hover = hover_command(vehicle, settings["THR_MDL_FAC"])
        hovers = f"{vehicle.name} hovers at a thrust of {hover:.2f}"
        if settings["MPC_THR_MIN"] > LEAST_DESCENT * hover:
            notes.append(
                f"{hovers}, and MPC_THR_MIN is {settings['MPC_THR_MIN']:.2g}. PX4 can hardly "
                "descend so, and may climb away: lower MPC_THR_MIN."
            )
        reach = settings["HTE_THR_RANGE"]
        if abs(hover - settings["MPC_THR_HOVER"]) > reach:
            notes.append(
                f"{hovers}, far from the MPC_THR_HOVER of {settings['MPC_THR_HOVER']:.2g}. Check "
                "that these parameters belong to this vehicle."
            )
        return notes

    def translated(self, chosen: Settings) -> Settings:
        """Accept the names that its own release has."""
        return versions.translated(self.setup, chosen)

    def envelope(self, settings: Settings) -> Envelope:
        """Return the position controller's limits."""
        speeds = (
            settings[f"MPC_{limit}"] for limit in ("XY_VEL_MAX", "Z_VEL_MAX_UP", "Z_VEL_MAX_DN")
        )
        return Envelope(math.radians(settings["MPC_TILTMAX_AIR"]), *speeds)

    def loop_gains(self, vehicle: Vehicle, settings: Settings) -> LoopGains:
        """Scale the rate gains from normalised torque to angular acceleration."""
        rate = RateParameters.of(settings, self.rate).proportional * authority(vehicle, settings)
        return LoopGains(rate, np.array([settings[f"MC_{axis}_P"] for axis in AXES]))

    def lookahead(self, settings: Settings) -> tuple[float, ...]:
        """Look once ahead, for the reference's yaw rate."""
        return (0.0, PREVIEW)

    def prepare(
        self, vehicle: Vehicle, settings: Settings, rate: int, weights: Weights
    ) -> Px4Parameters:
        """Gather the parameters by loop."""
        return Px4Parameters(
            velocity_filters(settings, rate),
            PositionParameters.of(settings, rate),
            HoverParameters.of(settings, rate),
            AttitudeParameters.of(settings),
            gyro_filters(settings, rate),
            RateParameters.of(settings, rate),
            AllocatorParameters.of(settings, vehicle),
            settings["THR_MDL_FAC"],
            padded(vehicle.thrust_curve),
            hover_command(vehicle, settings["THR_MDL_FAC"]),
            ekf2_weighting(settings),
        )

    def weighting(self, parameters: Px4Parameters) -> Weighting | None:
        """Return EKF2's."""
        return parameters.weighting

    def reset(self, parameters: Px4Parameters, inputs: Inputs) -> Px4Memory:
        """Start from the hover thrust that it may know. The integrator makes up the rest."""
        hover = _known_hover(parameters)
        return Px4Memory(
            Filtered.at(parameters.velocity_filters, inputs.state.velocity),
            ca.vertcat(0, 0, GRAVITY * (parameters.hover / hover - 1)),
            hover,
            HoverEstimate(hover, parameters.learning.first_variance),
            self.reset_inner(parameters, inputs.unfiltered),
        )

    def step(
        self, parameters: Px4Parameters, memory: Px4Memory, inputs: Inputs
    ) -> tuple[Outputs, Px4Memory]:
        """Return the thrust, with each loop's setpoint as a diagnostic."""
        p, state, (now, soon) = parameters, inputs.unfiltered, inputs.reference
        velocity = filtered(p.velocity_filters, memory.velocity, state.velocity)
        speed = position.position_loop(p.position, state.position, now)
        acceleration, thrust, integral = position.velocity_loop(
            p.position, memory.integral, velocity, speed, now.acceleration, memory.hover
        )
        attitude, collective = attitude_for(thrust, now.yaw), rotation.length(thrust)
        yaw_rate = rotation.wrap_angle(soon.yaw - now.yaw) / PREVIEW
        rates = attitude_loop(p.attitude, state.attitude, attitude, yaw_rate)
        newtons, torque, inner = _drive(p, memory.inner, state, rates, collective)

        up = rotation.matrix(state.attitude)[2, :]
        lift, climbing = up[2] * memory.inner.allocated, up @ inputs.accel - GRAVITY
        learnt = learn_hover(p.learning, memory.estimate, lift, climbing, state.velocity)
        estimate = select(inputs.accel_valid, learnt, memory.estimate)
        hover = ca.if_else(estimate.trusted, estimate.thrust, memory.hover)
        integral = position.rebased(integral, acceleration, memory.hover, hover)

        setpoints = {
            "velocity_setpoint": speed,
            "acceleration_setpoint": acceleration,
            "attitude_setpoint": attitude,
            "rate_setpoint": rates,
            "thrust_setpoint": collective,
            "torque_setpoint": torque,
            "hover_thrust": hover,
        }
        following = Px4Memory(velocity, integral, hover, estimate, inner)
        return Outputs(newtons, diagnostics=setpoints), following

    def reset_inner(self, parameters: Px4Parameters, state: State) -> InnerMemory:
        """Start with empty integrators."""
        gyro, none = Filtered.at(parameters.gyro_filters, state.rates), ca.SX.zeros(3)
        return InnerMemory(gyro, RateMemory(none, ca.SX(0)), none, parameters.hover)

    def step_inner(
        self, parameters: Px4Parameters, memory: InnerMemory, state: State, command: Command
    ) -> tuple[ca.SX, InnerMemory]:
        """Fly an offboard setpoint. Newtons become normalised thrust by the vehicle's curve."""
        p = parameters
        if isinstance(command, Rates):
            signal = signal_for(p.thrust_curve, command.thrust / p.allocator.mix.shape[0])
            rates, collective = command.rates, allocator.motor_command(signal, p.thrust_model)
        else:
            thrust = position.thrust_for(p.position, command.acceleration, _known_hover(p))
            attitude, collective = attitude_for(thrust, command.yaw), rotation.length(thrust)
            rates = attitude_loop(p.attitude, state.attitude, attitude, command.yaw_rate)
        newtons, _, memory = _drive(p, memory, state, rates, collective)
        return newtons, memory


def _known_hover(p: Px4Parameters) -> ca.SX:
    return rotation.clip(p.hover, p.learning.lowest, p.learning.highest)


def _drive(
    p: Px4Parameters, memory: InnerMemory, state: State, rates: ca.SX, thrust: ca.SX
) -> tuple[ca.SX, ca.SX, InnerMemory]:
    """Return the rotors' thrusts [N] for a setpoint of `rates`, the torque, and the next memory."""
    gyro = filtered(p.gyro_filters, memory.gyro, state.rates)
    torque, loop = rate_loop(p.rates, memory.rates, gyro, rates, memory.unallocated)
    commands = allocator.allocate(p.allocator, thrust, torque)
    allocated = p.allocator.effect @ commands
    newtons = thrust_at(p.thrust_curve, allocator.motor_signal(commands, p.thrust_model))
    return newtons, torque, InnerMemory(gyro, loop, torque - allocated[1:], allocated[0])
