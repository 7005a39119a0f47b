"""How a true vehicle may differ from its description: the one scheme that every study draws from.

Whatever owns a number declares it once, as a `Variable`. `limits` then draws from its uncertainty,
`export` flies the ends of that, and training and tuning draw from its `Ranges`.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import NormalDist
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

GUESSED = ("assumed", "estimated", "default")  # the sources of a number that was not measured
ASSUMED_STD = 0.4  # of a value that a log does not show
DEVIATIONS = 2  # of a stated uncertainty, to either end of its range

Purpose = Literal["policy", "compensator", "tuning"]
Range = tuple[ArrayLike, ArrayLike]  # the lowest and the highest value
Values = dict[str, Any]  # true values by the variables' names, in NumPy or as symbols


@dataclass(frozen=True)
class Deviation:
    """A stated standard deviation. It is normal above the value, and log-normal below.

    The value thus stays above its `floor`, however wide the deviation.
    """

    std: np.ndarray
    floor: float = 0.0

    def _shifted(self, value: np.ndarray, shift: np.ndarray) -> np.ndarray:
        room = np.maximum(value - self.floor, 1e-30)
        return value + room * np.expm1(np.minimum(shift, 0) / room) + np.maximum(shift, 0)

    def draw(self, value: np.ndarray, scale: float, rng: np.random.Generator) -> np.ndarray:
        """Draw a true value, with the deviation times `scale`. One draw serves all axes."""
        return np.maximum(self._shifted(value, rng.normal() * scale * self.std), 0)

    def ends(self, value: np.ndarray) -> list[np.ndarray]:
        """Return the ends of the range."""
        reach = DEVIATIONS * self.std
        low = self._shifted(value, -reach)
        if not self.floor:  # The plain distance is the stricter, and is plausible down to a half.
            low = np.minimum(low, np.maximum(value - reach, value / 2))
        return [low, value + reach]

    def describe(self, scale: float, unit: float) -> dict[str, Any]:
        """Give the deviation times `scale`, in the vehicle file's `unit`."""
        return {"deviation": (scale * unit * self.std).tolist()}


@dataclass(frozen=True)
class Factor:
    """A guess that may be wrong by this factor either way, evenly in the logarithm."""

    factor: float

    def draw(self, value: np.ndarray, scale: float, rng: np.random.Generator) -> np.ndarray:
        """Draw a true value, with the factor raised to `scale`. One draw serves all axes."""
        return value * (self.factor**scale) ** rng.uniform(-1, 1)

    def ends(self, value: np.ndarray) -> list[np.ndarray]:
        """Return the ends of the range. A value of zero has none."""
        return [value / self.factor, value * self.factor] if value.any() else []

    def describe(self, scale: float, unit: float) -> dict[str, Any]:
        """Give the factor, raised to `scale`."""
        return {"factor": self.factor**scale}


@dataclass(frozen=True)
class Extra:
    """A guess that may be too low by up to this much."""

    most: float

    def draw(self, value: np.ndarray, scale: float, rng: np.random.Generator) -> np.ndarray:
        """Draw a true value, with the range times `scale`."""
        return value + rng.uniform(0, scale * self.most)

    def ends(self, value: np.ndarray) -> list[np.ndarray]:
        """Return the far end of the range."""
        return [value + self.most]

    def describe(self, scale: float, unit: float) -> dict[str, Any]:
        """Give the range times `scale`, in the vehicle file's `unit`."""
        return {"extra": scale * unit * self.most}


@dataclass(frozen=True)
class Agreeing:
    """A factor on the value for each vehicle that agrees with a log.

    All such variables take the same vehicle in a draw, since they agree only together.
    """

    factors: np.ndarray

    def of(self, value: np.ndarray, vehicle: int, scale: float = 1.0) -> np.ndarray:
        """Return one vehicle's value, with its factor raised to `scale`."""
        return value * self.factors[vehicle] ** scale

    @property
    def extremes(self) -> list[int]:
        """The vehicles that are as far out at either end as `DEVIATIONS` would be."""
        order = np.argsort(self.factors.reshape(len(self.factors), -1).prod(axis=1))
        beyond = int(len(order) * (1 - NormalDist().cdf(DEVIATIONS)))
        return order[[beyond, -1 - beyond]].tolist()

    def ends(self, value: np.ndarray) -> list[np.ndarray]:
        """Return the ends of the range."""
        return [self.of(value, vehicle) for vehicle in self.extremes]

    def describe(self, scale: float, unit: float) -> dict[str, Any]:
        """Give the factor, either way, that covers the range."""
        return {"factor": float(np.exp(scale * np.abs(np.log(self.factors[self.extremes])).max()))}


Uncertainty = Deviation | Factor | Extra | Agreeing


