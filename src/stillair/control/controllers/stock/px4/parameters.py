"""The parameters that `px4` models, with the defaults and documented ranges of PX4 1.16."""

from stillair.control.contract import Setting

GAINS = {
    "horizontal": ("MPC_XY_P", "MPC_XY_VEL_P_ACC", "MPC_XY_VEL_I_ACC", "MPC_XY_VEL_D_ACC"),
    "vertical": ("MPC_Z_P", "MPC_Z_VEL_P_ACC", "MPC_Z_VEL_I_ACC", "MPC_Z_VEL_D_ACC"),
    "attitude": ("MC_ROLL_P", "MC_PITCH_P"),
    "rate": tuple(f"MC_{axis}RATE_{term}" for axis in ("ROLL", "PITCH") for term in "PID"),
    "yaw": ("MC_YAW_P", "MC_YAWRATE_P", "MC_YAWRATE_I", "MC_YAWRATE_D"),
}
SWITCHES = ("MPC_ACC_DECOUPLE", "MPC_USE_HTE", "MC_AIRMODE", "SYS_CTRL_ALLOC", "EKF2_EN")

Row = tuple[float, float, float, str]  # default, lowest, highest, meaning

_POSITION: dict[str, Row] = {
    "MPC_XY_P": (0.95, 0, 2, "1/s: horizontal speed per position error"),
    "MPC_XY_VEL_P_ACC": (1.8, 1.2, 5, "1/s: acceleration per horizontal speed error"),
    "MPC_XY_VEL_I_ACC": (0.4, 0, 60, "1/s²: per its integral"),
    "MPC_XY_VEL_D_ACC": (0.2, 0.1, 2, "per measured acceleration"),
    "MPC_Z_P": (1, 0.1, 1.5, "1/s: vertical speed per height error"),
    "MPC_Z_VEL_P_ACC": (4, 2, 15, "1/s: acceleration per vertical speed error"),
    "MPC_Z_VEL_I_ACC": (2, 0.2, 3, "1/s²: per its integral"),
    "MPC_Z_VEL_D_ACC": (0, 0, 2, "per measured acceleration"),
    "MPC_XY_VEL_MAX": (12, 0, 20, "m/s: horizontal speed limit"),
    "MPC_Z_VEL_MAX_UP": (3, 0.5, 8, "m/s: climb limit"),
    "MPC_Z_VEL_MAX_DN": (1.5, 0.5, 4, "m/s: descent limit"),
    "MPC_TILTMAX_AIR": (45, 20, 89, "degrees: tilt limit"),
    "MPC_ACC_DECOUPLE": (1, 0, 1, "1: the tilt ignores vertical acceleration"),
    "MPC_VEL_LP": (0, 0, 50, "Hz: low-pass on the velocity; 0 is off"),
    "MPC_VELD_LP": (5, 0, 50, "Hz: low-pass on its derivative; 0 is off"),
    "MPC_VEL_NF_FRQ": (0, 0, 50, "Hz: notch on the velocity; 0 is off"),
    "MPC_VEL_NF_BW": (5, 0, 50, "Hz: its width"),
}
_THRUST: dict[str, Row] = {
    "MPC_THR_HOVER": (0.5, 0.1, 0.8, "share of full thrust that hovers"),
    "MPC_THR_MIN": (0.12, 0.05, 0.5, "lowest collective thrust"),
    "MPC_THR_MAX": (1, 0, 1, "highest collective thrust"),
    "MPC_THR_XY_MARG": (0.3, 0, 0.5, "horizontal thrust that a climb may not take away"),
    "MPC_USE_HTE": (1, 0, 1, "1: learn the hover thrust in flight"),
    "HTE_THR_RANGE": (0.2, 0.01, 0.4, "how far that may lie from MPC_THR_HOVER"),
    "HTE_HT_NOISE": (0.0036, 0.0001, 1, "1/s: how fast it may drift"),
    "HTE_HT_ERR_INIT": (0.1, 0, 1, "its first uncertainty"),
    "HTE_ACC_GATE": (3, 1, 10, "standard deviations beyond which a reading is refused"),
    "HTE_VXY_THR": (10, 1, 20, "m/s of horizontal speed beyond which it learns less"),
    "HTE_VZ_THR": (2, 1, 10, "m/s of vertical speed beyond which it learns less"),
    "THR_MDL_FAC": (0, 0, 1, "quadratic share in the model of thrust against motor signal"),
    "MC_AIRMODE": (0, 0, 2, "thrust may rise for: 0 nothing, 1 roll and pitch, 2 yaw too"),
    "SYS_CTRL_ALLOC": (1, 0, 1, "1: control allocation; 0: the fixed mixers, up to PX4 1.13"),
}
_GYRO: dict[str, Row] = {
    "IMU_GYRO_CUTOFF": (40, 0, 1000, "Hz: low-pass on the gyroscope; 0 is off"),
    "IMU_DGYRO_CUTOFF": (30, 0, 1000, "Hz: low-pass on its derivative; 0 is off"),
    "IMU_GYRO_NF0_FRQ": (0, 0, 1000, "Hz: notch on the gyroscope; 0 is off"),
    "IMU_GYRO_NF0_BW": (20, 0, 100, "Hz: its width"),
    "IMU_GYRO_NF1_FRQ": (0, 0, 1000, "Hz: a second notch; 0 is off"),
    "IMU_GYRO_NF1_BW": (20, 0, 100, "Hz: its width"),
}
_ESTIMATOR: dict[str, Row] = {
    "EKF2_EN": (1, 0, 1, "1: weigh gps and rtk as EKF2 does; 0: as for any other controller"),
    "EKF2_GPS_P_NOISE": (0.5, 0.01, 10, "m: least error that it expects of the position"),
    "EKF2_GPS_V_NOISE": (0.3, 0.01, 5, "m/s: of the velocity"),
    "EKF2_BARO_NOISE": (3.5, 0.01, 15, "m: of the barometer"),
    "EKF2_ACC_NOISE": (0.35, 0.01, 1, "m/s²: of the accelerometer"),
    "EKF2_GYR_NOISE": (0.015, 0.0001, 0.1, "rad/s: of the gyroscope"),
    "EKF2_ACC_B_NOISE": (0.003, 0, 0.01, "m/s³: how fast the accelerometer's bias may drift"),
    "EKF2_GYR_B_NOISE": (0.001, 0, 0.01, "rad/s²: how fast the gyroscope's may"),
    "EKF2_TAU_POS": (0.25, 0.1, 1, "s in which its output follows a correction of the position"),
    "EKF2_TAU_VEL": (0.25, 0.1, 1, "s: of the velocity"),
}


