"""Calling a compiled kernel: its memory, and the layout of runs in lanes."""

import ctypes
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from stillair.kernel.target import Target
from stillair.kernel.trace import BufferLayout
from stillair.kernel.tree import pack, pack_layers

ALIGNMENT = 64  # bytes; a vector that straddles two cache lines loads at half speed
HEADER = ("groups", "first_run", "seed")


@dataclass(frozen=True)
class Kernel:
    """A compiled program. It holds no state, so any number of threads may use it at once."""

    function: Callable[..., None]
    target: Target
    integers: list[str]
    buffers: dict[str, BufferLayout]
    host_functions: dict[str, list[str]]  # the buffers that each one takes


def _aligned_zeros(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(size + ALIGNMENT, np.uint8)
    start = -memory.ctypes.data % ALIGNMENT
    return memory[start : start + size].view(dtype).reshape(shape)


class Call:
    """The memory for some runs of a kernel: `set` the inputs, `run`, and `get` the outputs.

    `rows` sizes the outputs and work spaces whose length the program left open. Runs are numbered
    from the input `first_run`; that number and `seed` fix a run's random draws.
    """

    def __init__(
        self, kernel: Kernel, runs: int = 1, rows: Mapping[str, int] | None = None
    ) -> None:
        self.kernel = kernel
        self.runs = runs
        self.arrays: dict[str, np.ndarray] = {}  # by group, row, column and lane, unless shared
        self._groups = math.ceil(runs / kernel.target.lanes)
        self._slots = {name: i for i, name in enumerate((*HEADER, *kernel.integers))}
        self._addresses = {name: len(self._slots) + 2 * i for i, name in enumerate(kernel.buffers)}
        self._frame = (ctypes.c_int64 * (len(self._slots) + 2 * len(kernel.buffers)))(self._groups)
        self._unset = set(kernel.integers)
        self._callbacks: dict[str, Any] = {}  # Kept alive for as long as the kernel may call them.
        self._raised: list[BaseException] = []
        # For a caller in a hurry, which has set every input and then writes into `arrays`.
        self.run_unchecked: Callable[[], object] = partial(kernel.function, self._frame)
        if kernel.host_functions:
            self.run_unchecked = self.run
        for name, layout in kernel.buffers.items():
            if layout.read_only:
                self._unset.add(name)
                continue
            height = (rows or {})[name] if layout.rows is None else layout.rows
            groups = 1 if layout.kind == "scratch" else self._groups
            table = (layout.width, height) if layout.by_column else (height, layout.width)
            shape = (groups, *table, kernel.target.lanes)
            self._attach(
                name, _aligned_zeros(shape[1:3] if layout.shared else shape, self._type(name))
            )

    def _type(self, name: str) -> Any:
        return np.float64 if self.kernel.buffers[name].double else self.kernel.target.dtype

    def _attach(self, name: str, array: np.ndarray) -> None:
        self.arrays[name] = array.swapaxes(1, 2) if self.kernel.buffers[name].by_column else array
        stride = array.strides[0] if array.ndim == 4 and len(array) > 1 else 0
        slot = self._addresses[name]
        self._frame[slot : slot + 2] = [array.ctypes.data, stride]

    def set(self, **inputs: Any) -> Call:
        """Supply integers and input buffers by name.

        A lane input is a tree for all runs, or an array with one packed tree for each run. A shared
        input is an array of rows, which is not copied if it has the kernel's number type.
        """
        for name, value in inputs.items():
            self._unset.discard(name)
            if name in self.kernel.host_functions:
                value = self._callback_address(name, value)
            if name in self._slots:
                self._frame[self._slots[name]] = value
                continue
            layout = self.kernel.buffers[name]
            if layout.shared:
                table = np.ascontiguousarray(value, self._type(name))
                self._attach(name, table.reshape(layout.rows or -1, layout.width))
                if f"{name}.rows" in self._slots:  # `gather` clamps to them.
                    if not table.size:
                        raise ValueError(f"the table '{name}' needs at least one row")
                    self.set(**{f"{name}.rows": len(self.arrays[name])})
            elif isinstance(value, np.ndarray) and value.ndim > 1:
                self._attach(name, self._spread(value.reshape(self.runs, -1), layout))
            else:
                self._attach(name, self._spread(pack(value)[np.newaxis], layout))
                if f"{name}_layers" in self.kernel.buffers:
                    self.set(**{f"{name}_layers": pack_layers(value)})
        return self

    def setter(self, name: str) -> Callable[[int], None]:
        """Return a function that sets one integer, for a caller in a hurry."""
        return partial(self._frame.__setitem__, self._slots[name])

    def _callback_address(self, name: str, function: Callable[..., None]) -> int | None:
        buffers = self.kernel.host_functions[name]

        def callback(*_: int) -> None:
            if self._raised:
                return
            try:
                function(*(self.arrays[buffer] for buffer in buffers))
            except BaseException as error:  # It cannot pass through C, so `run` raises it.
                self._raised.append(error)

        self._callbacks[name] = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * len(buffers))(callback)
        return ctypes.cast(self._callbacks[name], ctypes.c_void_p).value

    def _spread(self, by_run: np.ndarray, layout: BufferLayout) -> np.ndarray:
        lanes = self.kernel.target.lanes
        groups = math.ceil(len(by_run) / lanes)
        # Spare lanes repeat the last run, so that they never keep a loop going alone.
        filled = by_run[np.minimum(np.arange(groups * lanes), len(by_run) - 1)]
        shape = (layout.rows or 1, layout.width)
        array = _aligned_zeros((groups, *shape, lanes), self.kernel.target.dtype)
        array[...] = np.moveaxis(filled.reshape(groups, lanes, *shape), 1, -1)
        return array

    def run(self) -> Call:
        """Run the kernel. Other Python threads go on meanwhile."""
        if self._unset:
            raise ValueError(f"kernel inputs not set: {', '.join(sorted(self._unset))}")
        self.kernel.function(self._frame)
        if self._raised:
            raise self._raised.pop()
        return self

    def get(self, name: str) -> np.ndarray:
        """Copy an output, by run, row and column. A shared output has no run axis."""
        array = self.arrays[name]
        if self.kernel.buffers[name].shared:
            return array.copy()
        by_run = np.moveaxis(array, -1, 1).copy()
        return by_run.reshape(len(array) * array.shape[-1], *array.shape[1:3])[: self.runs]

    def fields(self, name: str) -> dict[str, np.ndarray]:
        """Copy an output, split by the dotted paths of its tree. Single numbers lose their axis."""
        values = self.get(name)
        return {
            path: values[..., offset] if size == 1 else values[..., offset : offset + size]
            for path, (offset, size) in self.kernel.buffers[name].fields.items()
        }
