"""An external module for PX4, which flies its own flight mode and PX4's."""

import numpy as np

from stillair.base.errors import InputError
from stillair.control.ready import ReadyController
from stillair.exports.targets.autopilot import Autopilot, order_by_corner
from stillair.model.vehicle import Vehicle
from stillair.model.vehicle_file import PX4_QUAD_X


def _check_thrust_curve(vehicle: Vehicle) -> None:
    curve = np.polyval(vehicle.thrust_curve[::-1], np.linspace(0, 1, 101))
    if np.diff(np.maximum(curve, vehicle.min_thrust + 0.02 * vehicle.max_thrust)).min() < 0:
        raise InputError("--vehicle: thrust_curve must rise with the command, so as to be inverted")


class Px4(Autopilot):
    """A folder for PX4's `EXTERNAL_MODULES_LOCATION`."""

    name = "px4"
    release = "v1.16.2"
    boards = ("fmu-v5", "fmu-v6")
    default_board = "fmu-v5"
    code_folder = "src/modules/stillair/"

    def motor_order(self, vehicle: Vehicle) -> list[int]:
        """Return the likely order, for the table. The module itself reads PX4's parameters."""
        _check_thrust_curve(vehicle)
        listed = super().motor_order(vehicle)
        if vehicle.motor_order == "listed":
            return listed
        return order_by_corner(vehicle, PX4_QUAD_X) or listed

    def notes(self, controller: ReadyController) -> list[str]:
        """Name the parameters that the module relies on."""
        notes = [
            "The module numbers the motors as PX4's CA_ROTORn parameters do, which may differ from "
            "the table. PX4 will not arm if their places or spins are not the table's.",
            f"PX4's IMU_GYRO_RATEMAX must be at least {controller.rate}.",
        ]
        if controller.vehicle.source["thrust_curve"] == "default":
            notes.append(
                "The vehicle has no thrust_curve, so set THR_MDL_FAC to make thrust linear in the "
                "command. At its default of 0, the vehicle may drop a metre at the hand-over."
            )
        return notes
