"""Printing results."""

import json
import textwrap
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from stillair.base.files import as_path
from stillair.base.progress import note
from stillair.base.version import VERSION

if TYPE_CHECKING:
    from stillair.report.tables.common import Passage, Table

NOTE_WIDTH = 100  # characters


def printable(text: str) -> str:
    """Disarm control characters, so that a name from a file cannot steer the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)


def print_json(result: dict[str, Any]) -> None:
    """Print one object of strict JSON."""
    print(json.dumps({"version": VERSION, **result}, indent=2, allow_nan=False), flush=True)


def wrapped(note: str, indent: str = "") -> str:
    """Break a note into lines. Its own indented lines stay whole, as they may hold commands."""
    prose, start, rest = note.partition("\n  ")
    lines = textwrap.fill(
        prose, NOTE_WIDTH, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )
    return lines + start + rest


def _table_lines(table: Table) -> list[str]:
    """Align a table's columns. No cell is ever cut or wrapped."""
    rows = [table.header, *table.rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    sides = "<" * table.labels + ">" * (len(widths) - table.labels)
    pattern = "  ".join(f"{{:{side}{width}}}" for side, width in zip(sides, widths, strict=True))
    return [pattern.format(*row).rstrip() for row in rows]


def passage_text(passage: Passage) -> str:
    """Lay out a passage under its underlined heading."""
    blocks = ["\n".join(_table_lines(passage.table))] if passage.table else []
    blocks += map(wrapped, passage.paragraphs)
    steps = [wrapped(f"{i}. {step}", "   ") for i, step in enumerate(passage.steps, 1)]
    blocks += ["\n".join(steps)] if steps else []
    return f"{passage.heading}\n{'=' * len(passage.heading)}\n" + "\n\n".join(blocks)


def print_tables(tables: Sequence[Table], heading: str = "", notes: Iterable[str] = ()) -> None:
    """Print tables between a heading and notes."""
    blocks = [heading] if heading else []
    blocks += ["\n".join([table.title, *_table_lines(table)]) for table in tables]
    print(printable("\n\n".join([*blocks, *notes])), flush=True)


def note_files(*names: str | None) -> None:
    """Tell the user which files were written."""
    for name in filter(None, names):
        if as_path(name, "output").exists():  # `advise` writes no parameters for a faulty drone.
            note(printable(f"Wrote {name}"))
