"""The air and the battery, for which ArduCopter raises all that it sends to the motors."""

from dataclasses import replace

import numpy as np

from stillair.control.controllers.stock.arducopter.motors import Motors
from stillair.control.controllers.stock.arducopter.parameters import SETTINGS
from stillair.control.controllers.stock.arducopter.versions import generation
from stillair.control.controllers.stock.twin import Setup
from stillair.model.vehicle import Vehicle

SEA_LEVEL_PRESSURE = 101_325.0  # Pa
SEA_LEVEL_TEMPERATURE = 288.15  # K
PRESSURE_TO_DENSITY = 0.81  # the power that relates them in the standard atmosphere
BAROMETER_TEMPERATURE = 30.0  # degrees Celsius. It is warm, and counts as 35 at most.
STANDARD_ATMOSPHERE_SINCE = (4, 6)


def _within_range(name: str, value: float) -> float:
    return min(max(value, SETTINGS[name].low), SETTINGS[name].high)


def air_density_ratio(setup: Setup) -> float:
    """Return the density that ArduCopter assumes, from the ground pressure that it has stored."""
    given = setup.parameters
    stored = given.get("BARO1_GND_PRESS") or given.get("GND_ABS_PRESS")
    if not stored:
        return 1.0
    pressure = max(stored / SEA_LEVEL_PRESSURE, 0)
    if (setup.version or generation(setup)) >= STANDARD_ATMOSPHERE_SINCE:
        return _within_range("air_density_ratio", pressure**PRESSURE_TO_DENSITY)
    celsius = given.get("BARO_GND_TEMP") or given.get("GND_TEMP") or BAROMETER_TEMPERATURE
    kelvin = 273.15 + max(celsius, -100)
    return _within_range("air_density_ratio", pressure * SEA_LEVEL_TEMPERATURE / kelvin)


def voltage_ratio(setup: Setup, vehicle: Vehicle, motors: Motors) -> float:
    """Find the voltage at which the vehicle hovers at the throttle that ArduCopter has learned."""
    given = setup.parameters
    empty, full = given.get("MOT_BAT_VOLT_MIN", 0), given.get("MOT_BAT_VOLT_MAX", 0)
    if not 0 <= empty < full or "MOT_THST_HOVER" not in given:
        return 1.0
    ratios = np.linspace(_within_range("voltage_ratio", empty / full), 1)
    throttles = replace(motors, voltage=ratios).hover_throttle(vehicle)
    return float(np.interp(given["MOT_THST_HOVER"], throttles, ratios))
