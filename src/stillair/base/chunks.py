"""Running fixed chunks of work on threads."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Chunk = TypeVar("Chunk")
Result = TypeVar("Result")


def available_cores() -> int:
    """Count the cores that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def split(count: int, size: int) -> list[range]:
    """Cut `range(count)` into pieces of at most `size`."""
    return [range(first, min(first + size, count)) for first in range(0, count, size)]


def run_chunks(
    work: Callable[[Chunk], Result], chunks: Iterable[Chunk], threads: int | None = None
) -> Iterator[Result]:
    """Yield `work(chunk)` for each chunk, in order, whatever the number of threads."""
    threads = threads or available_cores()
    pool = ThreadPoolExecutor(threads)
    pending: deque[Future[Result]] = deque()
    try:
        for chunk in chunks:
            pending.append(pool.submit(work, chunk))
            if len(pending) > 4 * threads:  # Bounds the memory held by results not yet taken.
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
