"""The gains that a tuning of a stock autopilot may move, and how far."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np

from stillair.control.controllers.stock.twin import Twin
from stillair.control.ready import ReadyController

# The most by which a loop's gains may shrink and grow. The inner loops get less room, since they
# also meet what no model here holds: a frame's flexing, and motors that heat up.
REACH = {
    "horizontal": (4, 20),
    "vertical": (2, 4),
    "attitude": (2, 1.5),
    "rate": (3, 2),
    "filters": (1, 3),
    "smoothing": (2, 1),
}
# ArduCopter's lags inside its horizontal loop, which are searched like gains.
SMOOTHING = "ATC_INPUT_TC"
LAGS = {"filters": ("PSC_VELXY_FLTE", "PSC_VELXY_FLTD"), "smoothing": (SMOOTHING,)}
RATE_INTEGRAL_REACH = 4  # It acts far below any mode of the frame.
INNER_LOOPS = ("attitude", "rate")
LEAST_CHANGE = 0.05  # A gain that would move by a smaller share stays as it is.


def twin_of(controller: ReadyController) -> Twin:
    """Return a stock controller's law."""
    assert isinstance(controller.law, Twin)
    return controller.law


def with_gains(controller: ReadyController, gains: Mapping[str, float]) -> ReadyController:
    """Return the controller with other values of some settings."""
    return replace(controller, settings={**controller.settings, **gains})


def with_stiffer_outer_loops(controller: ReadyController, factor: float) -> ReadyController:
    """Multiply the loop gain from the position and velocity to the tilt and the throttle."""
    names = [x for x in controller.settings if re.fullmatch(LAST_OUTER_GAINS, x)]
    return with_gains(controller, {name: factor * controller.settings[name] for name in names})


# Every path through the outer loops passes exactly one of these.
LAST_OUTER_GAINS = r"MPC_(XY|Z)_VEL_[PID]_ACC|PSC_(VELXY|ACCZ)_[PID]"


@dataclass(frozen=True)
class GainSpace:
    """A point is the logarithm of a factor on each group of gains. Roll and pitch are one group."""

    start: ReadyController
    groups: tuple[tuple[str, ...], ...]
    loops: tuple[str, ...]  # of each group
    bounds: np.ndarray  # a row of low and high for each group
    ranges: Mapping[str, tuple[float, float]]  # as the autopilot documents them

    @classmethod
    def around(cls, start: ReadyController, held: Collection[str], raise_inner: bool) -> GainSpace:
        """Free all gains but yaw's, zeros and those `held`. Inner ones may have only to fall."""
        twin, values = twin_of(start), start.settings
        ranges = {name: (x.low, x.high) for name, x in twin.documented(start.vehicle).items()}
        groups, reaches = defaultdict(list), {}
        for loop, (down, up) in REACH.items():
            for name in {**twin.gains, **LAGS}[loop]:
                if name not in held and values.get(name, 0) > 0:
                    key = loop if loop in LAGS else re.sub("ROLL|PITCH|RLL|PIT", "", name)
                    groups[key].append(name)
                    most = RATE_INTEGRAL_REACH if loop == "rate" and name[-1] == "I" else up
                    reaches[key] = loop, down, most if raise_inner or loop not in INNER_LOOPS else 1
        bounds, loops = {}, []
        for key, names in groups.items():
            loop, down, up = reaches[key]
            low = max(1 / down, *(ranges[name][0] / values[name] for name in names))
            high = min(up, *(ranges[name][1] / values[name] for name in names))
            if min(low, 1) < max(high, 1) and low <= high:
                bounds[tuple(names)] = math.log(min(low, 1)), math.log(max(high, 1))
                loops.append(loop)
        return cls(start, tuple(bounds), tuple(loops), np.array(list(bounds.values())), ranges)

    def clipped(self, point: np.ndarray) -> np.ndarray:
        """Return the nearest point within the bounds."""
        return np.clip(point, *self.bounds.T)

    def controller(self, point: np.ndarray) -> ReadyController:
        """Return the controller at a point, with its gains rounded as a file will hold them."""
        gains = {
            name: float(np.clip(float(f"{value:.3g}"), *self.ranges[name]))
            for names, step in zip(self.groups, self.clipped(point), strict=True)
            for name in names
            if abs(step) >= LEAST_CHANGE
            for value in [self.start.settings[name] * math.exp(step)]
        }
        return with_gains(self.start, gains)
