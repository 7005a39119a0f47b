"""A small autopilot that speaks PX4's or ArduCopter's protocols, for a vehicle of 1.2 kg.

It shares no code with stillair, and works in north-east-down throughout. Run it as
`python stand_in.py px4|arducopter INSTANCE [FAULT]`. It needs sensors without noise.
"""

import json
import math
import select
import socket
import struct
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
from pymavlink.dialects.v20 import common as mav
from scipy.spatial.transform import Rotation

MASS, FULL_THRUST, INERTIA = 1.2, 9.0, np.array([0.012, 0.012, 0.022])
DOWN = np.array([0, 0, 1.0])
SYSTEM = 7


class Autopilot:
    def __init__(self, fault):
        self.fault, self.codec = fault, mav.MAVLink(None, SYSTEM, 1)
        self.time, self.armed, self.mode, self.mission = 0.0, False, "other", []
        self.position, self.velocity, self.rates = np.zeros((3, 3))
        self.target, self.integral, self.speed = np.zeros((3, 3)), np.zeros(3), 1.0
        self.yaw, self.turn, self.periods, self.due = None, None, {0: 1.0}, {}

    def send(self, message):
        self.write(message.pack(self.codec))

    def parameter(self, name):
        value, kind = self.parameters[name], 9
        if isinstance(value, int):
            kind = 6
            value = struct.unpack("f", struct.pack("i", value))[0] if self.packs else value
        self.send(mav.MAVLink_param_value_message(name.encode(), value, kind, 0, 0))

    def command(self, m):
        accepted = True
        if m.command == mav.MAV_CMD_SET_MESSAGE_INTERVAL:
            self.periods[int(m.param1)] = m.param2 / 1e6
        elif m.command == mav.MAV_CMD_DO_SET_MODE:
            self.custom_mode, self.mode = self.mode_named(int(m.param2), int(m.param3))
        elif m.command == mav.MAV_CMD_NAV_TAKEOFF:
            self.mode = "take-off"
        elif m.command == mav.MAV_CMD_MISSION_START:
            self.mode = "mission"
        elif m.param1 and self.fault == "never arms":
            self.send(mav.MAVLink_statustext_message(2, b"Preflight Fail: no compass"))
            accepted = False
        else:
            self.armed = bool(m.param1)
        self.send(mav.MAVLink_command_ack_message(m.command, 0 if accepted else 1))

    def take(self, m):
        match m.get_type():
            case "TIMESYNC":
                self.send(mav.MAVLink_timesync_message(round(self.time * 1e9), m.ts1))
                if self.fault == "shares a router":
                    self.send(mav.MAVLink_timesync_message(10**12, m.ts1))
            case "COMMAND_LONG":
                self.command(m)
            case "PARAM_REQUEST_READ" if m.param_id in self.parameters:
                self.parameter(m.param_id)
            case "PARAM_SET" if m.param_id in self.parameters:
                value, old = m.param_value, self.parameters[m.param_id]
                if isinstance(old, int) and self.packs:
                    value = struct.unpack("i", struct.pack("f", value))[0]
                self.parameters[m.param_id] = type(old)(value)
                with Path("changes.txt").open("a") as changes:
                    print(m.param_id, self.parameters[m.param_id], file=changes)
                self.parameter(m.param_id)
            case "SET_POSITION_TARGET_LOCAL_NED" if self.mode == "guided":
                motion = [m.x, m.y, m.z, m.vx, m.vy, m.vz, m.afx, m.afy, m.afz]
                self.target, self.yaw = np.reshape(motion, (3, 3)), m.yaw
                self.target[0] -= self.origin
            case "MISSION_COUNT":
                self.mission, self.count = [], m.count
                self.send(mav.MAVLink_mission_request_int_message(255, 190, 0))
            case "MISSION_ITEM_INT" if m.seq + 1 < self.count:
                self.mission += [m] * (m.seq >= self.first_item)
                self.send(mav.MAVLink_mission_request_int_message(255, 190, m.seq + 1))
            case "MISSION_ITEM_INT":
                self.mission.append(m)
                self.send(mav.MAVLink_mission_ack_message(255, 190, 0))

    def talk(self):
        with suppress(BlockingIOError, ConnectionError):
            while data := self.read():
                for message in self.codec.parse_buffer(data) or ():
                    self.take(message)
        for number, period in self.periods.items():
            if period > 0 and self.time >= self.due.get(number, 0):
                self.due[number] = self.time + period - 1e-4
                self.send(self.report(number))

    def report(self, number):
        now = round(self.time * 1000)
        if number == mav.MAVLINK_MSG_ID_LOCAL_POSITION_NED:
            place = self.position + self.origin
            return mav.MAVLink_local_position_ned_message(now, *place, *self.velocity)
        if number == mav.MAVLINK_MSG_ID_ATTITUDE_QUATERNION:
            attitude = Rotation.from_matrix(self.turn).as_quat(scalar_first=True)
            return mav.MAVLink_attitude_quaternion_message(now, *attitude, *self.rates)
        if number == mav.MAVLINK_MSG_ID_HOME_POSITION:
            return mav.MAVLink_home_position_message(*self.home, *[0] * 4, [1, 0, 0, 0], 0, 0, 0)
        return mav.MAVLink_heartbeat_message(2, 12, 128 * self.armed, self.custom_mode, 0, 3)

    def metres(self, latitude, longitude):
        offset = np.radians((np.array([latitude, longitude]) - self.home) / 1e7) * self.radius
        return offset * [1, math.cos(math.radians(self.home[0] / 1e7))]

    def move_to(self, goal, speed, period):
        gap = goal - self.target[0]
        step = gap * min(1, speed * period / max(np.linalg.norm(gap), 1e-9))
        self.target = np.array([self.target[0] + step, step / period, np.zeros(3)])
        return np.allclose(step, gap)

    def navigate(self, period):
        if self.fault == "gives up" and self.position[2] < -1.2:
            self.mode = "land"
        item = self.mission[0] if self.mode == "mission" else None
        if self.mode == "take-off":
            self.move_to(-2.5 * DOWN, 1.5, period)
        elif self.mode == "land" or (item and item.command == mav.MAV_CMD_NAV_LAND):
            self.armed = not self.move_to(np.r_[self.target[0, :2], 0.3], 1.0, period)
        elif item and item.command == mav.MAV_CMD_DO_CHANGE_SPEED:
            self.speed = self.mission.pop(0).param2
        elif item and self.move_to(np.r_[self.metres(item.x, item.y), -item.z], self.speed, period):
            self.mission.pop(0)

    def signals(self, period):
        forward, right, ccw = np.array(self.frame(), float).T
        if not self.armed:
            return 0 * ccw
        self.navigate(period)
        self.yaw = math.atan2(self.turn[1, 0], self.turn[0, 0]) if self.yaw is None else self.yaw
        error = self.target[0] - self.position
        self.integral += 8 * error * period * (self.position[2] < -0.3)
        wanted = 12 * error + 6 * (self.target[1] - self.velocity) + self.target[2] + self.integral
        force = MASS * (9.81 * DOWN - np.clip(wanted, -5, 5))
        z = force / np.linalg.norm(force)
        x = np.array([math.cos(self.yaw), math.sin(self.yaw), 0])
        x = x - z * (x @ z)
        x /= np.linalg.norm(x)
        off = np.column_stack([x, np.cross(z, x), z]).T @ self.turn
        tilt = (off - off.T)[[2, 0, 1], [1, 2, 0]] / 2
        torque = -INERTIA * ([150, 150, 10] * tilt + [20, 20, 6] * self.rates)
        mixer = np.array([np.ones(4), -right, forward, 0.016 * (2 * ccw - 1)])
        return np.clip(
            np.linalg.solve(mixer, np.r_[force @ self.turn[:, 2], torque]) / FULL_THRUST, 0, 1
        )


