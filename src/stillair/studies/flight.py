"""One flight, with every control step kept."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from stillair.model.paths.take_off import ON_GROUND
from stillair.model.vehicle import Vehicle
from stillair.scenario.schema import Scenario
from stillair.sim.crashes import LEAD_IN_MEANING, count_causes, describe
from stillair.sim.rollout import Columns, Rollout
from stillair.studies.entrant import Entrant

# By a trace's field: the names of its columns.
STATE_COLUMNS = {
    "position": ("x", "y", "z"),
    "velocity": ("vx", "vy", "vz"),
    "attitude": ("qw", "qx", "qy", "qz"),
    "rates": ("wx", "wy", "wz"),
}
COLUMN_NAMES = {
    **{f"state.{part}": names for part, names in STATE_COLUMNS.items()},
    **{
        f"estimate.{part}": tuple(f"estimated_{name}" for name in names)
        for part, names in STATE_COLUMNS.items()
    },
    "reference.position": ("ref_x", "ref_y", "ref_z"),
    "reference.velocity": ("ref_vx", "ref_vy", "ref_vz"),
    "reference.acceleration": ("ref_ax", "ref_ay", "ref_az"),
    "reference.yaw": ("ref_yaw",),
}


@dataclass(frozen=True)
class Flight:
    """The result of `fly`. Errors count from the settling time on, and are None after a crash."""

    entrant: Entrant = field(repr=False)
    vehicle: Vehicle = field(repr=False)
    scenario: Scenario = field(repr=False)
    samples: Columns = field(repr=False)  # the CSV's columns, with one row per control step
    crashed: bool
    crash_time_s: float | None
    rmse_m: float | None
    rmse_xyz_m: list[float] | None
    mean_error_m: float | None
    max_error_m: float | None
    thrust_change_n: float | None  # how far a rotor's command moves in a step of the controller
    energy: float | None  # that the rotors use, over that of a hover in still air
    faults: int  # steps at which the controller's `ok` was false
    # With real sensors: the estimated position against the reference, and against the truth.
    estimated_rmse_m: float | None = None
    estimated_rmse_xyz_m: list[float] | None = None
    estimated_mean_error_m: float | None = None
    estimator_rmse_m: float | None = None
    crash_cause: str | None = None
    touchdown_speed_m_s: float | None = None  # of the hardest landing, if there was one

    @property
    def controller(self) -> str:
        """The controller's name, as the user gave it."""
        return self.entrant.label

    @property
    def notes(self) -> list[str]:
        """What a reader of the figures should know."""
        notes = self.entrant.notes(self.vehicle, self.faults) + self.scenario.notes
        if self.crash_cause:
            when = f" in {LEAD_IN_MEANING}" if self.samples["t"][-1] < 0 else ""
            notes.insert(0, f"It crashed{when}: it {describe(self.crash_cause, self.scenario)}.")
        elif self.touchdown_speed_m_s is not None:
            notes.insert(0, f"It touched down at {self.touchdown_speed_m_s:.2f} m/s.")
        elif (
            self.scenario.surface and self.samples["ref_z"][-1] <= ON_GROUND < self.samples["z"][-1]
        ):
            notes.insert(0, "It had not touched down when the flight ended.")
        return notes

    def vector(self, prefix: str) -> np.ndarray:
        """Stack the x, y and z columns that start with `prefix`, such as "wind_" or ""."""
        return np.stack([self.samples[prefix + axis] for axis in "xyz"], axis=1)

    def to_dict(self) -> dict[str, Any]:
        """Return what `--json` prints."""
        hidden = ("entrant", "vehicle", "scenario", "samples")
        return {
            **self.entrant.describe(),
            "vehicle": self.vehicle.name,
            **{name: value for name, value in vars(self).items() if name not in hidden},
            "scenario": self.scenario.to_dict(),
            "vehicle_file": self.vehicle.to_dict(),
            "notes": self.notes,
        }


def named_columns(trace: Columns) -> Columns:
    """Split a trace into the columns of a flight's CSV."""
    columns: Columns = {}
    for path, values in trace.items():
        name = path.replace("diagnostics.", "estimated_")
        table = values.reshape(len(values), -1)
        if path in COLUMN_NAMES:
            names = list(COLUMN_NAMES[path])
        elif values.ndim == 1:
            names = [name]
        else:
            suffixes = "xyz" if table.shape[1] == 3 else range(1, table.shape[1] + 1)
            names = [f"{name}_{suffix}" for suffix in suffixes]
        columns.update(zip(names, table.T, strict=True))
    return columns


def record_flight(entrant: Entrant, rollout: Rollout) -> Flight:
    """Fly run 0 of a rollout: the same flight as the first run of a comparison."""
    figures, trace = rollout.trace()
    survived = int(figures.pop("survived_steps"))
    faults = int(figures.pop("faults"))
    crashed = survived < rollout.setup.steps - rollout.setup.lead_steps
    cause = next(iter(count_causes(np.array(crashed), figures.pop("crash_cause", None))), None)
    errors = {name: None if np.isnan(x).any() else x.tolist() for name, x in figures.items()}
    setup = rollout.setup
    crash_time = survived / setup.rate if crashed else None
    return Flight(
        entrant,
        setup.vehicle,
        setup.scenario,
        named_columns(trace),
        crashed,
        crash_time,
        faults=faults,
        crash_cause=cause,
        **errors,
    )
