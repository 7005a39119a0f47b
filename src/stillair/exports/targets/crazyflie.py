"""An out-of-tree controller for the Crazyflie's firmware."""

from dataclasses import dataclass, replace
from typing import Any

from stillair.base.errors import InputError
from stillair.control.ready import ReadyController
from stillair.exports.correction_program import correction_program
from stillair.exports.targets.autopilot import Autopilot, order_by_corner
from stillair.kernel import emit_firmware
from stillair.model.vehicle import Vehicle

QUAD_X = ((1, -1, "ccw"), (-1, -1, "cw"), (-1, 1, "ccw"), (1, 1, "cw"))


@dataclass(frozen=True)
class Motors:
    """Motors that the firmware can be built for. Thrusts are in N per rotor."""

    name: str
    min_thrust: float  # THRUST_MIN, below which the firmware stops a motor
    max_thrust: float  # THRUST_MAX, at which it clips a command
    strongest: float  # the largest `max_thrust` of a vehicle that is taken to have them


MOTORS = (
    Motors("the standard motors", 0.0128, 0.12, 0.15),
    # With the Brushless's floor, an export in this range can fly on either build.
    Motors("the thrust upgrade kit", 0.0214, 0.18, 0.19),
    Motors("the Brushless", 0.0214, 0.2, 0.25),
)


def _motors_of(vehicle: Vehicle) -> Motors:
    for motors in MOTORS:
        if vehicle.max_thrust <= motors.strongest:
            return motors
    raise InputError(
        f"--vehicle: {vehicle.name} has rotors of {vehicle.max_thrust:g} N, which no "
        "Crazyflie has; use crazyflie, crazyflie-brushless or a file for one"
    )


class Crazyflie(Autopilot):
    """An app that is built beside the firmware's own sources."""

    name = default_board = default_vehicle = default_sensors = "crazyflie"
    release = "2026.08"
    boards = ("crazyflie",)

    def motor_order(self, vehicle: Vehicle) -> list[int]:
        """Go by the rotors' corners, since the firmware has one fixed order."""
        order = order_by_corner(vehicle, QUAD_X) or []
        if [vehicle.rotor[index].spin for index in order] != [spin for *_, spin in QUAD_X]:
            raise InputError("--vehicle: a Crazyflie is a quad X whose front right rotor spins ccw")
        return order

    def within_limits(self, vehicle: Vehicle) -> Vehicle:
        """Keep the rotors' thrust within what the firmware will command."""
        motors = _motors_of(vehicle)
        limited = replace(
            vehicle,
            min_thrust=max(vehicle.min_thrust, motors.min_thrust),
            max_thrust=min(vehicle.max_thrust, motors.max_thrust),
        )
        hover = vehicle.hover_thrust
        if not limited.min_thrust < hover.min() <= hover.max() < limited.max_thrust:
            raise InputError(
                f"--vehicle: {vehicle.name} hovers on {hover.max():.3g} N a rotor, but with "
                f"{motors.name} the firmware commands only {motors.min_thrust:g} to "
                f"{motors.max_thrust:g} N; check its mass and max_thrust"
            )
        return limited

    def glue_values(self, controller: ReadyController) -> dict[str, Any]:
        """Add the correction of the firmware's estimate, and the motors that it must have."""
        correction = emit_firmware(correction_program)
        return {"correction": correction, "motors": _motors_of(controller.vehicle)}

    def notes(self, controller: ReadyController) -> list[str]:
        """Name the firmware's build, whose limits may be narrower than the vehicle file's."""
        vehicle = controller.vehicle
        return [
            f"Build the firmware for {_motors_of(vehicle).name}. To stay within its limits, the "
            f"controller commands {vehicle.min_thrust:g} to {vehicle.max_thrust:g} N a rotor."
        ]
