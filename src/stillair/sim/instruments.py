"""All that stands between the truth and whoever flies: sensors, with or without an estimator."""

from dataclasses import dataclass, replace
from typing import Any, Protocol

import casadi as ca

from stillair.estimation.imu_filters import ImuFilters, ImuTick
from stillair.estimation.navigation_filter import Estimator, EstimatorMemory, displaced
from stillair.estimation.weighting import Weighting
from stillair.kernel import Index, as_real, select, when
from stillair.model.sensors.ideal import Drive, Measurement
from stillair.model.sensors.raw import RawSensors, Samples, SensorMemory
from stillair.model.sensors.slow_errors import SlowErrors, fading_step, with_error


class Instruments(Protocol):
    """What the simulator asks of them. `IdealSensors` and `Navigation` are examples."""

    def start(self, truth: Measurement, drive: Drive) -> Any:
        """Return the memory at the start of a flight."""

    def sample(self, memory: Any, truth: Measurement, drive: Drive, tick: Index | int) -> Any:
        """Return the next memory. This runs at every physics tick from 1 on."""

    def read(self, memory: Any, truth: Measurement, tick: Index | int) -> Any:
        """Return what the controller is told. This runs at every control step."""


@dataclass(frozen=True)
class NavigationMemory:
    """The memory of its parts."""

    sensors: SensorMemory
    estimator: EstimatorMemory
    reading: ca.SX  # the IMU's last
    accel: ca.SX  # m/s^2, its mean so far in this control period, which keeps tones from aliasing
    filters: Any
    slow_errors: tuple[ca.SX, ca.SX] | None  # at the last fix and at the next


@dataclass(frozen=True)
class Navigation:
    """Raw sensors, and the estimator and the filters that read their samples."""

    sensors: RawSensors
    filters: ImuFilters
    slow_errors: SlowErrors | None
    ticks_per_step: Index  # of the controller
    weighting: Weighting | None = None  # if the estimator is tuned as an autopilot's is

    @property
    def _estimator(self) -> Estimator:
        imu, aid = self.sensors.imu, self.sensors.aid
        timing = imu.tick, self.sensors.fix_period
        return Estimator(aid, imu.noise, imu.vibration.level, *timing, self.weighting)

    def start(self, truth: Measurement, drive: Drive) -> NavigationMemory:
        """Begin with a filter that is aligned as well as its aid allows."""
        samples, memory = self.sensors.start(truth, drive)
        error = self.sensors.draw_error("alignment", 0, ca.DM(self.sensors.aid.alignment))
        estimator = self._estimator.start(displaced(truth.state, error))
        if self.weighting:  # An autopilot has learnt the bias before it took off.
            estimator = replace(estimator, belief=replace(estimator.belief, bias=memory.imu.bias))
        steady = ca.vertcat(truth.accel, truth.state.rates) + memory.imu.bias
        filters, slow = self.filters.start(steady, memory.imu.phase.numel()), None
        if self.slow_errors is not None:
            slow = (self.sensors.draw_error("slow errors", 0, self.slow_errors.deviations),) * 2
        return NavigationMemory(memory, estimator, samples.imu, steady[:3], filters, slow)

    def sample(
        self, memory: NavigationMemory, truth: Measurement, drive: Drive, tick: Index | int
    ) -> NavigationMemory:
        """Hand this tick's samples to the estimator and the filters."""
        samples, sensors = self.sensors.sample(memory.sensors, truth, drive, tick)
        imu, mean = self.sensors.imu, (memory.reading + samples.imu) / 2
        nth = as_real((tick - 1) % self.ticks_per_step + 1)
        speeds = imu.rotor_speeds(sensors.imu, drive)
        filters = self.filters.step(memory.filters, ImuTick(mean, imu.tick, nth, speeds))
        count = tick // self.sensors.ticks_per_fix

        def take_fix(old: tuple[EstimatorMemory, Any]) -> tuple[EstimatorMemory, Any]:
            estimator = self._estimator.take_fix(old[0], samples.fix, 1 - (count >= 2))
            return estimator, self._next_slow_errors(old[1], count)

        carried = self._estimator.take_reading(memory.estimator, mean), memory.slow_errors
        estimator, slow = when(self.sensors.fix_arrives(tick), take_fix, carried)
        accel = memory.accel + (samples.imu[:3] - memory.accel) / nth
        return NavigationMemory(sensors, estimator, samples.imu, accel, filters, slow)

    def _next_slow_errors(
        self, errors: tuple[ca.SX, ca.SX] | None, count: Index | int
    ) -> tuple[ca.SX, ca.SX] | None:
        if self.slow_errors is None or errors is None:
            return None
        sizes, reached = self.slow_errors, errors[1]
        kept, kick = fading_step(reached, sizes.deviations, sizes.times, self.sensors.fix_period)
        return reached, kept + self.sensors.draw_error("slow errors", count, kick)

    def read(self, memory: NavigationMemory, truth: Measurement, tick: Index | int) -> Measurement:
        """Return the estimate. Its slow errors move in a straight line from fix to fix."""
        estimate = self._estimator.estimate(memory.estimator, self.filters.output(memory.filters))
        raw = ca.vertcat(memory.accel, memory.reading[3:]) - memory.estimator.belief.bias
        estimate = replace(estimate, gyro=raw[3:], raw_accel=raw[:3])
        if memory.slow_errors is None:
            return estimate
        last, following = memory.slow_errors
        part = memory.estimator.increment.time / self.sensors.fix_period
        return replace(estimate, state=with_error(estimate.state, last + part * (following - last)))


@dataclass(frozen=True)
class UnfilteredMemory:
    """The sensors' memory, and what they delivered last."""

    sensors: SensorMemory
    latest: Samples


@dataclass(frozen=True)
class Unfiltered:
    """Raw sensors alone, for an autopilot that has an estimator of its own."""

    sensors: RawSensors

    def start(self, truth: Measurement, drive: Drive) -> UnfilteredMemory:
        """Begin with the first samples."""
        samples, memory = self.sensors.start(truth, drive)
        return UnfilteredMemory(memory, samples)

    def sample(
        self, memory: UnfilteredMemory, truth: Measurement, drive: Drive, tick: Index | int
    ) -> UnfilteredMemory:
        """Keep this tick's IMU reading, and the last fix that has arrived."""
        samples, sensors = self.sensors.sample(memory.sensors, truth, drive, tick)
        fix = select(as_real(self.sensors.fix_arrives(tick)), samples.fix, memory.latest.fix)
        return UnfilteredMemory(sensors, replace(samples, fix=fix))

    def read(self, memory: UnfilteredMemory, truth: Measurement, tick: Index | int) -> Samples:
        """Return the latest samples."""
        return memory.latest
