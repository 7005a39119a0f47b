"""Messages such as an autopilot might send the bridge, on a very bad day."""

import numpy as np
from scipy.spatial.transform import Rotation

from stillair.control.bridge.messages import Estimate, Goal
from stillair.model.dynamics import State

PERIOD = 0.01  # s


def _draw_goal(random, position):
    def partly(values):
        return np.where(random.random(np.shape(values)) < 0.35, np.nan, values)

    if random.random() < 0.3:  # It asks for a landing.
        return Goal(position - [0, 0, 3], np.array([0, 0, -1.0]))
    if random.random() < 0.1:
        return Goal(*random.choice([np.inf, -1e30, np.nan, 500], (3, 3)), np.inf, 1e3, 9.0)
    vectors = (partly(centre + random.normal(0, 1, 3)) for centre in (position, 0, 0))
    turning = partly(random.uniform(-4, 4)), partly(random.normal())
    return Goal(*vectors, *turning, random.random() / 9, partly(random.normal(0, 5, 3)))


def eventful_messages(seed, steps):
    """Yield estimates and goals: rests, drifts, falls, jumps, gaps and goals that lack parts."""
    random = np.random.default_rng(seed)
    position, turn = random.normal(0, 5, 3), Rotation.from_euler("z", random.uniform(-3, 3))
    landed = seed % 2
    for step in range(steps):
        if step % 125 == 0:
            goal, moves = _draw_goal(random, position), random.random() < 0.5
            velocity, rates = moves * random.normal(0, 0.6, 3), moves * random.normal(0, 0.05, 3)
            accel = np.array([0, 0, random.choice([9.81, 9.81, 9.81, 2])])
            cutoff = random.choice([0, 30])
        position = position + PERIOD * velocity
        turn = turn * Rotation.from_rotvec(PERIOD * rates)
        jumps, size = random.random(3) < 0.004, random.choice([0.03, 1])
        position = position + jumps[0] * random.normal(0, size, 3)
        velocity = velocity + jumps[1] * random.normal(0, size, 3)
        turn = Rotation.from_euler("z", jumps[2] * random.normal(0, size)) * turn
        attitude = random.choice([-1, 1]) * turn.as_quat(scalar_first=True)
        parts = [position, velocity, attitude, rates, accel]
        if random.random() < (0.3 if step < 3 else 0.01):
            lost = random.integers(5)
            parts[lost] = parts[lost] * np.nan
        announced = jumps & (random.random() < 0.5)
        yield Estimate(State(*parts[:4]), parts[4], cutoff, *announced, landed), goal
