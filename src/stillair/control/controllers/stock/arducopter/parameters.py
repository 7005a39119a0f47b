"""The modelled parameters, with the names, defaults and documented ranges of Copter 4.5."""

from stillair.base.errors import InputError
from stillair.control.contract import Setting, Settings
from stillair.control.controllers.stock.arducopter.imu import NOTCH_GROUPS

GAINS = {
    "horizontal": ("PSC_POSXY_P", "PSC_VELXY_P", "PSC_VELXY_I", "PSC_VELXY_D"),
    "vertical": ("PSC_POSZ_P", "PSC_VELZ_P", "PSC_ACCZ_P", "PSC_ACCZ_I"),
    "attitude": ("ATC_ANG_RLL_P", "ATC_ANG_PIT_P"),
    "rate": tuple(f"ATC_RAT_{axis}_{term}" for axis in ("RLL", "PIT") for term in "PID"),
    "yaw": ("ATC_ANG_YAW_P", "ATC_RAT_YAW_P", "ATC_RAT_YAW_I"),
}

type Row = tuple[float, float, float]  # the default, the lowest value and the highest

PID_TERMS = {
    "P": "P gain",
    "I": "I gain",
    "D": "D gain",
    "FF": "feed-forward of the target",
    "D_FF": "feed-forward of the target's derivative",
    "IMAX": "limit of the integral",
    "PDMX": "limit of the P and D terms together; 0 for none",
    "SMAX": "slew rate above which P and D are lowered; 0 for none",
    "FLTT": "low-pass on the target [Hz]; 0 for none",
    "FLTE": "low-pass on the error [Hz]; 0 for none",
    "FLTD": "low-pass on the derivative [Hz]; 0 for none",
}
_VELOCITY: dict[str, Row] = {"FLTE": (5, 0, 100), "FLTD": (5, 0, 100)}
_RATE: dict[str, Row] = {
    "FF": (0, 0, 0.5),
    "D_FF": (0, 0, 0.02),
    "IMAX": (0.5, 0, 1),
    "PDMX": (0, 0, 1),
    "SMAX": (0, 0, 200),
}
_TILT_RATE: dict[str, Row] = {
    "P": (0.135, 0.01, 0.5),
    "I": (0.135, 0.01, 2),
    "D": (0.0036, 0, 0.05),
    **_RATE,
    "FLTT": (20, 5, 100),
    "FLTE": (0, 0, 100),
    "FLTD": (20, 5, 100),
}
PIDS: dict[tuple[str, str], dict[str, Row]] = {
    ("PSC_VELXY", "horizontal velocity"): {
        "P": (2, 0.1, 6),
        "I": (1, 0.02, 1),
        "D": (0.5, 0, 1),
        "FF": (0, 0, 6),
        "IMAX": (1000, 0, 4500),
        **_VELOCITY,
    },
    ("PSC_VELZ", "climb rate"): {
        "P": (5, 1, 8),
        "I": (0, 0.02, 1),
        "D": (0, 0, 1),
        "FF": (0, 0, 1),
        "IMAX": (1000, 1, 8),
        **_VELOCITY,
    },
    ("PSC_ACCZ", "vertical acceleration"): {
        "P": (0.5, 0.2, 1.5),
        "I": (1, 0, 3),
        "D": (0, 0, 0.4),
        **_RATE,
        "IMAX": (800, 0, 1000),
        "PDMX": (0, 0, 1000),
        "FLTT": (0, 1, 50),
        "FLTE": (20, 1, 100),
        "FLTD": (0, 1, 100),
    },
    ("ATC_RAT_RLL", "roll rate"): _TILT_RATE,
    ("ATC_RAT_PIT", "pitch rate"): _TILT_RATE,
    ("ATC_RAT_YAW", "yaw rate"): {
        "P": (0.18, 0.1, 2.5),
        "I": (0.018, 0.01, 1),
        "D": (0, 0, 0.02),
        **_RATE,
        "FLTT": (20, 1, 50),
        "FLTE": (2.5, 0, 20),
        "FLTD": (20, 5, 50),
    },
}
NOTCH = {
    "ENABLE": (0, 0, 1, "whether the gyroscope has this notch"),
    "MODE": (1, 0, 5, "what it follows: 0 nothing, 1 the throttle, 2 to 5 the rotors' speed"),
    "FREQ": (80, 10, 495, "its base frequency [Hz]"),
    "BW": (40, 5, 250, "its width [Hz]"),
    "ATT": (40, 5, 50, "its depth [dB]"),
    "HMNCS": (3, 0, 65535, "its harmonics, one bit for each"),
    "REF": (0, 0, 1, "the throttle at its base frequency; 0 holds it there"),
    "FM_RAT": (1, 0.1, 1, "its lowest frequency over its base frequency"),
    "OPTS": (0, 0, 65535, "its options; the bit of value 2 gives each motor its own"),
}
OTHERS = {
    "PSC_POSXY_P": (1, 0.5, 2, "from the horizontal position's error to a velocity [1/s]"),
    "PSC_POSZ_P": (1, 1, 3, "from the height's error to a climb rate [1/s]"),
    "PSC_JERK_XY": (5, 1, 20, "the target's horizontal jerk limit [m/s^3]"),
    "PSC_JERK_Z": (5, 5, 50, "the target's vertical jerk limit [m/s^3]"),
    "PSC_ANGLE_MAX": (0, 0, 45, "the position loop's tilt limit [degrees]; 0 for ANGLE_MAX"),
    "PSC_ACC_XY_FILT": (0, 0.5, 5, "low-pass after the velocity's PID [Hz]; only 4.0 has one"),
    "ANGLE_MAX": (3000, 1000, 8000, "tilt limit [centidegrees]"),
    "WPNAV_SPEED": (1000, 20, 2000, "horizontal speed limit [cm/s]"),
    "WPNAV_SPEED_UP": (250, 10, 1000, "climb rate limit [cm/s]"),
    "WPNAV_SPEED_DN": (150, 10, 500, "descent rate limit [cm/s]"),
    "WPNAV_ACCEL": (250, 50, 500, "horizontal acceleration for closing an error [cm/s^2]"),
    "WPNAV_ACCEL_Z": (100, 50, 500, "vertical acceleration for closing an error [cm/s^2]"),
    "ATC_ANG_RLL_P": (4.5, 3, 12, "from the roll error to a rate [1/s]"),
    "ATC_ANG_PIT_P": (4.5, 3, 12, "from the pitch error to a rate [1/s]"),
    "ATC_ANG_YAW_P": (4.5, 3, 12, "from the yaw error to a rate [1/s]"),
    "ATC_INPUT_TC": (0.15, 0, 1, "time in which the attitude target follows its command [s]"),
    "ATC_RATE_FF_ENAB": (1, 0, 1, "whether the attitude target is shaped and fed forward"),
    "ATC_ACCEL_R_MAX": (110_000, 0, 180_000, "roll acceleration limit [centidegrees/s^2]"),
    "ATC_ACCEL_P_MAX": (110_000, 0, 180_000, "pitch acceleration limit [centidegrees/s^2]"),
    "ATC_ACCEL_Y_MAX": (27_000, 0, 72_000, "yaw acceleration limit [centidegrees/s^2]"),
    "ATC_RATE_R_MAX": (0, 0, 1080, "roll rate limit [degrees/s]; 0 for none"),
    "ATC_RATE_P_MAX": (0, 0, 1080, "pitch rate limit [degrees/s]; 0 for none"),
    "ATC_RATE_Y_MAX": (0, 0, 1080, "yaw rate limit [degrees/s]; 0 for none"),
    "ATC_SLEW_YAW": (6000, 500, 18_000, "how fast the heading's target turns [centidegrees/s]"),
    "ATC_ANGLE_BOOST": (1, 0, 1, "whether the throttle grows with the tilt"),
    "ATC_ANG_LIM_TC": (1, 0.5, 10, "time in which a high throttle lowers the tilt limit [s]"),
    "ATC_THR_MIX_MAX": (0.5, 0.5, 0.9, "priority of the attitude over a low throttle"),
    "MOT_THST_HOVER": (0.35, 0.125, 0.8, "the throttle of a hover"),
    "MOT_HOVER_LEARN": (2, 0, 2, "whether that is learned in flight"),
    "MOT_THST_EXPO": (0.65, -1, 1, "the share of the thrust that grows with the signal's square"),
    "MOT_SPIN_MIN": (0.15, 0, 0.3, "the signal at no throttle"),
    "MOT_SPIN_MAX": (0.95, 0.9, 1, "the signal at full throttle"),
    "MOT_YAW_HEADROOM": (200, 0, 500, "thousandths of the motors' range that yaw always gets"),
    "MOT_SLEW_UP_TIME": (0, 0, 0.5, "least time for a signal to rise through its range [s]"),
    "MOT_SLEW_DN_TIME": (0, 0, 0.5, "least time for a signal to fall through its range [s]"),
    "INS_GYRO_FILTER": (20, 0, 256, "low-pass on the gyroscope [Hz]; 0 for none"),
    "INS_ACCEL_FILTER": (20, 0, 256, "low-pass on the accelerometer [Hz]; 0 for none"),
}
# These are no parameters of ArduCopter's. They stand for its mode, its version and what it senses.
CIRCUMSTANCES = {
    "guided_shaping": (1, 0, 1, "whether setpoints pass Guided mode's limits, or are the target"),
    "climb_feed_forward": (
        0,
        0,
        1,
        "whether the wanted climb rate's change is fed forward, as 4.0",
    ),
    "voltage_ratio": (1, 0.6, 1, "the battery's voltage over MOT_BAT_VOLT_MAX, if that is set"),
    "air_density_ratio": (1, 0.5, 1.25, "the air's density over that at sea level"),
}
SWITCHES = (
    "_ENABLE",
    "_ENAB",
    "_MODE",
    "_HMNCS",
    "_OPTS",
    "_BOOST",
    "_LEARN",
    "_shaping",
    "_forward",
)
# The starts of the names of those that the loops divide by.
POSITIVE = (
    "PSC_POS",
    "PSC_JERK",
    "WPNAV",
    "ATC_ANG_RLL",
    "ATC_ANG_PIT",
    "ATC_ANG_YAW",
    "voltage",
    "air",
)


