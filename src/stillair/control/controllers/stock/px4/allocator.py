"""PX4's control allocation, from normalised thrust and torque to motor commands from 0 to 1."""

from dataclasses import dataclass

import casadi as ca
import numpy as np

from stillair.control.contract import Settings
from stillair.model.rotation import clip
from stillair.model.vehicle import Vehicle

ON_AXIS = 0.05  # of the largest share: a rotor with less lies on that axis, and is not counted
WEAK = 0.2  # A motor with a smaller share in an axis does not make that axis give way.
YAW_MARGIN = 0.15  # of full thrust, which is given up to keep turning


def mix_of(vehicle: Vehicle, allocating: bool = True) -> np.ndarray:
    """Return each motor's share of thrust, roll, pitch and yaw, at PX4's scale.

    The fixed mixers from before control allocation count all rotors, also those on an axis.
    """
    mix = vehicle.allocation
    tilt = np.abs(mix[:, 1:3])
    counts = np.sum(tilt > ON_AXIS * tilt.max(axis=0), axis=0) if allocating else len(mix)
    tilt_scale = np.sqrt(np.sum(tilt**2, axis=0) / (counts / 2)).max()
    return mix / [mix[:, 0].mean(), tilt_scale, tilt_scale, np.abs(mix[:, 3]).max()]


@dataclass(frozen=True)
class AllocatorParameters:
    """The mix, and what may give way when a motor saturates."""

    mix: ca.SX  # rotors by 4
    effect: ca.SX  # 4 by rotors: the mix's inverse
    leverage: ca.SX  # rotors by 4: 1 over each share, or 0 for a weak one
    air_mode: ca.SX  # 0: thrust never rises; 1: it does for roll and pitch; 2: for yaw too

    @classmethod
    def of(cls, s: Settings, vehicle: Vehicle) -> AllocatorParameters:
        """Take the rotors' places from the vehicle."""
        mix = mix_of(vehicle, bool(s["SYS_CTRL_ALLOC"]))
        leverage = np.divide(1, mix, out=np.zeros_like(mix), where=np.abs(mix) >= WEAK)
        return cls(mix, np.linalg.pinv(mix), leverage, s["MC_AIRMODE"])


def _shift(leverage: ca.SX, commands: ca.SX, highest: ca.SX) -> ca.SX:
    """Return the change along an axis that best brings the commands between 0 and `highest`."""
    needs = ca.vertcat(0, (clip(commands, 0, highest) - commands) * leverage)
    return ca.mmin(needs) + ca.mmax(needs)


def _desaturate(
    p: AllocatorParameters, commands: ca.SX, axis: int, may_fall: ca.SX, may_rise: ca.SX, top: ca.SX
) -> ca.SX:
    shares, leverage = p.mix[:, axis], p.leverage[:, axis]
    first = _shift(leverage, commands, top)
    # With motors beyond both ends, a second half step leaves them equally far out.
    change = first + _shift(leverage, commands + first * shares, top) / 2
    return commands + ca.if_else(ca.if_else(first > 0, may_rise, may_fall), change, 0) * shares


def allocate(p: AllocatorParameters, thrust: ca.SX, torque: ca.SX) -> ca.SX:
    """Return the motors' commands. Roll and pitch come before yaw; air mode puts thrust last."""
    plain, yaw_last = p.air_mode < 0.5, p.air_mode < 1.5
    yaw = p.mix[:, 3] * torque[2]
    commands = p.mix[:, :3] @ ca.vertcat(thrust, torque[:2]) + (1 - yaw_last) * yaw
    commands = _desaturate(p, commands, 0, 1, 1 - plain, 1)
    for axis in (1, 2):
        commands = _desaturate(p, commands, axis, plain, plain, 1)
    commands = _desaturate(p, commands + yaw_last * yaw, 3, 1, 1, 1 + YAW_MARGIN * yaw_last)
    return clip(_desaturate(p, commands, 0, yaw_last, 0, 1), 0, 1)


def motor_signal(command: ca.SX, model: ca.SX) -> ca.SX:
    """Solve command = model signal^2 + (1 - model) signal, where `model` is THR_MDL_FAC."""
    linear = 1 - model
    return 2 * command / (linear + ca.sqrt(linear**2 + 4 * model * command + 1e-12))


def motor_command(signal: ca.SX, model: ca.SX) -> ca.SX:
    """Undo `motor_signal`."""
    return signal * (1 - model + model * signal)
