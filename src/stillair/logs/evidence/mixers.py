"""From the demands that an autopilot logs to the thrust that its twin would ask of each rotor."""

import casadi as ca
import numpy as np

from stillair.control.controllers.stock.arducopter.controller import ArduCopter
from stillair.control.controllers.stock.px4 import allocator
from stillair.control.ready import ReadyController
from stillair.logs.flight_log import FlightLog
from stillair.logs.samples import Samples, clear_spans
from stillair.model.throttle import thrust_at

NUDGE = 1e-3  # of a demand


def rotor_thrusts(twin: ReadyController, demands: np.ndarray) -> np.ndarray:
    """Return the thrusts [N] for rows of thrust, roll, pitch and yaw demands."""
    p, demand = twin.parameters.inner, ca.SX.sym("demand", 4)
    if isinstance(twin.law, ArduCopter):
        motors = p.inner.motors
        raised = motors.compensation * demand
        signal = motors.signal(p.inner.mixer.mix(raised[1:], raised[0], raised[0])[0])
    else:
        commands = allocator.allocate(p.allocator, demand[0], demand[1:])
        signal = allocator.motor_signal(commands, p.thrust_model)
    thrusts = ca.Function("mix", [demand], [thrust_at(twin.vehicle.thrust_curve, signal)])
    return thrusts.map(len(demands))(demands.T).full().T


def torque_per_demand(twin: ReadyController, log: FlightLog) -> np.ndarray:
    """Return the torque [N m] for a unit of each torque demand, at the flight's usual thrust."""
    usual = np.median(Samples.of(log, clear_spans(log), 0.25).mean("thrust_demand"))
    nudged = [usual, 0, 0, 0] + NUDGE * np.eye(4) * [0, 1, 1, 1]
    level, *turning = rotor_thrusts(twin, nudged) @ twin.vehicle.mixer[1:].T
    return np.diagonal(np.subtract(turning, level)) / NUDGE
