"""`nmpc-observer`: the NMPC on a model of wind and vehicle that it keeps correcting in flight."""

from dataclasses import dataclass, replace
from functools import partial

import casadi as ca
import numpy as np

from stillair.control.contract import Inputs, MultiCommand, Outputs, Setting, Settings, Weights
from stillair.control.controllers.nmpc import forecast, inversion, stiffness
from stillair.control.controllers.nmpc.controller import Nmpc, NmpcMemory, NmpcParameters
from stillair.control.controllers.nmpc.forecast import Estimates, Forecast, Forecaster
from stillair.control.controllers.nmpc.problem import Problem
from stillair.control.controllers.nmpc.weights import scaled_weights
from stillair.control.thrust_frame import side_force_limit
from stillair.estimation.low_pass import blend
from stillair.kernel import when
from stillair.model import dynamics
from stillair.model.agility import agility
from stillair.model.paths.reference import Reference
from stillair.model.rotation import TINY, clip, length, wrap_angle
from stillair.model.vehicle import GRAVITY, Vehicle

STAGES = 16
# Of the weights of `nmpc`. Its goal for attitude ignores lag, so a stiff loop should heed it less.
WEIGHT_FACTORS = {"velocity": 0.3, "tilt": 0.1, "tilt_rate": 0.1, "input": 0.7, "tilt_effort": 0.6}
# Gauss-Newton leaves out the curvature of turning the thrust, which grows with the error. Without
# this in its place, a far vehicle's plan flips between two shapes from one step to the next.
DAMPING = 10.0  # for each m of error
FIRST_LOG_STIFFNESS = 0.6  # of the highest
ERROR_HORIZON = 0.2  # s: errors of velocity and acceleration count as the distance made in it
HEIGHT_PRIORITY = 100.0  # times the weight on height, once the wind has carried it out of reach


@dataclass(frozen=True)
class ObservedParameters:
    """The NMPC at a stiffness of 1, its filters and its governor."""

    nmpc: NmpcParameters
    forecaster: Forecaster
    governor: stiffness.Governor
    smoothing: ca.SX  # the part of the way to the plan's command that is sent
    centre_of_pressure: ca.SX | None  # m; None at the centre of mass, which keeps the model sparse
    inner_gains: inversion.InnerGains | None  # None if it sends rotor thrusts


@dataclass(frozen=True)
class ObservedMemory:
    """The memory of each part."""

    nmpc: NmpcMemory
    estimates: Estimates
    log_stiffness: ca.SX  # as high as the chatter allows
    thrust: ca.SX | None  # N per rotor that it last planned on, if it sends another command


def _later(rows: tuple[Reference, ...], interval: ca.SX, time: ca.SX) -> tuple[Reference, ...]:
    """Move rows that lie `interval` [s] apart on by a short `time` [s]."""
    part = time / interval
    return tuple(
        replace(
            row.after(time),
            acceleration=row.acceleration + part * (following.acceleration - row.acceleration),
            yaw=row.yaw + part * wrap_angle(following.yaw - row.yaw),
        )
        for row, following in zip(rows, (*rows[1:], rows[-1]), strict=True)
    )


def _side_force_load(soon: Forecast, target: Reference, max_lift: ca.SX) -> ca.SX:
    """Rise from 0 to 1 as holding the path takes from a half to all of the sideways force."""
    on_path = replace(soon.state, velocity=target.velocity)
    passive = dynamics.derivative(soon.airframe, on_path, ca.SX.zeros(4), soon.outside).velocity
    limit = side_force_limit(soon.airframe.mass * GRAVITY, max_lift) / soon.airframe.mass
    return clip(2 * length(passive[:2]) / limit - 1, 0, 1)


