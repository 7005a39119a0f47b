"""From a motor's share of full thrust to the signal that ArduCopter sends it, and to newtons."""

from dataclasses import dataclass

import casadi as ca
import numpy as np

from stillair.control.contract import Settings
from stillair.control.controllers.stock.arducopter.square_root import limit_or_none
from stillair.model.rotation import clip
from stillair.model.throttle import padded, signal_for
from stillair.model.vehicle import Vehicle


@dataclass(frozen=True)
class Motors:
    """ArduCopter's model of its motors, and the vehicle's true thrust curve behind it."""

    expo: ca.SX
    idle: ca.SX  # the signal at no thrust
    span: ca.SX  # from there to the signal at full thrust
    voltage: ca.SX  # over that of a full battery, if the signal is raised to make up for it
    density: ca.SX  # of the air, over that at sea level
    rise: ca.SX  # the most that the signal may grow in a step
    fall: ca.SX
    curve: tuple[ca.SX, ...]

    @classmethod
    def of(cls, vehicle: Vehicle, s: Settings, rate: float) -> Motors:
        """Read the settings, for steps at `rate` [Hz]."""
        times = (min(s[f"MOT_SLEW_{way}_TIME"], 0.5) for way in ("UP", "DN"))
        rise, fall = (limit_or_none(time and 1 / (time * rate)) for time in times)
        return cls(
            min(max(s["MOT_THST_EXPO"], -1), 1),
            s["MOT_SPIN_MIN"],
            s["MOT_SPIN_MAX"] - s["MOT_SPIN_MIN"],
            s["voltage_ratio"],
            s["air_density_ratio"],
            rise,
            fall,
            padded(vehicle.thrust_curve),
        )

    def _lift(self, drive: ca.SX) -> ca.SX:
        """Return the thrust that it expects of a share of a full battery's voltage."""
        return drive * (1 - self.expo + self.expo * drive)

    @property
    def compensation(self) -> ca.SX:
        """The factor on all that goes into the mixer, for a low battery and thin air."""
        return 1 / (self._lift(self.voltage) * self.density)

    def signal(self, share: ca.SX) -> ca.SX:
        """Return the signal for the mixer's output."""
        lift, linear = clip(share, 0, 1) * self._lift(self.voltage), 1 - self.expo
        # This root of the parabola stays exact as the expo goes to zero.
        drive = 2 * lift / (linear + ca.sqrt(ca.fmax(linear**2 + 4 * self.expo * lift, 1e-12)))
        return self.idle + self.span * ca.fmin(drive / self.voltage, 1)

    def slewed(self, last: ca.SX, signal: ca.SX) -> ca.SX:
        """Limit how fast the signal changes."""
        return clip(signal, last - self.fall, last + self.rise)

    def throttle(self, signal: np.ndarray | float) -> np.ndarray:
        """Return the throttle at which all motors get a `signal`, in numbers."""
        drive = np.clip((signal - self.idle) / self.span, 0, 1)
        return self._lift(drive * self.voltage) * self.density

    def hover_throttle(self, vehicle: Vehicle) -> np.ndarray:
        """Return the throttle at which a vehicle hovers."""
        return self.throttle(signal_for(vehicle.thrust_curve, vehicle.weight / len(vehicle.rotor)))
