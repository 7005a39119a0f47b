"""A vehicle's measured drag, as the parameters with which an estimator finds the wind."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from stillair.control.controllers.stock.twin import Setup, Version
from stillair.model.vehicle import Vehicle

SEA_LEVEL_DENSITY = 1.225  # kg/m^3
USUAL_AIRSPEED = 6.0  # m/s
MEASURED = ("log", "measured")


@dataclass(frozen=True)
class DragModel:
    """An estimator's drag per mass: MCOEF v + density v^2 / (2 BCOEF), along x and y."""

    prefix: str
    since: Version
    defaults: tuple[float, float]  # of MCOEF [1/s] and BCOEF [kg/m^2]
    ballistic_range: tuple[float, float]  # kg/m^2, within the documented one
    effect: str

    @property
    def factory_values(self) -> dict[str, float]:
        """Its three parameters, at their defaults."""
        momentum, ballistic = self.defaults
        values = {"MCOEF": momentum, "BCOEF_X": ballistic, "BCOEF_Y": ballistic}
        return {self.prefix + name: value for name, value in values.items()}

    def exists_in(self, setup: Setup) -> bool:
        """Tell whether that firmware has these parameters."""
        if setup.version:
            return setup.version >= self.since
        estimator = self.prefix.partition("_")[0]
        lists_estimator = sum(name.startswith(estimator) for name in setup.parameters) > 20
        return not lists_estimator or f"{self.prefix}MCOEF" in setup.parameters

    def values_for(self, vehicle: Vehicle, present: Mapping[str, float]) -> dict[str, float]:
        """Return those of its parameters that the vehicle's measured drag gives.

        BCOEF keeps its `present` value if the body's drag is a guess. MCOEF makes up for what BCOEF
        leaves over, at a usual airspeed.
        """
        if vehicle.source["rotor_drag"] not in MEASURED:
            return {}
        momentum_name, *names = self.factory_values
        linear, quadratic = np.array([vehicle.rotor_drag, vehicle.body_drag])[:, :2] / vehicle.mass
        found = {}
        if vehicle.source["body_drag"] in MEASURED:
            fitting = SEA_LEVEL_DENSITY / 2 / np.maximum(quadratic, 1e-9)
            within = np.clip(fitting, *self.ballistic_range).round().tolist()
            found = dict(zip(names, within, strict=True))
        ballistic = [found.get(name, present[name]) or np.inf for name in names]  # 0 is off.
        left_over = (quadratic - SEA_LEVEL_DENSITY / 2 / np.array(ballistic)) * USUAL_AIRSPEED
        return {momentum_name: float(np.clip(np.mean(linear + left_over), 0, 1).round(3)), **found}


DRAG_MODELS = {
    "px4": DragModel(
        "EKF2_",
        (1, 13),
        (0.15, 100),
        (2, 200),
        "These count once drag fusion is on: by EKF2_DRAG_CTRL, or EKF2_AID_MASK in 1.13.",
    ),
    "arducopter": DragModel(
        "EK3_DRAG_",
        (4, 1),
        (0, 0),
        (50, 1000),
        "Loading these turns on the estimator's drag fusion.",
    ),
}