@dataclass(frozen=True)
class Variable:
    """A number that may truly differ from its described `value`, and by how much."""

    name: str
    value: np.ndarray
    uncertainty: Uncertainty | None = None  # None if the description is taken as exact
    # What training and tuning cover in any case, since no description is exact.
    usual: Mapping[Purpose, Range] = field(default_factory=dict)
    # How far a stated deviation may widen that. By default, from half to twice the value.
    widest: Range | None = None
    shares_draw: bool = False  # whether it moves with the variable before it, within its range
    # The vehicle file's key and its value for a value of 1 here, if these differ from the name's.
    stated_as: tuple[str, float] | None = None

    @property
    def key(self) -> str:
        """The name that users know it by."""
        return self.stated_as[0] if self.stated_as else self.name

    @property
    def unit(self) -> float:
        """What a value of 1 is under that name."""
        return self.stated_as[1] if self.stated_as else 1.0

    @property
    def ends(self) -> list[np.ndarray]:
        """The ends of its uncertainty."""
        return self.uncertainty.ends(self.value) if self.uncertainty else []

    def range_for(self, purpose: Purpose) -> tuple[np.ndarray, np.ndarray]:
        """Return the usual range, widened to cover a stated deviation."""
        low, high = self.usual.get(purpose, (self.value, self.value))
        if isinstance(self.uncertainty, Deviation | Agreeing):
            least, most = np.clip(self.ends, *(self.widest or (self.value / 2, self.value * 2)))
            return np.minimum(low, least), np.maximum(high, most)
        return np.asarray(low, float), np.asarray(high, float)


def always(usual: Range) -> dict[Purpose, Range]:
    """Give training and tuning the same usual range."""
    return dict.fromkeys(get_args(Purpose), usual)


def around(value: float | np.ndarray, share: float) -> Range:
    """Return the range within a share of a value."""
    return np.multiply(value, 1 - share), np.multiply(value, 1 + share)


def agreeing_count(variables: Iterable[Variable]) -> int:
    """Count the vehicles that agree with a log. There are none without one."""
    uncertainties = (variable.uncertainty for variable in variables)
    return next((len(each.factors) for each in uncertainties if isinstance(each, Agreeing)), 0)


def agreeing(variables: Iterable[Variable], vehicle: int, scale: float = 1.0) -> Values:
    """Return the values of one of the vehicles that agree with a log."""
    return {
        variable.name: variable.uncertainty.of(variable.value, vehicle, scale)
        for variable in variables
        if isinstance(variable.uncertainty, Agreeing)
    }


def draw_agreeing(variables: Sequence[Variable], scale: float, rng: np.random.Generator) -> Values:
    """Draw one of the vehicles that agree with a log, if there are any."""
    count = agreeing_count(variables)
    return agreeing(variables, int(rng.integers(count)), scale) if count and scale else {}


def draw_uncertain(variables: Sequence[Variable], scale: float, rng: np.random.Generator) -> Values:
    """Draw each uncertain variable, with its uncertainty times `scale`."""
    return draw_agreeing(variables, scale, rng) | {
        variable.name: variable.uncertainty.draw(variable.value, scale, rng)
        for variable in variables
        if scale and not isinstance(variable.uncertainty, Agreeing | None)
    }


def at_ends(variables: Sequence[Variable], varied: Variable) -> list[Values]:
    """Return the values at each end of one variable. Those that must move with it do so."""
    if isinstance(varied.uncertainty, Agreeing):
        return [agreeing(variables, vehicle) for vehicle in varied.uncertainty.extremes]
    return [{varied.name: end} for end in varied.ends]


def describe_uncertainty(variables: Iterable[Variable], scale: float) -> dict[str, dict[str, Any]]:
    """Give each uncertain variable's `deviation`, or else its `factor` or its `extra`."""
    return {
        variable.key: variable.uncertainty.describe(scale, variable.unit)
        for variable in variables
        if variable.uncertainty and scale
    }


@dataclass(frozen=True)
class Ranges:
    """Lowest and highest values by name. It is a tree of numbers, so a kernel can take it.

    Each of its `groups` takes one random draw.
    """

    groups: tuple[dict[str, tuple[Any, Any]], ...]

    @classmethod
    def of(cls, variables: Sequence[Variable], purpose: Purpose, spread: float = 1.0) -> Ranges:
        """Take the variables' ranges. `spread` scales each about its value; 0 leaves only that."""
        groups: list[dict[str, tuple[Any, Any]]] = []
        # Those with a usual range come first, so that adding others moves none of their draws.
        for variable in sorted(variables, key=lambda variable: not variable.usual):
            low, high = (
                variable.value + spread * (end - variable.value)
                for end in variable.range_for(purpose)
            )
            if not variable.shares_draw:
                groups.append({})
            groups[-1][variable.name] = low, high
        return cls(tuple(groups))

    def __getitem__(self, name: str) -> tuple[Any, Any]:
        return next(group[name] for group in self.groups if name in group)

    def at(self, parts: Any) -> Values:
        """Return the values at a part of each group's range, from 0 to 1: numbers or symbols."""
        return {
            name: low + (high - low) * parts[i]
            for i, group in enumerate(self.groups)
            for name, (low, high) in group.items()
        }

    def draw(self, rng: np.random.Generator) -> Values:
        """Draw values, evenly within the ranges."""
        return self.at(rng.uniform(size=len(self.groups)))

    def scaled(self, names: Sequence[str], factor: Any) -> Ranges:
        """Multiply both ends of some ranges by a number or a symbol."""
        return Ranges(
            tuple(
                {
                    name: (factor * low, factor * high) if name in names else (low, high)
                    for name, (low, high) in group.items()
                }
                for group in self.groups
            )
        )
