"""PX4's filters on the gyroscope and on the velocity."""

from stillair.control.contract import Settings
from stillair.control.controllers.stock.filters import Filters, blend


def gyro_filters(s: Settings, rate: float) -> Filters:
    """Take the IMU_ parameters, for samples at `rate` [Hz]."""
    notches = _notches(s, "IMU_GYRO_NF0", "IMU_GYRO_NF1")
    cutoff = s["IMU_GYRO_CUTOFF"] if 0 < s["IMU_GYRO_CUTOFF"] < rate / 2 else None
    return Filters(notches, cutoff, 1.0, blend(s["IMU_DGYRO_CUTOFF"], rate), 1 / rate)


def velocity_filters(s: Settings, rate: float) -> Filters:
    """Take the MPC_VEL parameters, for samples at `rate` [Hz]."""
    blends = blend(s["MPC_VEL_LP"], rate), blend(s["MPC_VELD_LP"], rate)
    return Filters(_notches(s, "MPC_VEL_NF"), None, *blends, 1 / rate)


def _notches(s: Settings, *names: str) -> tuple[tuple[float, float], ...]:
    pairs = ((s[f"{name}_FRQ"], s[f"{name}_BW"]) for name in names)
    return tuple(pair for pair in pairs if min(pair) > 0)
