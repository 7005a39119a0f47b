"""From planned rotor thrusts to the command for which inner loops would give just those.

The plan, its limits and the filters then keep their model of the rotors. What the inner loops add
to their proportional terms shows as a gain, a delay and an imbalance, which the filters learn.
"""

import math
from dataclasses import dataclass

import casadi as ca
import numpy as np

from stillair.control.commands import Acceleration, Command, Rates
from stillair.control.contract import Setting, Settings
from stillair.model import rotation
from stillair.model.dynamics import Airframe, State

MAX_TURN = 1.0  # rad from the attitude now to the one that is asked for

# By command: each setting, and its meaning.
RATE_LOOP = {"inner_tilt_rate_gain": "tilt rate", "inner_yaw_rate_gain": "yaw rate"}
ATTITUDE_LOOP = {"inner_tilt_gain": "tilt", "inner_yaw_gain": "yaw"}
ASSUMED = {"rotors": {}, "rates": RATE_LOOP, "acceleration": RATE_LOOP | ATTITUDE_LOOP}


@dataclass(frozen=True)
class InnerGains:
    """The proportional gains [1/s] that the inner loops are taken to have, about each body axis."""

    rate: ca.SX
    attitude: ca.SX | None  # None if the command is body rates


def settings(sends: str) -> dict[str, Setting]:
    """Declare the gains beneath the command that it `sends`. The cascade fills in their numbers."""
    return {
        name: Setting(1, 0, math.inf, f"1/s: the inner loops' gain on {error}", tuned=False)
        for name, error in ASSUMED[sends].items()
    }


def prepare(settings: Settings, sends: str) -> InnerGains | None:
    """Spread those gains over the axes."""

    def by_axis(loop: dict[str, str]) -> np.ndarray:
        return np.repeat([settings[name] for name in loop], [2, 1])

    if sends == "rotors":
        return None
    return InnerGains(by_axis(RATE_LOOP), None if sends == "rates" else by_axis(ATTITUDE_LOOP))


def command_for(gains: InnerGains, airframe: Airframe, state: State, thrust: ca.SX) -> Command:
    """Return the command that makes the inner loops give `thrust` [N per rotor] in this state."""
    wrench = airframe.mixer @ thrust
    rates = state.rates + wrench[1:] / (airframe.inertia * gains.rate)
    if gains.attitude is None:
        return Rates(rates, wrench[0])
    turn = rates / gains.attitude
    turn = ca.vertcat(
        rotation.clip_length(turn[:2], MAX_TURN), rotation.clip(turn[2], -MAX_TURN, MAX_TURN)
    )
    wanted = rotation.multiply(state.attitude, rotation.from_rotation_vector(turn))
    up = rotation.matrix(wanted)[:, 2]
    force = wrench[0] / ca.dot(up, rotation.matrix(state.attitude)[:, 2]) * up
    return Acceleration.of_force(force, airframe.mass, 2 * ca.atan2(wanted[3], wanted[0]), 0.0)
