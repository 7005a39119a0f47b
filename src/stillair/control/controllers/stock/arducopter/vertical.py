"""The vertical loops: from the target to a climb rate, an acceleration and a throttle."""

import math
from dataclasses import dataclass, replace

import casadi as ca

from stillair.control.contract import Settings
from stillair.control.controllers.stock.arducopter.guided import Shaper, Strain, Target
from stillair.control.controllers.stock.arducopter.pid import Pid, PidMemory
from stillair.control.controllers.stock.arducopter.square_root import SquareRoot
from stillair.kernel import all_of
from stillair.model import rotation
from stillair.model.dynamics import State
from stillair.model.paths.reference import Reference
from stillair.model.rotation import clip

HOVER_RANGE = (0.125, 0.6875)  # of the throttle that it learns
LEARNING_TIME = 10.0  # s
# It learns only while the vehicle is this level and this still.
LEARNING_TILT = math.radians(5)
LEARNING_CLIMB = 0.6  # m/s


@dataclass(frozen=True)
class VerticalMemory:
    """Up is positive."""

    target: Target
    position_error: ca.SX  # m
    velocity: PidMemory
    acceleration: PidMemory
    hover: ca.SX  # the throttle of a hover, as learned so far


@dataclass(frozen=True)
class Vertical:
    """The loops' numbers. `saturation` is 1 at full throttle, -1 at none, and otherwise 0."""

    shaper: Shaper
    position: SquareRoot
    leash: ca.SX  # m, down and up; a greater error drags the target along
    velocity: Pid
    climb_lead: ca.SX  # 1 if the change of the wanted climb rate is fed forward
    acceleration: Pid
    hover: ca.SX
    learning: ca.SX  # the part of the way that the hover throttle moves in a step

    @classmethod
    def of(cls, s: Settings, rate: float) -> Vertical:
        """Read the settings, for steps at `rate` [Hz]."""
        shaper, hover = Shaper.vertical(s, rate), s["MOT_THST_HOVER"]
        position = SquareRoot(s["PSC_POSZ_P"], shaper.acceleration)
        # These gains are from cm/s^2 to thousandths of full throttle.
        acceleration = Pid.of(s, "PSC_ACCZ", rate, gain=0.1, unit=0.001)
        return cls(
            shaper,
            position,
            (-position.error_for(shaper.descent), position.error_for(shaper.speed)),
            Pid.of(s, "PSC_VELZ", rate, unit=0.01),
            s["climb_feed_forward"],
            replace(acceleration, integral_limit=max(acceleration.integral_limit, hover)),
            min(max(hover, HOVER_RANGE[0]), HOVER_RANGE[1]),
            (s["MOT_HOVER_LEARN"] > 0) / (1 + LEARNING_TIME * rate),
        )

    def start(self, height: ca.SX, climb: ca.SX, throttle: ca.SX) -> VerticalMemory:
        """Start with the target on the vehicle, and with no jump from the present `throttle`."""
        none = ca.SX(0)
        loops = self.velocity.start(climb), self.acceleration.start(none, throttle - self.hover)
        return VerticalMemory(Target(height, none, climb, none), none, *loops, self.hover)

    def position_loop(
        self, memory: VerticalMemory, setpoint: Reference, height: ca.SX, saturation: ca.SX
    ) -> tuple[ca.SX, VerticalMemory]:
        """Return the climb rate [m/s] to fly."""
        strain = Strain(saturation, memory.position_error, memory.velocity.error)
        target = self.shaper.step(memory.target, setpoint, strain)
        distance = target.setpoint - height + target.offset
        error = clip(distance, *self.leash)
        target = replace(target, offset=target.offset + (error - distance))
        wanted = target.velocity + self.position.each(error)
        return wanted, replace(memory, target=target, position_error=error)

    def velocity_loop(
        self, memory: VerticalMemory, wanted: ca.SX, climb: ca.SX, saturation: ca.SX
    ) -> tuple[ca.SX, VerticalMemory]:
        """Return the acceleration [m/s^2] to fly."""
        pid = self.velocity.track(memory.velocity, wanted, climb)
        pid = self.velocity.integrate(pid, saturation * pid.error > 0)
        ahead = ca.if_else(self.climb_lead, pid.target_slope, memory.target.acceleration)
        return ahead + self.velocity.output(pid), replace(memory, velocity=pid)

    def acceleration_loop(
        self, memory: VerticalMemory, wanted: ca.SX, acceleration: ca.SX, saturation: ca.SX
    ) -> tuple[ca.SX, VerticalMemory]:
        """Return the throttle for level flight, from 0 to 1."""
        saturated = ca.fabs(saturation)
        change, pid = self.acceleration.step(memory.acceleration, wanted, acceleration, saturated)
        return memory.hover + change, replace(memory, acceleration=pid)

    def learn(self, memory: VerticalMemory, state: State, throttle: ca.SX) -> VerticalMemory:
        """Move the hover throttle toward the motors' `throttle`, if the vehicle is hovering."""
        tilts = ca.fabs(rotation.matrix(state.attitude)[2, :2])
        hovering = all_of(
            ca.mmax(tilts) < math.sin(LEARNING_TILT),
            ca.fabs(state.velocity[2]) < LEARNING_CLIMB,
            ca.fabs(memory.target.velocity) < 1e-4,
            throttle > 0,
        )
        hover = memory.hover + hovering * self.learning * (throttle - memory.hover)
        return replace(memory, hover=clip(hover, *HOVER_RANGE))