class Px4(Autopilot):
    packs, radius, first_item, custom_mode, home = True, 6371000, 0, 0, None
    origin = np.array([3.0, -2.0, 0.7])  # An estimator's origin is not where the vehicle stands.

    def mode_named(self, main, sub):
        name = {(4, 2): "take-off", (6, 0): "guided", (4, 6): "land"}.get((main, sub), "other")
        return main << 16 | sub << 24, name

    def frame(self):
        rotors = [
            [self.parameters[f"CA_ROTOR{i}_{x}"] for x in ("PX", "PY", "KM")] for i in range(4)
        ]
        return [(forward, right, moment > 0) for forward, right, moment in rotors]

    def run(self, instance):
        self.parameters = {"MPC_XY_P": 0.95, "COM_OBL_RC_ACT": 0, "CAL_ACC0_ID": 1310988}
        self.parameters |= {f"CA_ROTOR{i}_{x}": 0.0 for i in range(4) for x in ("PX", "PY", "KM")}
        link, parser = socket.create_connection(("127.0.0.1", 4560 + instance)), mav.MAVLink(None)
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        radio = socket.socket(type=socket.SOCK_DGRAM)
        radio.connect(("127.0.0.1", 14540 + min(instance, 9)))
        self.write, self.read = radio.send, lambda: radio.recv(65536, socket.MSG_DONTWAIT)
        while True:
            for ready in select.select([link, radio], [], [])[0]:
                if ready is radio:
                    self.talk()
                elif not (data := link.recv(65536)):
                    return
                else:
                    for message in parser.parse_buffer(data) or ():
                        self.sense(message, link, parser)

    def sense(self, m, link, parser):
        if m.get_type() == "HIL_GPS":
            self.home, self.sea = (self.home, self.sea) if self.home else ((m.lat, m.lon), m.alt)
            fix = np.r_[self.metres(m.lat, m.lon), (self.sea - m.alt) / 1000]
            miss = fix + 0.1 * self.velocity - self.position  # A fix is 0.1 s old.
            self.position, self.velocity = self.position + 0.2 * miss, self.velocity + 0.2 * miss
            return
        period, self.time = m.time_usec / 1e6 - self.time, m.time_usec / 1e6
        if self.turn is None:
            self.turn = Rotation.from_euler("z", math.atan2(-m.ymag, m.xmag)).as_matrix()
        self.rates = np.array([m.xgyro, m.ygyro, m.zgyro])
        self.turn = self.turn @ Rotation.from_rotvec(period * self.rates).as_matrix()
        self.velocity = self.velocity + period * (
            self.turn @ [m.xacc, m.yacc, m.zacc] + 9.81 * DOWN
        )
        self.position = self.position + period * self.velocity
        if m.time_usec % 8000 == 0:
            self.talk()
            self.outputs = [*self.signals(2 * period), *[0] * 12]
        if self.armed and self.fault == "dies":
            sys.exit("out of memory")
        if self.time > 0.1 and not (self.armed and self.fault == "falls silent"):
            link.sendall(
                mav.MAVLink_hil_actuator_controls_message(m.time_usec, self.outputs, 0, 1).pack(
                    parser
                )
            )


