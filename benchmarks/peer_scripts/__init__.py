"""Scripts that run in a peer's environment, where stillair is not installed."""

import time
from collections.abc import Callable


def best_rate(work: Callable[[], object], count: int, seconds: float, repeats: int) -> float:
    """Return the best rate [1/s] in `repeats` spells of `work`, which does `count` things."""
    work()  # The first call may compile.
    rates = []
    for _ in range(repeats):
        done, elapsed, started = 0, 0.0, time.perf_counter()
        while elapsed <= seconds:
            work()
            done, elapsed = done + count, time.perf_counter() - started
        rates.append(done / elapsed)
    return max(rates)