def _setting(name: str, default: float, low: float, high: float, about: str) -> Setting:
    # A few defaults lie outside their own documented range.
    low, high = min(low, default), max(high, default)
    return Setting(
        default,
        low,
        high,
        about,
        whole=name.endswith(SWITCHES),
        tuned=any(name in names for loop, names in GAINS.items() if loop != "yaw"),
        scale="log" if default > 0 else "linear",
        autopilot_name=None if name in CIRCUMSTANCES else name,
    )


def _all_settings() -> dict[str, Setting]:
    rows: dict[str, tuple[float, float, float, str]] = {**OTHERS}
    for (prefix, loop), terms in PIDS.items():
        for term, row in terms.items():
            rows[f"{prefix}_{term}"] = (*row, f"{loop}: {PID_TERMS[term]}")
    rows |= {f"{group}_{name}": row for group in NOTCH_GROUPS for name, row in NOTCH.items()}
    return {name: _setting(name, *row) for name, row in {**rows, **CIRCUMSTANCES}.items()}


SETTINGS = _all_settings()


def check_flyable(settings: Settings) -> None:
    """Refuse values that make no sense. Others may lie outside their documented range."""
    for name, value in settings.items():
        if name.startswith(POSITIVE) and not value > 0:
            raise InputError(f"{name}: should be above 0, not {value:g}")
        if value < 0 <= SETTINGS[name].low:
            raise InputError(f"{name}: should not be negative, but is {value:g}")
    idle, full = (settings.get(n, SETTINGS[n].default) for n in ("MOT_SPIN_MIN", "MOT_SPIN_MAX"))
    if idle >= full:
        raise InputError(f"MOT_SPIN_MAX: should be above MOT_SPIN_MIN, {idle:g}, not {full:g}")
