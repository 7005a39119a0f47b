"""Thinning a log of PX4's simulator build to what a board logs by default."""

import struct
from fnmatch import fnmatch
from pathlib import Path

FILE_HEADER = 16  # bytes
NEVER = float("inf")
# Microseconds between samples on a board, for the topics that the simulator build logs faster.
INTERVALS = {
    "*_groundtruth": NEVER,
    "vehicle_angular_velocity": 20_000,
    "vehicle_attitude": 50_000,
    "vehicle_local_position": 100_000,
    "vehicle_global_position": 200_000,
    "*estimator*": 500_000,
    "wind": 1_000_000,
}


def thin_to_board_rates(path: Path) -> None:
    """Rewrite a ULog file without the samples that a board would not have logged."""
    log, at = path.read_bytes(), FILE_HEADER
    kept, intervals, due = [log[:at]], {}, {}
    while at + 3 <= len(log):
        size, kind = struct.unpack_from("<Hc", log, at)
        message, at = log[at : at + 3 + size], at + 3 + size
        if at > len(log):
            break
        if kind == b"A":  # It gives a topic its number.
            (topic,), name = struct.unpack_from("<H", message, 4), message[6:].decode()
            intervals[topic] = next((x for key, x in INTERVALS.items() if fnmatch(name, key)), 0)
        elif kind == b"D":
            topic, time = struct.unpack_from("<HQ", message, 3)
            if (interval := intervals[topic]) == NEVER or time < due.get(topic, 0):
                continue
            due[topic] = (time // interval + 1) * interval if interval else 0
        kept.append(message)
    path.write_bytes(b"".join(kept))
