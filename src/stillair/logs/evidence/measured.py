"""All that some logs show of how their vehicle turns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from stillair.control.controllers.stock.registry import twin_for
from stillair.control.ready import ReadyController, resolve_settings
from stillair.logs.evidence.mixers import torque_per_demand
from stillair.logs.evidence.response import Bands
from stillair.logs.evidence.ringing import Ringing, ringing_of
from stillair.logs.evidence.spectra import spectra_of
from stillair.logs.evidence.turning import Turning
from stillair.logs.flight_log import FlightLog
from stillair.logs.samples import clear_spans
from stillair.model.vehicle import Vehicle

NEEDED = {"torque_demand", "thrust_demand", "motors", "rates", "attitude"}


def has_demands(log: FlightLog) -> bool:
    """Tell whether a log holds an autopilot's tuning, its mixer's demands, and the answer."""
    return log.signals.keys() >= NEEDED and bool(log.flown_parameters) and bool(clear_spans(log))


def as_logged(controller: ReadyController) -> ReadyController:
    """Switch off a twin's shaping of its setpoints, since logged ones have passed it."""
    if "guided_shaping" not in controller.settings:
        return controller
    return replace(controller, settings={**controller.settings, "guided_shaping": 0.0})


@dataclass(frozen=True)
class Flight:
    """A log, with its autopilot's twin on the vehicle in question."""

    log: FlightLog
    twin: ReadyController
    wind: np.ndarray  # m/s, world: the mean, or zero if it is unknown

    @classmethod
    def of(cls, log: FlightLog, vehicle: Vehicle, wind: np.ndarray | None) -> Flight:
        """Set up the twin with the tuning that flew for longest."""
        law = twin_for(log.flown_parameters, log.recording.firmware)
        twin = ReadyController(law, vehicle, law.rate, resolve_settings(law, vehicle, law.rate, {}))
        return cls(log, as_logged(twin), np.zeros(3) if wind is None else wind)


@dataclass(frozen=True)
class Measured:
    """The response to setpoints, and the ringing in between."""

    tilt: Bands
    yaw: Bands
    ringing: list[Ringing]

    @classmethod
    def of(cls, flights: Sequence[Flight]) -> Measured:
        """Measure each flight that holds the demands."""
        found = (
            spectra_of(each.log, each.wind, torque_per_demand(each.twin, each.log))
            for each in flights
            if has_demands(each.log)
        )
        spectra = [each for each in found if each]
        bands = Bands.of(spectra)
        return cls(bands.about(0, 1), bands.about(2), ringing_of(spectra))

    def misfit(self, turning: Turning) -> np.ndarray:
        """Return minus the log-likelihood of each vehicle's roll and pitch."""
        return sum((each.misfit(turning) for each in self.ringing), self.tilt.misfit(turning))
