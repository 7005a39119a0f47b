"""Cutting a printed program into small functions, so that it needs little stack.

A C compiler keeps every value that does not fit a register on the stack: kilobytes for a solver.
Here each stretch between loops is cut into parts, and what outlives its part goes into the caller's
struct. The passes read the names that `Trace.fresh_name` and the printer give: `v` and `s` for
values, `c` for carries, `a` for arrays, `i` for counters and `b_` for buffers.
"""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

PART_LINES = 600  # Longer parts pass fewer values through memory, and spill more to the stack.
REACH = 256  # floats that one Cortex-M load can address from a pointer
TEMPORARIES = "temporaries"

LOCAL = re.compile(r"\b[vsca]\d+\b")
VALUE = re.compile(r"const real (\w+) = (.*);")
ARRAY = re.compile(r"real (a\d+)\[(\d+)\];")
CELL = re.compile(r"c\d+|b_(\w+)\[[^]]*?(\d+)\)?\]")  # A buffer's index ends in its offset.
ELEMENT = re.compile(r"(?P<array>(?:self->|b_)\w+)\[(?:\((?P<row>[^]]*) \+ )?(?P<offset>\d+)\)?\]")


def _without_unused(lines: Sequence[str]) -> list[str]:
    used: set[str] = set()
    kept = []
    for line in reversed(lines):
        if not (value := VALUE.fullmatch(line)) or value[1] in used:
            used.update(LOCAL.findall(line))
            kept.append(line)
    return kept[::-1]


def _lifetimes(lines: Sequence[str]) -> dict[str, tuple[int, int]]:
    """Give each local's first and last line. A use in an inner loop lasts to that loop's end."""
    spans: dict[str, tuple[int, int]] = {}
    loops: list[tuple[int, set[str]]] = [(-1, set())]
    for number, line in enumerate(lines):
        names = set(LOCAL.findall(line))
        if line.endswith("{"):
            loops.append((number, set()))
        elif line == "}":
            start, inside = loops.pop()
            names = {name for name in inside if spans[name][0] < start}
        for name in sorted(names):
            spans[name] = (spans.get(name, (number,))[0], number)
        loops[-1][1].update(names)
    return spans


def _without_copies(lines: Sequence[str], widths: Mapping[str, int]) -> list[str]:
    """Read a carry or a buffer where it is used, unless it may have been written by then."""

    def column(cell: re.Match[str]) -> object:
        return (cell[1], int(cell[2]) % widths.get(cell[1], 1)) if cell[1] else cell[0]

    writes = defaultdict(list)
    for number, line in enumerate(lines):
        if cell := CELL.match(line):
            writes[column(cell)].append(number)
    spans, cells, kept = _lifetimes(lines), {}, []
    for number, line in enumerate(lines):
        if (value := VALUE.fullmatch(line)) and (cell := CELL.fullmatch(value[2])):
            times = writes[column(cell)]
            if bisect_right(times, number) == bisect_right(times, spans[value[1]][1] - 1):
                cells[value[1]] = cell[0]
                continue
        kept.append(LOCAL.sub(lambda name: cells.get(name[0], name[0]), line))
    return kept


def _stands_alone(line: str) -> bool:
    """Tell whether a line steers a loop or calls a function on arrays, and so is in no part."""
    return line.endswith(("{", "}", "break;")) or bool(re.match(r"\w+\(", line))


def _part_numbers(lines: Sequence[str]) -> list[int]:
    numbers, part, length = [], 0, 0
    for before, line in zip(["", *lines], lines, strict=False):
        if _stands_alone(before) or _stands_alone(line) or length >= PART_LINES:
            part, length = part + 1, 0
        numbers.append(part)
        length += 1
    return numbers


