"""The attitude loop. A shaped target follows the command, and the vehicle follows that target."""

import math
from dataclasses import dataclass

import casadi as ca
import numpy as np

from stillair.control.contract import Settings
from stillair.control.controllers.stock.arducopter.square_root import SquareRoot, limit_or_none
from stillair.kernel import select
from stillair.model import rotation
from stillair.model.rotation import clip

# The loop plans its braking at half the acceleration limits, within these [rad/s^2].
LEAST_BRAKING = np.radians([40, 40, 10])
MOST_BRAKING = np.radians([720, 720, 120])
LARGEST_YAW_ERROR = math.radians(45)
# From this error in tilt to twice as much, the loop gives up on the heading and on feed-forward.
LARGE_TILT_ERROR = math.radians(30)


@dataclass(frozen=True)
class AttitudeTarget:
    """The attitude that the vehicle should have now."""

    attitude: ca.SX  # quaternion
    rates: ca.SX  # rad/s, in its own axes


def attitude_error(start: ca.SX, end: ca.SX) -> ca.SX:
    """Return the tilt about `start`'s x and y [rad], and the twist after it, to reach `end`."""
    chord = -rotation.tilt_and_twist(rotation.multiply(rotation.inverse(end), start))
    tilt = ca.sumsqr(chord[:2])
    twist = chord[2] / ca.sqrt(ca.fmax(1 - tilt / 4, 0.01))  # This undoes its fading with the tilt.
    squares = ca.vertcat(tilt, tilt, twist**2)
    arc_over_chord = 1 + squares * (1 / 24 + squares * (3 / 640))
    return ca.vertcat(chord[:2], twist) * arc_over_chord


def _within(rates: ca.SX, limits: ca.SX) -> ca.SX:
    """Keep roll and pitch within an ellipse, and yaw within its own limit."""
    tilting = rates[:2] / ca.fmax(rotation.length(rates[:2] / limits[:2]), 1)
    return ca.vertcat(tilting, clip(rates[2], -limits[2], limits[2]))


@dataclass(frozen=True)
class Attitude:
    """The loop's numbers. Triples are roll, pitch and yaw."""

    shaped: ca.SX  # 0 if the target jumps to the command, and its rates are not fed forward
    shaping: SquareRoot
    acceleration_limits: ca.SX  # rad/s^2
    rate_limits: ca.SX  # rad/s
    heading_rate_limit: ca.SX  # rad/s
    correction: SquareRoot
    yaw_leash: ca.SX  # rad; a greater error drags the target along
    period: ca.SX  # s

    @classmethod
    def of(cls, s: Settings, rate: float) -> Attitude:
        """Read the settings, for steps at `rate` [Hz]."""
        gains = np.array([s[f"ATC_ANG_{axis}_P"] for axis in ("RLL", "PIT", "YAW")])
        accelerations = np.radians([s[f"ATC_ACCEL_{axis}_MAX"] / 100 for axis in "RPY"])
        rates = limit_or_none(np.radians([s[f"ATC_RATE_{axis}_MAX"] for axis in "RPY"]))
        braking = np.clip(accelerations / 2, LEAST_BRAKING, MOST_BRAKING)
        # This error would ask the yaw rate's PID for the motors' whole range.
        leash = SquareRoot(gains[2], braking[2]).error_for(1 / max(s["ATC_RAT_YAW_P"], 1e-6))
        return cls(
            s["ATC_RATE_FF_ENAB"],
            SquareRoot(1 / max(s["ATC_INPUT_TC"], 0.01, 1 / rate), limit_or_none(accelerations)),
            limit_or_none(accelerations),
            rates,
            min(rates[2], math.radians(s["ATC_SLEW_YAW"] / 100)),
            SquareRoot(gains, limit_or_none(braking * (accelerations > 0))),
            min(leash, LARGEST_YAW_ERROR),
            1 / rate,
        )

    def toward_attitude(
        self, target: AttitudeTarget, command: ca.SX, yaw_rate: ca.SX
    ) -> AttitudeTarget:
        """Set the target's rates to close on a commanded attitude that turns at `yaw_rate`."""
        closing = self.shaping.each(attitude_error(target.attitude, command))
        limits = ca.vertcat(self.rate_limits[:2], self.heading_rate_limit)
        turning = clip(closing[2] + yaw_rate, -limits[2], limits[2])
        rates = _within(self.toward_rates(target, ca.vertcat(closing[:2], turning)).rates, limits)
        jumped = AttitudeTarget(command, ca.SX.zeros(3))
        return select(self.shaped, AttitudeTarget(target.attitude, rates), jumped)

    def toward_rates(self, target: AttitudeTarget, command: ca.SX) -> AttitudeTarget:
        """Move the target's rates toward commanded ones [rad/s], within the acceleration limits."""
        step = self.acceleration_limits * self.period
        shaped = target.rates + clip(command - target.rates, -step, step)
        return AttitudeTarget(target.attitude, select(self.shaped, shaped, command))

    def step(
        self, target: AttitudeTarget, attitude: ca.SX, rates: ca.SX
    ) -> tuple[ca.SX, AttitudeTarget]:
        """Return the body rates [rad/s] to fly, and the target of the next step."""
        error = attitude_error(attitude, target.attitude)
        yaw_error = clip(error[2], -self.yaw_leash, self.yaw_leash)
        wanted = _within(self.correction.each(ca.vertcat(error[:2], yaw_error)), self.rate_limits)

        offset = rotation.multiply(rotation.inverse(attitude), target.attitude)
        ahead = self.shaped * (rotation.matrix(offset) @ target.rates)
        trust = clip(2 - rotation.length(error[:2]) / LARGE_TILT_ERROR, 0, 1)
        yawing = rates[2] + trust * (wanted[2] + ahead[2] - rates[2])

        turn = self.period * target.rates + ca.vertcat(0, 0, yaw_error - error[2])
        turned = rotation.multiply(target.attitude, ca.vertcat(1, turn / 2))
        following = AttitudeTarget(turned / rotation.length(turned), target.rates)
        return ca.vertcat(wanted[:2] + trust * ahead[:2], yawing), following
