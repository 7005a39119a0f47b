"""The contract of an export target."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar

from stillair.control.ready import ReadyController
from stillair.exports.boards import BOARDS
from stillair.model.vehicle import Vehicle
from stillair.model.vehicle_file import DEFAULT_VEHICLE


class Target(ABC):
    """The form in which a user gets a controller's C. Every target has the same checks."""

    name: ClassVar[str]  # as in the registry
    release: ClassVar[str | None] = None  # of the autopilot that it is written for, if any
    boards: ClassVar[tuple[str, ...]] = tuple(BOARDS)  # that can run it
    default_board: ClassVar[str | None] = None
    default_vehicle: ClassVar[str] = DEFAULT_VEHICLE
    default_sensors: ClassVar[str] = "gps"  # of the flight checks
    takes_prefix: ClassVar[bool] = True  # whether the user may rename the controller's C

    @abstractmethod
    def file_names(self, prefix: str) -> list[str]:
        """List what `files` will return, so that a clash is refused before any training."""

    @abstractmethod
    def files(self, controller: ReadyController, code: Mapping[str, str]) -> dict[str, str]:
        """Return the files' text by relative path, given the controller's header and C file.

        Each must have `text.BANNER` in a comment at its start.
        """

    def motor_order(self, vehicle: Vehicle) -> list[int]:
        """Return the index of each output's rotor. A vehicle that cannot be flown is refused."""
        return list(range(len(vehicle.rotor)))

    def within_limits(self, vehicle: Vehicle) -> Vehicle:
        """Return the vehicle with no more range of thrust than the target can command."""
        return vehicle

    def notes(self, controller: ReadyController) -> list[str]:
        """Say what the user must see to before flying."""
        return []
