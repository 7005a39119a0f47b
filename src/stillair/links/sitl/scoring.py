"""From what a real autopilot did to the `Flight` that `fly` would return."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from stillair.links.sitl.pilot import Pilot
from stillair.links.sitl.plan import Plan
from stillair.links.sitl.session import TURNS
from stillair.links.sitl.world import FRD, NED
from stillair.model import frames
from stillair.model.vehicle import Vehicle
from stillair.sim.crashes import Cause
from stillair.sim.rollout import Columns
from stillair.studies.entrant import Entrant
from stillair.studies.flight import Flight, named_columns

FIGURES = ("rmse_m", "rmse_xyz_m", "mean_error_m", "max_error_m", "thrust_change_n", "energy")


@dataclass(frozen=True)
class RealAutopilot(Entrant):
    """An entrant whose code is not ours, so it has no `copies`."""

    rate: int  # Hz
    parameters: dict[str, float]
    remarks: Sequence[str]

    @property
    def recipe(self) -> str:
        """What a table shows in place of a recipe."""
        return "sitl"

    def describe(self) -> dict[str, Any]:
        """Give the keys that any controller has."""
        known = {"controller": self.label, "recipe": self.recipe, "command": "rotors"}
        unknown: dict[str, Any] = {"hash": None, "hashes": [], "train_seeds": []}
        return known | {"rate": self.rate} | unknown | {"settings": self.parameters}

    def notes(self, vehicle: Vehicle, faults: int) -> list[str]:
        """Return what was noted during the flight."""
        return list(self.remarks)


@dataclass(frozen=True)
class Outcome:
    """When the scored part of a flight ended, and how."""

    last_turn: int
    cause: Cause | None = None


def _at(times: np.ndarray, rows: Sequence[Sequence[float]]) -> np.ndarray:
    clock, *columns = np.array(rows).T
    return np.column_stack([np.interp(times, clock, column) for column in columns])


def _estimates(pilot: Pilot, times: np.ndarray) -> Columns:
    motion, attitudes = _at(times, pilot.motions), np.array(pilot.attitudes)
    # A quaternion and its negative are one attitude, but their mean is none.
    flips = (attitudes[1:, 1:5] * attitudes[:-1, 1:5]).sum(axis=1) < 0
    attitudes[1:, 1:5] *= np.cumprod(np.where(flips, -1, 1))[:, np.newaxis]
    turning = _at(times, attitudes.tolist())
    return {
        "estimate.position": (motion[:, :3] - pilot.origin) @ NED,
        "estimate.velocity": motion[:, 3:] @ NED,
        "estimate.attitude": turning[:, :4] @ frames.ATTITUDE_FROM_NED.T,
        "estimate.rates": turning[:, 4:] @ FRD,
    }


def _errors(prefix: str, offsets: np.ndarray) -> dict[str, Any]:
    distances = np.linalg.norm(offsets, axis=1)
    return {
        f"{prefix}rmse_m": float(np.sqrt(np.mean(distances**2))),
        f"{prefix}rmse_xyz_m": np.sqrt(np.mean(offsets**2, axis=0)).tolist(),
        f"{prefix}mean_error_m": float(distances.mean()),
    }


def _figures(trace: Columns, vehicle: Vehicle, change: float) -> dict[str, Any]:
    true, believed = trace["state.position"], trace["estimate.position"]
    offsets = true - trace["reference.position"]
    power = (trace["thrust"] ** 1.5).sum(axis=1).mean() / (vehicle.hover_thrust**1.5).sum()
    return {
        **_errors("", offsets),
        **_errors("estimated_", believed - trace["reference.position"]),
        "estimator_rmse_m": _errors("", believed - true)["rmse_m"],
        "max_error_m": float(np.linalg.norm(offsets, axis=1).max()),
        "thrust_change_n": change,
        "energy": float(power),
    }


def _touchdown_speed(truth: Columns) -> float | None:
    """Return the sink speed [m/s] of the hardest landing after a second or more in the air."""
    aloft = truth["since_touch"][:, 0]
    landings = np.flatnonzero((aloft[:-1] > 1) & (aloft[1:] < 1))
    landings = landings[np.maximum.accumulate(aloft < 1 / TURNS)[landings]]
    return float(-truth["state.velocity"][landings, 2].min()) if len(landings) else None


def scored_flight(plan: Plan, pilot: Pilot, outcome: Outcome, entrant: RealAutopilot) -> Flight:
    """Keep the turns from time 0 on, or the whole seconds since arming if it crashed before."""
    world, vehicle = pilot.session.vehicle, plan.setup.vehicle
    rows = np.array(pilot.session.truths, float)
    truth = {name: rows[:, at : at + size] for name, (at, size) in world.truth_fields.items()}
    # Row i is the state after i + 1 turns.
    end, armed = outcome.last_turn, pilot.armed_at or 0
    zero = end + TURNS if world.first_step is None else world.first_step * TURNS // world.rate - 1
    first = zero if zero < end else zero - TURNS * max((zero - armed) // TURNS, 1)
    if first >= end:
        first -= TURNS * ((first - end) // TURNS + 1)
    turns = np.arange(first, end)
    times = (turns - zero) / TURNS
    state = {name: x[turns] for name, x in truth.items() if name.startswith("state.")}
    references = plan.setup.reference_at(times)
    if plan.mission:
        references = np.zeros_like(references)
        references[:, :3] = plan.mission.nearest(state["state.position"])
    parts = np.split(references, [3, 6, 9], axis=1)
    names = (f"reference.{name}" for name in ("position", "velocity", "acceleration", "yaw"))
    trace = {
        "t": times,
        **state,
        **dict(zip(names, parts, strict=True)),
        **{name: truth[name][turns] for name in ("wind", "force", "thrust")},
        **_estimates(pilot, (turns + 1) / TURNS),
    }
    scenario = plan.scenario
    if plan.mission and zero < end:
        length = (end - zero) / TURNS
        scenario = replace(scenario, duration=length, settle=min(scenario.settle, length / 2))
    figures: dict[str, Any] = dict.fromkeys(FIGURES)
    if not outcome.cause:
        scored = times >= min(scenario.settle, times[-1])
        change = float(truth["thrust_change"][turns[scored]].mean()) * TURNS / entrant.rate
        figures = _figures({name: x[scored] for name, x in trace.items()}, vehicle, change)
        figures["touchdown_speed_m_s"] = _touchdown_speed(truth)
    return Flight(
        entrant,
        vehicle,
        scenario,
        named_columns(trace),
        crashed=bool(outcome.cause),
        crash_time_s=(end - zero) / TURNS if outcome.cause else None,
        faults=0,
        crash_cause=outcome.cause.name.lower() if outcome.cause else None,
        **figures,
    )
