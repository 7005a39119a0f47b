"""ArduCopter's filters on the IMU: notches on the gyroscope, and a low-pass on each sensor."""

import math
from collections.abc import Iterator

from stillair.control.contract import Settings
from stillair.control.controllers.stock.filters import Filters
from stillair.model.sensors.imu import Vibration
from stillair.model.vehicle import Vehicle

NOTCH_GROUPS = ("INS_HNTCH", "INS_HNTC2")
FIXED, THROTTLE, ESC, FFT = 0, 1, 3, 4  # values of a notch's MODE; the others read a tachometer
MULTI_SOURCE = 2  # the bit of a notch's OPTS that gives each motor, or each peak, its own
FFT_PEAKS = 3
HIGHEST = 0.4  # of the loop's rate, for any filter's frequency


type Notch = tuple[float, float]  # Hz: its frequency and its width


def _delaying(frequency: float, delay: float, rate: float) -> Notch:
    """Make the notch near a `frequency` [Hz] that delays slow signals by `delay` [s].

    The real one runs at the gyroscope's higher rate, and its delay is what matters to a loop.
    """
    frequency = min(frequency, HIGHEST * rate)
    spread = delay * rate * (1 - math.cos(math.tau * frequency / rate))
    return frequency, math.atan(spread) * rate / math.pi


def _hover_frequency(vehicle: Vehicle, s: Settings, group: str) -> float:
    """Return where a notch stands in a hover [Hz]."""
    lowest, reference, mode = (s[f"{group}_{name}"] for name in ("FREQ", "REF", "MODE"))
    if mode == FIXED or reference == 0:
        return lowest
    if mode == THROTTLE:
        return lowest * max(s[f"{group}_FM_RAT"], math.sqrt(s["MOT_THST_HOVER"] / reference))
    return max(lowest, float(Vibration.of(vehicle, 0, true_speeds=True).hover_speed[0]))


def _notches(vehicle: Vehicle, s: Settings, group: str, rate: float) -> Iterator[Notch]:
    centre, width = s[f"{group}_FREQ"], s[f"{group}_BW"]
    if not s[f"{group}_ENABLE"] or not 0 < width < 2 * centre:
        return
    edge = 1 - width / (2 * centre)  # the band's lower edge, over its centre
    relative_width = (1 / edge - edge) * (1 - 10 ** (-s[f"{group}_ATT"] / 20))
    if int(s[f"{group}_OPTS"]) & MULTI_SOURCE:
        relative_width *= {ESC: len(vehicle.rotor), FFT: FFT_PEAKS}.get(int(s[f"{group}_MODE"]), 1)
    harmonics = int(s[f"{group}_HMNCS"])
    for bit in range(harmonics.bit_length()):
        if harmonics >> bit & 1:
            frequency = (bit + 1) * _hover_frequency(vehicle, s, group)
            yield _delaying(frequency, relative_width / (math.tau * frequency), rate)


def _filters(notches: tuple[Notch, ...], cutoff: float, rate: float) -> Filters:
    return Filters(notches, min(cutoff, HIGHEST * rate) or None, 1.0, 1.0, 1 / rate)


def gyro_filters(vehicle: Vehicle, s: Settings, rate: float) -> Filters:
    """Set up the gyroscope's, with each notch where it stands in a hover."""
    notches = (notch for group in NOTCH_GROUPS for notch in _notches(vehicle, s, group, rate))
    return _filters(tuple(notches), s["INS_GYRO_FILTER"], rate)


def accel_filters(s: Settings, rate: float) -> Filters:
    """Set up the accelerometer's."""
    return _filters((), s["INS_ACCEL_FILTER"], rate)
