"""PX4's estimator of the thrust that hovers: a Kalman filter on the vertical acceleration."""

from dataclasses import dataclass

import casadi as ca

from stillair.control.contract import Settings
from stillair.kernel import select
from stillair.model.rotation import clip, length
from stillair.model.vehicle import GRAVITY

FIRST_NOISE = 5.0  # (m/s^2)^2
NOISE_RANGE = (1.0, 400.0)  # (m/s^2)^2
NOISE_TIME = 2.0  # s over which it learns the noise
OFFSET_TIME = 1.0  # s over which it tells an offset from noise
LARGE_OFFSET = 0.2  # of the gate: with this much, refused readings reopen the filter
REOPENING = 1000  # times the usual growth of the variance
TRUSTED_VARIANCE = 0.001
USABLE_RANGE = (0.05, 0.9)  # of the hover thrust, in the position controller


@dataclass(frozen=True)
class HoverParameters:
    """The estimator's tuning. Thrust is normalised."""

    lowest: ca.SX
    highest: ca.SX
    first_variance: ca.SX
    growth: ca.SX  # of the variance in a step
    gate: ca.SX  # standard deviations
    slow_speed: ca.SX  # m/s; beyond this horizontal speed it trusts its readings less
    slow_climb: ca.SX  # m/s, likewise
    period: ca.SX  # s

    @classmethod
    def of(cls, s: Settings, rate: float) -> HoverParameters:
        """Take the HTE_ parameters. Without MPC_USE_HTE, the estimate has no room to move."""
        given, reach = s["MPC_THR_HOVER"], s["HTE_THR_RANGE"]
        ends = (min(given - reach, 0.8), max(given + reach, 0.2))
        lowest, highest = (
            min(max(end if s["MPC_USE_HTE"] else given, USABLE_RANGE[0]), USABLE_RANGE[1])
            for end in ends
        )
        return cls(
            lowest,
            highest,
            s["HTE_HT_ERR_INIT"] ** 2,
            (s["HTE_HT_NOISE"] / rate) ** 2,
            s["HTE_ACC_GATE"],
            s["HTE_VXY_THR"],
            s["HTE_VZ_THR"],
            1 / rate,
        )


@dataclass(frozen=True)
class HoverEstimate:
    """The estimate, and what the filter has learnt of its readings."""

    thrust: ca.SX
    variance: ca.SX
    noise: ca.SX = FIRST_NOISE  # (m/s^2)^2
    offset: ca.SX = 0.0  # m/s^2: the residual's recent mean
    refusal: ca.SX = 0.0  # the recent mean of the signed share of the gate

    @property
    def trusted(self) -> ca.SX:
        """Whether the position controller takes it up."""
        return self.variance < TRUSTED_VARIANCE


def learn_hover(
    p: HoverParameters, old: HoverEstimate, lift: ca.SX, climbing: ca.SX, velocity: ca.SX
) -> HoverEstimate:
    """Take in the upward thrust `lift`, and the upward acceleration `climbing` [m/s^2]."""
    variance = old.variance + p.growth
    speeding = ca.fmax(length(velocity[:2]) - p.slow_speed, ca.fabs(velocity[2]) - p.slow_climb)
    slope = -GRAVITY * lift / old.thrust**2
    spread = slope**2 * variance + old.noise * (1 + ca.fmax(speeding, 0)) ** 2
    innovation = climbing + GRAVITY + slope * old.thrust
    share = innovation * ca.fabs(innovation) / (p.gate**2 * spread)

    gain = variance * slope / spread
    fused = clip(old.thrust + gain * innovation, p.lowest, p.highest), variance * (1 - gain * slope)
    reopened = variance + ca.if_else(ca.fabs(old.refusal) > LARGE_OFFSET, REOPENING * p.growth, 0)
    thrust, variance = select(ca.fabs(share) < 1, fused, (old.thrust, reopened))

    residual = climbing + GRAVITY - GRAVITY * lift / thrust
    quick, slow = (p.period / (time + p.period) for time in (OFFSET_TIME, NOISE_TIME))
    offset = old.offset + quick * (residual - old.offset)
    noise = old.noise + slow * ((residual - offset) ** 2 + slope**2 * variance - old.noise)
    refusal = old.refusal + quick * (clip(share, -1, 1) - old.refusal)
    return HoverEstimate(thrust, variance, clip(noise, *NOISE_RANGE), offset, refusal)
