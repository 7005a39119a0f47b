"""ArduPilot's JSON backend, over UDP and in lockstep."""

import math
import select
import socket
import struct
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from stillair.base.errors import InputError, JobError
from stillair.control.controllers.stock.arducopter import controller as twin
from stillair.control.controllers.stock.twin import Setup
from stillair.links.sitl.autopilot import Address, Autopilot, Launch, Mode, Parameters
from stillair.links.sitl.world import SimulatedVehicle
from stillair.links.station import PACKET_BYTES, Station, codec, mavlink
from stillair.logs.readers.ardupilot_motors import (
    FRAME_CLASSES,
    FRAME_TYPES,
    MOTOR_FUNCTIONS,
    Y6_TYPES,
    frame_layout,
)
from stillair.model import frames
from stillair.model.paths.missions import mavlink_items
from stillair.model.vehicle import Vehicle
from stillair.scenario.schema import Scenario
from stillair.scenario.sensors import chosen_aid

SIMULATOR_PORT, STATION_PORT, PORTS_PER_INSTANCE = 9002, 5762, 10  # The station's is SERIAL1.
FRAME = struct.Struct("<HHI16H")  # magic, rate, count and pulses; it may have 16 more
MAGICS = (18458, 29569)
# Its parser allows no spaces. Without `no_time_sync` it would slow down to real time.
ANSWER = (
    b'\n{"timestamp":%.9f,"imu":{"accel_body":[%.4f,%.4f,%.4f],"gyro":[%.5f,%.5f,%.5f]},'
    b'"quaternion":[%.6f,%.6f,%.6f,%.6f],"position":[%.4f,%.4f,%.4f],'
    b'"velocity":[%.4f,%.4f,%.4f],"no_time_sync":1}\n'
)
ANSWERED = 16  # numbers of `Sensed`, which has the fix's lock next
LOW_PULSE, HIGH_PULSE = 1000, 2000  # microseconds
HOME = "45,-4,0,90"  # at sea level, as our air is: it scales its gains by the density
ARMED_SPIN = 0.1  # its default. It will not arm if that is above MOT_SPIN_MIN.
LOOP_RATE = 400  # Hz
PATIENCE = 30.0  # s
# It repeats a frame each second until it has our answer. A few may only be from while we were busy.
STALE_REPEATS, MAX_REPEATS = 5, 30
METRES_PER_DEGREE = 111318.84502145034  # of its own projection


def _frame(vehicle: Vehicle) -> tuple[dict[str, float], list[int]]:
    """Find the frame that is shaped most like the vehicle: best in its own order, else an X."""
    found = []
    for number, (family, count) in FRAME_CLASSES.items():
        for kind in (0, *Y6_TYPES) if family == "y6" else FRAME_TYPES:
            parameters: dict[str, float] = {"FRAME_CLASS": number, "FRAME_TYPE": kind}
            layout = frame_layout(parameters, count) if count == len(vehicle.rotor) else None
            placed = layout and frames.reshaped(layout, vehicle.rotor)
            if layout and placed and set(placed) == set(vehicle.rotor):
                places = np.array([[x.position for x in each] for each in (layout, placed)])
                misfit = round(np.abs(places[0] - places[1] / vehicle.arm)[:, :2].sum(), 3)
                order = [vehicle.rotor.index(rotor) for rotor in placed]
                found.append((misfit, order != sorted(order), kind != 1, parameters, order))
    if not found:
        raise InputError(
            f"--vehicle: none of ArduCopter's standard frames has the rotors' places and spins of "
            f"{vehicle.name}"
        )
    return min(found, key=lambda each: each[:3])[3:]


