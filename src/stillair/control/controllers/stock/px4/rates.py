"""PX4's rate loop, from body rates to a normalised torque."""

import math
from dataclasses import dataclass

import casadi as ca
import numpy as np

from stillair.control.contract import Settings
from stillair.control.controllers.stock.filters import Filtered, blend
from stillair.control.controllers.stock.px4.attitude import AXES
from stillair.model.rotation import clip

WINDUP_ERROR = math.radians(400)  # rad/s; the integrators fade out toward this error
SATURATION = 1e-3  # torque that the allocator may fall short by, before the integrators stop


@dataclass(frozen=True)
class RateParameters:
    """Gains on the three body axes, with MC_*RATE_K multiplied in."""

    proportional: ca.SX  # s/rad
    integral: ca.SX  # 1/rad
    derivative: ca.SX  # s^2/rad
    feedforward: ca.SX  # s/rad
    max_integral: ca.SX
    yaw_blend: ca.SX  # of the low-pass on the yaw torque
    period: ca.SX  # s

    @classmethod
    def of(cls, s: Settings, rate: float) -> RateParameters:
        """Take the MC_ parameters, for steps at `rate` [Hz]."""
        p, i, d, feedforward, k = (
            np.array([s[f"MC_{axis}RATE_{term}"] for axis in AXES])
            for term in ("P", "I", "D", "FF", "K")
        )
        limits = np.array([s[f"MC_{axis[0]}R_INT_LIM"] for axis in AXES])
        yaw_blend = blend(s["MC_YAW_TQ_CUTOFF"], rate)
        return cls(k * p, k * i, k * d, feedforward, limits, yaw_blend, 1 / rate)


@dataclass(frozen=True)
class RateMemory:
    """Both are normalised torques."""

    integral: ca.SX
    yaw_torque: ca.SX


def rate_loop(
    p: RateParameters, memory: RateMemory, rates: Filtered, setpoint: ca.SX, unallocated: ca.SX
) -> tuple[ca.SX, RateMemory]:
    """Return the torque. An axis does not integrate toward torque that was left `unallocated`."""
    error = setpoint - rates.value
    torque = p.proportional * error + memory.integral - p.derivative * rates.derivative
    torque += p.feedforward * setpoint
    yaw_torque = memory.yaw_torque + p.yaw_blend * (torque[2] - memory.yaw_torque)

    short = ca.if_else(ca.sumsqr(unallocated) > SATURATION**2, unallocated, 0)
    error = ca.if_else(short * ca.sign(error) > SATURATION**2, 0, error)
    fading = ca.fmax(1 - (error * (1 / WINDUP_ERROR)) ** 2, 0)
    integral = memory.integral + p.period * p.integral * fading * error
    following = RateMemory(clip(integral, -p.max_integral, p.max_integral), yaw_torque)
    return ca.vertcat(torque[:2], yaw_torque), following
