"""From a scenario's settings to its sensor set, its filters and its slow errors."""

from dataclasses import dataclass

import numpy as np

from stillair.estimation.imu_filters import (
    AutopilotFilters,
    BasicFilters,
    FixedNotch,
    ImuFilters,
    RotorNotches,
)
from stillair.model.sensors.aids import Aid, CrazyflieMocap, Mocap
from stillair.model.sensors.satellites import BasicGps, Gps, GpsFaults, Rtk
from stillair.model.sensors.slow_errors import SLOW_ERRORS, SlowErrors
from stillair.scenario.schema import Scenario


@dataclass(frozen=True)
class FilterDefaults:
    """An autopilot's default parameters, in Hz."""

    gyro_cutoff: float
    accel_cutoff: float
    notch_width: float


FILTER_DEFAULTS = {
    "px4": FilterDefaults(40.0, 30.0, 20.0),  # IMU_GYRO_CUTOFF, IMU_ACCEL_CUTOFF, IMU_GYRO_NF0_BW
    "arducopter": FilterDefaults(20.0, 20.0, 40.0),  # INS_GYRO_FILTER, _ACCEL_FILTER, _HNTCH_BW
    "crazyflie": FilterDefaults(80.0, 30.0, 20.0),  # fixed in its driver, which has no notch
}
ROTOR_NOTCH_WIDTH = 15.0  # Hz, PX4's IMU_GYRO_DNF_BW


def chosen_aid(s: Scenario) -> Aid | None:
    """Return the sensors that aid the IMU, or None for ideal sensors."""
    gap, jump = np.array(s.gps_gap or (0.0,) * 2), np.array(s.gps_jump or (0.0,) * 5)
    faults = GpsFaults(gap + s.lead_in_s, jump[3:] + s.lead_in_s, jump[:3])
    gps = Gps if s.physics == "full" else BasicGps
    aids = {"mocap": Mocap(), "gps": gps(faults), "rtk": Rtk(faults), "crazyflie": CrazyflieMocap()}
    return aids.get(s.sensors)


def chosen_filters(s: Scenario) -> ImuFilters:
    """Return the IMU's filters. They are an autopilot's on `full`, or if a setting names one."""
    own = s.sensors in FILTER_DEFAULTS  # The set is an autopilot's, and brings its filters.
    if not s.has_estimator or (s.physics == "basic" and not s.filter_settings and not own):
        return BasicFilters()
    usual = FILTER_DEFAULTS[s.imu_filters or (s.sensors if own else "px4")]
    notches: RotorNotches | FixedNotch | None = None
    if s.gyro_notch == "rotors":
        notches = RotorNotches(s.notch_width or ROTOR_NOTCH_WIDTH)
    elif s.gyro_notch:
        notches = FixedNotch(s.notch_width or usual.notch_width, s.gyro_notch)
    return AutopilotFilters(
        s.gyro_cutoff or usual.gyro_cutoff, s.accel_cutoff or usual.accel_cutoff, notches
    )


def chosen_slow_errors(s: Scenario) -> SlowErrors | None:
    """Return the estimate's slow errors, which only our own filter has, and only on `full`."""
    return SLOW_ERRORS.get(s.sensors) if s.physics == "full" else None
