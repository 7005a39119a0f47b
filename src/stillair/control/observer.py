"""The disturbance observer: the force and torque that the rotors do not explain."""

import math
from dataclasses import dataclass

import casadi as ca
import numpy as np

from stillair.control.contract import Inputs
from stillair.model import motors, rotation
from stillair.model.dynamics import Airframe, gyroscopic_torque
from stillair.model.vehicle import GRAVITY, Vehicle

MAX_SURPRISE = 3 * GRAVITY  # m/s^2; one sample counts as no more than this, whatever it reads


@dataclass(frozen=True)
class Observer:
    """The observer's model of the vehicle, and its two low-pass filters."""

    airframe: Airframe
    period: ca.SX  # s
    force_blend: ca.SX  # the part of the way that an estimate moves in a step
    torque_blend: ca.SX
    max_torque: ca.SX  # N m about each body axis, for one sample
    hover_history: tuple[ca.SX, ...]  # a full delay line of hover wrenches


@dataclass(frozen=True)
class Disturbance:
    """The observer's memory."""

    force: ca.SX  # N, world frame
    torque: ca.SX  # N m, body frame
    wrench: ca.SX  # the modelled rotors' thrust and torque
    history: tuple[ca.SX, ...]  # the wrenches commanded but not yet at the motors
    rates: ca.SX  # rad/s at the previous step


def prepare_observer(
    vehicle: Vehicle, period: float, force_bandwidth: float, torque_bandwidth: float
) -> Observer:
    """Set up an observer. Bandwidths are in rad/s; their exact poles are stable at any rate."""
    hover = vehicle.mixer @ vehicle.hover_thrust
    return Observer(
        Airframe.of(vehicle),
        period,
        -math.expm1(-force_bandwidth * period),
        -math.expm1(-torque_bandwidth * period),
        np.abs(vehicle.mixer[1:]) @ vehicle.hover_thrust * 2,
        motors.start_history(hover, motors.history_length(vehicle.delay, period)),
    )


def start_observer(observer: Observer, inputs: Inputs) -> Disturbance:
    """Assume no disturbance, and rotors at hover."""
    hover = observer.airframe.mixer @ observer.airframe.hover_thrust
    zero = ca.SX.zeros(3)
    return Disturbance(zero, zero, hover, observer.hover_history, inputs.state.rates)


def observe(observer: Observer, memory: Disturbance, inputs: Inputs) -> Disturbance:
    """Update both estimates with one step's measurements.

    The force is m R a - T b_z (eq. 14, corrected), with T from the commands through the motor
    model. One filter on the difference equals the paper's equal filters on both world-frame terms.
    """
    airframe, period, state = observer.airframe, observer.period, inputs.state
    sent = airframe.mixer @ inputs.last_thrust
    arriving, history = motors.delay_command(memory.history, sent, airframe.delay, period)
    command = arriving.mean(0, period)
    wrench = motors.follow(memory.wrench, command, airframe.motor_lag, period)

    unexplained = inputs.accel - ca.vertcat(0, 0, wrench[0] / airframe.mass)
    unexplained = rotation.clip_length(unexplained, MAX_SURPRISE)
    force = airframe.mass * rotation.matrix(state.attitude) @ unexplained

    torque = airframe.inertia * (state.rates - memory.rates) / period
    torque += gyroscopic_torque(airframe.inertia, (state.rates + memory.rates) / 2)
    torque -= motors.follow_mean(memory.wrench, command, airframe.motor_lag, period)[1:]
    torque = rotation.clip(torque, -observer.max_torque, observer.max_torque)
    return Disturbance(
        memory.force + observer.force_blend * (force - memory.force),
        memory.torque + observer.torque_blend * (torque - memory.torque),
        wrench,
        history,
        state.rates,
    )
