"""The result of `advise`."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from stillair.advice.obstacles import DISAGREES, Obstacle
from stillair.control.ready import ReadyController
from stillair.logs.diagnose.findings.finding import Finding, listed
from stillair.logs.diagnose.observation import Observation
from stillair.logs.replay.result import Replay
from stillair.scenario.schema import Scenario
from stillair.studies.limits.plan import Plan
from stillair.studies.limits.wind import LoggedWind, WindLimit
from stillair.studies.tuning.stock.gains import twin_of
from stillair.studies.tuning.stock.result import ParameterTuning


@dataclass(frozen=True)
class WindLimits:
    """The wind limit on the parameters that flew, and on the advised ones."""

    plan: Plan
    logged: LoggedWind
    before: WindLimit
    after: WindLimit  # the same, if nothing is advised


@dataclass(frozen=True)
class Advice:
    """A step that was not reached is None. Errors are of the estimate against the setpoint."""

    observation: Observation = field(repr=False)
    obstacles: list[Obstacle]
    flown: ReadyController | None = field(default=None, repr=False)  # with the log's vehicle
    replay: Replay | None = field(default=None, repr=False)
    tuning: ParameterTuning | None = field(default=None, repr=False)
    limits: WindLimits | None = field(default=None, repr=False)
    files: Mapping[str, Path] = field(default_factory=dict)  # "tuned", "undo" and "drag"

    def stopped_by(self, obstacle: Obstacle) -> Advice:
        """Add an obstacle."""
        return replace(self, obstacles=[*self.obstacles, obstacle])

    @property
    def trusts_model(self) -> bool:
        """Whether the model was replayed, and nothing speaks against it."""
        return self.replay is not None and DISAGREES not in self.obstacles

    @property
    def scenario(self) -> Scenario | None:
        """The flight that the two errors are for."""
        return self.tuning.scenario if self.tuning else None

    @property
    def findings(self) -> list[Finding]:
        """What is wrong with the vehicle or its flight."""
        return self.observation.findings

    @property
    def changes(self) -> dict[str, tuple[float, float]]:
        """Each parameter's flown value and its advised one."""
        return dict(self.tuning.changes) if self.tuning else {}

    @property
    def rmse_before_m(self) -> float | None:
        """The error in the scenario, on the parameters that flew."""
        return self.tuning.before.estimated_rmse_m if self.tuning else None

    @property
    def rmse_after_m(self) -> float | None:
        """The same, on the advised parameters."""
        return self.tuning.after.estimated_rmse_m if self.tuning else None

    @property
    def wind_limit_m_s(self) -> float | None:
        """The mean wind that it holds in, once the changes are made."""
        return self.limits.after.mean_m_s if self.limits else None

    @property
    def wind_limit_doubt(self) -> str | None:
        """Why the wind limit is no figure for a customer, if it is not."""
        if not self.limits:
            return None
        kinds = {obstacle.kind for obstacle in self.obstacles}
        doubts = {
            "the model leaves out the drone's faults": kinds & {"hardware", "crash"},
            "no position hold in the log confirms the model": "no_setpoint" in kinds,
            "the log does not show the drag": (self.limits.logged.airspeed_m_s is None),
        }
        found = [doubt for doubt, holds in doubts.items() if holds]
        return listed(found) if found else None

    @property
    def notes(self) -> list[str]:
        """What was left out of the log, and what is not modelled."""
        notes, flown = self.observation.log.notes, self.flown
        return notes + (twin_of(flown).notes(flown.vehicle, flown.settings) if flown else [])

    def to_dict(self) -> dict[str, Any]:
        """Return what `--json` prints."""
        limits = self.limits
        return {
            "changes": {name: {"from": a, "to": b} for name, (a, b) in self.changes.items()},
            "rmse_before_m": self.rmse_before_m,
            "rmse_after_m": self.rmse_after_m,
            "wind_limit_m_s": self.wind_limit_m_s,
            "gust_limit_m_s": limits and limits.after.gust_m_s,
            "wind_cause": limits and limits.after.cause,
            "beyond_log_m_s": limits and limits.after.beyond(limits.logged),
            "wind_limit_doubt": self.wind_limit_doubt,
            "mended": limits and limits.after.mended and vars(limits.after.mended),
            "wind_limit_before_m_s": limits and limits.before.mean_m_s,
            "findings": [finding.to_dict() for finding in self.findings],
            "obstacles": [vars(obstacle) for obstacle in self.obstacles],
            "files": {kind: str(path) for kind, path in self.files.items()},
            "replay": self.replay and self.replay.to_dict(),
            "tuning": self.tuning and self.tuning.to_dict(),
            "wind_assumptions": limits and limits.plan.to_dict(),
            "scenario": self.scenario and self.scenario.to_dict(),
            "vehicle_file": self.flown and self.flown.vehicle.to_dict(),
            "log": self.observation.log.to_dict(),
            "notes": self.notes,
        }
