"""What a controller is told on a Crazyflie: the firmware's estimate, as the app corrects it."""

from dataclasses import dataclass, replace
from typing import Any

import casadi as ca

from stillair.estimation import crazyflie_filter
from stillair.estimation.crazyflie_correction import Correction, correct
from stillair.estimation.crazyflie_filter import Belief, FilterMemory
from stillair.estimation.imu_filters import ImuFilters, ImuTick
from stillair.estimation.navigation_filter import displaced
from stillair.kernel import Index, as_real, when
from stillair.model.sensors.ideal import Drive, Measurement
from stillair.model.sensors.raw import RawSensors, SensorMemory


@dataclass(frozen=True)
class CrazyflieMemory:
    """The memory of its parts."""

    sensors: SensorMemory
    reading: ca.SX  # the IMU's last
    filters: Any
    readings_sum: ca.SX  # of the filtered readings since the last prediction
    estimator: FilterMemory
    correction: Correction


@dataclass(frozen=True)
class CrazyflieInstruments:
    """The IMU's filters come first here: the firmware's Kalman filter reads their output."""

    sensors: RawSensors
    filters: ImuFilters
    ticks_per_prediction: Index
    ticks_per_step: Index  # of the controller

    def _firmware_estimate(self, memory: CrazyflieMemory) -> Measurement:
        accel, rates = ca.vertsplit(self.filters.output(memory.filters), 3)
        return Measurement(memory.estimator.belief.state(rates), accel)

    def _corrected(self, memory: CrazyflieMemory) -> Correction:
        period = self.sensors.imu.tick * as_real(self.ticks_per_prediction)
        estimate = self._firmware_estimate(memory)
        return correct(memory.correction, estimate, memory.estimator.variances, period)

    def start(self, truth: Measurement, drive: Drive) -> CrazyflieMemory:
        """Begin with a filter that has settled."""
        samples, sensors = self.sensors.start(truth, drive)
        error = self.sensors.draw_error("alignment", 0, ca.DM(self.sensors.aid.alignment))
        estimator = FilterMemory(Belief.of(displaced(truth.state, error)))
        steady = ca.vertcat(truth.accel, truth.state.rates) + sensors.imu.bias
        filters = self.filters.start(steady, sensors.imu.phase.numel())
        so_far = steady * as_real(self.ticks_per_prediction // 2)
        memory = CrazyflieMemory(
            sensors, samples.imu, filters, so_far, estimator, Correction.blank()
        )
        return replace(memory, correction=self._corrected(memory))

    def sample(
        self, memory: CrazyflieMemory, truth: Measurement, drive: Drive, tick: Index | int
    ) -> CrazyflieMemory:
        """Run the firmware's filters on this tick's samples, and the app's correction when due."""
        samples, sensors = self.sensors.sample(memory.sensors, truth, drive, tick)
        imu, mean = self.sensors.imu, (memory.reading + samples.imu) / 2
        nth = as_real((tick - 1) % self.ticks_per_step + 1)
        speeds = imu.rotor_speeds(sensors.imu, drive)
        filters = self.filters.step(memory.filters, ImuTick(mean, imu.tick, nth, speeds))
        crazyflie_filter.begin(1 - (tick >= 2))

        def predict(old: tuple[FilterMemory, ca.SX]) -> tuple[FilterMemory, ca.SX]:
            count = as_real(self.ticks_per_prediction)
            moved = crazyflie_filter.predict(old[0], old[1] / count, imu.tick * count)
            return moved, ca.SX.zeros(6)

        # The filter and the controller run on different clocks. This is their mean offset.
        due = _divides(self.ticks_per_prediction, tick + self.ticks_per_prediction // 2)
        estimator, total = when(due, predict, (memory.estimator, memory.readings_sum))
        estimator = when(
            self.sensors.fix_arrives(tick),
            lambda old: crazyflie_filter.fuse(old, samples.fix),
            estimator,
        )
        total += self.filters.output(filters)
        memory = CrazyflieMemory(sensors, samples.imu, filters, total, estimator, memory.correction)
        correction = when(
            _divides(self.ticks_per_prediction, tick),
            lambda _: self._corrected(memory),
            memory.correction,
        )
        return replace(memory, correction=correction)

    def read(self, memory: CrazyflieMemory, truth: Measurement, tick: Index | int) -> Measurement:
        """Return the corrected estimate."""
        estimate = self._firmware_estimate(memory)
        return replace(estimate, state=memory.correction.applied(estimate.state))


def _divides(period: Index, tick: Index | int) -> Index | int:
    return 1 - (tick % period >= 1)
