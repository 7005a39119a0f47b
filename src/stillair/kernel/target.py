"""What `real` is: how many lanes, and of which precision."""

import os
from dataclasses import dataclass

import numpy as np
from numpy._core._multiarray_umath import __cpu_features__

from stillair.base.errors import InputError

# By lane count: the x86-64 level that has vectors that wide, and the features that show it.
X86_LEVELS = {
    16: ("v4", ("AVX512F", "AVX512BW", "AVX512CD", "AVX512DQ", "AVX512VL")),
    8: ("v3", ("AVX2", "FMA3", "F16C")),
}
BASELINE_LANES = 4  # SSE2 and NEON; elsewhere the compiler splits the vector.


@dataclass(frozen=True)
class Target:
    """A number type for a kernel. Doubles come in one lane only."""

    lanes: int
    double: bool = False

    @property
    def dtype(self) -> type[np.floating]:
        """The NumPy type of one lane's number."""
        return np.float64 if self.double else np.float32


SCALAR = Target(1)
DOUBLE = Target(1, double=True)


def native_lanes() -> Target:
    """Choose the widest float32 vector of this machine, or at most `STILLAIR_LANES` lanes."""
    cap = os.environ.get("STILLAIR_LANES") or "16"
    if cap not in ("4", "8", "16"):
        raise InputError(f"STILLAIR_LANES: should be 4, 8 or 16, not {cap!r}")
    for lanes, (_, features) in X86_LEVELS.items():
        if lanes <= int(cap) and all(__cpu_features__.get(name) for name in features):
            return Target(lanes)
    return Target(BASELINE_LANES)


def x86_level() -> str | None:
    """Name the x86-64 level that kernels may use here; None means the architecture's baseline."""
    lanes = native_lanes().lanes
    return X86_LEVELS[lanes][0] if lanes in X86_LEVELS else None
