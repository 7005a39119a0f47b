"""The one reader of users' text tables, however a logger, a person or a spreadsheet saved them."""

import codecs
import csv
import io
import re
import statistics
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

import numpy as np
import polars as pl

from stillair.base.errors import InputError
from stillair.base.files import reading, require_regular
from stillair.base.progress import progress

SIZE_LIMIT = 2**31  # bytes
HEAD = 2**18  # characters that settle the layout; no line may be longer
CHUNK = 2**23  # characters parsed at a time, so that memory follows the columns wanted
SEPARATORS = ("\t", ";", ",", " ")  # The last stands for any run of blanks.
MISSING = ("", "nan", "-nan", "na", "n/a", "#n/a", "null", "none", "-")

NUMBER = re.compile(r"[-+\u2212]?(\d+([.,]\d+)?\.?|[.,]\d+)(e[-+]?\d+)?|[-+]?(nan|inf)", re.I)
CLOCK = re.compile(r"(\d+[-/.]\d+[-/.]\d+[ T])?\d+:\d\d.*")
THOUSANDS = r"^[-+]?[1-9]\d{0,2}%s\d{3}$"
REMARK = re.compile(r"^[ \t]*(#(?![A-Z/0]+[!?,;\t])|```).*", re.M)  # But not Excel's #DIV/0!
UNIT = re.compile(r"[\[(].*[\])]|-|units?|[mun]?s|sec|[mck]?m(/[sh].*)?|ft|deg.*|rad.*|°.?|mph|kn")
NAME_WITH_UNIT = re.compile(r"(.+?)\s*[\[(]([^\d\])][^\])]*)[\])]")


def fold(name: str) -> str:
    """Spell a column's name in lower case, without padding, and with `_` for blanks."""
    return "_".join(name.casefold().split())


@dataclass(frozen=True)
class Rows:
    """Some columns of a table as numbers, without its empty rows."""

    values: np.ndarray  # one row for each line
    lines: np.ndarray  # each row's line in the file, from 1


