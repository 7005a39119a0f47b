"""How PX4's releases differ in their parameters, and what a setup holds that is not modelled."""

from collections.abc import Mapping

from stillair.control.contract import Settings
from stillair.control.controllers.stock.px4.parameters import PARAMETERS
from stillair.control.controllers.stock.twin import Setup
from stillair.model.vehicle import GRAVITY, Vehicle

OLDEST, NEWEST = (1, 13), (1, 17)
RENAMED = {  # today's name, and the one before
    "IMU_GYRO_NF0_FRQ": "IMU_GYRO_NF_FREQ",
    "IMU_GYRO_NF0_BW": "IMU_GYRO_NF_BW",
    "IMU_DGYRO_CUTOFF": "MC_DTERM_CUTOFF",
}
# Before 1.11, the velocity loop's gains asked for thrust, and their names lacked this ending.
ACCELERATION_GAINS = {name: name.removesuffix("_ACC") for name in PARAMETERS if name[-4:] == "_ACC"}
DEFAULTS_FROM_1_17 = {"MC_ROLL_P": 4.0, "MC_PITCH_P": 4.0, "IMU_DGYRO_CUTOFF": 20.0}

# A parameter that is not modelled, its harmless values, and what the twin does in its place.
UNMODELLED = {
    "IMU_GYRO_DNF_EN": ((0,), "leaves out the moving notches, which delay the rate loop a little"),
    "MC_BAT_SCALE_EN": ((0,), "does not scale its thrust with the battery's voltage"),
    "CA_METHOD": ((1, 2), "desaturates the motors in sequence, as PX4 does by default"),
    "CA_AIRFRAME": ((0,), "allocates as for a multirotor with upright rotors"),
    "MOT_SLEW_MAX": ((0,), "does not limit how fast the motors' commands change"),
    "CA_R0_SLEW": ((0,), "does not limit how fast the motors' commands change"),
    "CA_R_REV": ((0,), "never reverses a motor"),
    "MC_NN_EN": ((0,), "flies the usual loops, not the neural network"),
}


def _is_whole(parameters: Mapping[str, float]) -> bool:
    """Tell an autopilot's whole list from a file of changes."""
    return len(parameters.keys() & PARAMETERS.keys()) > len(PARAMETERS) / 2


def _older_names(setup: Setup) -> dict[str, tuple[str, float]]:
    """Give each setting that the setup knows by an older name, with today's value for 1 of it."""
    given = setup.parameters
    per_thrust = GRAVITY / (given.get("MPC_THR_HOVER") or PARAMETERS["MPC_THR_HOVER"].default)
    older = {name: (old, 1.0) for name, old in RENAMED.items()}
    older |= {name: (old, per_thrust) for name, old in ACCELERATION_GAINS.items()}
    return {name: pair for name, pair in older.items() if name not in given and pair[0] in given}


def _implied(setup: Setup) -> dict[str, float]:
    """Return the values that its release has for parameters that a setup leaves out."""
    version, whole = setup.version, _is_whole(setup.parameters)
    implied = dict(DEFAULTS_FROM_1_17) if version and version >= (1, 17) else {}
    if whole or (version and version < (1, 16)):
        implied["MC_YAW_TQ_CUTOFF"] = 0.0
    if version < (1, 14) if version else whole and "CA_ROTOR_COUNT" not in setup.parameters:
        implied["SYS_CTRL_ALLOC"] = 0.0
    if version and version < (1, 11):
        implied["MPC_USE_HTE"] = 0.0
    return implied


def adopted(setup: Setup) -> dict[str, float]:
    """Return the settings that a setup stands for."""
    given = setup.parameters
    renamed = {name: given[old] * scale for name, (old, scale) in _older_names(setup).items()}
    kept = {name: float(given[name]) for name in PARAMETERS if name in given}
    if "MPC_TILTMAX_AIR" in kept:  # PX4 itself limits these two.
        kept["MPC_TILTMAX_AIR"] = min(kept["MPC_TILTMAX_AIR"], PARAMETERS["MPC_TILTMAX_AIR"].high)
    if not 0 <= kept.get("THR_MDL_FAC", 0) <= 1:
        kept["THR_MDL_FAC"] = 0.0
    return _implied(setup) | renamed | kept


def as_parameters(setup: Setup, changes: Settings) -> dict[str, float]:
    """Return changed settings in the names and units of the setup's release."""
    older = _older_names(setup)
    names = {name: older.get(name, (name, 1.0)) for name in changes}
    return {own: changes[name] / scale for name, (own, scale) in names.items()}


def translated(setup: Setup, chosen: Settings) -> dict[str, float]:
    """Undo `as_parameters`. Today's names pass as they are."""
    today = {old: (name, scale) for name, (old, scale) in _older_names(setup).items()}
    names = {name: today.get(name, (name, 1.0)) for name in chosen}
    return {own: chosen[name] * scale for name, (own, scale) in names.items()}


def _version_notes(setup: Setup) -> list[str]:
    covered = "The twin follows PX4 {}.{} to {}.{}".format(*OLDEST, *NEWEST)
    if setup.version and not OLDEST <= setup.version <= NEWEST:
        flown = "{}.{}".format(*setup.version)
        return [f"{covered}. It flies these parameters as 1.16 would, and {flown} may differ."]
    if setup.parameters and not _is_whole(setup.parameters):
        count = len(setup.parameters.keys() & PARAMETERS.keys())
        release = "{}.{}".format(*setup.version or (1, 16))
        return [
            f"The file sets {count} of the {len(PARAMETERS)} parameters that the twin models. The "
            f"others have the defaults of PX4 {release}, which your drone may not have."
        ]
    return []


def setup_notes(setup: Setup, vehicle: Vehicle) -> list[str]:
    """Say where an autopilot with this setup may fly otherwise than its twin."""
    given, notes = setup.parameters, _version_notes(setup)
    for name, (harmless, instead) in UNMODELLED.items():
        if given.get(name, harmless[0]) not in harmless:
            notes.append(f"{name} is {given[name]:g}, which is not modelled: the twin {instead}.")
    if (count := given.get("CA_ROTOR_COUNT", 0)) not in (0, len(vehicle.rotor)):
        notes.append(
            f"These parameters are for {count:g} rotors, but {vehicle.name} has "
            f"{len(vehicle.rotor)}. The twin mixes for the vehicle's rotors."
        )
    return notes