class ArduCopter(Autopilot):
    """ArduCopter, which sends us its pulses. It makes its own fixes, pressure and compass."""

    name = "arducopter"
    kind = mavlink_items.ARDUCOPTER
    usual_rate = 800  # It will not arm unless the gyroscope has 1.8 times the loop's rate.
    log_pattern = "logs/*.BIN"
    hardware = (
        r"(COMPASS|BARO\d?|GND|GPS\d?|SERIAL\d?|SERVO\d*|RC\d*|BATT\d?|BRD|CAN|SYSID|MAV\d?|SR\d"
        r"|STAT|SIM|LOG|FRAME|FORMAT|SCR|NET|RNGFND\w|PRX\d?|FLOW|VISO|MNT\d?|CAM\d?|RELAY\d?|OSD\w*"
        r"|NTF|ARSPD\d?|ESC|RPM\d|ARMING|DDS|FFT|EAHRS)_|FLTMODE|AHRS_(ORIENT|TRIM|EKF|CUST)"
        r"|INS\d?_(ACC\d?(OFFS|SCAL|_)|GYR\d?(OFFS|_)|POS|USE|TCAL|ENABLE|FAST|GYRO_RATE|LOG|RAW)"
        r"|MOT_(PWM|BAT)_|EK\d_(SRC|IMU_MASK|PRIMARY|ENABLE|AFFINITY)"
    )
    modes: ClassVar = {
        "take-off": (4,),
        "guided": (4,),
        "mission": (3,),
        "hold": (17,),  # Brake, since Loiter follows a throttle stick.
        "return": (6,),
        "land": (9,),
    }
    mode_before_mission = "guided"
    logging_pace = 4.0
    how_to_start = (
        "Start it on the JSON backend, as with `sim_vehicle.py -v ArduCopter --model JSON`. "
        "Without a ground station on its first port, it needs `--serial0 tcp:0`"
    )
    packs_integers = False
    mission_starts_with_home = True
    reads_in_own_time = False
    holds_setpoints = False

    def __init__(self, address: Address) -> None:
        super().__init__(address)
        self._connection: socket.socket | None = None
        self._codec = codec()
        self._systems: set[int] = set()
        self._count, self._answer, self._locked = -1, b"", True

    @classmethod
    def motor_order(cls, vehicle: Vehicle) -> list[int]:
        """Number the motors as its frame does."""
        return _frame(vehicle)[1]

    @classmethod
    def parameters(
        cls, vehicle: Vehicle, scenario: Scenario, rate: int, chosen: Parameters
    ) -> Parameters:
        """Describe the frame, its hover thrust and its sensors."""
        aid, rtk = chosen_aid(scenario), scenario.sensors == "rtk"
        assert aid
        suited = twin.ArduCopter(setup=Setup(chosen)).settings(vehicle, LOOP_RATE)
        outputs = range(len(vehicle.rotor))
        return {
            **_frame(vehicle)[0],
            **{f"SERVO{i + 1}_FUNCTION": MOTOR_FUNCTIONS[i] for i in outputs},
            **{name: suited[name].default for name in ("MOT_THST_HOVER", "MOT_SPIN_MIN")},
            "MOT_SPIN_ARM": min(ARMED_SPIN, suited["MOT_SPIN_MIN"].default),
            "MOT_PWM_MIN": LOW_PULSE,
            "MOT_PWM_MAX": HIGH_PULSE,
            "MOT_BAT_VOLT_MAX": 0,  # Its own battery is not the one that our rotors feel.
            "BARO_GND_TEMP": 15,  # as its own air is; else its heights are 3% short
            "EK3_SRC1_POSZ": 3 if rtk else 1,  # the receiver's height, or the barometer's
            "SIM_DRIFT_SPEED": 0,  # Our gyroscope has a drift already.
            # These have the second names from 4.7 on.
            **dict.fromkeys(("SIM_GPS_HZ", "SIM_GPS1_HZ"), aid.rate),
            **dict.fromkeys(("SIM_GPS_ACC", "SIM_GPS1_ACC"), 0.02 if rtk else 0.7),
        }

    @classmethod
    def loop_rate(cls, rate: int, chosen: Parameters) -> int:
        """Return the rate of its main loop."""
        return round(chosen.get("SCHED_LOOP_RATE", LOOP_RATE))

    def launch(self, program: Path, folder: Path, parameters: Parameters, logs: bool) -> Launch:
        """Write the parameters to a file of defaults, with what a calibration would have left."""
        given = {
            **{f"COMPASS_OFS_{axis}": 1 for axis in "XYZ"},
            **{f"SIM_MAG1_OFS_{axis}": 1 for axis in "XYZ"},
            # Copies of one sensor would only take time.
            **dict.fromkeys(("SIM_IMU_COUNT", "SIM_BARO_COUNT", "EK3_IMU_MASK"), 1),
            **{f"INS_ACC2{part}_{axis}": 0 for part in ("OFFS", "SCAL") for axis in "XYZ"},
            **{f"SIM_MAG{i}_DEVID": 0 for i in range(2, 9)},
            "LOG_BACKEND_TYPE": int(logs),
            "LOG_FILE_DSRMROT": 1,  # This closes the log at disarming.
            **parameters,
        }
        defaults = folder / "defaults.parm"
        defaults.write_text("".join(f"{name} {value:.9g}\n" for name, value in given.items()))
        arguments = ["--model", f"JSON:{self.address.host}", "--defaults", str(defaults)]
        arguments += ["--home", HOME]
        return Launch([*arguments, "-I", str(self.address.instance), "--serial0", "tcp:0"], {})

    def listen(self) -> None:
        """Open the simulator's port."""
        port = SIMULATOR_PORT + PORTS_PER_INSTANCE * self.address.instance
        self._link = self.address.bound(socket.SOCK_DGRAM, port)
        self.sockets.append(self._link)

    def accept(self, patience: float) -> bool:
        """Keep to the sender of the first frame."""
        if not select.select([self._link], [], [], patience)[0]:
            return False
        data, sender = self._link.recvfrom(PACKET_BYTES, socket.MSG_PEEK)
        if len(data) < FRAME.size or FRAME.unpack_from(data)[0] not in MAGICS:
            self._link.recv(PACKET_BYTES)
            return False
        self._link.connect(sender)
        # Python's own time limit would cost another call of the system in each frame.
        limit = struct.pack("ll", round(PATIENCE), 0)
        self._link.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, limit)
        return True

    def _next_frame(self) -> tuple[Any, ...]:
        for repeats in range(MAX_REPEATS):
            try:
                frame = FRAME.unpack_from(self._link.recv(PACKET_BYTES))
            except BlockingIOError:
                raise JobError(f"ArduCopter has sent no frame for {PATIENCE:g} s") from None
            if frame[2] > self._count:
                return frame
            if frame[2] < self._count:
                raise JobError("ArduCopter restarted")
            if repeats >= STALE_REPEATS:
                self._link.send(self._answer)
        raise JobError("ArduCopter does not take our answers to its frames")

    def exchange(self, vehicle: SimulatedVehicle, steps: int, station: Station | None) -> None:
        """Fly on each frame's pulses, and answer with what the sensors then read."""
        motors = slice(3, 3 + len(vehicle.signals))
        pulses: tuple[int, ...] = ()
        for _ in range(steps):
            frame = self._next_frame()
            self._count = frame[2]
            if frame[motors] != pulses:
                pulses = frame[motors]
                span = HIGH_PULSE - LOW_PULSE
                vehicle.signals[:] = [max(pulse - LOW_PULSE, 0) / span for pulse in pulses]
            vehicle.step()
            # It cuts each step down to whole microseconds, so none may be a hair too short.
            time = vehicle.steps * (1 / vehicle.rate + 1e-8)
            self._answer = ANSWER % (time, *vehicle.sensed[:ANSWERED].tolist())
            self._link.send(self._answer)
        if station and (locked := bool(vehicle.sensed[ANSWERED])) != self._locked:
            self._locked = locked
            for name, value in (("SIM_GPS_DISABLE", not locked), ("SIM_GPS1_ENABLE", locked)):
                setting = (*station.target, name.encode(), value, mavlink.MAV_PARAM_TYPE_INT8)
                station.send(mavlink.MAVLink_param_set_message(*setting))

    def stations(self) -> list[Station]:
        """Connect to the machine that sends the frames, and offer each system that beats there."""
        port = STATION_PORT + PORTS_PER_INSTANCE * self.address.instance
        if self._connection is None:
            with suppress(ConnectionRefusedError, TimeoutError):
                self._connection = socket.create_connection((self._link.getpeername()[0], port), 1)
                self._connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self._connection.setblocking(False)
                self.sockets.append(self._connection)
            return []
        with suppress(BlockingIOError):
            messages = self._codec.parse_buffer(self._connection.recv(PACKET_BYTES)) or ()
            beating = {each.get_srcSystem() for each in messages if each.get_type() == "HEARTBEAT"}
            new = sorted(beating - self._systems)
            self._systems |= beating
            return [Station(self._connection, system) for system in new]
        return []

    def mode_of(self, station: Station) -> Mode:
        """Return its mode's number."""
        return (station.latest["HEARTBEAT"].custom_mode,)

    def on_globe(self, east: float, north: float, station: Station) -> tuple[float, float]:
        """Count from its home, which is where the vehicle stands."""
        home = station.latest["HOME_POSITION"]
        latitude = home.latitude / 1e7 + north / METRES_PER_DEGREE
        middle = math.radians(home.latitude / 1e7 + latitude) / 2
        return latitude, home.longitude / 1e7 + east / METRES_PER_DEGREE / math.cos(middle)
