"""Feeds the twin's loops with what a real PX4 logged, and scores what they answer."""

import casadi as ca
import numpy as np
from pyulog import ULog
from scipy.spatial.transform import Rotation

from stillair.control.controllers.stock.filters import Filtered, filtered
from stillair.control.controllers.stock.px4 import allocator, attitude, position, rates
from stillair.control.controllers.stock.px4.filters import gyro_filters, velocity_filters
from stillair.control.controllers.stock.px4.hover_thrust import (
    HoverEstimate,
    HoverParameters,
    learn_hover,
)
from stillair.control.controllers.stock.registry import twin_for
from stillair.kernel import flatten, pack, tree_map, unflatten
from stillair.model.paths.reference import Reference
from stillair.model.setting import resolve

# Half a turn about x takes north-east-down to north-west-up, and the body axes to ours.
FLIP = np.array([1, -1, -1])


def iterate(step, memory, *columns):
    """Run `step(memory, *row) -> (output, memory)` over arrays of rows; return the outputs."""
    like = tree_map(ca.SX, memory)
    old = ca.SX.sym("memory", flatten(like).numel())
    columns = [np.reshape(rows, (len(rows), -1)) for rows in columns]
    row = [ca.SX.sym("input", rows.shape[1]) for rows in columns]
    output, new = step(unflatten(old, like), *row)
    function = ca.Function("step", [old, *row], [flatten(new), flatten(output)])
    start = ca.evalf(flatten(like))
    return np.array(function.mapaccum(len(columns[0]))(start, *(x.T for x in columns))[1]).T


def each(function, *columns):
    return iterate(lambda _, *row: (function(*row), 0), 0.0, *columns)


def as_numbers(parameters):
    """Let NumPy parameters multiply symbols."""
    return unflatten(ca.DM(pack(parameters)), parameters)


def miss(found, logged):
    """The worst axis's RMS error, over the deviation of what was logged."""
    logged = np.reshape(logged, np.shape(found))
    return float(np.max(np.sqrt(np.mean((found - logged) ** 2, axis=0)) / logged.std(axis=0)))


