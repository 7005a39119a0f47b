"""The check that ends a training: flights from starts that it never saw, at the real rate."""

import math
from dataclasses import dataclass, replace
from functools import partial

import casadi as ca
import numpy as np

from stillair import kernel
from stillair.base.chunks import run_chunks
from stillair.base.errors import FailedCheckError
from stillair.control.cascade import inner_of
from stillair.control.controllers.learned.dcrl import Dcrl
from stillair.control.controllers.learned.policy import policy_scales
from stillair.control.ready import ControllerStructure, ReadyController, resolve_settings
from stillair.control.registry import with_inner_loops
from stillair.learn.tasks import hovering
from stillair.model.aerodynamics import unsteady_growth
from stillair.model.agility import agility
from stillair.model.vehicle import GRAVITY, Vehicle
from stillair.sim.recorders import Statistics
from stillair.sim.setup import physics_rate

STARTS = 512
SCORED_SECONDS = 2
UNSTEADY = ("unsteady_force", "unsteady_torque")
TILT_STIFFNESS = 0.25  # rad/s^2 per rad, times the square of the vehicle's response time


@dataclass(frozen=True)
class Trial:
    """Flights of which a `share` must end within `distance` [m] and `heading` [rad]."""

    name: str
    controller: ReadyController
    task: hovering.HoverTask
    distance: float
    heading: float
    share: float


def paper_trials(policy: ReadyController) -> list[Trial]:
    """Ask little of the paper's policy, whose reward has no pull near the target to match ours."""
    task = hovering.paper_task(policy.vehicle, 1 / physics_rate([policy.rate]))
    return [Trial("alone", policy, task, 0.5, math.pi, 0.95)]


def unsteady_reach(vehicle: Vehicle, rate: int, wind: float) -> float:
    """Return how far [m] one deviation of the unsteady loads would push a plain loop, if it lasted.

    That loop has the stiffness for which the policy's inputs are scaled, and no observer.
    """
    scales, response = policy_scales(vehicle, rate), agility(vehicle, rate).response
    torque = vehicle.unsteady_torque * vehicle.weight * vehicle.lever
    tilt = torque / min(vehicle.inertia[:2]) / (TILT_STIFFNESS / response**2)
    push = float(unsteady_growth(ca.DM(wind), 1)) * (vehicle.unsteady_force + GRAVITY * tilt)
    return push / (scales.velocity / scales.position) ** 2


def robust_trials(policy: ReadyController) -> list[Trial]:
    """Fly the default policy alone on the described plant, and in `dcrl` on plants around it."""
    vehicle, rate = policy.vehicle, policy.command_rate
    tick = 1 / physics_rate([policy.rate])
    law, _ = with_inner_loops(Dcrl(sends=policy.command), rate, inner_of(policy.law))
    compensated = replace(policy, law=law, settings=resolve_settings(law, vehicle, policy.rate, {}))
    exact, mismatched = (
        hovering.robust_task(vehicle, rate, tick, policy.trained_on, spread)
        for spread in (0.0, 0.5)
    )
    # Nothing settles under unsteady loads, and only an observer can remove a lasting error.
    perfect = exact.without(*UNSTEADY, "rotor_spread", "battery_fade")
    settling = Trial("compensated", compensated, mismatched.without(*UNSTEADY), 0.05, 0.1, 0.99)
    trials = [Trial("alone", policy, perfect, 0.01, 0.05, 1.0), settling]
    if policy.trained_on == "basic":
        return trials
    distance = settling.distance + unsteady_reach(vehicle, rate, mismatched.wind or 0.0)
    return [*trials, Trial("buffeted", compensated, mismatched, distance, math.pi, settling.share)]


def _program(
    controller: ControllerStructure, like: hovering.HoverTask, shape: hovering.LoopShape
) -> None:
    task, parameters = kernel.parameters("trial", (like, controller.parameters))
    steps = kernel.integer("steps")
    statistics = Statistics(
        steps - kernel.integer("scored"), steps, 1000.0, parameters.hover_thrust
    )
    closed = hovering.closed_loop(task, controller.law, parameters, shape)
    end = closed.fly(hovering.draw_start(task.starts), steps, [statistics]).world.state
    kernel.lane_output("heading", 0.0).store(2 * ca.asin(ca.fmin(ca.fabs(end.attitude[3]), 1)))


def workload(trial: Trial) -> kernel.Workload:
    """Return a trial's program, with its inputs by name."""
    controller, rate = trial.controller, trial.controller.rate
    shape = hovering.LoopShape.of(
        trial.task, physics_rate([rate]) // rate, len(controller.lookahead)
    )
    # Time to settle, and for a weak vehicle to climb back from the height that a flip costs.
    quick = agility(controller.vehicle, controller.command_rate)
    seconds = 10 + 60 * quick.yaw_response + 10 / (quick.max_lift / controller.vehicle.weight - 1)
    inputs = {
        "trial": (trial.task, controller.parameters),
        "steps": round(seconds * rate),
        "scored": SCORED_SECONDS * rate,
    }
    program = partial(_program, controller.structure, kernel.blank(trial.task), shape)
    return kernel.Workload(program, inputs)


def _fly(trial: Trial, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each flight's largest late distance [m], and its last heading error [rad]."""
    flights = workload(trial)
    call = kernel.Call(kernel.build(flights.program), STARTS)
    call.set(**flights.numbers, seed=hovering.CHECK_SEEDS + seed).run()
    return call.fields("statistics")["max_error_m"][:, 0], call.get("heading")[:, 0, 0]


def check_policy(trials: list[Trial], seed: int, threads: int | None = None) -> dict[str, float]:
    """Return the check's figures, or raise `FailedCheckError` if the policy is not fit to fly."""
    flights = list(run_chunks(lambda trial: _fly(trial, seed), trials, threads))
    figures: dict[str, float] = {"starts": STARTS}
    for trial, (distance, heading) in zip(trials, flights, strict=True):
        passed = int(np.sum((distance < trial.distance) & (heading <= trial.heading)))
        if passed < trial.share * STARTS:
            raise FailedCheckError(
                f"training failed its check, so nothing was saved: flown {trial.name}, the policy "
                f"settled within {trial.distance:.3g} m from {passed} of {STARTS} unseen starts, "
                f"and {trial.share:.0%} must. Check the vehicle with `stillair show vehicle`, "
                "or use `stillair train --seed N --out FILE` and fly that file."
            )
        figures[f"{trial.name}_passed"] = passed
        figures[f"{trial.name}_median_error_m"] = float(np.nanmedian(distance))
    return figures
