"""Descents through gusts with the bridge in the loop: in free air, or onto rigid ground."""

from dataclasses import dataclass, replace
from functools import partial

import casadi as ca
import numpy as np

from stillair import kernel as k
from stillair.control.bridge.controller import behind_bridge
from stillair.control.bridge.messages import Estimate, Goal
from stillair.scenario.file import load_scenario
from stillair.sim.setup import FlightSetup, physics_rate

HOLD, DURATION = 5.0, 20.0  # s before the descent, and in all
NEVER = 1e3  # s
LONGEST_BOUNCE = 0.1  # s without a touch, from which a vehicle is in the air
BY_SPEED, BY_MOVING_HEIGHT, BY_HEIGHT = range(3)


@dataclass(frozen=True)
class Descent:
    """What a scenario cannot say."""

    kind: float = BY_SPEED  # of goal
    speed: float = 0.7  # m/s
    final_height: float = 0.0  # m, for a goal that is a height alone
    updraft: float = 0.0  # m/s at its peak, besides the turbulence
    updraft_period: float = 1.0  # s
    bias: float = 0.0  # m/s that the first touch adds to the estimated climb
    recovery_time: float = 1.0  # s in which that fades. The height's drift stays.


@dataclass(frozen=True)
class Outcome:
    touched: float = NEVER  # s, at first
    idled: float = NEVER  # s, since when it has idled without a break
    idled_in_air: float = 0.0
    false_touches: float = 0.0  # times that the rotors were unloaded before any touch
    lost_speed: float = 0.0  # m/s, the most that the sink grew in one of those
    first_climb: float = 0.0  # m/s, at the start of the last unloading
    rebound: float = 0.0  # m, the greatest height after the touch
    least_upright: float = 1.0  # the cosine of the largest tilt
    touch_speed: float = 0.0  # m/s


def _goal(descent, start, time):
    since = ca.fmax(time - HOLD, 0)
    speed = ca.if_else(since > 0, descent.speed, 0)
    by_speed, by_height = descent.kind == BY_SPEED, descent.kind == BY_HEIGHT
    height = k.select(by_height, descent.final_height, start[2] - since * speed)
    height = k.select(since > 0, k.select(by_speed, np.nan, height), start[2])
    climb = k.select(by_height, np.nan, -speed)
    return Goal(ca.vertcat(start[:2], height), ca.vertcat(0, 0, climb), yaw=0.0)


def _upset(state, descent, since_touch):
    left = ca.exp(-ca.fmax(since_touch, 0) / descent.recovery_time)
    error = ca.vertcat(0, 0, descent.bias * (since_touch >= 0))
    position = state.position + error * descent.recovery_time * (1 - left)
    return replace(state, position=position, velocity=state.velocity + error * left)


def _observe(seen, time, state, since_touch, before, ground):
    height, climb = state.position[2], state.velocity[2]
    touched = ca.fmin(
        seen.touched, k.select(since_touch < LONGEST_BOUNCE, time - since_touch, NEVER)
    )
    begins, in_vain = ground.unloading > before.unloading, ground.unloading * (touched == NEVER)
    first_climb = k.select(begins, climb, seen.first_climb)
    return Outcome(
        touched,
        k.select(ground.landed, ca.fmin(seen.idled, time), NEVER),
        ca.fmax(seen.idled_in_air, ground.landed * (since_touch > LONGEST_BOUNCE)),
        seen.false_touches + begins * in_vain,
        ca.fmax(seen.lost_speed, in_vain * (first_climb - climb)),
        first_climb,
        ca.fmax(seen.rebound, (touched < NEVER) * height),
        ca.fmin(seen.least_upright, 1 - 2 * ca.sumsqr(state.attitude[1:3])),
        k.select(touched < NEVER, seen.touch_speed, ca.norm_2(state.velocity)),
    )


