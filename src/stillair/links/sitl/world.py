"""The plant, wind and raw sensors of a scenario, in an autopilot's frames and motor order."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import casadi as ca
import numpy as np

from stillair import kernel
from stillair.kernel import SCALAR, Call, Index, integer, lane_input, lane_output, when
from stillair.model import frames
from stillair.model.dynamics import State
from stillair.model.sensors.aids import draw_white
from stillair.model.throttle import CURVE_TERMS, padded, thrust_at
from stillair.model.wind.free_stream import passages, start_turbulence
from stillair.sim.crashes import first_cause, impact_checks
from stillair.sim.setup import FlightSetup
from stillair.sim.structure import Conditions, FlightStructure, TracedFlight
from stillair.sim.world import World

SPARE_TIME = 10  # s at the end of a world's tables, which a landing goes through again and again
# Each of these changes of frame is its own inverse.
NED = np.asarray(frames.world_from_ned(np.eye(3)))
FRD = np.asarray(frames.body_from_frd(np.eye(3)))


@dataclass(frozen=True)
class Sensed:
    """What an autopilot is told. Frames are north-east-down and forward-right-down."""

    accel: Any  # m/s^2, the mean over the step
    rates: Any  # rad/s, likewise
    attitude: Any  # true, for an autopilot that simulates its own compass
    position: Any  # m, as the satellite receiver would find it now
    velocity: Any  # m/s, likewise
    locked: Any  # whether it has a fix now
    late_position: Any  # of the fix that arrived last, which was taken one period before
    late_velocity: Any
    late_locked: Any
    field: Any  # the direction of the magnetic field
    height: Any  # m, by the barometer


@dataclass(frozen=True)
class Truth:
    """What is kept of a step, in our own frames."""

    state: State
    wind: Any  # m/s
    force: Any  # N, from outside
    thrust: Any  # N, commanded of each rotor
    thrust_change: Any  # N, the rotors' mean, added up since it was last read
    since_touch: Any  # s since the vehicle touched the ground
    cause: Any  # of a crash on the ground, or 0


@dataclass(frozen=True)
class StandingSetup(FlightSetup):
    """A flight that starts on the ground at the origin, beneath a path that is raised by `lift`."""

    lift: float = 0.0  # m

    def reference_at(self, times: np.ndarray) -> np.ndarray:
        """Return one packed `Reference` for each time [s]."""
        rows = super().reference_at(times)
        rows[:, 2] += self.lift
        return rows

    @cached_property
    def conditions(self) -> Conditions:
        """The scenario's numbers."""
        usual = super().conditions
        assert usual.ground
        first = self.reference_at(np.array([-float(self.scenario.lead_in_s)]))[0]
        return replace(usual, ground=replace(usual.ground, standing=1.0), start_offset=-first[:3])


def _sense(traced: TracedFlight, world: World, imu: ca.SX, tick: Index) -> Sensed:
    aid, level, state = traced.conditions.aid, traced.conditions.noise, world.state
    assert aid
    drift, late = world.instruments.sensors.drift, world.instruments.latest.fix
    count = tick // integer("ticks_per_fix")
    with kernel.scope("receiver"):
        readings = aid.read(state, drift, draw_white(aid, level, count))
    now = aid.deliver(readings, None, count, traced.conditions.tick * kernel.as_real(tick))
    with kernel.scope(
        "others"
    ):  # The compass and the barometer are read more often than fixes come.
        others = aid.read(state, drift, draw_white(aid, level, tick))
    return Sensed(
        FRD @ imu[:3],
        FRD @ imu[3:],
        frames.ATTITUDE_FROM_NED.T @ state.attitude,
        NED @ now.readings["position"],
        NED @ now.readings["velocity"],
        now.valid["position"],
        NED @ late.readings["position"],
        NED @ late.readings["velocity"],
        late.valid["position"],
        FRD @ others["field"],
        others["height"],
    )


