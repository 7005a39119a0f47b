"""All beneath the position loops: the attitude loop, the rate PIDs, the mixer and the motors."""

from dataclasses import dataclass, replace

import casadi as ca

from stillair.control.contract import Settings
from stillair.control.controllers.stock.arducopter.attitude import Attitude, AttitudeTarget
from stillair.control.controllers.stock.arducopter.imu import gyro_filters
from stillair.control.controllers.stock.arducopter.mixer import Mixer, Saturation, frame_factors
from stillair.control.controllers.stock.arducopter.motors import Motors
from stillair.control.controllers.stock.arducopter.pid import Pid, PidMemory
from stillair.control.controllers.stock.filters import Filtered, Filters, filtered
from stillair.kernel import tree_map
from stillair.model.dynamics import State
from stillair.model.throttle import thrust_at
from stillair.model.vehicle import Vehicle

AXES = ("RLL", "PIT", "YAW")


@dataclass(frozen=True)
class Throttle:
    """What the mixer is asked for, from 0 to 1."""

    level: ca.SX
    ceiling: ca.SX  # to which it may raise that, to keep control of the attitude


@dataclass(frozen=True)
class InnerMemory:
    """The rate loop runs first in each step, so `wanted_rates` and `throttle` are a step old."""

    rates: Filtered  # rad/s
    target: AttitudeTarget
    wanted_rates: ca.SX  # rad/s
    throttle: Throttle
    pids: tuple[PidMemory, ...]
    saturation: Saturation
    signal: ca.SX  # of each motor


@dataclass(frozen=True)
class Inner:
    """The loops' numbers. A step is `drive`, and then `steer`."""

    gyroscope: Filters
    attitude: Attitude
    pids: tuple[Pid, ...]
    mixer: Mixer
    motors: Motors
    attitude_priority: ca.SX  # the ceiling's part of the way from the throttle to a hover's
    hover: ca.SX  # the throttle at which the described vehicle hovers

    @classmethod
    def of(cls, vehicle: Vehicle, s: Settings, rate: float) -> Inner:
        """Read the settings, for steps at `rate` [Hz]."""
        motors = Motors.of(vehicle, s, rate)
        return cls(
            gyro_filters(vehicle, s, rate),
            Attitude.of(s, rate),
            tuple(Pid.of(s, f"ATC_RAT_{axis}", rate) for axis in AXES),
            Mixer(frame_factors(vehicle), s["MOT_YAW_HEADROOM"] / 1000),
            motors,
            s["ATC_THR_MIX_MAX"],
            motors.hover_throttle(vehicle),
        )

    def start(self, state: State) -> InnerMemory:
        """Start at a hover's throttle, with the target on the vehicle."""
        signal = self.motors.signal(self.hover * self.motors.compensation)
        return InnerMemory(
            Filtered.at(self.gyroscope, state.rates),
            AttitudeTarget(state.attitude, state.rates),
            state.rates,
            Throttle(self.hover, self.hover),
            tuple(pid.start(state.rates[axis]) for axis, pid in enumerate(self.pids)),
            tree_map(ca.SX, Saturation()),
            ca.repmat(signal, self.mixer.factors.shape[0]),
        )

    def rate_loop(self, memory: InnerMemory) -> tuple[ca.SX, InnerMemory]:
        """Return the roll, pitch and yaw for the mixer, each from -1 to 1."""
        saturated = (memory.saturation.tilt, memory.saturation.tilt, memory.saturation.yaw)
        steps = [
            pid.step(memory.pids[i], memory.wanted_rates[i], memory.rates.value[i], saturated[i])
            for i, pid in enumerate(self.pids)
        ]
        outputs, pids = zip(*steps, strict=True)
        return ca.vertcat(*outputs), replace(memory, pids=pids)

    def drive(self, memory: InnerMemory, gyroscope: ca.SX) -> tuple[ca.SX, InnerMemory]:
        """Return each rotor's thrust [N], given the gyroscope's unfiltered reading [rad/s]."""
        rates = filtered(self.gyroscope, memory.rates, gyroscope)
        steering, memory = self.rate_loop(replace(memory, rates=rates))
        gain, throttle = self.motors.compensation, memory.throttle
        shares, saturation = self.mixer.mix(
            gain * steering, gain * throttle.level, gain * throttle.ceiling
        )
        signal = self.motors.slewed(memory.signal, self.motors.signal(shares))
        memory = replace(memory, saturation=saturation, signal=signal)
        return thrust_at(self.motors.curve, signal), memory

    def steer(
        self, memory: InnerMemory, attitude: ca.SX, target: AttitudeTarget, throttle: Throttle
    ) -> InnerMemory:
        """Run the attitude loop, and leave its rates and the throttle for the next `drive`."""
        wanted, target = self.attitude.step(target, attitude, memory.rates.value)
        return replace(memory, target=target, wanted_rates=wanted, throttle=throttle)

    def ceiling(self, throttle: ca.SX, hover: ca.SX) -> ca.SX:
        """Return how far the mixer may raise a throttle."""
        kept = ca.fmax(1 - self.attitude_priority, 0)
        return ca.fmax(throttle, kept * throttle + self.attitude_priority * hover)
