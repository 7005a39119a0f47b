"""`nmpc-observer`: the NMPC on a model of wind and vehicle that it keeps correcting in flight."""

from dataclasses import dataclass, replace
from functools import partial

import casadi as ca

from stillair.control.agility import agility
from stillair.control.contract import Controller, Inputs, Outputs, Setting, Settings, Weights
from stillair.control.filters import blend
from stillair.control.nmpc import stiffness
from stillair.control.nmpc.controller import Nmpc, NmpcMemory, NmpcParameters
from stillair.control.online import forecast
from stillair.control.online.forecast import Forecaster, Knowledge
from stillair.kernel import when
from stillair.model.paths import Reference
from stillair.model.rotation import TINY, wrap_angle
from stillair.model.vehicle import Vehicle

STAGES = 16
# Of the weights of `nmpc`. Its goal for attitude ignores lag, so a stiff loop should heed it less.
WEIGHT_FACTORS = {"velocity": 0.3, "tilt": 0.1, "tilt_rate": 0.1, "input": 0.7, "tilt_effort": 0.6}
# Gauss-Newton leaves out the curvature of turning the thrust, which grows with the error. Without
# this in its place, a far vehicle's plan flips between two shapes from one step to the next.
DAMPING = 10.0  # for each m of error
FIRST_LEVEL = 0.6  # of the highest
SPEED_TIME = 0.2  # s: a velocity error counts as the distance that it makes in this time


@dataclass(frozen=True)
class ObservedParameters:
    """The NMPC at a stiffness of 1, its filters and its governor."""

    nmpc: NmpcParameters
    forecaster: Forecaster
    governor: stiffness.Governor
    smoothing: ca.SX  # the part of the way to the plan's command that is sent


@dataclass(frozen=True)
class ObservedMemory:
    """The memory of each part."""

    nmpc: NmpcMemory
    known: Knowledge
    level: ca.SX  # the logarithm of the stiffness that the chatter allows


def _later(rows: tuple[Reference, ...], interval: ca.SX, time: ca.SX) -> tuple[Reference, ...]:
    """Move rows that lie `interval` [s] apart on by a short `time` [s]."""
    part = time / interval
    return tuple(
        Reference(
            row.position + time * (row.velocity + time / 2 * row.acceleration),
            row.velocity + time * row.acceleration,
            row.acceleration + part * (following.acceleration - row.acceleration),
            row.yaw + part * wrap_angle(following.yaw - row.yaw),
        )
        for row, following in zip(rows, (*rows[1:], rows[-1]), strict=True)
    )


@dataclass(frozen=True)
class NmpcObserver(Controller):
    """It plans from the moment when its command will arrive, with drag on the planned airspeed."""

    name = "nmpc-observer"
    step_seconds = 5e-6

    def settings(self, vehicle: Vehicle, rate: int) -> dict[str, Setting]:
        """Declare those of `nmpc`, of the stiffness and of the filters."""
        declared = Nmpc().settings(vehicle, rate)
        stage = max(0.04, round(0.5 * agility(vehicle, rate).response, 2))
        for name, setting in declared.items():
            if name.endswith("_weight"):
                value = setting.default * WEIGHT_FACTORS.get(name.removesuffix("_weight"), 1)
                declared[name] = Setting(value, value / 5, value * 5, setting.about)
        declared["horizon"] = replace(declared["horizon"], default=STAGES * stage)
        declared["stages"] = replace(declared["stages"], default=STAGES)
        return stiffness.SETTINGS | forecast.SETTINGS | declared

    def lookahead(self, settings: Settings) -> tuple[float, ...]:
        """Ask for the reference at every node of the horizon."""
        return Nmpc().lookahead(settings)

    def prepare(
        self, vehicle: Vehicle, settings: Settings, rate: int, weights: Weights
    ) -> ObservedParameters:
        """Set up the parts."""
        return ObservedParameters(
            Nmpc().prepare(vehicle, settings, rate, weights),
            forecast.prepare(vehicle, settings, rate),
            stiffness.prepare_governor(vehicle, settings, rate),
            blend(1 / settings["smoothing"], rate),
        )

    def reset(self, parameters: ObservedParameters, inputs: Inputs) -> ObservedMemory:
        """Start with no plan, in still air, and fairly soft."""
        p = parameters
        known = forecast.start(p.forecaster, inputs.state)
        return ObservedMemory(Nmpc().reset(p.nmpc, inputs), known, FIRST_LEVEL * p.governor.highest)

    def step(
        self, parameters: ObservedParameters, memory: ObservedMemory, inputs: Inputs
    ) -> tuple[Outputs, ObservedMemory]:
        """Return the thrust, with the estimates and the stiffness as diagnostics."""
        p, problem = parameters, parameters.nmpc.problem
        learn = partial(forecast.learn, p.forecaster, inputs=inputs)
        known = when(ca.SX(inputs.valid), learn, memory.known)
        soon = forecast.look_ahead(p.forecaster, known, inputs.state)
        reference = _later(inputs.reference, problem.interval, soon.delay)

        # Far from the path, ask for no more than a soft loop would at half its reach.
        error = ca.sumsqr(soon.state.position - reference[0].position) + TINY
        error += ca.sumsqr(SPEED_TIME * (soon.state.velocity - reference[0].velocity))
        stiff = ca.fmin(ca.exp(memory.level), 1 + (p.nmpc.reach / 2) ** 2 / error)
        problem = replace(
            stiffness.stiffened(p.governor, problem, stiff),
            airframe=soon.airframe,
            outside=soon.outside,
            damping=DAMPING
            * problem.state_weights[0]
            * ca.sqrt(stiff * ca.fmin(error, p.nmpc.reach**2)),
            max_lift=problem.max_lift * known.pushing.belief.mean.thrust_gain,
        )
        ahead = replace(inputs, state=soon.state, reference=reference)
        planned, plan, _ = Nmpc().plan_from(
            replace(p.nmpc, problem=problem), memory.nmpc, ahead, soon.wrench
        )

        change = p.smoothing * (planned.thrust - inputs.last_thrust)
        told = forecast.diagnostics(p.forecaster, known, inputs.state) | {"stiffness": stiff}
        return (
            Outputs(inputs.last_thrust + change, planned.ok, planned.diagnostics | told),
            ObservedMemory(plan, known, stiffness.next_level(p.governor, memory.level, change)),
        )