def _problem_now(
    p: ObservedParameters,
    estimates: Estimates,
    soon: Forecast,
    target: Reference,
    log_stiffness: ca.SX,
) -> tuple[Problem, ca.SX]:
    """Return the problem on the learned model, and the stiffness that it was given."""
    reach, state = p.nmpc.reach, soon.state
    max_lift = p.nmpc.problem.max_lift * estimates.force.estimate.mean.thrust_gain
    acceleration = dynamics.derivative(soon.airframe, state, soon.wrench, soon.outside).velocity
    offset = state.position - target.position
    error = ca.sumsqr(offset) + TINY  # m^2
    error += ca.sumsqr(ERROR_HORIZON * (state.velocity - target.velocity))
    error += ca.sumsqr(ERROR_HORIZON**2 * (acceleration - target.acceleration))
    # Far from the path, ask for no more than a soft loop would at half its reach.
    stiff = ca.fmin(ca.exp(log_stiffness), 1 + (reach / 2) ** 2 / error)
    problem = stiffness.stiffened(p.governor, p.nmpc.problem, stiff)
    weights = ca.SX(problem.state_weights)
    displaced = ca.fmin(ca.sumsqr(offset[:2]) / reach**2, 1)
    height = HEIGHT_PRIORITY * displaced * _side_force_load(soon, target, max_lift)
    weights[[2, 5]] *= 1 + height
    weighted_height_error = height * ca.fmin(ca.fabs(offset[2]), reach)
    squared_error = ca.fmin(error, reach**2) + weighted_height_error**2 / 10
    damping = DAMPING * p.nmpc.problem.state_weights[0] * ca.sqrt(stiff * squared_error)
    lever = ca.SX.zeros(3) if p.centre_of_pressure is None else p.centre_of_pressure
    problem = replace(
        problem,
        airframe=replace(soon.airframe, centre_of_pressure=lever),
        outside=soon.outside,
        state_weights=weights,
        damping=damping,
        max_lift=max_lift,
    )
    return problem, stiff


@dataclass(frozen=True)
class NmpcObserver(MultiCommand):
    """It plans from the moment when its command will arrive, with drag on the planned airspeed."""

    name = "nmpc-observer"
    step_seconds = 5e-6

    def settings(self, vehicle: Vehicle, rate: int) -> dict[str, Setting]:
        """Declare those of `nmpc`, of the stiffness and of the filters."""
        declared = Nmpc().settings(vehicle, rate)
        stage = max(0.04, round(0.5 * agility(vehicle, rate).response, 2))
        for name, setting in scaled_weights(vehicle, rate).items():
            value = setting.default * WEIGHT_FACTORS.get(name.removesuffix("_weight"), 1)
            declared[name] = replace(setting, default=value, low=value / 5, high=value * 5)
        declared["horizon"] = replace(declared["horizon"], default=STAGES * stage)
        declared["stages"] = replace(declared["stages"], default=STAGES)
        beneath = inversion.settings(self.sends)
        return stiffness.SETTINGS | forecast.SETTINGS | declared | beneath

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
            np.array(vehicle.centre_of_pressure) if any(vehicle.centre_of_pressure) else None,
            inversion.prepare(settings, self.sends),
        )

    def reset(self, parameters: ObservedParameters, inputs: Inputs) -> ObservedMemory:
        """Start with no plan, in still air, and fairly soft."""
        p = parameters
        estimates = forecast.start(p.forecaster, inputs.state)
        log_stiffness = FIRST_LOG_STIFFNESS * p.governor.highest
        thrust = None if p.inner_gains is None else inputs.last_thrust
        return ObservedMemory(Nmpc().reset(p.nmpc, inputs), estimates, log_stiffness, thrust)

    def step(
        self, parameters: ObservedParameters, memory: ObservedMemory, inputs: Inputs
    ) -> tuple[Outputs, ObservedMemory]:
        """Return the command, with the estimates and the stiffness as diagnostics."""
        p, problem = parameters, parameters.nmpc.problem
        if memory.thrust is not None:
            inputs = replace(inputs, last_thrust=memory.thrust)
        update = partial(forecast.update, p.forecaster, inputs=inputs)
        estimates = when(ca.SX(inputs.valid), update, memory.estimates)
        soon = forecast.look_ahead(p.forecaster, estimates, inputs.state)
        reference = _later(inputs.reference, problem.interval, soon.delay)

        problem, stiff = _problem_now(p, estimates, soon, reference[0], memory.log_stiffness)
        ahead = replace(inputs, state=soon.state, reference=reference)
        planned, plan, _ = Nmpc().plan_from(
            replace(p.nmpc, problem=problem), memory.nmpc, ahead, soon.wrench
        )

        change = p.smoothing * (planned.thrust - inputs.last_thrust)
        ok = ca.logic_and(planned.ok, estimates.force.accel_consistent)
        estimated = forecast.diagnostics(p.forecaster, estimates, inputs.state)
        diagnostics = planned.diagnostics | estimated | {"stiffness": stiff}
        log_stiffness = stiffness.next_log_stiffness(p.governor, memory.log_stiffness, change)
        outputs = Outputs(inputs.last_thrust + change, ok, diagnostics)
        if p.inner_gains is None:
            return outputs, ObservedMemory(plan, estimates, log_stiffness, None)
        airframe = p.forecaster.airframe
        command = inversion.command_for(p.inner_gains, airframe, inputs.state, outputs.thrust)
        following = ObservedMemory(plan, estimates, log_stiffness, outputs.thrust)
        return replace(outputs, thrust=None, command=command), following
