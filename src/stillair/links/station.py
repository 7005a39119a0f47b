"""A ground station's end of one MAVLink link."""

import socket
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from stillair.base.errors import import_extra

mavlink: Any = import_extra("pymavlink.dialects.v20.common", "mavlink")
Message = Any

STATION_ID, STATION_COMPONENT = 255, 190
AUTOPILOT_COMPONENT = 1
PACKET_BYTES = 65536


def codec() -> Any:
    """Make an encoder and parser for one stream. It passes over bytes that are no message."""
    made = mavlink.MAVLink(None, STATION_ID, STATION_COMPONENT)
    made.robust_parsing = True
    return made


class Station:
    """It hears one autopilot, and ignores every other system. A UDP socket needs the `peer`."""

    def __init__(self, connection: socket.socket, system: int, peer: Any = None) -> None:
        connection.setblocking(False)
        self.connection, self._peer = connection, peer
        self.target = (system, AUTOPILOT_COMPONENT)
        self.latest: dict[str, Message] = {}  # by type
        self.texts: deque[str] = deque(maxlen=1000)  # all that it has said to the pilot
        self.warnings: deque[str] = deque(maxlen=1000)  # those of them that are warnings or worse
        self.listeners: dict[str, Callable[[Message], object]] = {}  # by type
        self._codec = codec()

    def send(self, message: Message) -> None:
        """Send a message. The link gives no promise that it arrives."""
        with suppress(BlockingIOError, ConnectionError):
            data = message.pack(self._codec)
            self.connection.sendto(data, self._peer) if self._peer else self.connection.send(data)
        self._codec.seq = (self._codec.seq + 1) % 256

    def receive(self) -> None:
        """Take in all that has arrived."""
        with suppress(BlockingIOError, ConnectionError):
            while (packet := self.connection.recvfrom(PACKET_BYTES))[0]:
                if self._peer not in (None, packet[1]):
                    continue
                for message in self._codec.parse_buffer(packet[0]) or ():
                    if (message.get_srcSystem(), message.get_srcComponent()) == self.target:
                        self._take(message)

    def _take(self, message: Message) -> None:
        kind = message.get_type()
        self.latest[kind] = message
        if kind == "STATUSTEXT":
            self.texts.append(" ".join(message.text.split()))
            if message.severity <= mavlink.MAV_SEVERITY_WARNING:
                self.warnings.append(self.texts[-1])
        if listener := self.listeners.get(kind):
            listener(message)

    def expect(self, kind: str, fits: Callable[[Message], object]) -> Callable[[], Message | None]:
        """Listen for the first message of a type that fits. Return what gives it, once it came."""
        found: list[Message] = []
        self.listeners[kind] = lambda message: found.extend(filter(fits, [message]))
        return lambda: next(iter(found), None)

    def beat(self) -> None:
        """Say that a ground station is there."""
        kind, autopilot = mavlink.MAV_TYPE_GCS, mavlink.MAV_AUTOPILOT_INVALID
        self.send(mavlink.MAVLink_heartbeat_message(kind, autopilot, 0, 0, 0, 3))

    def send_command(self, command: int, *values: float) -> None:
        """Send a MAV_CMD, with zeros for the values that are left out."""
        padded = (*values, *[0.0] * (7 - len(values)))
        self.send(mavlink.MAVLink_command_long_message(*self.target, command, 0, *padded))

    @property
    def armed(self) -> bool:
        """Whether the last heartbeat said so."""
        beat = self.latest.get("HEARTBEAT")
        return bool(beat and beat.base_mode & mavlink.MAV_MODE_FLAG_SAFETY_ARMED)
