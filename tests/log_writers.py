"""ULog and DataFlash files, written from each format's specification."""

import struct

import numpy as np

ULOG_TYPES = {"float": "<f4", "uint8_t": "u1"}
DATAFLASH_TYPES = {"f": "<f4", "c": "<i2", "C": "<u2", "H": "<u2", "I": "<u4", "B": "u1"}


def _interleaved(times, kinds):
    """Write at each time [s] one message of each kind: its header, the values' types, and rows."""
    parts = []
    for header, types, values in kinds:
        layout = [("header", f"V{len(header)}"), ("time", "<u8")]
        rows = np.zeros(len(times), layout + [(str(i), kind) for i, kind in enumerate(types)])
        rows["header"], rows["time"] = np.void(header), np.round(times * 1e6)
        for i, column in enumerate(np.broadcast_to(values, (len(times), len(types))).T):
            rows[str(i)] = column
        parts.append(rows.view("u1").reshape(len(times), -1))
    return np.hstack(parts).tobytes()


def write_ulog(times, topics, parameters):
    """`topics` maps a name to its fields, such as "float[4] q;float x", and their values."""

    def message(letter, body):
        return struct.pack("<HB", len(body), ord(letter)) + body

    data, kinds = b"ULog\x01\x12\x35\x01" + bytes(8), []
    for name, (fields, _) in topics.items():
        data += message("F", f"{name}:uint64_t timestamp;{fields};".encode())
    for name, value in parameters.items():
        kind, code = ("int32_t", "<i") if isinstance(value, int) else ("float", "<f")
        key = f"{kind} {name}".encode()
        data += message("P", bytes([len(key)]) + key + struct.pack(code, value))
    for i, (name, (fields, values)) in enumerate(topics.items()):
        data += message("A", struct.pack("<BH", 0, i) + name.encode())
        types = []
        for field in fields.split(";"):
            kind, _, count = field.split()[0].rstrip("]").partition("[")
            types += [ULOG_TYPES[kind]] * int(count or 1)
        size = 10 + sum(np.dtype(kind).itemsize for kind in types)
        kinds.append((struct.pack("<HBH", size, ord("D"), i), types, values))
    return data + _interleaved(times, kinds)


def write_dataflash(times, messages, parameters, said=()):
    """`messages` maps a name to its format codes, its columns and their values."""

    def describe(number, size, *texts):
        encoded = (text.encode() for text in texts)
        return b"\xa3\x95\x80" + struct.pack("<BB4s16s64s", number, 3 + size, *encoded)

    data = describe(0x80, 86, "FMT", "BBnNZ", "Type,Length,Name,Format,Columns")
    data += describe(100, 28, "PARM", "QNf", "TimeUS,Name,Value")
    data += describe(101, 72, "MSG", "QZ", "TimeUS,Message")
    for name, value in parameters.items():
        data += b"\xa3\x95" + struct.pack("<BQ16sf", 100, 0, name.encode(), value)
    for text in said:
        data += b"\xa3\x95" + struct.pack("<BQ64s", 101, 0, text.encode())
    kinds = []
    for i, (name, (codes, columns, values)) in enumerate(messages.items()):
        types = [DATAFLASH_TYPES[code] for code in codes]
        size = 8 + sum(np.dtype(kind).itemsize for kind in types)
        data += describe(i, size, name, f"Q{codes}", f"TimeUS,{columns}")
        kinds.append((b"\xa3\x95" + bytes([i]), types, values))
    return data + _interleaved(times, kinds)
