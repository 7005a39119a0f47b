"""A flight that ends with the filter's errors and its covariance laid open."""

import numpy as np
from scipy.spatial.transform import Rotation

import stillair
from stillair import kernel as k
from stillair.scenario.file import load_scenario
from stillair.sim.loop import ClosedLoop
from stillair.sim.setup import FlightSetup, physics_rate

PARTS = {
    "position": slice(0, 3),
    "velocity": slice(3, 6),
    "attitude": slice(6, 9),
    "accelerometer bias": slice(9, 12),
    "gyroscope bias": slice(12, 15),
    "all": slice(None),
}


def filter_errors(runs, **scenario):
    """Fly `se3` until the instant of a fix. Return each run's error, and its covariance."""
    ready = stillair.show("controller", "se3")
    scenario = load_scenario(None, {"physics": "basic", "settle": 0, **scenario})
    rates = ready.rate, physics_rate([ready.rate])
    setup = FlightSetup(scenario, ready.vehicle, *rates, ready.lookahead)

    def program():
        traced = setup.structure.declare()
        settings = k.parameters("controller", ready.parameters)
        loop = ClosedLoop(traced.simulator, ready.law, settings, traced.reference)
        world = loop.fly(traced.start, k.integer("steps"), []).world
        sensed, belief = world.instruments.sensors, world.instruments.estimator.belief
        pair = (world.state, sensed.imu.bias, sensed.drift), belief
        k.lane_output("pair", pair).store(pair)

    kernel = k.build(program)
    call = k.Call(kernel, runs).set(**setup.inputs(kernel.target))
    call.set(controller=ready.parameters, steps=setup.steps).run()
    true, believed = np.split(call.get("pair")[:, 0].astype(float), 2, axis=1)
    true_turn, believed_turn = (Rotation.from_quat(x[:, [7, 8, 9, 6]]) for x in (true, believed))
    turn = (true_turn * believed_turn.inv()).as_rotvec()
    error = np.hstack([(true - believed)[:, :6], turn, (true - believed)[:, 13:]])
    return error, call.get("covariance").astype(float).reshape(runs, error.shape[1], -1)


def normalised_squares(error, covariance, part):
    """Each run's e' P^-1 e for some of the states, and their number."""
    error, covariance = error[:, part], covariance[:, part, part]
    weighed = np.linalg.solve(covariance, error[..., np.newaxis])[..., 0]
    return (error * weighed).sum(axis=1), error.shape[1]


def crazyflie_errors(ready, runs, **scenario):
    """Return each run's last errors of position and velocity: the firmware's, and as corrected."""
    scenario = load_scenario(None, {"sensors": "crazyflie", "settle": 0, **scenario})
    rates = ready.rate, physics_rate([ready.rate])
    setup = FlightSetup(scenario, ready.vehicle, *rates, ready.lookahead)

    def program():
        traced = setup.structure.declare()
        settings = k.parameters("controller", ready.parameters)
        loop = ClosedLoop(traced.simulator, ready.law, settings, traced.reference)
        world = loop.fly(traced.start, k.integer("steps"), []).world
        own = world.instruments.estimator.belief.state(world.state.rates)
        states = world.state, own, world.instruments.correction.applied(own)
        k.lane_output("states", states).store(states)

    kernel = k.build(program)
    call = k.Call(kernel, runs).set(**setup.inputs(kernel.target))
    call.set(controller=ready.parameters, steps=setup.steps).run()
    true, own, corrected = np.split(call.get("states")[:, 0].astype(float), 3, axis=1)
    return (own - true)[:, :6], (corrected - true)[:, :6]
