"""A multirotor's numbers, and what follows from them."""

import dataclasses
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from stillair.base.tables import units
from stillair.model.aerodynamics import induced_velocity
from stillair.model.flight_evidence import FlightEvidence

GRAVITY = units.GRAVITY  # m/s^2

Triple = tuple[float, float, float]


@dataclass(frozen=True)
class Rotor:
    """An upright rotor. Seen from above, a "ccw" one turns the body clockwise."""

    position: Triple  # m from the centre of mass: forward, left, up
    spin: str


@dataclass(frozen=True)
class Vehicle:
    """A multirotor with every number filled in. Only what affects its flight counts in `==`."""

    mass: float  # kg
    inertia: Triple  # kg m^2, about the body axes
    max_thrust: float  # N, per rotor
    min_thrust: float  # N, per rotor
    torque_ratio: float  # m, yaw torque over thrust
    motor_lag: float  # s
    delay: float  # s, from a command to the motors
    rotor_drag: Triple  # N per m/s of airspeed, body axes
    body_drag: Triple  # N per (m/s)^2, body axes
    centre_of_pressure: Triple  # m from the centre of mass
    rotor: tuple[Rotor, ...]
    thrust_curve: tuple[float, ...]  # N per rotor, in rising powers of a command from 0 to 1
    # Only the `full` plant reads these. No controller does, so they stay out of its hash.
    rotor_radius: float = dataclasses.field(repr=False)  # m
    airspeed_moment: float = dataclasses.field(repr=False)  # weight x lever per m/s of airspeed
    edgewise_lift: float = dataclasses.field(repr=False)  # m/s^2 per (m/s)^2
    axial_drag: float = dataclasses.field(repr=False)  # m/s^2 per m/s, besides `rotor_drag`
    drag_growth: float = dataclasses.field(repr=False)  # share of `rotor_drag` that needs turning
    yaw_lead: float = dataclasses.field(repr=False)  # s by which yaw torque leads the thrust
    rotor_spread: float = dataclasses.field(repr=False)  # deviation of thrust between rotors
    unsteady_force: float = dataclasses.field(repr=False)  # m/s^2, deviation in still air
    unsteady_torque: float = dataclasses.field(repr=False)  # likewise, of weight x lever
    battery_sag: float = dataclasses.field(repr=False)  # share of thrust lost to full power
    battery_fade: float = dataclasses.field(repr=False)  # share of thrust lost once it is empty
    endurance: float = dataclasses.field(repr=False)  # s of hovering that empty it
    # Only the ground reads these.
    leg_height: float = dataclasses.field(repr=False)  # m from the feet up to the centre of mass
    stance: float = dataclasses.field(repr=False)  # the feet's spread over the rotors'
    uncertainty: dict[str, Any]  # standard deviations, by key and in that key's unit
    name: str = dataclasses.field(compare=False, repr=False)
    source: dict[str, str] = dataclasses.field(compare=False, repr=False)
    notes: str = dataclasses.field(compare=False, repr=False)
    # "listed" if its autopilot numbers the motors as `rotor` does, "standard" if not, or unstated.
    motor_order: str | None = dataclasses.field(default=None, compare=False, repr=False)
    # The vehicles that agree with a log. For their numbers, it takes the place of `uncertainty`.
    evidence: FlightEvidence | None = dataclasses.field(default=None, repr=False)

    @property
    def weight(self) -> float:
        """Mass times gravity [N]."""
        return self.mass * GRAVITY

    @property
    def arm(self) -> float:
        """The mean horizontal distance from the centre of mass to a rotor [m]."""
        return float(np.mean([np.hypot(*rotor.position[:2]) for rotor in self.rotor]))

    @property
    def lever(self) -> float:
        """The rotors' root-mean-square distance from the roll axis [m]."""
        return float(np.sqrt(np.mean([rotor.position[1] ** 2 for rotor in self.rotor])))

    @property
    def induced_velocity(self) -> float:
        """How fast air passes the rotors in a hover [m/s]."""
        return induced_velocity(self.weight / len(self.rotor), self.rotor_radius)

    @property
    def thrust_to_weight(self) -> float:
        """All rotors' full thrust over the weight."""
        return len(self.rotor) * self.max_thrust / self.weight

    @cached_property
    def mixer(self) -> np.ndarray:
        """The matrix from rotor thrusts [N] to the wrench: thrust [N] and body torque [N m]."""
        forward, left, _ = np.array([rotor.position for rotor in self.rotor]).T
        turn = np.array([-1.0 if rotor.spin == "ccw" else 1.0 for rotor in self.rotor])
        return np.array([np.ones_like(turn), left, -forward, self.torque_ratio * turn])

    @cached_property
    def allocation(self) -> np.ndarray:
        """The matrix from a wrench to the smallest rotor thrusts that make it."""
        return np.linalg.pinv(self.mixer)

    @property
    def hover_thrust(self) -> np.ndarray:
        """Each rotor's thrust in a level hover [N]."""
        return self.allocation[:, 0] * self.weight

    @property
    def max_level_thrust(self) -> float:
        """The total thrust [N] without torque at which the busiest rotor reaches its limit."""
        return self.weight * self.max_thrust / self.hover_thrust.max()

    def to_dict(self) -> dict[str, Any]:
        """Return the keys of a vehicle file that describes this vehicle in full."""
        keys = {key: value for key, value in dataclasses.asdict(self).items() if value is not None}
        return {"format": 2 if self.evidence else 1, "name": self.name, "arm": self.arm, **keys}
