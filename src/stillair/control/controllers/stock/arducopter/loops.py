"""ArduCopter's loops put together, as Guided mode runs them."""

import math
from dataclasses import dataclass

import casadi as ca
import numpy as np

from stillair.control.commands import Command, Rates
from stillair.control.contract import Inputs, Settings
from stillair.control.controllers.stock.arducopter.horizontal import Horizontal, HorizontalMemory
from stillair.control.controllers.stock.arducopter.imu import accel_filters
from stillair.control.controllers.stock.arducopter.inner import Inner, InnerMemory, Throttle
from stillair.control.controllers.stock.arducopter.vertical import Vertical, VerticalMemory
from stillair.control.controllers.stock.filters import Filtered, Filters, blend, filtered
from stillair.kernel import select
from stillair.model import rotation
from stillair.model.dynamics import State
from stillair.model.paths.reference import Reference
from stillair.model.rotation import clip
from stillair.model.throttle import thrust_at
from stillair.model.vehicle import GRAVITY, Vehicle

THROTTLE_CUTOFF = 2.0  # Hz, between the vertical loops and the mixer
LEANING_THROTTLE = 0.8  # it leans no further than this throttle can hold the height
LEAST_TILT_LIMIT = math.radians(10)


def tilt_limit(s: Settings) -> float:
    """Return the most that the position loops lean [rad]."""
    return math.radians(s["PSC_ANGLE_MAX"] or s["ANGLE_MAX"] / 100)


def _along(reference: Reference, axes: slice) -> Reference:
    return Reference(
        reference.position[axes], reference.velocity[axes], reference.acceleration[axes]
    )


def leaning(force: ca.SX, yaw: ca.SX) -> ca.SX:
    """Return the attitude that points the thrust along a force, at a heading [rad]."""
    tilt = rotation.from_up(force / rotation.length(force))
    return rotation.multiply(tilt, rotation.from_yaw(yaw))


def _throttle_curve(inner: Inner, vehicle: Vehicle) -> tuple[float, ...]:
    """Fit the throttle in powers of the thrust's excess over the weight, as a share of it."""
    signals = inner.motors.idle + np.linspace(0, inner.motors.span, 20)
    excess = len(vehicle.rotor) * thrust_at(vehicle.thrust_curve, signals) / vehicle.weight - 1
    powers = excess[:, np.newaxis] ** np.arange(1, 4)
    change = inner.motors.throttle(signals) - inner.hover
    return (float(inner.hover), *np.linalg.lstsq(powers, change)[0])


@dataclass(frozen=True)
class Memory:
    """The memory of all loops."""

    accelerometer: Filtered
    horizontal: HorizontalMemory
    vertical: VerticalMemory
    affordable_tilt: ca.SX  # rad
    inner: InnerMemory


