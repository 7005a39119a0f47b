"""How PX4 filters the gyroscope and the velocity, and takes their derivatives."""

import math
from dataclasses import dataclass

import casadi as ca

from stillair.control.contract import Settings
from stillair.estimation.low_pass import Smoothed, bilinear_butterworth, smooth
from stillair.estimation.notch import Notched, notch


def blend(cutoff: float, rate: float) -> float:
    """Return the step of PX4's first-order low-pass. Both are in Hz; a `cutoff` of 0 is none."""
    return 1 / (1 + rate / (math.tau * cutoff)) if cutoff > 0 else 1.0


@dataclass(frozen=True)
class Filters:
    """Notches, then low-passes. The derivative is of their output, with a low-pass of its own."""

    notches: tuple[tuple[ca.SX, ca.SX], ...]  # Hz: each one's frequency and width
    cutoff: ca.SX | None  # Hz, of second order
    blend: ca.SX  # of first order
    derivative_blend: ca.SX
    period: ca.SX  # s

    @classmethod
    def of_gyro(cls, s: Settings, rate: float) -> Filters:
        """Take the IMU_ parameters, for samples at `rate` [Hz]."""
        notches = _notches(s, "IMU_GYRO_NF0", "IMU_GYRO_NF1")
        cutoff = s["IMU_GYRO_CUTOFF"] if 0 < s["IMU_GYRO_CUTOFF"] < rate / 2 else None
        return cls(notches, cutoff, 1.0, blend(s["IMU_DGYRO_CUTOFF"], rate), 1 / rate)

    @classmethod
    def of_velocity(cls, s: Settings, rate: float) -> Filters:
        """Take the MPC_VEL parameters, for samples at `rate` [Hz]."""
        blends = blend(s["MPC_VEL_LP"], rate), blend(s["MPC_VELD_LP"], rate)
        return cls(_notches(s, "MPC_VEL_NF"), None, *blends, 1 / rate)


def _notches(s: Settings, *names: str) -> tuple[tuple[float, float], ...]:
    pairs = ((s[f"{name}_FRQ"], s[f"{name}_BW"]) for name in names)
    return tuple(pair for pair in pairs if min(pair) > 0)


@dataclass(frozen=True)
class Filtered:
    """A filtered signal with its derivative, and the filters' memory."""

    value: ca.SX
    derivative: ca.SX
    notches: tuple[Notched, ...]
    low_pass: tuple[ca.SX, Smoothed] | None  # its last input, and its own memory

    @classmethod
    def at(cls, p: Filters, sample: ca.SX) -> Filtered:
        """Return the memory after a long time at this sample."""
        still = ca.SX.zeros(3)
        low_pass = None if p.cutoff is None else (sample, Smoothed(sample, still))
        return cls(sample, still, (Notched.at(sample),) * len(p.notches), low_pass)


def filtered(p: Filters, memory: Filtered, sample: ca.SX) -> Filtered:
    """Take in one sample."""
    notches, low_pass = [], None
    for (frequency, width), notched in zip(p.notches, memory.notches, strict=True):
        notches.append(notch(notched, sample, frequency, width, p.period))
        sample = notches[-1].output
    if memory.low_pass:
        last, smoothed = memory.low_pass
        smoothed = smooth(bilinear_butterworth(p.cutoff, p.period), smoothed, (last + sample) / 2)
        low_pass, sample = (sample, smoothed), smoothed.value
    change = p.blend * (sample - memory.value)
    surprise = change * (1 / p.period) - memory.derivative
    derivative = memory.derivative + p.derivative_blend * surprise
    return Filtered(memory.value + change, derivative, tuple(notches), low_pass)
