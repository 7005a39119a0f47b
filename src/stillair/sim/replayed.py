"""Flights along a recorded course: its setpoints, in the forces and torques that it met."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import casadi as ca
import numpy as np

from stillair import kernel
from stillair.control.ready import ControllerStructure, ReadyController
from stillair.model import motors, rotation
from stillair.model.dynamics import Mismatch, State
from stillair.model.effects.contract import Effect, Instant, Loads
from stillair.model.paths.reference import Reference
from stillair.model.plants.full import FullPlant
from stillair.model.sensors.ideal import IdealSensors
from stillair.model.vehicle import Vehicle
from stillair.sim.loop import ClosedLoop, Loop
from stillair.sim.world import Simulator

PHYSICS_RATE = 400  # Hz, at least
RECORD_RATE = 25  # Hz, roughly
USUAL_DELAY = 0.06  # s; every vehicle up to this shares one build


@dataclass(frozen=True)
class Moment:
    """One time of a course. A `Course` holds the same fields, with a row for each time."""

    reference: Reference = field(default_factory=Reference)
    wind: ca.SX = field(default_factory=lambda: np.zeros(3))  # m/s, world
    force: ca.SX = field(default_factory=lambda: np.zeros(3))  # N, world, besides the wind's
    torque: ca.SX = field(default_factory=lambda: np.zeros(3))  # N m, body, likewise
    # 1 while no position is held. The vehicle is then kept at this `offset` [m] from the reference.
    pinned: ca.SX = 0.0
    offset: ca.SX = field(default_factory=lambda: np.zeros(3))


@dataclass(frozen=True)
class Course:
    """What a flight is asked to do and what it meets, at rising times [s]."""

    time: np.ndarray
    moments: Moment

    def table(self, time: np.ndarray) -> np.ndarray:
        """Return a packed `Moment` for each time."""
        m, path = self.moments, self.moments.reference
        columns = path.position, path.velocity, path.acceleration, path.yaw
        rows = np.column_stack([*columns, m.wind, m.force, m.torque, m.pinned, m.offset])
        return np.column_stack([np.interp(time, self.time, column) for column in rows.T])


@dataclass(frozen=True)
class Flown:
    """Arrays of vehicles by times by axes."""

    time: np.ndarray  # s
    offset: np.ndarray  # m, world: the position less the reference
    rates: np.ndarray  # rad/s, body


class _Met(Effect):
    """Its parameters are the course's table, and its memory is the present row."""

    def reset(self, parameters: kernel.Buffer[Moment], state: State) -> Moment:
        return parameters.load(0)

    def step(self, parameters: kernel.Buffer[Moment], memory: Moment, now: Instant) -> Moment:
        return parameters.load(now.tick)

    def wind(self, parameters: object, memory: Moment, place: ca.SX, upstream: ca.SX) -> ca.SX:
        return memory.wind

    def loads(self, parameters: object, memory: Moment, now: Instant) -> Loads:
        return Loads(memory.force, memory.torque)


def _program(controller: ControllerStructure, plant: FullPlant, history: int) -> None:
    plant, tick = kernel.parameters("plant", (plant, 0.0))
    course, ticks = kernel.shared_input("course", Moment()), kernel.integer("ticks_per_step")
    ahead = [kernel.integer(f"ahead_{i}") for i in range(len(controller.lookahead))]
    sensors = IdealSensors(ca.SX(0), noisy=False)
    flight = ClosedLoop(
        Simulator(plant, tick, ticks, history, sensors, effects=((_Met(), course),)),
        controller.law,
        kernel.parameters("controller", controller.parameters),
        lambda step: tuple(course.load(step * ticks + x).reference for x in ahead),
    )
    steps, record = kernel.integer("steps_per_row"), kernel.lane_output("record", np.zeros(6), None)

    def one_step(first: kernel.Index, loop: Loop, i: kernel.Index) -> Loop:
        now, state = course.load((first + i) * ticks), loop.world.state
        position = ca.if_else(now.pinned > 0.5, now.reference.position + now.offset, state.position)
        world = replace(loop.world, state=replace(state, position=position))
        return flight.step(replace(loop, world=world), first + i)[0]

    def one_row(loop: Loop, row: kernel.Index) -> Loop:
        state, now = loop.world.state, course.load(row * steps * ticks)
        record.store(ca.vertcat(state.position - now.reference.position, state.rates), row)
        return kernel.scan(partial(one_step, row * steps), loop, steps)

    first = course.load(0).reference
    start = State(first.position, first.velocity, rotation.from_yaw(first.yaw), ca.SX.zeros(3))
    kernel.scan(one_row, flight.start(start), kernel.integer("rows"))


def _plant(vehicle: Vehicle) -> FullPlant:
    """Leave out all that is random or drifts, since a course holds what truly happened."""
    keys = ("unsteady_force", "unsteady_torque", "rotor_spread", "battery_fade", "battery_sag")
    return FullPlant.of(replace(vehicle, **dict.fromkeys(keys, 0.0)), Mismatch())  # type: ignore[arg-type]


def fly_course(controller: ReadyController, vehicles: Sequence[Vehicle], course: Course) -> Flown:
    """Fly a controller along a course on each of some vehicles, on exact sensors."""
    rate, hosted = controller.rate, controller.host_functions()
    ticks, steps = math.ceil(PHYSICS_RATE / rate), max(round(rate / RECORD_RATE), 1)
    rows, tick = int(np.ptp(course.time) * rate / steps), 1 / (rate * ticks)
    delay = max(USUAL_DELAY, *(vehicle.delay for vehicle in vehicles))
    plants = [_plant(vehicle) for vehicle in vehicles]
    history = motors.history_length(delay, 1 / rate)
    program = partial(_program, controller.structure, kernel.blank(plants[0]), history)
    built = kernel.build(program, kernel.SCALAR if hosted else None)
    ahead = [round(time / tick) for time in controller.lookahead]
    times = course.time[0] + tick * np.arange(rows * steps * ticks + max(ahead) + 1)
    call = kernel.Call(built, len(plants), {"record": rows}).set(
        plant=np.array([kernel.pack((plant, tick)) for plant in plants]),
        controller=controller.parameters,
        course=course.table(times),
        ticks_per_step=ticks,
        steps_per_row=steps,
        rows=rows,
        **{f"ahead_{i}": x for i, x in enumerate(ahead)},
        **hosted,
    )
    record = call.run().get("record").astype(float)
    return Flown(times[:: steps * ticks][:rows], record[..., :3], record[..., 3:])