@dataclass(frozen=True)
class Loops:
    """The numbers of all loops."""

    accelerometer: Filters
    horizontal: Horizontal
    vertical: Vertical
    inner: Inner
    tilt_limit: ca.SX  # rad
    tilt_blend: ca.SX
    throttle_blend: ca.SX
    boosts: ca.SX  # whether the throttle grows with the tilt
    mass: ca.SX  # kg
    throttle_curve: tuple[ca.SX, ...]  # for a controller above, which asks for newtons

    @classmethod
    def of(cls, vehicle: Vehicle, s: Settings, rate: float) -> Loops:
        """Read the settings, for steps at `rate` [Hz]."""
        inner = Inner.of(vehicle, s, rate)
        return cls(
            accel_filters(s, rate),
            Horizontal.of(s, rate),
            Vertical.of(s, rate),
            inner,
            tilt_limit(s),
            1 / (1 + s["ATC_ANG_LIM_TC"] * rate),
            blend(THROTTLE_CUTOFF, rate),
            s["ATC_ANGLE_BOOST"],
            vehicle.mass,
            _throttle_curve(inner, vehicle),
        )

    def start(self, state: State) -> Memory:
        """Take over a vehicle in flight."""
        position, velocity, hover = state.position, state.velocity, self.inner.hover
        return Memory(
            Filtered.at(self.accelerometer, GRAVITY * rotation.matrix(state.attitude)[2, :].T),
            self.horizontal.start(position[:2], velocity[:2]),
            self.vertical.start(position[2], velocity[2], hover),
            ca.acos(clip(hover / LEANING_THROTTLE, 0, 1)),
            self.inner.start(state),
        )

    def throttle(self, last: ca.SX, level: ca.SX, attitude: ca.SX, hover: ca.SX) -> Throttle:
        """Raise the throttle for `level` flight so that a tilt costs no lift, and smooth it."""
        upright = rotation.matrix(attitude)[2, 2]
        boost = clip(10 * upright, 0, 1) / clip(upright, 0.1, 1)  # It fades on turning over.
        boosted = level * select(self.boosts, boost, 1)
        return Throttle(
            clip(last + self.throttle_blend * (boosted - last), 0, 1),
            self.inner.ceiling(clip(ca.fmax(level, boosted), 0, 1), hover),
        )

    def step(self, memory: Memory, inputs: Inputs) -> tuple[ca.SX, Memory]:
        """Follow the reference. Return each rotor's thrust [N]."""
        state, setpoint = inputs.unfiltered, inputs.reference[0]
        thrust, inner = self.inner.drive(memory.inner, state.rates)

        sample = inputs.accel if inputs.raw_accel is None else inputs.raw_accel
        sample = select(inputs.accel_valid, sample, memory.accelerometer.value)
        accelerometer = filtered(self.accelerometer, memory.accelerometer, sample)
        accel, saturation = accelerometer.value, inner.saturation.throttle
        level, vertical = self._level(memory.vertical, inputs, accel, saturation)
        vertical = self.vertical.learn(vertical, state, inner.throttle.level)
        throttle = self.throttle(inner.throttle.level, level, state.attitude, vertical.hover)

        sideways, horizontal = self._acceleration(memory, inputs)
        command = leaning(ca.vertcat(sideways, GRAVITY), setpoint.yaw)
        target = self.inner.attitude.toward_attitude(inner.target, command, 0)
        inner = self.inner.steer(inner, state.attitude, target, throttle)

        affordable = ca.acos(clip(level / LEANING_THROTTLE, 0, 1))
        tilt = memory.affordable_tilt + self.tilt_blend * (affordable - memory.affordable_tilt)
        return thrust, Memory(accelerometer, horizontal, vertical, tilt, inner)

    def _acceleration(self, memory: Memory, inputs: Inputs) -> tuple[ca.SX, HorizontalMemory]:
        state, setpoint = inputs.state, _along(inputs.reference[0], slice(2))
        tilt = ca.fmin(ca.fmax(memory.affordable_tilt, LEAST_TILT_LIMIT), self.tilt_limit)
        loops, limit = self.horizontal, GRAVITY * ca.tan(tilt)
        wanted, following = loops.position_loop(memory.horizontal, setpoint, state.position[:2])
        return loops.velocity_loop(following, wanted, state.velocity[:2], limit)

    def _level(
        self, memory: VerticalMemory, inputs: Inputs, accel: ca.SX, saturation: ca.SX
    ) -> tuple[ca.SX, VerticalMemory]:
        state, setpoint = inputs.state, _along(inputs.reference[0], slice(2, 3))
        loops, upward = self.vertical, rotation.matrix(state.attitude)[2, :] @ accel - GRAVITY
        climb, memory = loops.position_loop(memory, setpoint, state.position[2], saturation)
        wanted, memory = loops.velocity_loop(memory, climb, state.velocity[2], saturation)
        return loops.acceleration_loop(memory, wanted, upward, saturation)

    def obey(
        self, memory: InnerMemory, state: State, command: Command
    ) -> tuple[ca.SX, InnerMemory]:
        """Carry out a command as an attitude target with thrust. Return each rotor's thrust [N].

        The sender is taken to know the thrust curve, and to allow for the throttle's boost.
        """
        thrust, memory = self.inner.drive(memory, state.rates)
        if isinstance(command, Rates):
            target = self.inner.attitude.toward_rates(memory.target, command.rates)
        else:
            lift = ca.fmax(command.acceleration[2] + GRAVITY, 0.1 * GRAVITY)
            sideways = rotation.clip_length(
                command.acceleration[:2], lift * ca.tan(self.tilt_limit)
            )
            wanted = leaning(ca.vertcat(sideways, lift), command.yaw)
            target = self.inner.attitude.toward_attitude(memory.target, wanted, command.yaw_rate)
        excess = command.collective(self.mass, state) / (self.mass * GRAVITY) - 1
        level = clip(thrust_at(self.throttle_curve, clip(excess, -1, 9)), 0, 1)
        throttle = Throttle(level, self.inner.ceiling(level, self.vertical.hover))
        return thrust, self.inner.steer(memory, state.attitude, target, throttle)