@dataclass(frozen=True)
class TextTable:
    """A table's layout. `read` fetches its numbers."""

    path: Path
    title: str  # the text above the first row of numbers, header included
    names: tuple[str, ...]  # folded; empty if there is no header
    units: tuple[str, ...]  # for each name: from `name [unit]` or a row of units, else ""
    width: int  # columns
    separator: str
    decimal_comma: bool
    skipped: int  # lines above the first row of numbers

    def find(self, *names: str) -> int | None:
        """Return the index of the first of these columns that the table has."""
        for name in map(fold, names):
            if self.names.count(name) > 1:
                raise InputError(f"{self.path}: has more than one column named '{name}'")
            if name in self.names:
                return self.names.index(name)
        return None

    def label(self, column: int) -> str:
        """Name a column for a message."""
        return f"column '{self.names[column]:.40}'" if self.names else f"column {column + 1}"

    def read(self, columns: Sequence[int], gaps: bool = False) -> Rows:
        """Read columns by index. Dates and times of day come as seconds.

        An empty or infinite value is refused, or with `gaps` becomes NaN, as does a cut last line.
        """
        pieces, line = [], self.skipped + 1
        size = self.path.stat().st_size
        with open_text(self.path) as file, progress(f"Reading {self.path.name}", size) as advance:
            for _ in range(self.skipped):
                file.readline()
            while text := file.read(CHUNK) + file.readline(HEAD):
                cells = self._cells(self._mark_cut(text) if gaps else text, columns, line)
                numbers = [self._numbers(cells, column, gaps) for column in columns]
                pieces.append((np.stack(numbers, axis=1), cells["line"].to_numpy()))
                line += text.count("\n")
                advance(len(text))
        return Rows(*(np.concatenate(parts) for parts in zip(*pieces, strict=True)))

    def _mark_cut(self, text: str) -> str:
        """Make a gap of a last line that was cut short, since its last number may be too."""
        last = text[text.rfind("\n") + 1 :]
        is_cut = _count_numbers(cells := _split(last, self.separator)) and len(cells) < self.width
        return text.removesuffix(last) + "nan" if is_cut else text

    def _cells(self, text: str, columns: Sequence[int], line: int) -> pl.DataFrame:
        """Split lines into text cells, named by their column's index."""
        if "#" in text or "`" in text:
            text = REMARK.sub("", text)
        if self.separator == " ":
            text = "\n".join(" ".join(row.split()) for row in text.split("\n"))
        elif '" ' in text or ' "' in text:  # Polars takes a quote only next to a separator.
            text = re.sub(f" *{self.separator} *", self.separator, text)
        # One column more than the table has shows the rows that are too long.
        header = self.separator.join(map(str, range(self.width + 1)))
        try:
            cells = pl.read_csv(
                f"{header}\n{text}".encode(),
                separator=self.separator,
                columns=sorted({0, *columns, self.width}),
                infer_schema=False,
                truncate_ragged_lines=True,
            )
        except pl.exceptions.PolarsError:
            odd = next((i for i, row in enumerate(text.split("\n")) if row.count('"') % 2), 0)
            raise InputError(f"{self.path}: line {line + odd}: has a stray quote") from None
        cells = cells.select(pl.all().str.strip_chars(' \t\xa0"\0\x1a').fill_null(""))
        filled = pl.any_horizontal(pl.exclude("line") != "")
        cells = cells.with_row_index("line", line).filter(filled)
        if len(long := cells.filter(pl.col(str(self.width)) != "")):
            raise InputError(
                f"{self.path}: line {long['line'][0]}: has more than {self.width} values; "
                "is there a separator inside a number?"
            )
        return cells

    def _numbers(self, cells: pl.DataFrame, column: int, gaps: bool) -> np.ndarray:
        text = cells[str(column)]

        def refuse(wrong: pl.Series, cause: str) -> None:
            if wrong.any():
                row = wrong.arg_true()[0]
                place = f"{self.path}: line {cells['line'][row]}, {self.label(column)}"
                raise InputError(f"{place}: '{cells[str(column)][row]:.40}' {cause}")

        grouped = "may have a thousands separator; save the file without, and with one decimal mark"
        if self.decimal_comma:
            refuse(text.str.contains(THOUSANDS % r"\."), grouped)
        values = text.cast(pl.Float64, strict=False)
        if values.has_nulls():
            if not self.decimal_comma:
                refuse(text.str.contains(THOUSANDS % ","), grouped)
            text = text.str.replace(",", ".", literal=True).str.replace("\u2212", "-")
            values = text.cast(pl.Float64, strict=False)
            if values.null_count() == len(values):
                values = _seconds(text)
            unread = values.is_null() & ~text.str.to_lowercase().is_in(MISSING)
            refuse(unread & text.str.contains(":"), "is not a time like 2024-06-30 12:45:00.5")
            refuse(unread, "is not a plain number")
        finite = values.is_finite().fill_null(False)
        if not gaps:
            refuse(~finite, "is empty or not finite; give a number")
        return np.where(finite.to_numpy(), values.to_numpy(), np.nan)


def _seconds(text: pl.Series) -> pl.Series:
    """Read ISO 8601 dates, 30.06.2024 or times of day. 06/07/2024 could be June or July."""
    text = text.str.replace(r"^(\d\d?)\.(\d\d?)\.(\d{4}) ", "$3-$2-$1 ")
    text = text.str.replace("T", " ").str.replace("Z$", "+00:00").str.replace_all("/", "-")
    text = text.str.replace(r"^(\d+:)", "1970-01-01 $1").str.replace(r"( \d+:\d\d)$", "${1}:00")
    text = text.str.extract(r"^(\d{4}-.*)")
    zone = "%#z" if text.str.contains(r":.*[-+]").any() else ""
    stamps = text.str.to_datetime(f"%Y-%m-%d %H:%M:%S%.f{zone}", time_unit="us", strict=False)
    return stamps.dt.epoch("us") / 1e6