class ArduCopter(Autopilot):
    packs, radius, first_item, custom_mode = False, 6378100, 1, 0
    home, origin = (-353632610, 1491652300), np.zeros(3)

    def mode_named(self, number, _):
        return number, {4: "guided", 9: "land"}.get(number, "other")

    def frame(self):
        bearings = {1: (45, 225, 315, 135), 14: (45, 135, 225, 315)}[self.parameters["FRAME_TYPE"]]
        angles = np.radians(bearings)
        return [(0.2 * math.cos(a), 0.2 * math.sin(a), math.tan(a) > 0) for a in angles]

    def run(self, instance):
        self.parameters = {"FRAME_CLASS": 0, "FRAME_TYPE": 1, "PSC_POSXY_P": 1.0}
        server = socket.create_server(("127.0.0.1", 5762 + 10 * instance))
        server.setblocking(False)
        link, radio = socket.socket(type=socket.SOCK_DGRAM), None
        link.connect(("127.0.0.1", 9002 + 10 * instance))
        pulses = [1000] * 4
        for count in range(10**7):
            link.send(struct.pack("<HHI16H", 18458, 1200, count, *pulses, *[0] * 12))
            answer = link.recv(4096)
            assert b" " not in answer
            if count == 1 and self.fault == "loses an answer":
                while not select.select([link], [], [], 0.2)[0]:
                    link.send(struct.pack("<HHI16H", 18458, 1200, count, *pulses, *[0] * 12))
                link.recv(4096)
            if count % 8:
                continue
            state = json.loads(answer)
            self.time, self.rates = state["timestamp"], np.array(state["imu"]["gyro"])
            self.position, self.velocity = np.array([state["position"], state["velocity"]])
            self.turn = Rotation.from_quat(state["quaternion"], scalar_first=True).as_matrix()
            pulses = [round(1000 + 1000 * x) for x in self.signals(8 / 800)]
            if radio:
                self.talk()
                continue
            with suppress(BlockingIOError):
                radio, _ = server.accept()
                radio.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                radio.setblocking(False)
                self.write, self.read = radio.send, lambda radio=radio: radio.recv(65536)


if __name__ == "__main__":
    name, instance, *fault = sys.argv[1:]
    {"px4": Px4, "arducopter": ArduCopter}[name](" ".join(fault)).run(int(instance))
