"""PX4's ULog format, which pyulog parses."""

import io
import struct
from collections.abc import Callable, Collection
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from pyulog import ULog
from pyulog.exceptions import ULogException

from stillair.base.errors import InputError
from stillair.logs.flight_log import Fields, cut_short, stack
from stillair.logs.parameter_history import ParameterHistory

MAGIC = b"ULog\x01\x12\x35"
SMALL_FILE = 2**25  # bytes; it is parsed in under a second, so it needs no progress bar
OFFICIAL = 255  # the type of a release; builds before it have lower ones
SIMULATOR = "STILLAIR"  # the hardware that the logs of `stillair fly` name


@dataclass(frozen=True)
class Contents:
    """What a ULog file holds."""

    topics: dict[str, list[Fields]]  # each topic's instances
    parameters: ParameterHistory
    release: tuple[int, ...] | None  # major, minor, patch and type
    problems: tuple[str, ...]

    def first(self, topic: str) -> Fields:
        """Return a topic's first instance, which has no fields if it is not logged."""
        return self.topics.get(topic, [{}])[0]


class _WatchedFile(io.FileIO):
    """Reports the bytes read, for the progress bar."""

    advance: Callable[[int], None]
    furthest = 0

    def readinto(self, buffer: Any) -> int:
        count = super().readinto(buffer) or 0
        self.advance(max(self.tell() - self.furthest, 0))
        self.furthest = max(self.furthest, self.tell())
        return count


class _EndsForGood:
    """Ignores a step back from the end of the file.

    After a corrupt header, pyulog steps back by the size that it claimed. If the file ended before
    that size, it lands too early and reads the same bytes for ever.
    """

    size: int
    tell: Callable[[], int]

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        if whence == io.SEEK_CUR and self.tell() >= self.size:
            offset = 0
        return super().seek(offset, whence)  # type: ignore[misc]


class _SmallFile(_EndsForGood, io.BytesIO):
    """Lies in memory, where pyulog's many small reads are quicker."""


class _LargeFile(_EndsForGood, io.BufferedReader):
    """Is read piece by piece."""


def _open(path: Path, advance: Callable[[int], None]) -> _SmallFile | _LargeFile:
    file: _SmallFile | _LargeFile
    if (size := path.stat().st_size) <= SMALL_FILE:
        file = _SmallFile(path.read_bytes())
        advance(size)
    else:
        raw = _WatchedFile(path)
        raw.advance = advance
        file = _LargeFile(raw, 2**18)
    file.size = size
    return file


def _parse(path: Path, topics: Collection[str], advance: Callable[[int], None]) -> ULog:
    try:
        # pyulog prints its warnings, which would spoil `--json`.
        with _open(path, advance) as file, redirect_stdout(io.StringIO()):
            return ULog(file, list(topics))
    except (ULogException, struct.error, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path}: a damaged ULog file: {error}") from None


def _whole_bytes(path: Path) -> int:
    """Find where the last whole message ends, by following their sizes through the file's tail."""
    size = path.stat().st_size
    offset = max(size - 2**17, 16)
    with path.open("rb") as file:
        file.seek(offset)
        tail = file.read()
    for first in range(len(tail) // 2):
        at = first
        while at + 3 <= len(tail) and tail[at + 2] in b"ABCDFILMOPQRS":
            following = at + 3 + int.from_bytes(tail[at : at + 2], "little")
            if following > len(tail):
                return offset + at if at - first > len(tail) // 4 else size
            at = following
        if at + 3 > len(tail):
            return offset + at
    return size


def _problems(path: Path, log: ULog) -> tuple[str, ...]:
    problems = []
    if log.msg_info_dict.get("ver_hw") == SIMULATOR:
        problems.append("This log is of a flight that stillair simulated, and not of a real drone.")
    size, whole = path.stat().st_size, _whole_bytes(path)
    if whole < size:
        problems.append(cut_short(size - whole))
    if log.file_corruption:
        problems.append("Parts of the file are corrupt and were dropped.")
    if log.dropouts:
        lost = sum(dropout.duration for dropout in log.dropouts) / 1000
        problems.append(f"The logger lost {lost:.2g} s in {len(log.dropouts)} dropouts.")
    return tuple(problems)


def sample_time(fields: Fields) -> np.ndarray | None:
    """Return when the values were measured [s], which is a little before they were published."""
    if "timestamp" not in fields:
        return None
    published = fields["timestamp"] / 1e6
    sampled = fields.get("timestamp_sample", fields["timestamp"]) / 1e6
    return np.where(np.abs(published - sampled) < 0.1, sampled, published)


def array(fields: Fields, name: str, length: int) -> np.ndarray | None:
    """Stack the first elements of a field that is an array, if it is there."""
    return stack(fields, *(f"{name}[{i}]" for i in range(length)))


def is_ulog(head: bytes) -> bool:
    """Tell a file by its first bytes."""
    return head.startswith(MAGIC)


def read_topics(path: Path, wanted: Collection[str], advance: Callable[[int], None]) -> Contents:
    """Read the `wanted` topics. Others take no memory."""
    log = _parse(path, wanted, advance)
    topics: dict[str, list[Fields]] = {}
    for dataset in log.data_list:
        if "timestamp" in dataset.data:  # Its name may be corrupt.
            topics.setdefault(dataset.name, []).append(dataset.data)
    reports = [(0, *entry) for entry in log.initial_parameters.items()] + log.changed_parameters
    parameters = ParameterHistory.of(
        (time / 1e6, name, value) for time, name, value in reports if isinstance(value, int | float)
    )
    is_number = isinstance(log.msg_info_dict.get("ver_sw_release"), int)  # unless it is corrupt
    release = log.get_version_info() if is_number else None
    release = release if release and any(release[:3]) else None
    return Contents(topics, parameters, release, _problems(path, log))
