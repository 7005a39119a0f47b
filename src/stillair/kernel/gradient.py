"""Reverse-mode derivatives of a block that holds dense layers."""

from collections.abc import Callable
from typing import Any

import casadi as ca

from stillair.kernel.buffers import Buffer
from stillair.kernel.layers import DenseUse
from stillair.kernel.trace import current_trace
from stillair.kernel.tree import Tree, flatten, unflatten


def pull_back(block: Callable[[Tree], Any], inputs: Tree, adjoint: Any, gradient: Buffer) -> Tree:
    """Differentiate the dot product of `block(inputs)` with `adjoint`.

    `inputs` must be plain symbols, such as a loaded row. Their derivative is returned. That of the
    layers' weights is added to the per-lane buffer `gradient`, laid out as the weights are.
    """
    trace = current_trace()
    tape: list[DenseUse] = []
    trace.tape = tape
    try:
        outputs, seeds = flatten(block(inputs)), flatten(adjoint)
    finally:
        trace.tape = None
    for use in reversed(tape):
        after = trace.array_of(ca.densify(ca.jtimes(outputs, use.outputs, seeds, True)))
        before = trace.empty_array(use.inputs.numel())
        trace.write(f"dense_transposed({use.pointer.arguments()}, {after}, {before});")
        sums = use.pointer.arguments(gradient.name)
        trace.write(f"dense_gradient({sums}, {use.input_array}, {after});")
        # To the graph, a layer's input is one more output, whose adjoint is now known.
        outputs = ca.vertcat(outputs, use.inputs)
        seeds = ca.vertcat(seeds, trace.elements(before, use.inputs.numel()))
    return unflatten(ca.densify(ca.jtimes(outputs, flatten(inputs), seeds, True)), inputs)
