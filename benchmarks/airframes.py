"""Vehicles to train for: four that span the range, and any number drawn at random."""

import math

import numpy as np

from stillair.model.vehicle import GRAVITY, Vehicle
from stillair.model.vehicle_file import load_vehicle, parse_vehicle

LOPSIDED = [
    {"position": (0.12, -0.25, 0), "spin": "ccw"},
    {"position": (-0.22, 0.15, 0), "spin": "ccw"},
    {"position": (0.14, 0.22, 0), "spin": "cw"},
    {"position": (-0.2, -0.17, 0), "spin": "cw"},
]


def _ring(count: int, arm: float) -> np.ndarray:
    angles = (np.arange(count) + 0.5) * math.tau / count
    return arm * np.column_stack([np.cos(angles), np.sin(angles)])


def _rotors(positions: np.ndarray) -> list[dict]:
    return [
        {"position": (*position, 0), "spin": ("cw", "ccw")[i % 2]}
        for i, position in enumerate(positions.tolist())
    ]


def ring_of_rotors(count: int, arm: float) -> list[dict]:
    """Space rotors evenly at `arm` [m] from the centre, in an X."""
    return _rotors(_ring(count, arm))


def _vehicle(name: str, **keys: object) -> Vehicle:
    return parse_vehicle({"name": name, **keys}, name)


def named_vehicles() -> dict[str, Vehicle]:
    """Return two presets, a lopsided quad and a 15 kg hexacopter."""
    vehicles = (
        load_vehicle("crazyflie"),
        load_vehicle("quad-665g"),
        _vehicle("lopsided", mass=1.5, max_thrust=9.0, rotor=LOPSIDED),
        _vehicle("hexa-15kg", mass=15, max_thrust=55, rotor=ring_of_rotors(6, 0.65), motor_lag=0.1),
    )
    return {vehicle.name: vehicle for vehicle in vehicles}


def extreme_vehicles() -> dict[str, Vehicle]:
    """Return a 30 g quad, the lopsided quad and a 25 kg octocopter."""
    vehicles = (
        _vehicle("quad-30g", mass=0.03, max_thrust=0.16, rotor=ring_of_rotors(4, 0.04)),
        named_vehicles()["lopsided"],
        _vehicle("octo-25kg", mass=25, max_thrust=60, rotor=ring_of_rotors(8, 0.8), motor_lag=0.12),
    )
    return {vehicle.name: vehicle for vehicle in vehicles}


def random_vehicle(seed: int, heaviest: float = 15) -> Vehicle:
    """Draw 30 g to `heaviest` kg, 4 to 8 rotors, thrust-to-weight 1.6 to 5.6, 10 to 120 ms of lag.

    Two in five are lopsided. One that could not fly raises `InputError`.
    """
    rng = np.random.default_rng(seed)

    def log_uniform(low: float, high: float) -> float:
        return low * (high / low) ** rng.uniform()

    mass, count = log_uniform(0.03, heaviest), int(rng.choice([4, 4, 6, 8]))
    arm = 0.2 * mass**0.4 * rng.uniform(0.7, 1.3)
    lopsided = rng.uniform() < 0.4
    stretch, shift = rng.uniform(-0.2, 0.2, (count, 2)), arm * rng.uniform(-0.1, 0.1, 2)
    positions = _ring(count, arm) * (1 + lopsided * stretch) + lopsided * shift
    thrust_to_weight, lag = log_uniform(1.6, 5.6), log_uniform(0.01, 0.12)
    torque_ratio, roll = arm * rng.uniform(0.03, 0.15), mass * arm**2 * rng.uniform(0.12, 0.5)
    return _vehicle(
        f"#{seed} ({mass:.3g} kg, {count} rotors{', lopsided' * lopsided}, "
        f"thrust-to-weight {thrust_to_weight:.1f}, lag {1e3 * lag:.0f} ms)",
        mass=mass,
        max_thrust=thrust_to_weight * mass * GRAVITY / count,
        motor_lag=lag,
        torque_ratio=torque_ratio,
        inertia=(roll, roll * rng.uniform(0.8, 1.25), 1.8 * roll),
        rotor=_rotors(positions),
    )
