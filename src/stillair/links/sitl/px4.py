"""PX4's simulator link, over TCP and in lockstep."""

import math
import os
import select
import shlex
import socket
from contextlib import suppress
from pathlib import Path
from typing import ClassVar

from stillair.base.errors import JobError
from stillair.control.controllers.stock.px4 import controller as twin
from stillair.control.controllers.stock.twin import Setup
from stillair.exports.targets.px4 import Px4 as Module
from stillair.links.sitl.autopilot import Address, Autopilot, Launch, Mode, Parameters
from stillair.links.sitl.world import SimulatedVehicle
from stillair.links.station import PACKET_BYTES, Station, codec, mavlink
from stillair.model.paths.missions import mavlink_items
from stillair.model.vehicle import Vehicle
from stillair.scenario.schema import Scenario
from stillair.scenario.sensors import chosen_aid

SIMULATOR_PORT, STATION_PORT, OWN_PORT = 4560, 14540, 14580
ONLY_LINK = "mavlink start -x -u {} -r 4000000 -m onboard -o {}\n"
# PX4 checks its compass against a map. Here the field points north and dips as ours does.
LATITUDE, LONGITUDE, ALTITUDE = math.radians(45.0), math.radians(-4.0), 100.0
FIELD = 0.466  # gauss
EARTH_RADIUS = 6371000.0  # m, of PX4's own projection
SLOW_RATE = 25  # Hz, of the compass and the barometer
IMU_FIELDS, ALL_FIELDS = 0x3F, 0x1BFF
# It answers a sample only if that gives new outputs, which none does at first.
IN_STEP = 10  # answers in a row, after which we count on the next
PATIENCE, DISARMED_PATIENCE, BRIEF_PATIENCE = 10.0, 1.0, 0.004  # s
MOTOR_TIMEOUT, LONGEST_SILENCE = 0.1, 15.0  # s of flight without an answer
HOOK = "px4-rc.simulator"  # a part of its start-up script
MOTOR_1 = 101  # of PWM_MAIN_FUNCn
MAX_MOTORS = 12


def _on_globe(east: float, north: float) -> tuple[float, float]:
    """Undo the azimuthal equidistant projection."""
    angle, bearing = math.hypot(east, north) / EARTH_RADIUS, math.atan2(east, north)
    up, level = math.sin(LATITUDE), math.cos(LATITUDE)
    sine = up * math.cos(angle) + level * math.sin(angle) * math.cos(bearing)
    turn = math.atan2(math.sin(bearing) * math.sin(angle) * level, math.cos(angle) - up * sine)
    return math.degrees(math.asin(sine)), math.degrees(LONGITUDE + turn)


def _pressure(height: float) -> float:
    """Return the standard atmosphere's pressure [hPa] at a height [m] above the sea."""
    return 1013.25 * (1 - height / 44330.77) ** 5.25588


