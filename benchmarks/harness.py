"""What every benchmark needs: pinned cores, timed commands, and a Markdown report."""

import json
import os
import platform
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any

from stillair.kernel.target import native_lanes

Environment = Mapping[str, str]


@dataclass(frozen=True)
class Finished:
    """A command that succeeded."""

    output: str
    seconds: float  # wall time, from before its start to after its exit
    cpu_seconds: float  # on all cores, compilers included; other work disturbs it less
    peak_mb: float  # largest resident set; Linux never reports less than this process's own

    @property
    def json(self) -> dict[str, Any]:
        """The object that it printed."""
        return json.loads(self.output)


@contextmanager
def pinned(cores: int) -> Iterator[None]:
    """Keep this thread, and whatever it starts, on that many cores. Needs Linux."""
    allowed = os.sched_getaffinity(0)
    if cores > len(allowed):
        sys.exit(f"This measurement needs {cores} cores, but may use only {len(allowed)}.")
    os.sched_setaffinity(0, sorted(allowed)[-cores:])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


@contextmanager
def empty_cache() -> Iterator[Environment]:
    """Yield the environment variable that gives stillair a new cache."""
    with TemporaryDirectory() as folder:
        yield {"STILLAIR_CACHE": folder}


def run(command: Sequence[object], cores: int, environment: Environment | None = None) -> Finished:
    """Time a command in a scratch folder, which takes any files that it drops."""
    words = [str(word) for word in command]
    variables = {**os.environ, **(environment or {})}
    variables.pop("PYTHONDONTWRITEBYTECODE", None)  # Or each start would compile every import.
    if variables.get("STILLAIR_CACHE"):
        variables["STILLAIR_CACHE"] = str(Path(variables["STILLAIR_CACHE"]).expanduser().absolute())
    with TemporaryDirectory() as folder, TemporaryFile("w+") as output, pinned(cores):
        started = time.perf_counter()
        with subprocess.Popen(
            words, cwd=folder, env=variables, stdin=subprocess.DEVNULL, stdout=output
        ) as process:
            _, status, usage = os.wait4(process.pid, 0)  # Only this wait reports the memory.
            seconds = time.perf_counter() - started
        if code := os.waitstatus_to_exitcode(status):
            sys.exit(f"Exit status {code} from: {' '.join(words)}")
        output.seek(0)
        cpu_seconds = usage.ru_utime + usage.ru_stime
        return Finished(output.read(), seconds, cpu_seconds, usage.ru_maxrss * 1024 / 1e6)


def run_stillair(arguments: str, cores: int, environment: Environment | None = None) -> Finished:
    """Time a whole `stillair` command, with the start of Python."""
    return run([sys.executable, "-m", "stillair", *arguments.split()], cores, environment)


def cpu_name() -> str:
    """Name the processor."""
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(names, platform.machine())


def print_machine() -> None:
    """Say where the figures come from."""
    print(f"{cpu_name()}, {native_lanes().lanes} float32 lanes.\n", flush=True)


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table under a line that says what it holds."""
    lines = ["| " + " | ".join(map(str, row)) + " |" for row in (header, *rows)]
    lines.insert(1, "|---" * len(header) + "|")
    print(title, "", *lines, "", sep="\n", flush=True)
