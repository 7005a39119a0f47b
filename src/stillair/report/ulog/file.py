"""PX4's ULog format, written from arrays. pyulog writes only what it has read."""

import struct
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from stillair.base.seal import BLANK_SEAL, seal
from stillair.logs.readers.ulog import MAGIC, OFFICIAL, SIMULATOR

FILE_VERSION = 1
FLAG_BYTES = 40  # all zero: nothing is appended, and no reader needs a new feature


@dataclass(frozen=True)
class Topic:
    """Messages at rising times [s]. A field has a number, or a row of numbers, for each."""

    time: np.ndarray
    fields: Mapping[str, np.ndarray]


def _message(kind: str, body: bytes, size: int | None = None) -> bytes:
    return struct.pack("<HB", size or len(body), ord(kind)) + body


def _keyed(key: str, value: bytes) -> bytes:
    return bytes([len(key)]) + key.encode() + value


def _parameter(name: str, value: float) -> bytes:
    kind, code = ("int32_t", "<i") if isinstance(value, int) else ("float", "<f")
    return _message("P", _keyed(f"{kind} {name}", struct.pack(code, value)))


def _format(name: str, topic: Topic) -> bytes:
    fields = (
        f"float{f'[{values.shape[1]}]' if values.ndim > 1 else ''} {field};"
        for field, values in topic.fields.items()
    )
    return _message("F", f"{name}:uint64_t timestamp;{''.join(fields)}".encode())


def _data(number: int, topic: Topic) -> list[bytes]:
    values = np.column_stack(list(topic.fields.values()))
    layout = [("header", "V5"), ("time", "<u8"), ("values", "<f4", values.shape[1:])]
    rows = np.empty(len(values), layout)
    rows["header"] = np.void(struct.pack("<HBH", rows.itemsize - 3, ord("D"), number))
    rows["time"], rows["values"] = np.round(1e6 * topic.time), values
    return rows.view(f"V{rows.itemsize}").tolist()


def ulog_bytes(
    topics: Mapping[str, Topic],
    parameters: Mapping[str, float],
    version: tuple[int, int],
    command: str,
) -> bytes:
    """Lay out a log that says it is simulated, and is sealed as `command`'s own output."""
    sealed = len(seal(BLANK_SEAL, command))
    note = _keyed(f"char[{sealed}] written_by", BLANK_SEAL.encode())
    parts = [
        MAGIC + struct.pack("<BQ", FILE_VERSION, 0),
        _message("B", bytes(FLAG_BYTES)),
        _message("I", note, len(note) - len(BLANK_SEAL) + sealed),
        _message("I", _keyed(f"char[{len(SIMULATOR)}] ver_hw", SIMULATOR.encode())),
        _message("I", _keyed("uint32_t ver_sw_release", bytes([OFFICIAL, 0, *version[::-1]]))),
        *(_format(name, topic) for name, topic in topics.items()),
        *(_parameter(name, value) for name, value in parameters.items()),
        *(_message("A", struct.pack("<BH", 0, i) + name.encode()) for i, name in enumerate(topics)),
    ]
    messages = [row for i, topic in enumerate(topics.values()) for row in _data(i, topic)]
    order = np.argsort(np.concatenate([topic.time for topic in topics.values()]), kind="stable")
    return seal(b"".join([*parts, *(messages[i] for i in order.tolist())]), command)