@contextmanager
def open_text(path: Path, limit: int = SIZE_LIMIT) -> Iterator[TextIO]:
    """Open a user's text file of at most `limit` bytes, in UTF-8 or Excel's UTF-16."""
    with reading(path):
        require_regular(path)
        if path.stat().st_size > limit:
            raise InputError(f"{path}: larger than the limit of {limit // 2**20} MB")
        with path.open("rb") as file:
            wide = file.peek(2)[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
            with io.TextIOWrapper(file, "utf-16" if wide else "utf-8-sig", "replace") as text:
                yield text


def _split(line: str, separator: str) -> list[str]:
    if separator == " ":
        return [cell.strip('"') for cell in re.findall(r'"[^"]*"|\S+(?: [\[(]\S*[\])])?', line)]
    line = line[: csv.field_size_limit()]
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def _count_numbers(cells: Sequence[str]) -> int:
    return sum(bool(NUMBER.fullmatch(cell) or CLOCK.fullmatch(cell)) for cell in cells)


def _filled(cells: Sequence[str]) -> int:
    return sum(map(bool, cells))


def _extent(cells: Sequence[str]) -> int:
    return max((i + 1 for i, cell in enumerate(cells) if cell), default=0)


def _separator(lines: Sequence[str]) -> str:
    """Choose the separator that leaves the largest share of numbers."""

    def share(separator: str) -> float:
        rows = [_split(line, separator) for line in lines]
        found = sum(_count_numbers(row) / _filled(row) for row in rows if _filled(row) > 1)
        return found * (0.9 if separator == " " else 1)  # Blanks also occur inside cells.

    return max(SEPARATORS, key=share)


def _header(lines: Sequence[str], separator: str, width: int) -> tuple[list[str], list[str]]:
    """Pick the names and the units from lines above the numbers. There may be neither."""
    above = [row for line in lines if any(row := _split(line.lstrip("#% "), separator))]
    starts = [row[0].upper() for row in above]
    if "TOA5" in starts[:-2]:
        at = starts.index("TIMESTAMP") if "TIMESTAMP" in starts[:-1] else starts.index("TOA5") + 1
        return above[at], above[at + 1]
    units: list[str] = []
    if len(above) > 1 and _extent(above[-2]) >= width:
        last = above[-1]
        if 2 * sum(bool(UNIT.fullmatch(cell.lower())) for cell in last) > _filled(last):
            above, units = above[:-1], last
    names = above[-1] if above else []
    fits = len(names) == width if separator == " " else len(names) >= width
    return (
        (names, units)
        if fits and 2 * (_filled(names) - _count_numbers(names)) > width
        else ([], [])
    )


def read_table(path: Path, limit: int = SIZE_LIMIT) -> TextTable:
    """Find a table's layout from its first lines. It needs at least two columns of numbers."""
    with open_text(path, limit) as file:
        head = file.read(HEAD)
    if "\0" in head.rstrip("\0"):
        raise InputError(f"{path}: is not a text table; save it as CSV")
    lines = head.split("\n")[: -1 if len(head) == HEAD else None][:1000]
    content = {i: x for i, x in enumerate(lines) if x.strip(' \t,;"') and not REMARK.match(x)}
    separator = _separator(list(content.values())[-50:])
    rows = {i: _split(line, separator) for i, line in content.items()}
    counts = {i: _count_numbers(row) for i, row in rows.items()}
    usual = statistics.median_high([n for n in list(counts.values())[-50:] if n > 1] or [2])
    solid = [i for i, n in counts.items() if 2 * n > usual and 2 * n >= min(_filled(rows[i]), 8)]
    if not solid:
        cause = "has no rows of two or more numbers" if head.strip() else "is empty"
        raise InputError(f"{path}: {cause}")
    first = solid[0]
    # A damaged or sparse first row is still a row, so that `read` reports it.
    while counts.get(first - 1) and len(rows[first - 1]) == len(rows[first]):
        first -= 1
    width = statistics.median_low(_extent(rows[i]) for i in solid)
    header, units = _header([x for i, x in content.items() if i < first], separator, width)
    if not header:  # Some programs write their header as a comment.
        header, units = _header([x for x in lines[:first] if "```" not in x], separator, width)
    width = _extent(header) if _extent(header) >= width else max(_extent(rows[i]) for i in solid)
    header, units = (header + [""] * width)[: width * bool(header)], units + [""] * width
    for i, name in enumerate(header):
        if match := NAME_WITH_UNIT.fullmatch(name):
            header[i], units[i] = match.groups()
    commas = (x for i in solid for x in rows[i] if "," in x and NUMBER.fullmatch(x))
    return TextTable(
        path,
        "\n".join(lines[:first]),
        tuple(map(fold, header)),
        tuple(unit.strip("[]() ").casefold() for unit in units[: len(header)]),
        width,
        separator,
        any(not re.match(THOUSANDS % ",", cell) for cell in commas),
        first,
    )