class LoggedLoops:
    """A flight that logged every loop at its full rate. Each method feeds one loop."""

    def __init__(self, path, vehicle, start=30.0, end=115.0):
        self.log, self.vehicle, self.span = ULog(str(path)), vehicle, (start * 1e6, end * 1e6)
        twin = twin_for(self.log.initial_parameters, "PX4 1.16")
        self.settings = resolve("px4", twin.settings(vehicle, twin.rate), {})

    def times(self, topic):
        stamps = self.log.get_dataset(topic).data["timestamp"]
        stamps = stamps[(stamps > self.span[0]) & (stamps < self.span[1])]
        return stamps, 1e6 / np.median(np.diff(stamps))

    def at(self, times, topic, *names):
        """The fields as they last stood. A name stands for all the elements of an array."""
        data = self.log.get_dataset(topic).data
        keys = [key for name in names for key in data if key.partition("[")[0] == name]
        rows = np.searchsorted(data["timestamp"], times, side="right") - 1
        return np.column_stack([data[key][rows] for key in keys]).astype(float)

    def vector(self, times, topic, *names):
        return FLIP * self.at(times, topic, *names)

    def turn(self, times, topic, name):
        return np.r_[1, FLIP] * self.at(times, topic, name)

    def gyro_filter(self):
        """PX4 logs the input after two trapezoidal means, so the output is given those too."""
        t, rate = self.times("vehicle_angular_velocity")
        p = as_numbers(gyro_filters(self.settings, rate))
        raw = self.vector(t, "sensor_combined", "gyro_rad")

        def step(memory, sample):
            memory = filtered(p, memory, sample)
            return (memory.value, memory.derivative), memory

        found = iterate(step, Filtered.at(p, raw[0]), raw)[50:]
        names = ("xyz", "xyz_derivative")
        logged = np.hstack([self.vector(t, "vehicle_angular_velocity", x) for x in names])
        logged = (logged[48:-2] + 2 * logged[49:-1] + logged[50:]) / 4
        bias = np.r_[(found - logged).mean(axis=0)[:3], 0, 0, 0]
        return miss(found - bias, logged)

    def position_loop(self):
        t, rate = self.times("vehicle_local_position_setpoint")
        p = as_numbers(position.PositionParameters.of(self.settings, rate))
        found = each(
            lambda at, goal, speed: position.position_loop(p, at, Reference(goal, speed)),
            self.vector(t, "vehicle_local_position", "x", "y", "z"),
            self.vector(t, "vehicle_local_position_setpoint", "x", "y", "z"),
            np.nan_to_num(self.vector(t, "trajectory_setpoint", "velocity")),
        )
        return miss(found, self.vector(t, "vehicle_local_position_setpoint", "vx", "vy", "vz"))

    def velocity_loop(self):
        """Its integrator starts where the first output says, and then runs free."""
        t, rate = self.times("vehicle_local_position_setpoint")
        p = as_numbers(position.PositionParameters.of(self.settings, rate))
        filters = as_numbers(velocity_filters(self.settings, rate))
        velocity = self.vector(t, "vehicle_local_position", "vx", "vy", "vz")
        hover = self.at(t, "hover_thrust_estimate", "hover_thrust")
        logged = [
            self.vector(t, "vehicle_local_position_setpoint", x) for x in ("acceleration", "thrust")
        ]

        def step(memory, sample, setpoint, feedforward, hover, next_hover):
            measured = filtered(filters, memory[0], sample)
            wanted, thrust, integral = position.velocity_loop(
                p, memory[1], measured, setpoint, feedforward, hover
            )
            return (wanted, thrust), (
                measured,
                position.rebased(integral, wanted, hover, next_hover),
            )

        def fly(integral):
            return iterate(
                step,
                (Filtered.at(filters, velocity[0]), integral),
                velocity,
                self.vector(t, "vehicle_local_position_setpoint", "vx", "vy", "vz"),
                np.nan_to_num(self.vector(t, "trajectory_setpoint", "acceleration")),
                hover,
                np.r_[hover[1:], hover[-1:]],
            )

        return miss(fly(logged[0][50] - fly(np.zeros(3))[50, :3])[50:], np.hstack(logged)[50:])

    def hover_thrust(self):
        t, rate = self.times("hover_thrust_estimate")
        p = as_numbers(HoverParameters.of(self.settings, rate))
        names = ("hover_thrust", "hover_thrust_var", "accel_noise_var")
        logged = self.at(t, "hover_thrust_estimate", *names)
        turns = Rotation.from_quat(self.turn(t, "vehicle_attitude", "q"), scalar_first=True)

        def step(memory, *row):
            memory = learn_hover(p, memory, *row)
            return memory.thrust, memory

        found = iterate(
            step,
            HoverEstimate(*logged[0]),
            turns.apply(self.vector(t, "vehicle_thrust_setpoint", "xyz"))[:, 2],
            -self.at(t, "vehicle_local_position", "az"),
            self.vector(t, "vehicle_local_position", "vx", "vy", "vz"),
        )
        return miss(found, logged[:, 0])

    def attitude_setpoint(self):
        t, _ = self.times("vehicle_attitude_setpoint")
        thrust = self.vector(t, "vehicle_local_position_setpoint", "thrust")
        yaw = -self.at(t, "vehicle_local_position_setpoint", "yaw")
        found = each(attitude.attitude_for, thrust, yaw)
        logged = self.turn(t, "vehicle_attitude_setpoint", "q_d")
        found, logged = (Rotation.from_quat(x, scalar_first=True) for x in (found, logged))
        tilts = logged.as_euler("xyz")[:, :2]
        return float(np.sqrt(np.mean((found.inv() * logged).magnitude() ** 2)) / tilts.std(0).min())

    def attitude_loop(self):
        t, _ = self.times("vehicle_rates_setpoint")
        p = as_numbers(attitude.AttitudeParameters.of(self.settings))
        earlier = t - 1  # The position loop publishes after the attitude loop has run.
        found = each(
            lambda *row: attitude.attitude_loop(p, *row),
            self.turn(t, "vehicle_attitude", "q"),
            self.turn(earlier, "vehicle_attitude_setpoint", "q_d"),
            -self.at(earlier, "vehicle_attitude_setpoint", "yaw_sp_move_rate"),
        )
        return miss(found, self.vector(t, "vehicle_rates_setpoint", "roll", "pitch", "yaw"))

    def rate_loop(self):
        t, rate = self.times("vehicle_torque_setpoint")
        p = as_numbers(rates.RateParameters.of(self.settings, rate))
        logged = self.vector(t, "vehicle_torque_setpoint", "xyz")
        names = ("rollspeed_integ", "pitchspeed_integ", "yawspeed_integ")
        first = np.searchsorted(t, self.times("rate_ctrl_status")[0][0]) + 1
        integral = self.vector(t, "rate_ctrl_status", *names)[first]
        t = t[first:]

        def step(memory, value, derivative, setpoint):
            measured = Filtered(value, derivative, (), None)
            return rates.rate_loop(p, memory, measured, setpoint, ca.SX.zeros(3))

        found = iterate(
            step,
            rates.RateMemory(integral, logged[first - 1, 2]),
            self.vector(t, "vehicle_angular_velocity", "xyz"),
            self.vector(t, "vehicle_angular_velocity", "xyz_derivative"),
            self.vector(t - 1, "vehicle_rates_setpoint", "roll", "pitch", "yaw"),
        )
        return miss(found, logged[first:])

    def allocator(self):
        t, _ = self.times("actuator_motors")
        p = as_numbers(allocator.AllocatorParameters.of(self.settings, self.vehicle))
        found = each(
            lambda thrust, torque: allocator.allocate(p, thrust[2], torque),
            self.vector(t, "vehicle_thrust_setpoint", "xyz"),
            self.vector(t, "vehicle_torque_setpoint", "xyz"),
        )
        return miss(found, self.at(t, "actuator_motors", "control")[:, : found.shape[1]])


LOOPS = (
    *("gyro_filter", "position_loop", "velocity_loop", "hover_thrust"),
    *("attitude_setpoint", "attitude_loop", "rate_loop", "allocator"),
)
