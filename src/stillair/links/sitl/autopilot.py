"""What `sitl` needs to know of an autopilot."""

import socket
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from stillair.base.errors import JobError
from stillair.links.sitl.world import SimulatedVehicle
from stillair.links.station import Station
from stillair.model.paths.missions import mavlink_items
from stillair.model.vehicle import Vehicle
from stillair.scenario.schema import Scenario

Parameters = Mapping[str, float]
Mode = tuple[int, ...]  # as MAV_CMD_DO_SET_MODE takes it


@dataclass(frozen=True)
class Address:
    """Where we wait for the autopilot. Its ports follow from its instance number."""

    host: str = "127.0.0.1"
    instance: int = 0

    def bound(self, kind: socket.SocketKind, port: int) -> socket.socket:
        """Open a socket on one port of this host."""
        opened = socket.socket(socket.AF_INET, kind)
        try:
            if kind == socket.SOCK_STREAM:  # Else the last flight's port stays taken for a minute.
                opened.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            opened.bind((self.host, port))
        except OSError as error:
            opened.close()
            raise JobError(
                f"cannot listen on {self.host}, port {port}: {error.strerror}. If another "
                "simulator or ground station has that port, end it, or give another --instance"
            ) from None
        return opened


@dataclass(frozen=True)
class Launch:
    """How to run an autopilot's bare program."""

    arguments: list[str]
    variables: dict[str, str]


class Autopilot(ABC):
    """One autopilot's simulator protocol, parameters and modes. It owns its sockets."""

    name: ClassVar[str]  # of its program, and on our command line
    kind: ClassVar[mavlink_items.Autopilot]  # its proper name, and how it flies a mission
    usual_rate: ClassVar[int]  # Hz, at which it is sent sensors
    log_pattern: ClassVar[str]  # of its logs, under its working folder
    hardware: ClassVar[str]  # matches the parameters that belong to one board and its wiring
    modes: ClassVar[Mapping[str, Mode]]  # "take-off", "guided", "mission", "hold", "return", "land"
    mode_before_mission: ClassVar[str]  # in which it arms
    logging_pace: ClassVar[float | None]  # the most times real time at which it logs everything
    how_to_start: ClassVar[str]
    packs_integers: ClassVar[bool]  # whether a whole parameter travels as its own bytes
    mission_starts_with_home: ClassVar[bool]
    reads_in_own_time: ClassVar[bool]  # whether MAVLink reaches it outside the lockstep
    holds_setpoints: ClassVar[bool]  # from one to the next, and does not carry them on

    def __init__(self, address: Address) -> None:
        self.address = address
        self.sockets: list[socket.socket] = []

    @classmethod
    @abstractmethod
    def motor_order(cls, vehicle: Vehicle) -> list[int]:
        """Return the rotor that each of its motors drives."""

    @classmethod
    @abstractmethod
    def parameters(
        cls, vehicle: Vehicle, scenario: Scenario, rate: int, chosen: Parameters
    ) -> Parameters:
        """Return the parameters that describe the simulated drone, given the user's `chosen`."""

    @classmethod
    @abstractmethod
    def loop_rate(cls, rate: int, chosen: Parameters) -> int:
        """Return how often [Hz] it commands the motors, if it is sent sensors at `rate`."""

    @abstractmethod
    def launch(self, program: Path, folder: Path, parameters: Parameters, logs: bool) -> Launch:
        """Say how to start its bare `program` afresh, in an empty working `folder`."""

    @abstractmethod
    def listen(self) -> None:
        """Open the ports to which it will come."""

    @abstractmethod
    def accept(self, patience: float) -> bool:
        """Wait up to `patience` [s] for it to come, and say whether it has."""

    @abstractmethod
    def exchange(self, vehicle: SimulatedVehicle, steps: int, station: Station | None) -> None:
        """Fly some steps in lockstep. There is a `station` once it has booted."""

    @abstractmethod
    def stations(self) -> list[Station]:
        """Return a link to each autopilot that has newly been heard where ours should be."""

    @abstractmethod
    def mode_of(self, station: Station) -> Mode:
        """Return the mode in its last heartbeat."""

    @abstractmethod
    def on_globe(self, east: float, north: float, station: Station) -> tuple[float, float]:
        """Return the latitude and longitude [degrees] that it gives to a place [m]."""

    def close(self) -> None:
        """Close its ports."""
        for each in self.sockets:
            each.close()
