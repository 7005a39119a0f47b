"""PX4's attitude loop, from a thrust vector and a heading to body rates."""

from dataclasses import dataclass

import casadi as ca
import numpy as np

from stillair.control.contract import Settings
from stillair.model import rotation

AXES = ("ROLL", "PITCH", "YAW")
LEAST_YAW_WEIGHT = 1e-4


@dataclass(frozen=True)
class AttitudeParameters:
    """Gains and limits on the three body axes."""

    gain: ca.SX  # 1/s; yaw's makes up for its weight
    yaw_weight: ca.SX  # the share of a heading error that it turns toward at once
    max_rates: ca.SX  # rad/s

    @classmethod
    def of(cls, s: Settings) -> AttitudeParameters:
        """Take the MC_ parameters."""
        weight = min(s["MC_YAW_WEIGHT"], 1.0)
        gain = np.array([s[f"MC_{axis}_P"] for axis in AXES])
        gain[2] /= weight if weight > LEAST_YAW_WEIGHT else 1
        return cls(gain, weight, np.radians([s[f"MC_{axis}RATE_MAX"] for axis in AXES]))


def attitude_for(thrust: ca.SX, yaw: ca.SX) -> ca.SX:
    """Return the attitude whose z axis lies along a world-frame `thrust`, at an Euler `yaw`."""
    heading = rotation.from_yaw(yaw)
    forward, left, up = ca.vertsplit(rotation.matrix(heading).T @ thrust)
    upright = rotation.length(ca.vertcat(forward, up))
    # Halving an angle adds the hypotenuse to its adjacent side.
    pitch = ca.vertcat(upright + up, 0, forward, 0)
    roll = ca.vertcat(rotation.length(thrust) + upright, -left, 0, 0)
    attitude = rotation.multiply(heading, rotation.multiply(pitch, roll))
    return attitude / rotation.length(attitude)


def attitude_loop(p: AttitudeParameters, attitude: ca.SX, wanted: ca.SX, yaw_rate: ca.SX) -> ca.SX:
    """Return the rate setpoint [rad/s, body]. `yaw_rate` [rad/s] is about the vertical."""
    error = rotation.multiply(rotation.inverse(attitude), wanted)
    error = error * ca.copysign(1, error[0])
    # The error is a tilt and then a twist about the thrust. Part of the twist waits.
    twist = 2 * ca.atan2(error[3], error[0] + rotation.TINY)
    error = rotation.multiply(error, rotation.from_yaw((p.yaw_weight - 1) * twist))
    rates = 2 * p.gain * error[1:] + rotation.matrix(attitude)[2, :].T * yaw_rate
    return rotation.clip(rates, -p.max_rates, p.max_rates)
