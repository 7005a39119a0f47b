"""What a tuning of a stock autopilot found, and what to tell its user."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from stillair.base.parameter_file import value_text
from stillair.control.ready import ReadyController
from stillair.model.vehicle import Vehicle
from stillair.scenario.schema import Scenario
from stillair.studies.tuning.stock.allowed import shows_inner_loops
from stillair.studies.tuning.stock.gains import SMOOTHING, twin_of
from stillair.studies.tuning.stock.gusts import Errors
from stillair.studies.tuning.stock.margins import LIGHTER, TWIN_OPTIMISM, Margins

MEASURING_FLIGHTS = {
    "px4": "Add 'high rate' to SDLOG_PROFILE. In calm air and an open space, hover in Position "
    "mode and run autotune, which takes about a minute, with MC_AT_APPLY set to 0 so that it "
    "changes no gain.",
    "arducopter": "Add 'fast attitude' and 'PID' to LOG_BITMASK, and put SystemID on a switch. "
    "In calm air and an open space, fly one sweep with SID_AXIS set to 7 and one with 8. That "
    "mode holds neither position nor height, so the pilot must.",
}


def _mean(values: np.ndarray) -> float | None:
    flown = values[~np.isnan(values)]
    return float(flown.mean()) if flown.size else None


@dataclass(frozen=True)
class Standing:
    """How one set of gains does."""

    described: Errors  # on the vehicle as it is described
    allowed: Errors  # on each allowed vehicle, and then on each with more delay
    margins: Margins

    @property
    def rmse_m(self) -> float | None:
        """The mean true error, or None if every run crashed."""
        return _mean(self.described.true)

    @property
    def estimated_rmse_m(self) -> float | None:
        """The same of the estimate against the setpoint, which is what a log shows."""
        return _mean(self.described.estimated)

    def to_dict(self) -> dict[str, Any]:
        """Return its figures."""
        return {
            "rmse_m": self.rmse_m,
            "estimated_rmse_m": self.estimated_rmse_m,
            "motor_activity_per_s": _mean(self.described.activity),
            "runs": len(self.described.true),
            "crashes": self.described.crashes,
            "gain_margin": self.margins.gain,
            "delay_margin_s": self.margins.delay,
            "settles": {
                key: value for key, value in asdict(self.margins).items() if isinstance(value, bool)
            },
        }


@dataclass(frozen=True)
class ParameterTuning:
    """`controller` has the tuned gains, or is `start` if no change is advised."""

    scenario: Scenario
    start: ReadyController
    controller: ReadyController
    before: Standing
    after: Standing
    vehicles: int  # that may be the true one
    candidates: int
    objection: str | None = None  # why the best gains found were turned down
    files: Mapping[str, Path] = field(default_factory=dict)  # written, by purpose
    faults: Sequence[str] = ()  # notes on what the log of its parameters shows

    @property
    def vehicle(self) -> Vehicle:
        """The vehicle as it is described."""
        return self.start.vehicle

    @property
    def improved(self) -> bool:
        """Whether any gain changes."""
        return self.objection is None

    @property
    def margins(self) -> Margins:
        """Those of `controller`."""
        return self.after.margins

    @property
    def changes(self) -> dict[str, tuple[float, float]]:
        """Each changed parameter before and after, in the names and units of its firmware."""
        old, new = self.start.settings, self.controller.settings
        moved = [name for name in old if new[name] != old[name]]
        before, after = (
            twin_of(self.start).as_parameters({name: values[name] for name in moved})
            for values in (old, new)
        )
        return {
            name: (float(value_text(before[name])), float(value_text(after[name])))
            for name in after
        }

    @property
    def margin_text(self) -> str:
        """The margins of `controller`, in words."""
        margins, gains = self.margins, "The new gains" if self.improved else "The present gains"
        vehicles = f"the {self.vehicles} simulated vehicles that may be yours"
        if not margins.stable:
            return f"{gains} do not settle on some of {vehicles}."
        borne = [f"any loop's gain {margins.gain:g} times as high"] * (margins.gain > 1)
        borne += [f"{1000 * margins.delay:.0f} ms more delay"] * (margins.delay > 0)
        borne += [f"{1 - LIGHTER:.0%} less mass"] * margins.lighter
        also = f", also with {', or with '.join(borne)}" if borne else ", but with little margin"
        said = f"{gains} settle on all of {vehicles}{also}."
        if margins.gain == 1:
            return said
        real = math.floor(10 * margins.gain / TWIN_OPTIMISM) / 10
        left = f"a gain margin of {real:g}" if real > 1 else "next to no gain margin"
        return (
            f"{said} A real autopilot can oscillate at a fifth less gain than the simulated one, "
            f"which would leave the worst of those vehicles {left}."
        )

    @property
    def next_flight(self) -> str | None:
        """The short flight that may allow a larger change, unless the vehicle is known well."""
        if shows_inner_loops(self.vehicle) and self.improved:
            return None
        return (
            "A short flight can measure how quickly the drone answers its motors, which may allow "
            f"a larger change. {MEASURING_FLIGHTS[self.start.law.name]} Then start again from "
            "that flight's log."
        )

    @property
    def notes(self) -> list[str]:
        """What a reader of the figures should know, besides `margin_text` and `next_flight`."""
        notes = [*self.faults, *self.scenario.notes, *self.start.notes]
        declared = self.start.law.settings(self.vehicle, self.start.rate)
        if given := [
            f"{name}={value:g}"
            for name, value in self.start.settings.items()
            if value != declared[name].default
        ]:
            notes.append(f"This assumes {', '.join(given)} on the drone. No file sets that.")
        if self.objection:
            notes.append(
                f"No change is advised: the best of {self.candidates} sets of gains that were "
                f"tried {self.objection}."
            )
        elif not shows_inner_loops(self.vehicle):
            notes.append(
                "The attitude and rate loops were made no stiffer, since this vehicle's inertia "
                "and motor lag are not known well enough."
            )
        if SMOOTHING in self.changes:
            notes.append(
                f"A lower {SMOOTHING} also makes the drone follow the sticks more crisply."
            )
        if self.before.described.crashes:
            notes.append("Some runs on the present gains crash; they are left out of the means.")
        return notes

    def to_dict(self) -> dict[str, Any]:
        """Return what `--json` prints."""
        return {
            "controller": self.start.law.name,
            "vehicle": self.vehicle.name,
            "scenario": self.scenario.to_dict(),
            "vehicle_file": self.vehicle.to_dict(),
            "improved": self.improved,
            "candidates": self.candidates,
            "allowed_vehicles": self.vehicles,
            "changes": {name: {"from": a, "to": b} for name, (a, b) in self.changes.items()},
            "before": self.before.to_dict() | {"settings": dict(self.start.settings)},
            "after": self.after.to_dict() | {"settings": dict(self.controller.settings)},
            "next_flight": self.next_flight,
            "files": {purpose: str(path) for purpose, path in self.files.items()},
            "notes": self.notes,
        }
