"""Noisy logs of random vehicles, flown by the simulator."""

import numpy as np
import polars as pl
from scipy.spatial.transform import Rotation

import stillair
from stillair.model.vehicle import GRAVITY
from stillair.model.vehicle_file import parse_vehicle

CURVE = np.array([0.05, 0.3, 0.65])  # of full thrust, in rising powers of the command
NOISE = {"v": 0.02, "w": 0.02, "a": 0.3}  # m/s, rad/s, m/s^2
COLUMNS = {
    "time": "t",
    "velocity": ["vx", "vy", "vz"],
    "quaternion": ["qw", "qx", "qy", "qz"],
    "rates": ["wx", "wy", "wz"],
    "accel": ["ax", "ay", "az"],
    "motors": ["u1", "u2", "u3", "u4"],
}


def random_vehicle(random):
    arm = random.uniform(0.08, 0.3)
    mass = random.uniform(20, 40) * arm**2
    roll, pitch = random.uniform(0.15, 0.3, 2) * mass * arm**2
    drag = random.uniform(0.15, 0.5) * mass
    full = random.uniform(2, 3) * mass * GRAVITY / 4
    keys = {
        "mass": mass,
        "arm": arm,
        "max_thrust": full,
        "inertia": [roll, pitch, random.uniform(0.8, 0.95) * (roll + pitch)],
        "motor_lag": random.uniform(0.025, 0.08),
        "delay": random.uniform(0.01, 0.025),
        "rotor_drag": [drag, drag, 0.2 * drag],
        "body_drag": [0, 0, 0],
        "min_thrust": CURVE[0] * full,
    }
    return parse_vehicle(keys, "random vehicle")


def write_simulated_log(path, seed):
    """Fly a random vehicle through legs and climbs in light gusts. Return the vehicle."""
    random = np.random.default_rng(seed)
    vehicle = random_vehicle(random)
    time = np.arange(0, 40.01, 0.02)
    waves = [((3, 0.8), (0.04, 5.1)), ((2.5, 1.1), (0.04, 4.3)), ((0.6, 1.5), (0.1, 6.0))]
    route = [sum(size * np.sin(rate * time) for size, rate in axis) for axis in waves]
    pl.DataFrame(dict(zip("txyz", [time, *route], strict=True))).write_csv(path)
    flight = stillair.fly(
        "se3", vehicle=vehicle, path=str(path), rate=500, noise=1, seed=seed, wind=3,
        wind_from=random.uniform(0, 360), turbulence=0.05, yaw_rate=20,
    )  # fmt: skip
    columns = {name: values.astype(float) for name, values in flight.samples.items()}
    attitude = np.column_stack([columns[name] for name in COLUMNS["quaternion"]])
    accel = np.gradient(flight.vector("v").astype(float), 1 / 500, axis=0) + np.array(
        [0, 0, GRAVITY]
    )
    accel = Rotation.from_quat(attitude, scalar_first=True).apply(accel, inverse=True)
    columns |= dict(zip(COLUMNS["accel"], accel.T, strict=True))
    for prefix, size in NOISE.items():
        for axis in "xyz":
            columns[prefix + axis] = columns[prefix + axis] + random.normal(0, size, len(accel))
    idle, linear, square = CURVE * vehicle.max_thrust
    for i in range(1, 5):
        root = np.sqrt(linear**2 + 4 * square * np.maximum(columns[f"thrust_{i}"] - idle, 0))
        columns[f"u{i}"] = (root - linear) / (2 * square)
    pl.DataFrame(columns).write_csv(path, float_precision=5)
    return vehicle


def truth_and_estimates(path, seed):
    """Return each parameter's true value and its estimate."""
    vehicle = write_simulated_log(path, seed)
    found = stillair.identify(path, mass=vehicle.mass, arm=vehicle.arm, columns=COLUMNS)
    truth = {
        "motor_lag": vehicle.motor_lag,
        "delay": vehicle.delay,
        "drag_per_mass": vehicle.rotor_drag[0] / vehicle.mass,
        "thrust_to_weight": vehicle.thrust_to_weight,
        **{f"inertia_{a}{a}": x for a, x in zip("xyz", vehicle.inertia, strict=True)},
    }
    return {name: (value, found.parameters[name]) for name, value in truth.items()}
