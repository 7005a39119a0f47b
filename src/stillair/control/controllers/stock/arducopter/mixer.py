"""The mixer: from throttle, roll, pitch and yaw to each motor's share of its full thrust."""

from dataclasses import dataclass

import casadi as ca
import numpy as np

from stillair.model.rotation import clip
from stillair.model.vehicle import Vehicle


@dataclass(frozen=True)
class Saturation:
    """What the mixer could not give in full. The PIDs then stop their integrals from growing."""

    tilt: ca.SX = 0.0
    yaw: ca.SX = 0.0
    throttle: ca.SX = 0.0  # 1 at the top, -1 at the bottom


def frame_factors(vehicle: Vehicle) -> np.ndarray:
    """Return each motor's part in roll, pitch and yaw, which is at most a half.

    ArduCopter knows only a frame's type. So arms count by their direction and not their length,
    and every quad with a rotor in each quadrant is a square X.
    """
    levers = vehicle.mixer[1:3].T
    directions = levers / np.maximum(np.linalg.norm(levers, axis=1, keepdims=True), 1e-9)
    if len(directions) == 4 and np.abs(directions).min() > 0.2:
        directions = np.sign(directions)
    factors = np.column_stack([directions, np.sign(vehicle.mixer[3])])
    return factors / (2 * np.abs(factors).max(axis=0))


@dataclass(frozen=True)
class Mixer:
    """Roll and pitch come first, then some yaw, then the throttle, then the rest of the yaw."""

    factors: ca.SX  # motors x 3
    yaw_headroom: ca.SX  # the yaw that is granted even at the cost of roll and pitch

    def mix(self, steering: ca.SX, throttle: ca.SX, ceiling: ca.SX) -> tuple[ca.SX, Saturation]:
        """Return the motors' thrusts, from 0 to 1.

        To make room for the `steering`, the `throttle` may be raised as far as the `ceiling`.
        """
        empty, full = throttle <= 0, throttle >= 1
        throttle = clip(throttle, 0, 1)
        ceiling = clip(ceiling, throttle, 1)

        tilt = self.factors[:, :2] @ steering[:2]
        centred, turning = tilt + ca.fmin(ceiling, 0.5), self.factors[:, 2]
        room = ca.if_else(steering[2] * turning > 0, 1 - centred, centred) / ca.fabs(turning)
        yaw_limit = ca.fmax(ca.fmin(ca.mmin(room), 1), self.yaw_headroom)
        spread = tilt + turning * clip(steering[2], -yaw_limit, yaw_limit)

        lowest, highest = ca.mmin(spread), ca.mmax(spread)
        strain = ca.fmax(highest - lowest, -lowest / ca.fmax(ceiling, 1e-6))
        scale, squeezed = 1 / ca.fmax(strain, 1), strain > 1
        least = -scale * lowest
        most = ca.if_else(squeezed, least, 1 - highest)
        saturation = Saturation(
            squeezed,
            ca.logic_or(squeezed, ca.fabs(steering[2]) > yaw_limit),
            ca.logic_or(full, throttle > most) - empty,
        )
        return clip(throttle, least, most) + scale * spread, saturation