def _program(flight: FlightStructure) -> None:
    traced, first_tick, ticks = flight.declare(), integer("tick"), integer("ticks")
    simulator, hover = traced.simulator, flight.conditions.hover_thrust
    wiring = lane_input("wiring", np.zeros((len(hover), len(hover)))).load()
    signals = wiring @ lane_input("signals", hover).load()
    curve = ca.vertsplit(lane_input("curve", np.zeros(CURVE_TERMS)).load())
    thrust = ca.fmax(thrust_at(curve, signals), lane_input("min_thrust", 0.0).load())
    start = simulator.start(traced.start)
    stored = lane_output("world", start)
    world = when(integer("started"), lambda _: stored.load(), start)
    turbulence = when(integer("new_wind"), lambda _: start_turbulence(), world.turbulence)

    def one_tick(carry: tuple[World, ca.SX], i: Index) -> tuple[World, ca.SX]:
        following = simulator.advance(carry[0], thrust, first_tick + i)
        return following, carry[1] + following.instruments.latest.imu / kernel.as_real(ticks)

    begun = replace(world, turbulence=turbulence), ca.SX.zeros(6)
    world, imu = kernel.scan(one_tick, begun, ticks)
    stored.store(world)
    tick, contact = first_tick + ticks, simulator.contact(world)
    sensed = _sense(traced, world, imu, tick)
    lane_output("sensed", sensed).store(sensed)
    wind, loads = simulator.surroundings(world, tick)
    force = simulator.outside_force(world, wind, loads) - contact.force
    cause = first_cause(impact_checks(contact, traced.conditions.crash_speed))
    truth = Truth(world.state, wind, force, thrust, ca.SX(0), contact.since_touch, cause)
    kept = lane_output("truth", truth)
    last = kept.load()
    change = ca.sum1(ca.fabs(thrust - last.thrust)) / len(hover)
    kept.store(replace(truth, thrust_change=last.thrust_change + change))


class SimulatedVehicle:
    """A world that goes round its lead-in until `begin`, since no one knows how long a boot takes.

    `order` gives the rotor that each of the autopilot's motors drives.
    """

    def __init__(self, setup: StandingSetup, rate: int, order: Sequence[int]) -> None:
        self.setup, self.rate = setup, rate
        self.steps = 0  # since the autopilot was switched on
        self.first_step: int | None = None  # of the scenario's time 0, once that is settled
        self._tick, self._ticks = 0, setup.rate // rate
        self._last_tick, self._rounds = setup.lead_steps, 0
        vehicle = setup.vehicle
        self._call = Call(kernel.build(partial(_program, setup.structure), SCALAR)).set(
            **setup.inputs(SCALAR),
            wiring=kernel.pack(np.eye(len(order))[:, list(order)]),
            signals=np.zeros(len(order)),
            curve=np.array(padded(vehicle.thrust_curve)),
            min_thrust=vehicle.min_thrust,
        )
        self._call.set(tick=0, ticks=self._ticks, started=0, new_wind=0).run().set(started=1)
        arrays, buffers = self._call.arrays, self._call.kernel.buffers
        self.signals, self.sensed, self._truth = (
            arrays[name].reshape(-1) for name in ("signals", "sensed", "truth")
        )
        self._set_tick = self._call.setter("tick")
        self.truth_fields = buffers["truth"].fields
        self._go_round(0)

    @property
    def time(self) -> float:
        """The seconds since the autopilot was switched on."""
        return self.steps / self.rate

    def truth(self, name: str) -> np.ndarray:
        """Return one field of the present `Truth`, such as "state.position"."""
        offset, size = self.truth_fields[name]
        return self._truth[offset : offset + size]

    def read(self) -> np.ndarray:
        """Copy the packed `Truth`, and start its sum anew."""
        row = self._truth.copy()
        self.truth("thrust_change")[:] = 0
        return row

    def step(self) -> None:
        """Fly one step on `signals`, which run from 0 to 1, and update `sensed`."""
        self._set_tick(self._tick)
        self._call.run_unchecked()
        self.steps += 1
        self._tick += self._ticks
        if self._tick >= self._last_tick:
            begun = self.first_step is not None
            self._go_round(self._tick - SPARE_TIME * self.setup.rate if begun else 0)

    def _go_round(self, tick: int) -> None:
        self._tick, self._rounds = tick, self._rounds + 1
        self._call.set(seed=(self.setup.scenario.seed + 7919 * self._rounds) % 2**32)

    def begin(self) -> None:
        """Start the lead-in afresh, in the wind that `fly` has. Call this at a whole second."""
        self._tick, self._last_tick = 0, self.setup.steps // self.setup.rate * self.setup.rate
        self.first_step = self.steps + self.setup.scenario.lead_in_s * self.rate
        sensed = self.sensed.copy()  # A call of no ticks reads no IMU.
        self._call.set(seed=self.setup.scenario.seed, tick=0, ticks=0, new_wind=1).run()
        self._call.set(ticks=self._ticks, new_wind=0)
        self.sensed[:] = sensed

    def meet_wind_here(self, seconds: float) -> None:
        """Scale the coming turbulence by the vehicle's own height and velocity, not the path's."""
        if self.setup.structure.through_turbulence:
            height = self.truth("state.position")[2:] + self.setup.vehicle.leg_height
            velocity = self.truth("state.velocity")[np.newaxis]
            (row,) = passages(velocity, height, 1 / self.setup.rate)
            coming = slice(self._tick, self._tick + round(seconds * self.setup.rate))
            self._call.arrays["schedule"][coming, -len(row) :] = row