class Px4(Autopilot):
    """PX4, which connects to us. We hear its MAVLink on the port meant for offboard programs."""

    name = "px4"
    kind = mavlink_items.PX4
    usual_rate = 250
    log_pattern = "log/*/*.ulg"
    hardware = (
        r"(CAL|SENS|SYS|PWM|DSHOT|UAVCAN|SER|MAV|UXRCE|BAT\d?|RC\d*|GPS|TC|SIM|SIH|HIL|MNT|TRIG)_"
        r"|CA_(AIRFRAME|ROTOR|SV|R_REV)|COM_(RC_IN|CPU|RAM|FLTMODE|FLIGHT_UUID|MODE\d|POWER)|CBRK_"
        r"|IMU_(INTEG_RATE|GYRO_RATEMAX)|SDLOG_|LND_FLIGHT"
        r"|EKF2_(\w+_(POS_[XYZ]|DELAY|CTRL)|MULTI|HGT_REF|MAG_DECL|GPS_YAW)"
    )
    modes: ClassVar = {
        "take-off": (4, 2),
        "guided": (6, 0),
        "mission": (4, 4),
        "hold": (4, 3),
        "return": (4, 5),
        "land": (4, 6),
    }
    mode_before_mission = "mission"
    logging_pace = None
    how_to_start = "Start it for an outside simulator, as with `make px4_sitl none_iris`"
    packs_integers = True
    mission_starts_with_home = False
    reads_in_own_time = True
    holds_setpoints = True

    def __init__(self, address: Address) -> None:
        super().__init__(address)
        self._codec = codec()
        self._heard: set[tuple[object, int]] = set()
        self._answered = self._unanswered = 0  # samples in a row

    @classmethod
    def motor_order(cls, vehicle: Vehicle) -> list[int]:
        """Number the motors as an exported module expects them."""
        return Module().motor_order(vehicle)

    @classmethod
    def parameters(
        cls, vehicle: Vehicle, scenario: Scenario, rate: int, chosen: Parameters
    ) -> Parameters:
        """Describe the frame, its hover thrust and its sensors."""
        aid, order = chosen_aid(scenario), cls.motor_order(vehicle)
        assert aid
        suited = twin.Px4(setup=Setup(chosen)).documented(vehicle)
        found = {
            "CA_AIRFRAME": 0,
            "CA_ROTOR_COUNT": len(order),
            **{name: suited[name].default for name in ("MPC_THR_HOVER", "MPC_THR_MIN")},
            "IMU_INTEG_RATE": rate,  # Its logger holds the lockstep until the estimator has run.
            "IMU_GYRO_RATEMAX": max(rate, 400),
            "EKF2_GPS_DELAY": 1000 / aid.rate,
        }
        for motor, rotor in enumerate(vehicle.rotor[i] for i in order):
            forward, left, _ = rotor.position
            found |= {
                f"CA_ROTOR{motor}_PX": forward,
                f"CA_ROTOR{motor}_PY": -left,
                f"CA_ROTOR{motor}_KM": 0.05 if rotor.spin == "ccw" else -0.05,
            }
        for motor in range(MAX_MOTORS):
            found[f"PWM_MAIN_FUNC{motor + 1}"] = (MOTOR_1 + motor) * (motor < len(order))
        return found

    @classmethod
    def loop_rate(cls, rate: int, chosen: Parameters) -> int:
        """It answers every sample."""
        return rate

    def launch(self, program: Path, folder: Path, parameters: Parameters, logs: bool) -> Launch:
        """Set the parameters after its airframe's defaults, and before its modules start.

        Its start-up looks for its parts on the `PATH`, and so finds ours first.
        """
        logging = {"SDLOG_MODE": 0 if logs else -1, "SDLOG_PROFILE": 1}
        given = logging | {"SENS_IMU_MODE": 1, "EKF2_MULTI_IMU": 0} | dict(parameters)
        settings = [f"param set {shlex.quote(name)} {x:.9g}\n" for name, x in given.items()]
        (folder / HOOK).write_text(f". ./etc/init.d-posix/{HOOK}\n{''.join(settings)}")
        # Each further link would wake at every sample, and take a tenth of the time.
        ports = (OWN_PORT + self.address.instance, STATION_PORT + min(self.address.instance, 9))
        (folder / "px4-rc.mavlink").write_text(ONLY_LINK.format(*ports))
        scripts = program.parent.parent / "etc"
        arguments = ["-d", "-i", str(self.address.instance), "-w", str(folder), str(scripts)]
        path = f"{folder}{os.pathsep}{os.environ.get('PATH', os.defpath)}"
        return Launch(arguments, {"PX4_SIM_MODEL": "none_iris", "PATH": path})

    def listen(self) -> None:
        """Open the simulator's port and the ground station's."""
        instance = self.address.instance
        self._server = self.address.bound(socket.SOCK_STREAM, SIMULATOR_PORT + instance)
        self.sockets.append(self._server)
        self._server.listen()
        self._open = self.address.bound(socket.SOCK_DGRAM, STATION_PORT + min(instance, 9))
        self._open.setblocking(False)
        self.sockets.append(self._open)

    def accept(self, patience: float) -> bool:
        """Take its connection."""
        if not select.select([self._server], [], [], patience)[0]:
            return False
        self._link, _ = self._server.accept()
        self._link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.sockets.append(self._link)
        return True

    def _samples(self, vehicle: SimulatedVehicle, microseconds: int) -> bytes:
        sensed = vehicle.sensed.tolist()
        imu, (*field, height) = sensed[:6], sensed[-4:]
        slow = vehicle.steps % (vehicle.rate // SLOW_RATE) == 0
        sample = mavlink.MAVLink_hil_sensor_message(
            microseconds,
            *imu,
            *(FIELD * part for part in field),
            *(_pressure(ALTITUDE + height), 0.0, ALTITUDE + height, 15.0),
            ALL_FIELDS if slow else IMU_FIELDS,
        ).pack(self._codec)
        aid = vehicle.setup.conditions.aid
        assert aid
        if vehicle.steps % (vehicle.rate // aid.rate):
            return sample
        # The fix goes first, since it is the sample that lets PX4 run.
        return self._fix(vehicle, *sensed[-11:-4]) + sample

    def _fix(self, vehicle: SimulatedVehicle, *fix: float) -> bytes:
        north, east, down, *velocity, locked = fix
        rtk = vehicle.setup.scenario.sensors == "rtk"
        kind, horizontal, vertical = (6, 2, 3) if rtk else (3, 70, 120)  # with accuracies in cm
        return mavlink.MAVLink_hil_gps_message(
            0,
            kind if locked else 0,
            *(round(1e7 * degrees) for degrees in _on_globe(east, north)),
            round(1000 * (ALTITUDE - down)),
            horizontal,
            vertical,
            round(100 * math.hypot(*velocity[:2])),
            *(round(100 * part) for part in velocity),
            round(100 * math.degrees(math.atan2(velocity[1], velocity[0]))) % 36000,
            20 if locked else 0,
        ).pack(self._codec)

    def _take_outputs(self, vehicle: SimulatedVehicle, microseconds: int, patience: float) -> bool:
        """Wait for the answer to the sample of that time."""
        while select.select([self._link], [], [], patience)[0]:
            if not (data := self._link.recv(PACKET_BYTES)):
                raise ConnectionResetError
            for message in reversed(self._codec.parse_buffer(data) or ()):
                if message.get_msgId() == mavlink.MAVLINK_MSG_ID_HIL_ACTUATOR_CONTROLS:
                    outputs = message.controls[: len(vehicle.signals)]
                    vehicle.signals[:] = [x if x > 0 else 0.0 for x in outputs]  # NaN stops one.
                    if message.time_usec >= microseconds:
                        return True
        return False

    def exchange(self, vehicle: SimulatedVehicle, steps: int, station: Station | None) -> None:
        """Send each sample, and fly on PX4's answer to it."""
        armed = station is not None and station.armed
        patience = PATIENCE if armed else DISARMED_PATIENCE
        for _ in range(steps):
            microseconds = (vehicle.steps + 1) * 1_000_000 // vehicle.rate
            self._link.sendall(self._samples(vehicle, microseconds))
            wait = patience if self._answered >= IN_STEP else BRIEF_PATIENCE
            answered = self._take_outputs(vehicle, microseconds, wait)
            self._answered = (self._answered + 1) * answered
            self._unanswered = (self._unanswered + 1) * (not answered)
            if self._unanswered > MOTOR_TIMEOUT * vehicle.rate:  # as after a flight termination
                vehicle.signals[:] = 0
            if armed and self._unanswered > LONGEST_SILENCE * vehicle.rate:
                raise JobError(f"PX4 has sent no motor outputs for {LONGEST_SILENCE:g} s")
            vehicle.step()

    def stations(self) -> list[Station]:
        """Offer a link to the sender of each new heartbeat."""
        found = []
        with suppress(BlockingIOError):
            while True:
                data, sender = self._open.recvfrom(PACKET_BYTES)
                for message in codec().parse_buffer(data) or ():
                    known = (sender, message.get_srcSystem())
                    if message.get_type() == "HEARTBEAT" and known not in self._heard:
                        self._heard.add(known)
                        found.append(Station(self._open, message.get_srcSystem(), sender))
        return found

    def mode_of(self, station: Station) -> Mode:
        """Return the main mode and the sub-mode."""
        custom = station.latest["HEARTBEAT"].custom_mode
        return custom >> 16 & 0xFF, custom >> 24

    def on_globe(self, east: float, north: float, station: Station) -> tuple[float, float]:
        """Return the place as our satellite receiver would."""
        return _on_globe(east, north)
