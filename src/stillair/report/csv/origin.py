"""Which command wrote a CSV file. A plain CSV has no room for a seal, so its form must tell."""

import re
from dataclasses import dataclass
from pathlib import Path

import polars as pl

MAX_HEADER = 2**20  # bytes
TEXT_COLUMNS = ("vehicle", "path", "wind", "controller", "recipe", "crash_cause")
WHOLE_COLUMNS = ("ok", "train_seed", "run", "crashed", "faults")
# As polars prints it. Spreadsheets and most loggers write 0 or 0.000 for its 0.0.
FLOAT = r"^-?(\d+\.(0|\d*[1-9])|\d(\.\d+)?e[-+]?\d+|inf)$"


@dataclass(frozen=True)
class _Layout:
    header: str  # a regular expression
    in_order: pl.Expr  # true in each row, unless rows were sorted, removed or added


_time, _run = pl.col("t").cast(pl.Float64), pl.col("run").cast(pl.Int64)
# A flight starts at 0 s, or whole seconds earlier if it crashed in its lead-in.
_FIRST_TIME = pl.when(_time.max() < 0).then(_time.round()).otherwise(0)
_EVEN_STEPS = (_time.diff() - _time.diff().max()).fill_null(_time - _FIRST_TIME).abs() < 1e-9
_RISING_TIME = (_time.diff() > 0).fill_null(_time == 0)
_COUNTED_RUNS = (_run == 0) | (_run.diff() == 1)
_FLIGHT = (
    r"t,x,y,z,vx,vy,vz,qw,qx,qy,qz,wx,wy,wz(,ref_\w+)+,wind_x,wind_y,wind_z,"
    r"force_x,force_y,force_z(,thrust_\d+)+"
)
_RUNS = (
    r"controller,recipe,train_seed,run,crashed,crash_time_s,[\w,]+,faults"
    r"(,estimat\w+|,crash_cause)*"
)

LAYOUTS = {
    "fly": _Layout(_FLIGHT + r',ok(,estimated_[^,]+|,"estimated_[^"]+")*', _EVEN_STEPS),
    "sitl": _Layout(_FLIGHT + r"(,estimated_\w+)+", _EVEN_STEPS),
    "compare": _Layout(_RUNS, _COUNTED_RUNS),
    "compare --suite": _Layout(f"vehicle,path,wind,{_RUNS}", _COUNTED_RUNS),
    "observe": _Layout(
        r"t(,force_x,force_y,force_z)?(,wind_x,wind_y,wind_z)?"
        r"(,tracking_error)?(,gps_accuracy)?(,lowest_command,highest_command)?,log_time",
        _RISING_TIME,
    ),
}


def _has_our_rows(path: Path, layout: _Layout) -> bool:
    floats = pl.exclude(*TEXT_COLUMNS, *WHOLE_COLUMNS).str.contains(FLOAT).fill_null(True)
    try:
        with path.open("rb") as file:
            rows = pl.scan_csv(file, infer_schema=False)
            ours = pl.all_horizontal(floats) & layout.in_order.fill_null(False)
            return rows.select(ours.all()).collect().item()
    except pl.exceptions.PolarsError:
        return False


def written_by(path: Path) -> list[str]:
    """List the command whose columns, order of rows and way of printing numbers a file has."""
    with path.open("rb") as file:
        header = file.readline(MAX_HEADER).decode(errors="replace")
    return [
        command
        for command, layout in LAYOUTS.items()
        if re.fullmatch(f"{layout.header}\n", header) and _has_our_rows(path, layout)
    ]
