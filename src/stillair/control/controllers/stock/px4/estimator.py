"""How EKF2 weighs its sensors."""

import math

import numpy as np

from stillair.control.contract import Settings
from stillair.estimation.weighting import Weighting

STEP = 0.01  # s between EKF2's predictions. Its parameters give the noise of one such step.
# These two are read from the log of a simulated flight.
SLOW_RATE = 12.5  # Hz at which it fuses the barometer and the compass
BIAS_AT_TAKE_OFF = np.array([0.05, 0.05, 0.012, 0.0007, 0.0007, 0.0025])  # m/s^2, then rad/s
WAIT = 0.1  # s that a fix waits in its buffers, after it has arrived
ATTITUDE_TAU = 0.3  # s in which its output follows a correction of the attitude
UPWARD = np.array([1, 1, 1.5])  # It expects so much more error of a receiver's vertical axis.
BAROMETER_WALK = 0.13  # m per sqrt(s)
FIELD_NOISE = 0.1  # EKF2_MAG_NOISE's default, over a usual field


def ekf2_weighting(s: Settings) -> Weighting | None:
    """Take the EKF2_ parameters. Without EKF2_EN, the scenario's own estimator flies."""
    if not s["EKF2_EN"]:
        return None
    return Weighting(
        math.sqrt(STEP) * np.repeat([s["EKF2_ACC_NOISE"], s["EKF2_GYR_NOISE"]], 3),
        math.sqrt(STEP) * np.repeat([s["EKF2_ACC_B_NOISE"], s["EKF2_GYR_B_NOISE"]], 3),
        s["EKF2_GPS_P_NOISE"] * UPWARD,
        s["EKF2_GPS_V_NOISE"] * UPWARD,
        s["EKF2_BARO_NOISE"] / math.sqrt(SLOW_RATE),
        BAROMETER_WALK,
        FIELD_NOISE / math.sqrt(SLOW_RATE),
        BIAS_AT_TAKE_OFF,
        WAIT + np.repeat([s["EKF2_TAU_POS"], s["EKF2_TAU_VEL"], ATTITUDE_TAU], 3),
    )
