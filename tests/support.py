"""Helpers that several test files share."""

import numpy as np

from stillair import kernel as k


def evaluate(function, inputs, target=None, seed=0, first_run=0):
    """Run `function` of a column in a fresh kernel, with one row of `inputs` for each run."""
    inputs = np.asarray(inputs, float).reshape(len(inputs), -1)

    def program():
        result = function(k.lane_input("x", np.zeros(inputs.shape[1])).load())
        k.lane_output("y", result).store(result)

    call = k.Call(k.build(program, None, target), len(inputs))
    return call.set(x=inputs, seed=seed, first_run=first_run).run().get("y")[:, 0].astype(float)
