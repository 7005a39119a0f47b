"""What a pilot does at the ground station: arm, take off, fly a path or a mission, and land."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from stillair.links.sitl.session import TURNS, Session
from stillair.links.sitl.world import NED
from stillair.links.station import Message, mavlink
from stillair.model.paths.take_off import RAMP, eased
from stillair.sim.crashes import Cause

READY_TIME = 120.0  # s of flight in which its estimator must settle
TAKE_OFF_HEIGHT, AIRBORNE = 2.5, 1.0  # m
TAKE_OFF_TIME = 30.0  # s
APPROACH_SPEED = 2.0  # m/s
SLOWEST_DESCENT = 0.3  # m/s, for the limit on a landing's time
LANDING_TIME = 40.0  # s, besides the descent
NEEDED = {"LOCAL_POSITION_NED": 50, "ATTITUDE_QUATERNION": 25}  # Hz
KEPT = {"HEARTBEAT", "COMMAND_ACK", "PARAM_VALUE", "STATUSTEXT", "TIMESYNC", "HOME_POSITION"}
IGNORE_YAW_RATE = 2048


class GaveUpError(Exception):
    """The flight has failed, though not by hitting the ground."""

    def __init__(self, cause: Cause) -> None:
        self.cause = cause


@dataclass(eq=False)
class Pilot:
    """It keeps the autopilot's estimates, and knows where its origin lies."""

    session: Session
    # Rows of the autopilot's time [s] and its numbers, in its own frames.
    motions: list[tuple[float, ...]] = field(default_factory=list)  # position and velocity
    attitudes: list[tuple[float, ...]] = field(default_factory=list)  # quaternion and rates
    origin: np.ndarray = field(default_factory=lambda: np.zeros(3))  # m: ours, in its frame
    armed_at: int | None = None  # the turn

    def _keep_motion(self, m: Message) -> None:
        self.motions.append((m.time_boot_ms / 1000, m.x, m.y, m.z, m.vx, m.vy, m.vz))

    def _keep_attitude(self, m: Message) -> None:
        rates = (m.rollspeed, m.pitchspeed, m.yawspeed)
        self.attitudes.append((m.time_boot_ms / 1000, m.q1, m.q2, m.q3, m.q4, *rates))

    def watch(self) -> None:
        """Ask for the estimates, and wait until the autopilot knows where it is."""
        session, station = self.session, self.session.station
        station.listeners["LOCAL_POSITION_NED"] = self._keep_motion
        station.listeners["ATTITUDE_QUATERNION"] = self._keep_attitude
        for name, rate in (NEEDED | {"HOME_POSITION": 1}).items():
            session.stream(name, rate)
        self._quieten()
        session.until(
            READY_TIME, lambda: self.motions and "HOME_POSITION" in station.latest, "find its place"
        )
        self._quieten()

    def _quieten(self) -> None:
        """Stop the streams that we do not read, since parsing them would take half of the time."""
        station = self.session.station
        for name in station.latest.keys() - NEEDED.keys() - KEPT:
            if number := getattr(mavlink, f"MAVLINK_MSG_ID_{name}", None):
                self.session.tries(mavlink.MAV_CMD_SET_MESSAGE_INTERVAL, number, -1)
            del station.latest[name]

    @property
    def estimate(self) -> np.ndarray:
        """Where the autopilot last believed itself to be [m, our frame]."""
        return NED @ (self.motions[-1][1:4] - self.origin)

    def arm(self, mode: str) -> None:
        """Arm in a mode, as soon as the autopilot allows it."""
        session = self.session
        session.select_mode(mode, READY_TIME)
        session.insist(READY_TIME, "arm", mavlink.MAV_CMD_COMPONENT_ARM_DISARM, 1)
        session.station.warnings.clear()  # Those of its start have all passed.
        self.armed_at = len(session.truths)
        believed = np.array(self.motions[-TURNS // 2 :])[:, 1:4].mean(axis=0)
        self.origin = believed - NED @ session.vehicle.truth("state.position")
        session.until(3.0, lambda: session.station.armed, "stay armed")

    def take_off(self) -> None:
        """Arm, and let the autopilot climb to a few metres."""
        session = self.session
        self.arm("take-off")
        if session.autopilot.modes["take-off"] == session.autopilot.modes["guided"]:
            height = (*[0.0] * 6, TAKE_OFF_HEIGHT)
            session.insist(10.0, "take off", mavlink.MAV_CMD_NAV_TAKEOFF, *height)
        self.await_lift_off()
        session.within(5.0, lambda: self.estimate[2] > 0.8 * TAKE_OFF_HEIGHT)

    def await_lift_off(self) -> None:
        """Fly until the vehicle is truly clear of the ground."""
        height = self.session.vehicle.truth("state.position")[2:]
        if not self.session.within(TAKE_OFF_TIME, lambda: height[0] > AIRBORNE):
            raise GaveUpError(Cause.NO_LIFT_OFF)

    def aim(self, reference: np.ndarray) -> None:
        """Send a packed `Reference` as a setpoint."""
        position, velocity, acceleration = reference[:9].reshape(3, 3) @ NED
        if self.session.autopilot.holds_setpoints:  # It is then right in the middle of the turn.
            position = position + velocity / (2 * TURNS)
            velocity = velocity + acceleration / (2 * TURNS)
        station = self.session.station
        heading = math.remainder(math.pi / 2 - reference[9], math.tau)
        station.send(
            mavlink.MAVLink_set_position_target_local_ned_message(
                *(0, *station.target, mavlink.MAV_FRAME_LOCAL_NED, IGNORE_YAW_RATE),
                *(*(position + self.origin).tolist(), *velocity.tolist(), *acceleration.tolist()),
                *(heading, 0.0),
            )
        )

    def follow(self, references: np.ndarray, advance: Callable[[], None] = lambda: None) -> None:
        """Fly one packed `Reference` in each turn. The last is sent on afterwards."""
        session = self.session
        vehicle, limit = session.vehicle, session.vehicle.setup.scenario.crash_distance
        position, since_touch = vehicle.truth("state.position"), vehicle.truth("since_touch")
        for reference in references:
            session.chores["setpoint"] = lambda reference=reference: self.aim(reference)  # type: ignore[misc]
            session.turn()
            advance()
            if not math.dist(position, reference[:3]) < limit:
                raise GaveUpError(Cause.STRAYED)
            if since_touch[0] < 1 / TURNS:
                raise GaveUpError(Cause.TOUCHED)

    def approach(self, target: np.ndarray) -> None:
        """Take over in the air, and fly straight to the place and yaw of a packed `Reference`."""
        session, start = self.session, self.estimate
        length = math.dist(start, target[:3])
        times = np.arange(0, length / APPROACH_SPEED + RAMP, 1 / TURNS)
        heading = (target[:3] - start) / max(length, 1e-9)
        along = eased(times, length, APPROACH_SPEED).T[:, :, np.newaxis] * heading
        references = np.tile(target, (len(times), 1))
        references[:, :9] = along.reshape(-1, 9) + np.r_[start, np.zeros(6)]
        self.follow(references[[0] * (TURNS // 5)])  # PX4 wants a stream before the mode.
        session.select_mode("guided")
        self.follow(references)

    def begin(self) -> None:
        """Start the scenario's lead-in at the next whole second."""
        self.session.within(
            1.0, lambda: self.session.vehicle.steps % self.session.vehicle.rate == 0
        )
        self.session.vehicle.begin()

    def land(self) -> None:
        """Let the autopilot land, and wait until it has disarmed."""
        session = self.session
        session.select_mode("land")
        session.chores.pop("setpoint", None)
        limit = LANDING_TIME + session.vehicle.truth("state.position")[2] / SLOWEST_DESCENT
        session.until(limit, lambda: not session.station.armed, "land and disarm")

    def start_mission(self) -> None:
        """Arm, and start the mission that the autopilot holds."""
        session = self.session
        self.arm(session.autopilot.mode_before_mission)
        session.insist(10.0, "start the mission", mavlink.MAV_CMD_MISSION_START)
        session.chores["wind"] = lambda: session.vehicle.meet_wind_here(1 / TURNS)
        self.await_lift_off()
