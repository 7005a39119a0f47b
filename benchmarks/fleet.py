"""Drawn working drones of 0.5 to 25 kg, as they might be sold with a stock autopilot."""

import numpy as np

from airframes import ring_of_rotors
from stillair.model.vehicle import GRAVITY, Vehicle
from stillair.model.vehicle_file import parse_vehicle

LIGHTEST, HEAVIEST = 0.5, 25  # kg


def working_drone(seed: int, share: float) -> Vehicle:
    """Draw a drone whose mass lies this share of the way up the range, in the logarithm."""
    rng = np.random.default_rng(seed)

    def about(value: float, factor: float) -> float:
        return value * factor ** rng.uniform(-1, 1)

    mass = LIGHTEST * (HEAVIEST / LIGHTEST) ** share
    count = int(rng.choice([4] if mass < 2 else [4, 6] if mass < 8 else [4, 6, 8]))
    arm = about(0.18 * mass**0.45, 1.2)
    full = about(2.4, 1.35) * mass * GRAVITY / count
    roll, quadratic = about(0.2, 1.35) * mass * arm**2, rng.uniform(0.5, 0.8)
    pitch, drag = about(roll, 1.15), about(0.22, 1.5) * mass
    body = about(0.3, 1.5) * arm**2
    keys = {
        "name": f"drone-{seed}",
        "mass": mass,
        "max_thrust": full,
        "thrust_curve": (0, (1 - quadratic) * full, quadratic * full),
        "inertia": (roll, pitch, 0.9 * (roll + pitch)),
        "torque_ratio": about(0.065, 1.3) * arm,
        "motor_lag": about(0.025 + 0.1 * arm, 1.5),
        "delay": rng.uniform(0.002, 0.01),
        "rotor_drag": (drag, drag, 0.1 * mass),
        "body_drag": (body, body, 2 * body),
        "airspeed_moment": about(0.04, 1.4),
        "rotor": ring_of_rotors(count, arm),
    }
    return parse_vehicle(keys, keys["name"])
