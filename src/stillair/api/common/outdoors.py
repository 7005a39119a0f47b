"""The defaults of the commands that judge a flight outdoors: `limits` and `advise`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from stillair.api.common.entrants import ScenarioLike, read_scene
from stillair.api.common.request import Request
from stillair.base.errors import InputError
from stillair.base.files import as_path
from stillair.base.schema import parse, read_toml
from stillair.model.vehicle import Vehicle
from stillair.scenario.schema import Scenario
from stillair.studies.limits.wind import LoggedWind

if TYPE_CHECKING:  # The readers and SciPy load at first use, so that flying stays quick.
    from stillair.logs.flight_log import FlightLog
    from stillair.logs.identify.drag import Drag

SENSORS = "gps"
TURBULENCE = 0.2
RTK_ACCURACY = 0.1  # m; a receiver that reports less has a fixed solution


def stated_settings(scenario: ScenarioLike, options: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings that the user gave, unchecked. A `Scenario` gives its changed ones."""
    if isinstance(scenario, Scenario):
        scenario = {k: x for k, x in vars(scenario).items() if x != getattr(Scenario, k, x)}
    elif scenario is not None and not isinstance(scenario, Mapping):
        scenario = read_toml(as_path(scenario, "--scenario"))
    return {**(scenario or {}), **{key: x for key, x in options.items() if x is not None}}


def read_outdoor_scene(
    scenario: ScenarioLike,
    options: dict[str, Any],
    requests: Sequence[Request],
    sensors: str = SENSORS,
) -> tuple[Scenario, Vehicle, bool]:
    """Read a scenario with the defaults of `limits`, and say if it leaves the direction open."""
    stated = stated_settings(scenario, options)
    # Other commands refuse turbulence with no mean wind, which here the sweep supplies.
    defaults = {"turbulence": 0.0} | ({} if "sensors" in stated else {"sensors": sensors})
    scene, vehicle = read_scene(scenario, options | defaults, requests)
    turbulence = parse(Scenario, {"turbulence": stated.get("turbulence", TURBULENCE)}).turbulence
    if scene.files.wind:
        raise InputError(
            "--wind: limits raises the mean wind itself, so it takes no recorded wind; "
            "fly through that with compare"
        )
    return replace(scene, turbulence=turbulence), vehicle, "wind_from" not in stated


def logged_sensors(log: "FlightLog") -> str:
    """Name the sensor set that is most like the log's."""
    accuracy = log.signals.get("gps_accuracy")
    return "rtk" if accuracy and np.nanmedian(accuracy.values) < RTK_ACCURACY else SENSORS


def wind_of(log: "FlightLog", drag: "Drag | str | None") -> LoggedWind:
    """Take a log's mean wind from the fit of its drag, if that succeeded."""
    if drag is None or isinstance(drag, str):
        return LoggedWind(log.path.name, None, None)
    mean = float(np.linalg.norm(drag.wind)) if drag.shows_wind else None
    return LoggedWind(log.path.name, mean, drag.airspeed)
