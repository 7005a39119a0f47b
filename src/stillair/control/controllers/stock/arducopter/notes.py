"""Where a real ArduCopter may fly otherwise than its twin."""

from collections.abc import Iterator

from stillair.control.contract import Settings
from stillair.control.controllers.stock.arducopter.imu import FIXED, NOTCH_GROUPS, THROTTLE
from stillair.control.controllers.stock.arducopter.motors import Motors
from stillair.control.controllers.stock.arducopter.versions import NEWEST, OLDEST, generation
from stillair.control.controllers.stock.arducopter.vertical import HOVER_RANGE
from stillair.control.controllers.stock.twin import Setup
from stillair.model.vehicle import Vehicle

LOOP_RATE = 400  # Hz
MATRIX_FRAMES = (0, 1, 2, 3, 4, 5, 12, 14)  # values of FRAME_CLASS; 0 is not yet chosen
HOVER_TOLERANCE = 0.25  # of MOT_THST_HOVER

_PIDS = ("ATC_RAT_RLL", "ATC_RAT_PIT", "ATC_RAT_YAW", "PSC_ACCZ", "PSC_D_ACC")
# What the twin leaves out, with the parameters that switch it on.
UNMODELLED = {
    "the notch filters inside the PIDs": [f"{pid}_{on}" for pid in _PIDS for on in ("NTF", "NEF")],
    "the third gyroscope notch": ["INS_HNTC3_ENABLE"],
    "the higher gains during quick changes of throttle": ["ATC_THR_G_BOOST"],
    "the limit on the battery's current": ["MOT_BAT_CURR_MAX"],
    "the booster motor": ["MOT_BOOST_SCALE"],
    "the faster rate loop": ["FSTRATE_ENABLE"],
    "the custom controller": ["CC_TYPE"],
    "the gains that QuickTune changes in flight": ["QUIK_ENABLE"],
}


def version_notes(setup: Setup) -> Iterator[str]:
    """Say what a version outside those that are modelled means."""
    version = setup.version
    if version and version > NEWEST:
        yield (
            f"ArduCopter {version[0]}.{version[1]} is newer than the twin, which flies it as 4.7. "
            "A parameter that has been renamed since then is at its default."
        )
    elif (version and version < OLDEST) or "ATC_RAT_RLL_FILT" in setup.parameters:
        yield (
            "This ArduCopter is older than 4.0, and the twin flies it as 4.0. Its position loops "
            "differ, and a parameter that had another name is at its default."
        )
    elif generation(setup) == OLDEST:
        yield "ArduCopter 4.0 shapes its setpoints otherwise than the twin, so sharp moves differ."


def setup_notes(setup: Setup) -> Iterator[str]:
    """Name the parameters that switch on something that the twin leaves out."""
    given = setup.parameters
    for feature, switches in UNMODELLED.items():
        if used := [name for name in switches if given.get(name)]:
            yield f"The twin leaves out {feature} ({', '.join(used)})."
    if (frame := given.get("FRAME_CLASS", 0)) not in MATRIX_FRAMES:
        yield f"FRAME_CLASS {frame:g} has a mixer of its own. The twin mixes as for fixed rotors."
    if (rate := given.get("SCHED_LOOP_RATE", LOOP_RATE)) != LOOP_RATE:
        yield f"SCHED_LOOP_RATE is {rate:g} Hz. The twin runs at {LOOP_RATE} Hz, or at --rate."


def flight_notes(vehicle: Vehicle, s: Settings) -> Iterator[str]:
    """Say where the settings rest on a guess, or do not suit the vehicle."""
    for group in NOTCH_GROUPS:
        if s[f"{group}_ENABLE"] and s[f"{group}_MODE"] not in (FIXED, THROTTLE):
            yield (
                f"The notch {group} follows the rotors' speed. The twin holds it at the speed of a "
                f"hover, as estimated from the rotors' size, and no lower than {group}_FREQ."
            )
    needed = float(Motors.of(vehicle, s, LOOP_RATE).hover_throttle(vehicle))
    if not HOVER_RANGE[0] <= needed <= HOVER_RANGE[1]:
        yield (
            f"{vehicle.name} hovers at a throttle of {needed:.2f}, outside the {HOVER_RANGE[0]} to "
            f"{HOVER_RANGE[1]} that ArduCopter can learn. Its default gains may not suit it."
        )
    elif abs(needed - s["MOT_THST_HOVER"]) > HOVER_TOLERANCE * s["MOT_THST_HOVER"]:
        yield (
            f"MOT_THST_HOVER is {s['MOT_THST_HOVER']:.2f}, but {vehicle.name} hovers at a throttle "
            f"of {needed:.2f}. If ArduCopter learned that value in flight, the vehicle's mass or "
            "thrust curve is wrong, and so is the strength of every loop."
        )
