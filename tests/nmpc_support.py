"""Ways to look inside the NMPC, for its tests."""

import casadi as ca
import numpy as np

from stillair import kernel as k
from stillair.control.nmpc import problem
from stillair.model import rotation
from stillair.sim import tasks


def fly_upsets(ready, starts, runs, seconds):
    """From random starts, return each run's closed-loop cost, last error and failed solves."""
    task = tasks.HoverTask(**vars(tasks.paper_task(ready.vehicle, 1 / 500)) | {"starts": starts})
    shape = tasks.LoopShape.of(task, 500 // ready.rate, len(ready.lookahead))

    def program():
        numbers, parameters = k.parameters("problem", (task, ready.parameters))
        closed = tasks.closed_loop(numbers, ready.law, parameters, shape)
        ocp = parameters.inner.problem

        def one_step(carry, step):
            loop, sample = closed.step(carry[0], step)
            goal = problem.plain_goal(ocp, sample.reference, sample.reference)
            errors = problem.state_errors(k.flatten(sample.state), goal.state)
            effort = sample.outputs.thrust / parameters.max_thrust - goal.input
            cost = ca.dot(ocp.state_weights, errors**2) + ca.bilin(
                ocp.input_weights, effort, effort
            )
            return loop, carry[1] + ca.vertcat(cost, 1 - sample.outputs.ok)

        start = (closed.start(tasks.draw_start(numbers.starts)), np.zeros(2))
        loop, totals = k.scan(one_step, start, k.integer("steps"))
        end = loop.world.state
        off = rotation.length(end.position) + 2 * rotation.length(end.attitude[1:])
        k.lane_output("y", np.zeros(3)).store(ca.vertcat(totals[0], off, totals[1]))

    call = k.Call(k.build(program, (ready.structure, shape)), runs)
    return (
        call.set(problem=(task, ready.parameters), steps=seconds * ready.rate)
        .run()
        .get("y")[:, 0]
        .T
    )