def _program(controller, flight):
    traced, law = flight.declare(), controller.law
    settings = k.parameters("controller", controller.parameters.inner)
    descent, calm = k.parameters("descent", Descent()), traced.simulator

    def schedule(tick):
        phase = k.as_real(tick) * calm.tick / descent.updraft_period
        updraft = descent.updraft * ca.sin(np.pi * phase) ** 2
        return replace(calm.schedule(tick), recorded_wind=ca.vertcat(0, 0, updraft))

    simulator, period = replace(calm, schedule=schedule), traced.handler.period

    def one_step(carry, step):
        (world, memory, seen), time = carry, k.as_real(step) * period
        told = simulator.measure(world, step)
        estimate = Estimate(_upset(told.state, descent, time - seen.touched), told.accel)
        messages = k.tree_map(ca.SX, (estimate, _goal(descent, traced.start.position, time)))
        outputs, following = law.step_on_messages(settings, memory, *messages)
        since_touch = simulator.contact(world).since_touch
        grounds = memory.bridge.ground, following.bridge.ground
        seen = _observe(seen, time, world.state, since_touch, *grounds)
        return simulator.advance(world, outputs.thrust, step), following, seen

    start = simulator.start(traced.start), law.reset(settings), k.tree_map(ca.SX, Outcome())
    outcome = k.scan(one_step, start, k.integer("steps"))[2]
    k.lane_output("outcome", outcome).store(outcome)


def _draw(random, vehicle, lands):
    """Draw one run's scenario and its `Descent`."""
    kind, scale = random.integers(3), min(1, 0.5 + vehicle.mass)  # Tiny ones get less wind.
    spare = vehicle.max_level_thrust / vehicle.weight
    load = random.uniform(0.01, 1) * min(1, spare / 1.4 - 1) if random.random() < 0.4 else 0.002
    # The vehicle's file describes it either with its load or without.
    mass_scale = random.choice([1, 1 / (1 + load)]) * random.uniform(0.9, 1.1)
    drop = {"name": "payload-drop", "mass": max(load * mass_scale, 0.002) * vehicle.mass}
    scenario = {
        "wind": scale * random.uniform(1, 6 if lands else 10),
        "wind_from": random.uniform(0, 360),
        "turbulence": random.uniform(0.1, 0.3),
        "gust": scale * random.uniform(0, 2 if lands else 5),
        "vibration": random.uniform(0.5, 4),
        "mass_scale": mass_scale,
        "thrust_scale": random.uniform(0.95, 1.3),
        "effect": [drop | {"time": random.uniform(1, HOLD if lands else DURATION)}],
        "start": (0, 0, 3 if lands else 200),
    }
    if lands:
        bias = random.choice([-1, 1]) * random.uniform(0.2, 1)
        speed, recovery_time = random.uniform(0.4, 1), 20 ** random.uniform()
        return scenario, Descent(kind, speed, -1.0, 0.0, 1.0, bias, recovery_time)
    speed, updraft = 0.1 * 50 ** random.uniform(), random.choice([0, 1]) * random.uniform(0, 6)
    return scenario, Descent(kind, speed, 200 - 5 * speed, updraft, random.uniform(1, 10))


def descend(controller, sensors, runs, seed, lands):
    """Fly drawn descents. Return each field of `Outcome`, by run."""
    random, vehicle = np.random.default_rng(seed), controller.vehicle
    scenarios, descents = zip(*(_draw(random, vehicle, lands) for _ in range(runs)), strict=True)
    common = {"sensors": sensors, "ground": "rigid", "duration": DURATION, "seed": seed}
    common |= {"lead_in": 0, "height": 3 if lands else 20, "crash_distance": 1e3}
    scenarios = [load_scenario(None, common | own, lambda _: vehicle) for own in scenarios]
    bridged, rate = behind_bridge(controller), controller.rate
    setup = FlightSetup(scenarios[0], vehicle, rate, physics_rate([rate]))
    kernel = k.build(partial(_program, bridged.structure, setup.structure))
    inputs = setup.inputs(kernel.target) | {
        "conditions": np.array([setup.packed(scenario) for scenario in scenarios]),
        "controller": bridged.parameters.inner,
        "descent": np.array([k.pack(descent) for descent in descents]),
        "steps": setup.steps,
    }
    outcomes = k.Call(kernel, runs).set(**inputs).run().fields("outcome")
    return {name: values[:, 0] for name, values in outcomes.items()}