def _offsets(lines: Sequence[str], parts: Sequence[int]) -> tuple[dict[str, int], int]:
    """Place carries, arrays and values that outlive their part, reusing the places of the dead."""
    sizes = {array[1]: int(array[2]) for array in map(ARRAY.fullmatch, lines) if array}
    busy_until, offsets = np.zeros(0, int), {}
    for name, (first, last) in _lifetimes(lines).items():
        if name[0] in "vs" and parts[first] == parts[last]:
            continue
        size = sizes.get(name, 1)
        free = np.append(busy_until < first, [True] * size).tobytes()
        offset = offsets[name] = free.index(b"\1" * size)
        busy_until = np.pad(busy_until, (0, max(offset + size - len(busy_until), 0)))
        busy_until[offset : offset + size] = last
    return offsets, len(busy_until)


def _relocated(line: str, offsets: Mapping[str, int], widths: Mapping[str, int]) -> str:
    def place(match: re.Match[str]) -> str:
        name, index = match.groups()
        if name not in offsets:
            return match[0]
        if name[0] == "a" and index is None:
            return f"self->{TEMPORARIES} + {offsets[name]}"
        return f"self->{TEMPORARIES}[{offsets[name] + int(index or 0)}]"

    line = re.sub(rf"({LOCAL.pattern})(?:\[(\d+)\])?", place, line)
    line = re.sub(r"^(const )?real (?=self)", "", line)
    return re.sub(r"\bb_(\w+)", lambda b: f"self->{b[1]}" if b[1] in widths else b[0], line)


def _function(head: str, arguments: Iterable[str], body: Iterable[str]) -> str:
    return "\n  ".join([f"{head}({', '.join(arguments)}) {{", *body]) + "\n}"


def _part(name: str, lines: Sequence[str]) -> tuple[str, str]:
    """Return a part's definition and its call. It gets a pointer to each stretch that it uses."""
    pointers: dict[tuple[str, str, int], str] = {}
    written = {cell["array"] for cell in map(ELEMENT.match, lines) if cell}

    def through_pointer(cell: re.Match[str]) -> str:
        page, offset = divmod(int(cell["offset"]), REACH)
        key = (cell["array"], cell["row"] or "0", page * REACH)
        return f"{pointers.setdefault(key, f'p{len(pointers)}')}[{offset}]"

    body = [ELEMENT.sub(through_pointer, line) for line in lines]
    arguments = {}
    for (array, row, start), pointer in pointers.items():
        may_overlap = any(other[0] == array and other[1] != row for other in pointers)
        kind = "real *" + "restrict " * (not may_overlap) if array in written else "const real *"
        terms = (term for term in (array, row, str(start)) if term != "0")
        arguments[kind + pointer] = " + ".join(terms)
    counters = sorted(set(re.findall(r"\bi\d+\b", " ".join(body))))
    arguments |= {f"whole {counter}": counter for counter in counters}
    call = f"{name}({', '.join(arguments.values())});"
    return _function(f"NOT_INLINE void {name}", arguments, body), call


def outline(
    lines: Sequence[str], widths: Mapping[str, int], inputs: Sequence[str]
) -> tuple[list[str], int]:
    """Return C functions that end with `program`, and the number of temporaries that they need.

    `widths` are those of the rows of the buffers in the struct; `inputs` pass by pointer.
    """
    lines = _without_copies(_without_unused(lines), widths)
    numbers = _part_numbers(lines)
    offsets, size = _offsets(lines, numbers)
    parts = defaultdict(list)
    for number, line in zip(numbers, lines, strict=True):
        if not ARRAY.fullmatch(line):
            parts[number].append(_relocated(line, offsets, widths))

    functions: list[str] = []
    main, depth = [f"(void)b_{name};" for name in inputs], 0
    for body in parts.values():
        line = body[0]
        if not _stands_alone(line):
            function, line = _part(f"part{len(functions)}", body)
            functions.append(function)
        depth -= line == "}"
        main.append("  " * depth + line)
        depth += line.endswith("{")
    arguments = ["memory *self", *(f"const real *b_{name}" for name in inputs)]
    return [*functions, _function("static void program", arguments, main)], size
