"""How Copter 4.0 to 4.7 differ from 4.5: in names, units, defaults and documented ranges."""

from collections.abc import Mapping
from dataclasses import replace

from stillair.control.contract import Setting, Settings
from stillair.control.controllers.stock.arducopter.parameters import SETTINGS
from stillair.control.controllers.stock.twin import Setup, Version

OLDEST: Version = (4, 0)
CHECKED: Version = (4, 5)
NEWEST: Version = (4, 7)

# Each table gives, for a parameter, its setting and the factor that turns it into that setting.
type Names = dict[str, tuple[str, float]]


def _group(prefix: str, setting_prefix: str, gain: float = 1.0, limit: float = 1.0) -> Names:
    factors = dict.fromkeys(("P", "I", "D", "FF", "D_FF"), gain)
    factors |= dict.fromkeys(("IMAX", "PDMX", "SMAX"), limit)
    terms = (
        name.removeprefix(setting_prefix) for name in SETTINGS if name.startswith(setting_prefix)
    )
    return {prefix + term: (setting_prefix + term, factors.get(term, 1.0)) for term in terms}


NAMES_BEFORE_4_0: Names = {
    "ATC_RAT_RLL_FILT": ("ATC_RAT_RLL_FLTD", 1),
    "ATC_RAT_PIT_FILT": ("ATC_RAT_PIT_FLTD", 1),
    "ATC_RAT_YAW_FILT": ("ATC_RAT_YAW_FLTE", 1),
    "PSC_ACCZ_FILT": ("PSC_ACCZ_FLTE", 1),
}
NAMES_OF_4_0: Names = {
    "PSC_VELXY_FILT": ("PSC_VELXY_FLTE", 1),
    "PSC_VELXY_D_FILT": ("PSC_VELXY_FLTD", 1),
}
# The fixed notch of 4.0 and 4.1 became the second harmonic one.
FIXED_NOTCH: Names = {
    f"INS_NOTCH_{term}": (f"INS_HNTC2_{term}", 1) for term in ("ENABLE", "FREQ", "BW", "ATT")
}
NAMES_OF_4_7: Names = {
    **_group("PSC_NE_POS_", "PSC_POSXY_"),
    **_group("PSC_NE_VEL_", "PSC_VELXY_", limit=100),
    **_group("PSC_D_POS_", "PSC_POSZ_"),
    **_group("PSC_D_VEL_", "PSC_VELZ_", limit=100),
    **_group("PSC_D_ACC_", "PSC_ACCZ_", gain=10, limit=1000),
    **{f"ATC_ACC_{axis}_MAX": (f"ATC_ACCEL_{axis}_MAX", 100) for axis in "RPY"},
    "PSC_JERK_NE": ("PSC_JERK_XY", 1),  # only in 4.7.0
    "PSC_JERK_D": ("PSC_JERK_Z", 1),
    "PSC_NE_JERK": ("PSC_JERK_XY", 1),
    "PSC_D_JERK": ("PSC_JERK_Z", 1),
    "ATC_ANGLE_MAX": ("ANGLE_MAX", 100),
    "ATC_RATE_WPY_MAX": ("ATC_SLEW_YAW", 100),
    "WP_SPD": ("WPNAV_SPEED", 100),
    "WP_SPD_UP": ("WPNAV_SPEED_UP", 100),
    "WP_SPD_DN": ("WPNAV_SPEED_DN", 100),
    "WP_ACC": ("WPNAV_ACCEL", 100),
    "WP_ACC_Z": ("WPNAV_ACCEL_Z", 100),
}
OTHER_NAMES = NAMES_BEFORE_4_0 | NAMES_OF_4_0 | FIXED_NOTCH | NAMES_OF_4_7

DEFAULTS_OF_4_0 = {"PSC_ACC_XY_FILT": 2.0, "PSC_VELZ_FLTE": 4.0, "climb_feed_forward": 1.0}
DEFAULTS_OF_4_7 = {"PSC_VELXY_D": 0.25, "ATC_INPUT_TC": 0.1}
RANGES_OF_4_0 = {"PSC_ACCZ_P": (0.5, 1.5)}
RANGES_OF_4_7 = {  # in the settings' units
    "PSC_POSXY_P": (0.5, 4.0),
    "PSC_VELXY_P": (0.1, 10.0),
    "PSC_VELXY_I": (0.1, 10.0),
    "PSC_POSZ_P": (0.5, 4.0),
    "PSC_VELZ_P": (1.0, 10.0),
    "PSC_VELZ_I": (0.0, 10.0),
    "PSC_VELZ_D": (0.0, 2.0),
    "PSC_ACCZ_P": (0.1, 2.5),
    "PSC_ACCZ_I": (0.0, 5.0),
    "PSC_ACCZ_D": (0.0, 1.0),
}


def generation(setup: Setup) -> Version:
    """Return the version whose names and defaults a setup has: `OLDEST`, `CHECKED` or `NEWEST`.

    Its names count before its stated version, since builds of 4.7 began with the names of 4.6.
    """
    names = setup.parameters.keys()
    if names & NAMES_OF_4_7.keys():
        return NEWEST
    if names & (NAMES_OF_4_0 | NAMES_BEFORE_4_0).keys():
        return OLDEST
    version: Version = setup.version or CHECKED
    if version >= NEWEST and not names & {name for name, _ in NAMES_OF_4_7.values()}:
        return NEWEST
    return OLDEST if version <= OLDEST else CHECKED


def documented_for(setup: Setup) -> dict[str, Setting]:
    """Return the settings with the defaults and ranges of a setup's version."""
    declared, era = dict(SETTINGS), generation(setup)
    for name, default in {OLDEST: DEFAULTS_OF_4_0, NEWEST: DEFAULTS_OF_4_7}.get(era, {}).items():
        declared[name] = replace(declared[name], default=default)
    for name, (low, high) in {OLDEST: RANGES_OF_4_0, NEWEST: RANGES_OF_4_7}.get(era, {}).items():
        declared[name] = replace(declared[name], low=low, high=high)
    return declared


def as_settings(parameters: Mapping[str, float]) -> dict[str, float]:
    """Give other versions' parameters the names and units of the settings. The rest pass."""
    settings = {name: value for name, value in parameters.items() if name not in OTHER_NAMES}
    for name, (setting, factor) in OTHER_NAMES.items():
        if name in parameters:
            settings[setting] = factor * parameters[name]
    if "INS_NOTCH_ENABLE" in parameters:
        settings |= {"INS_HNTC2_MODE": 0, "INS_HNTC2_HMNCS": 1}
    return settings


def as_parameters(setup: Setup, settings: Settings) -> dict[str, float]:
    """Give settings the names and units of a setup's version."""
    usual = {OLDEST: NAMES_OF_4_0, NEWEST: NAMES_OF_4_7}.get(generation(setup), {})
    own = [(name, entry) for name, entry in OTHER_NAMES.items() if name in setup.parameters]
    spelling = {setting: (name, factor) for name, (setting, factor) in [*usual.items(), *own]}
    parameters = {}
    for setting, value in settings.items():
        if SETTINGS[setting].autopilot_name:
            name, factor = spelling.get(setting, (setting, 1))
            parameters[name] = value / factor
    return parameters
