"""How the autopilots filter a sensor's signal, and take its derivative."""

import math
from dataclasses import dataclass

import casadi as ca

from stillair.estimation.low_pass import Smoothed, bilinear_butterworth, smooth
from stillair.estimation.notch import Notched, notch


def blend(cutoff: float, rate: float) -> float:
    """Return the step of a first-order low-pass. Both are in Hz; a `cutoff` of 0 is none."""
    return 1 / (1 + rate / (math.tau * cutoff)) if cutoff > 0 else 1.0


@dataclass(frozen=True)
class Filters:
    """Notches, then low-passes. The derivative is of their output, with a low-pass of its own."""

    notches: tuple[tuple[ca.SX, ca.SX], ...]  # Hz: each one's frequency and width
    cutoff: ca.SX | None  # Hz, of second order
    blend: ca.SX  # of first order
    derivative_blend: ca.SX
    period: ca.SX  # s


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
