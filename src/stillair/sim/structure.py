"""A flight as a kernel sees it: its numbers, its structure, and the simulator that they make."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import casadi as ca
import numpy as np

from stillair.estimation.imu_filters import ImuFilters
from stillair.estimation.weighting import Weighting
from stillair.kernel import Index, as_real, integer, parameters, shared_input
from stillair.model import rotation
from stillair.model.dynamics import State
from stillair.model.effects.contract import Effect, Site
from stillair.model.effects.ground import Footing, Ground
from stillair.model.effects.pulses import Pulses, RandomPulses
from stillair.model.paths.reference import Reference
from stillair.model.plants.contract import Plant
from stillair.model.plants.full import FullPlant
from stillair.model.sensors.aids import Aid, CrazyflieMocap
from stillair.model.sensors.ideal import IdealSensors
from stillair.model.sensors.imu import Imu, Vibration
from stillair.model.sensors.raw import RawSensors
from stillair.model.sensors.satellites import Receiver
from stillair.model.sensors.slow_errors import SlowErrors
from stillair.model.wind.free_stream import Passage, Wind
from stillair.sim.crazyflie_instruments import CrazyflieInstruments
from stillair.sim.ground_handling import GroundHandler, Stage
from stillair.sim.instruments import Instruments, Navigation, Unfiltered
from stillair.sim.world import Scheduled, Simulator


@dataclass(frozen=True)
class Conditions:
    """A scenario's numbers. They are kernel parameters, so each run may have its own."""

    plant: Plant
    hover_thrust: ca.SX  # N per rotor, as the vehicle is described
    wind: Wind
    pulses: Pulses | None
    effects: tuple[Any, ...]  # the parameters of each
    site: Site | None  # None without effects
    noise: ca.SX
    vibration: Vibration
    aid: Aid | None  # None with ideal sensors
    imu_filters: ImuFilters
    slow_errors: SlowErrors | None
    tick: ca.SX  # s
    lead_in: ca.SX  # s
    start_offset: ca.SX  # m
    start_roll: ca.SX  # rad
    start_yaw: ca.SX  # rad
    crash_distance: ca.SX  # m
    ground: Footing | None
    crash_speed: ca.SX  # m/s


@dataclass(frozen=True)
class TracedFlight:
    """What a traced program flies in."""

    conditions: Conditions
    simulator: Simulator
    reference: Callable[[Index | int], tuple[Reference, ...]]
    start: State
    handler: GroundHandler | None  # None without a ground


def _ground(plant: Plant) -> Ground:
    return Ground(plant, each_rotor=isinstance(plant, FullPlant))


@dataclass(frozen=True)
class FlightStructure:
    """All that a flight's trace depends on. Scenarios that differ only in numbers share one."""

    conditions: Conditions  # for their types and shapes
    effects: tuple[Effect, ...]
    history_length: int  # of the plant's delay line
    between_ticks: tuple[bool, ...]  # whether each lookahead time lies between physics ticks
    recorded_wind: bool
    through_turbulence: bool  # whether the path's height and speed shape the turbulence
    raw_samples: bool  # whether the estimator is left out

    @property
    def has_estimator(self) -> bool:
        """Whether controllers fly on an estimate from real sensors."""
        return self.conditions.aid is not None and not self.raw_samples

    def _instruments(self, conditions: Conditions, weighting: Weighting | None) -> Instruments:
        if conditions.aid is None:
            return IdealSensors(conditions.noise, integer("noisy"))
        imu = Imu(conditions.noise, conditions.vibration, conditions.tick)
        sensors = RawSensors(imu, conditions.aid, integer("ticks_per_fix"))
        if self.raw_samples:
            return Unfiltered(sensors)
        filters, ticks = conditions.imu_filters, integer("ticks_per_step")
        if isinstance(conditions.aid, CrazyflieMocap):
            return CrazyflieInstruments(sensors, filters, integer("ticks_per_prediction"), ticks)
        if weighting and isinstance(conditions.aid, Receiver):  # It makes its own slow errors.
            return Navigation(sensors, filters, None, ticks, weighting)
        return Navigation(sensors, filters, conditions.slow_errors, ticks)

    def _simulator(self, conditions: Conditions, weighting: Weighting | None) -> Simulator:
        pairs = zip(self.effects, conditions.effects, strict=True)
        site = conditions.site
        effects = [(effect, effect.situate(numbers, site)) for effect, numbers in pairs if site]
        if conditions.pulses is not None:
            pulses = RandomPulses(conditions.hover_thrust.numel(), integer("ticks_per_draw"))
            effects.append((pulses, conditions.pulses))
        scheduled = Scheduled(
            recorded_wind=np.zeros(3) if self.recorded_wind else None,
            passage=Passage() if self.through_turbulence else None,
        )
        if conditions.ground is not None:
            effects.insert(0, (_ground(conditions.plant), conditions.ground))
        return Simulator(
            conditions.plant,
            conditions.tick,
            integer("ticks_per_step"),
            self.history_length,
            self._instruments(conditions, weighting),
            conditions.wind,
            integer("turbulent"),
            shared_input("schedule", scheduled).load,
            tuple(effects),
            # Beside an estimator the gain is small, and its code would be compiled twice.
            special_cases=conditions.aid is None,
            lead_in=conditions.lead_in,
            standing=conditions.ground and conditions.ground.standing,
        )

    def declare(self, weighting: Weighting | None = None) -> TracedFlight:
        """Declare the inputs that `FlightSetup.inputs` makes, in the program being traced.

        A twin brings the `weighting` of its autopilot's estimator.
        """
        conditions = parameters("conditions", self.conditions)
        path = shared_input("path", Reference())
        offsets = [integer(f"ahead_{i}") for i in range(len(self.between_ticks))]
        rows_per_step = integer("rows_per_step")
        between_ticks = shared_input("between_ticks", 0.0)

        def reference(step: Index | int) -> tuple[Reference, ...]:
            rows = [path.load(rows_per_step * step + offset) for offset in offsets]
            for i in np.flatnonzero(self.between_ticks).tolist():
                rows[i] = rows[i].after(between_ticks.load(i))
            return tuple(rows)

        first = path.load(0)
        roll = rotation.from_rotation_vector(ca.vertcat(conditions.start_roll, 0, 0))
        attitude = rotation.multiply(rotation.from_yaw(first.yaw + conditions.start_yaw), roll)
        position = first.position + conditions.start_offset
        start = State(position, first.velocity, attitude, ca.SX.zeros(3))
        simulator, handler = self._simulator(conditions, weighting), None
        if conditions.ground is not None:
            start = _ground(conditions.plant).place(conditions.ground, start)
            period = simulator.tick * as_real(simulator.ticks_per_step)
            stage = shared_input("stages", Stage()).load
            handler = GroundHandler(stage, period, conditions.crash_speed)
        return TracedFlight(conditions, simulator, reference, start, handler)
