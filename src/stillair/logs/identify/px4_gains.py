"""The gains that a PX4 flew with, as settings of the `pid` controller."""

from stillair.base.errors import InputError
from stillair.control.controllers.classical.pid import Pid
from stillair.control.controllers.stock.px4.controller import authority
from stillair.control.controllers.stock.registry import twin_for
from stillair.control.ready import resolve_settings
from stillair.logs.identify.identification import Identification
from stillair.model.vehicle import GRAVITY


def flown_settings(found: Identification) -> dict[str, float]:
    """Turn PX4's gains, which ask for shares of thrust and torque, into accelerations."""
    gains = found.log.flown_parameters
    if "MC_ROLLRATE_P" not in gains:
        raise InputError(f"--pid-out: {found.log.path} holds no PX4 multicopter gains")
    hover = found.parameters["hover_command"].value
    # What turns each rate gain into an angular acceleration.
    twin = twin_for(gains, found.log.recording.firmware)
    per_torque = authority(found.vehicle, resolve_settings(twin, found.vehicle, twin.rate, {}))
    loops = ("MC_ROLLRATE", "MC_PITCHRATE", "MC_YAWRATE")
    authorities = dict(zip(loops, per_torque.tolist(), strict=True))

    def as_acceleration(parameter: str) -> float:
        loop, older = parameter.rpartition("_")[0], parameter.removesuffix("_ACC")
        if loop in authorities:
            return gains[parameter] * gains.get(f"{loop}_K", 1) * authorities[loop]
        if older != parameter and older in gains:  # Before 1.11 these asked for thrust.
            return gains[older] * GRAVITY / hover
        return gains[parameter]

    try:
        return {
            name: as_acceleration(setting.autopilot_name)
            for name, setting in Pid().settings(found.vehicle, Pid.rate).items()
            if setting.autopilot_name
        }
    except KeyError as missing:
        raise InputError(f"--pid-out: {found.log.path} lacks the parameter {missing}") from None