def _axis(axis: str, max_rate_p: float, max_rate_d: float) -> dict[str, Row]:
    """Declare a tilt axis. Where PX4 documents no highest value, this one is far above any use."""
    name = axis.lower()
    return {
        f"MC_{axis}_P": (6.5, 0, 12, f"1/s: {name} rate per angle error"),
        f"MC_{axis}RATE_P": (0.15, 0.01, max_rate_p, f"torque per rad/s of {name} rate error"),
        f"MC_{axis}RATE_I": (0.2, 0, 10, "per its integral"),
        f"MC_{axis}RATE_D": (0.003, 0, max_rate_d, "per measured angular acceleration"),
        f"MC_{axis}RATE_K": (1, 0.01, 5, "multiplies those three"),
        f"MC_{axis}RATE_FF": (0, 0, 1, "torque per rad/s of setpoint"),
        f"MC_{axis}RATE_MAX": (220, 0, 1800, f"degrees/s: {name} rate limit"),
        f"MC_{axis[0]}R_INT_LIM": (0.3, 0, 1, "limit of the integrator's torque"),
    }


_YAW: dict[str, Row] = _axis("YAW", 0.6, 0.1) | {
    "MC_YAW_P": (2.8, 0, 5, "1/s: yaw rate per angle error"),
    "MC_YAWRATE_P": (0.2, 0, 0.6, "torque per rad/s of yaw rate error"),
    "MC_YAWRATE_I": (0.1, 0, 10, "per its integral"),
    "MC_YAWRATE_D": (0, 0, 0.1, "per measured angular acceleration"),
    "MC_YAWRATE_MAX": (200, 0, 1800, "degrees/s: yaw rate limit"),
    "MC_YAW_WEIGHT": (0.4, 0, 1, "priority of yaw against tilt"),
    "MC_YAW_TQ_CUTOFF": (2, 0, 10, "Hz: low-pass on the yaw torque; 0 is off"),
}

_TURNING = _axis("ROLL", 0.5, 0.01) | _axis("PITCH", 0.6, 0.1) | _YAW
_ROWS = _POSITION | _TURNING | _THRUST | _GYRO | _ESTIMATOR
# A tuning does not score the heading, so it would switch the yaw loops off.
_TUNED = {name for loop, names in GAINS.items() if loop != "yaw" for name in names}
PARAMETERS = {
    name: Setting(*row, whole=name in SWITCHES, tuned=name in _TUNED, autopilot_name=name)
    for name, row in _ROWS.items()
}
