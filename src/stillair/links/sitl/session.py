"""A simulated drone with a real autopilot on board, as a ground station sees it."""

import select
import time
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from stillair.base.errors import JobError
from stillair.links.sitl.autopilot import Autopilot
from stillair.links.sitl.process import Process
from stillair.links.sitl.world import SimulatedVehicle
from stillair.links.station import Message, Station, mavlink

TURNS = 50  # in a second: in each, messages pass and the truth is kept
BOOT_TIME = 90.0  # s, on both the wall's clock and the flight's
ANSWER_TIME = 3.0  # s of flight
CLOCK_SLACK = 0.03  # s
CLOCK_CHECKS = 3
RADIO_TIME = 0.15  # s on the wall's clock, for an answer over a radio
ECHO_PATIENCE, BRIEF_PATIENCE = 1.0, 0.01  # s on the wall's clock
FORCE = 21196  # makes a disarming hold in the air too
FLUSH_TURNS = 100
LAST_WORDS = 4  # warnings that a message quotes


class CrashError(Exception):
    """The vehicle has hit the ground too fast, or tipped over."""


@dataclass(eq=False)
class Session:
    """Time passes only in `run` and `until`, and their limits are in seconds of flight."""

    autopilot: Autopilot
    vehicle: SimulatedVehicle
    process: Process | None = None  # if we launched it
    pace: float | None = None  # the most seconds of flight in a second, while it is armed
    # Each is called before every turn, under a name by which it can be taken out again.
    chores: dict[str, Callable[[], object]] = field(default_factory=dict)
    truths: list[np.ndarray] = field(default_factory=list)  # packed, after each turn
    first_values: dict[str, float] = field(default_factory=dict)  # of the parameters that we set
    stops_at_crash: bool = True
    _station: Station | None = None
    _due: float = 0.0
    _echo_patience: float = ECHO_PATIENCE

    @property
    def title(self) -> str:
        """The autopilot's proper name."""
        return self.autopilot.kind.name

    @property
    def station(self) -> Station:
        """The link to the autopilot, once `connect` has found it."""
        assert self._station
        return self._station

    def failure(self, cause: str) -> JobError:
        """Word an error, with the autopilot's last warnings or else the last that it printed."""
        warnings = [*dict.fromkeys(reversed(self._station.warnings))] if self._station else []
        said = "".join(f"\n  {text}" for text in reversed(warnings[:LAST_WORDS]))
        if self.process and (not said or self.process.status is not None):
            said = self.process.last_lines
        return JobError(f"{cause}. It last said:{said}" if said else cause)

    def _check_alive(self) -> None:
        if self.process and (status := self.process.status) is not None:
            raise self.failure(f"{self.title} ended, with status {status}")

    def turn(self) -> None:
        """Fly for a fiftieth of a second."""
        for chore in list(self.chores.values()):
            chore()
        if self._station and self.autopilot.reads_in_own_time:
            # Else a busy machine would make our messages late by many steps of the flight.
            self._await(self._station, self._ask_time(self._station), self._echo_patience)
        try:
            self.autopilot.exchange(self.vehicle, self.vehicle.rate // TURNS, self._station)
        except ConnectionError:
            raise self.failure(f"{self.title} closed its link to the simulator") from None
        except JobError as error:
            self._check_alive()
            raise self.failure(str(error)) from None
        self.truths.append(self.vehicle.read())
        if self._station:
            self._station.receive()
            if self.pace and self._station.armed:
                time.sleep(max(self._due - time.monotonic(), 0))
                self._due = max(self._due, time.monotonic() - 0.001) + 1 / (TURNS * self.pace)
        if self.stops_at_crash and self.vehicle.truth("cause")[0]:
            raise CrashError

    def run(self, seconds: float) -> None:
        """Fly for a while."""
        for _ in range(round(seconds * TURNS)):
            self.turn()

    def within(self, seconds: float, done: Callable[[], object]) -> bool:
        """Fly until something is true, and say whether that was in time."""
        for _ in range(round(seconds * TURNS)):
            if done():
                return True
            self.turn()
        return bool(done())

    def until(self, seconds: float, done: Callable[[], object], missing: str) -> None:
        """Fly until something is true. `missing` says what the autopilot did not do."""
        if not self.within(seconds, done):
            raise self.failure(f"{self.title} did not {missing} within {seconds:.0f} s of flight")

    def connect(self, patience: float) -> None:
        """Wait up to `patience` [s] for the autopilot, let it boot, and find its MAVLink."""
        deadline = time.monotonic() + patience
        while not self.autopilot.accept(0.1):
            self._check_alive()
            if time.monotonic() > deadline:
                cause = f"no {self.title} came to the simulator's port within {patience:g} s"
                raise self.failure(f"{cause}. {self.autopilot.how_to_start}")
        deadline, strangers = time.monotonic() + BOOT_TIME, 0
        while self.vehicle.time < BOOT_TIME or time.monotonic() < deadline:
            self.turn()
            for station in self.autopilot.stations():
                if self._keeps_our_time(station):
                    return self._adopt(station)
                strangers += 1
        others = f". {strangers} link(s) led to another vehicle, and were left alone" * (
            strangers > 0
        )
        raise self.failure(f"the simulated {self.title} sent no heartbeat to our port{others}")

    def _keeps_our_time(self, station: Station) -> bool:
        """Tell the vehicle that we simulate from any other, by only asking for its clock."""
        return all(self._passes_clock_check(station) for _ in range(CLOCK_CHECKS))

    def _passes_clock_check(self, station: Station) -> bool:
        asked, mark = self.vehicle.time, time.monotonic_ns()
        clocks: list[float] = []

        def take(answer: Message) -> None:
            if answer.ts1 == mark and answer.tc1:
                clocks.append(answer.tc1 / 1e9)

        def answered() -> bool:
            self._await(station, lambda: clocks, BRIEF_PATIENCE)
            return bool(clocks)

        station.listeners["TIMESYNC"] = take
        station.send(mavlink.MAVLink_timesync_message(0, mark))
        self.within(ANSWER_TIME, answered)
        now = self.vehicle.time
        # Behind a router, a real drone with the same number would answer too, but later.
        self._await(station, lambda: len(clocks) > 1, RADIO_TIME)
        self.run(0.2)
        return len(clocks) == 1 and asked - CLOCK_SLACK < clocks[0] < now + CLOCK_SLACK

    def _ask_time(self, station: Station) -> Callable[[], Message | None]:
        """Ask for the autopilot's clock. Return what gives the answer, once that has come."""
        mark = time.monotonic_ns()
        answer = station.expect("TIMESYNC", lambda each: each.ts1 == mark and each.tc1)
        station.send(mavlink.MAVLink_timesync_message(0, mark))
        return answer

    @staticmethod
    def _await(station: Station, done: Callable[[], object], patience: float) -> None:
        """Listen for up to `patience` [s], while the flight stands still."""
        deadline = time.monotonic() + patience
        while not done() and (left := deadline - time.monotonic()) > 0:
            select.select([station.connection], [], [], left)
            station.receive()

    def _adopt(self, station: Station) -> None:
        self._station = station

        def beat() -> None:
            if len(self.truths) % (TURNS // 2) == 0:
                station.beat()

        self.chores["heartbeat"] = beat
        self.until(ANSWER_TIME, lambda: "HEARTBEAT" in station.latest, "send a heartbeat")

    def tries(self, command: int, *values: float) -> bool:
        """Send a command, and say whether it was accepted."""
        answer = self.station.expect("COMMAND_ACK", lambda ack: ack.command == command)
        self.station.send_command(command, *values)
        self._echo_patience = BRIEF_PATIENCE  # PX4 may need time to pass before it can read on.
        try:
            self.within(ANSWER_TIME, answer)
        finally:
            self._echo_patience = ECHO_PATIENCE
        ack = answer()
        return ack is not None and ack.result == mavlink.MAV_RESULT_ACCEPTED

    def insist(self, seconds: float, missing: str, command: int, *values: float) -> None:
        """Repeat a command until it is accepted. `missing` says what it asks for."""
        deadline = self.vehicle.time + seconds
        while not self.tries(command, *values):
            if self.vehicle.time > deadline:
                raise self.failure(
                    f"{self.title} refused to {missing} for {seconds:.0f} s of flight"
                )
            self.run(1.0)

    def is_in(self, mode: str) -> bool:
        """Tell whether it is in one of the autopilot's `modes`."""
        return self.autopilot.mode_of(self.station) == self.autopilot.modes[mode]

    def select_mode(self, mode: str, seconds: float = 10.0) -> None:
        """Select one of the autopilot's `modes`."""
        custom = mavlink.MAV_MODE_FLAG_CUSTOM_MODE_ENABLED
        numbers = self.autopilot.modes[mode]
        self.insist(
            seconds, f"enter its {mode} mode", mavlink.MAV_CMD_DO_SET_MODE, custom, *numbers
        )

    def shut_down(self) -> None:
        """Stop the motors, wherever the vehicle is, and give the logger time to finish."""
        if self.station.armed:
            self.tries(mavlink.MAV_CMD_COMPONENT_ARM_DISARM, 0, FORCE)
        for _ in range(FLUSH_TURNS):
            self.turn()
            time.sleep(0.002)  # A logger writes on the wall's clock.

    def stream(self, name: str, rate: float) -> None:
        """Ask for a message `rate` times a second, or with 0 for no more of it."""
        number = getattr(mavlink, f"MAVLINK_MSG_ID_{name}")
        interval = 1e6 / rate if rate else -1
        self.insist(10.0, f"send {name}", mavlink.MAV_CMD_SET_MESSAGE_INTERVAL, number, interval)

    def shell(self, line: str) -> None:
        """Type a line into PX4's shell. It runs while the flight goes on."""
        flags = mavlink.SERIAL_CONTROL_FLAG_EXCLUSIVE | mavlink.SERIAL_CONTROL_FLAG_RESPOND
        data = f"{line}\n".encode()
        device = mavlink.SERIAL_CONTROL_DEV_SHELL
        self.station.send(
            mavlink.MAVLink_serial_control_message(
                device, flags, 0, 0, len(data), data.ljust(70, b"\0")
            )
        )
