"""Flights and runs as CSV."""

import numpy as np
import polars as pl

from stillair.base.outputs import Output
from stillair.sim.crashes import Cause
from stillair.sim.rollout import Columns
from stillair.studies.comparison import Comparison
from stillair.studies.flight import Flight
from stillair.studies.scoreboard.board import Scoreboard

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
CAUSES = [None, *(cause.name.lower() for cause in Cause)]


def _write(table: pl.DataFrame, output: Output) -> None:
    with output.writing() as draft:
        table.fill_nan(None).write_csv(draft)


def write_columns(columns: Columns, output: Output) -> None:
    """Write columns of numbers, to six decimals."""
    _write(pl.DataFrame(columns).select(pl.all().round(6)), output)


def write_flight(flight: Flight, output: Output) -> None:
    """Write one row for each control step."""
    _write(pl.DataFrame(flight.samples).with_columns(pl.col("^ok$").cast(pl.Int8)), output)


def _errors(figures: Columns, seed: int) -> Columns:
    columns: Columns = {}
    for name, values in figures.items():
        if "xyz" in name:
            columns |= {name.replace("xyz", a): values[seed, :, j] for j, a in enumerate("xyz")}
        elif name not in ("survived_steps", "faults", "crash_cause"):
            columns[name] = values[seed]
    return columns


def _texts(**columns: str) -> list[pl.Expr]:
    # A spreadsheet would run a file name such as "=1+1" as a formula.
    safe = {name: "'" * text.startswith(FORMULA_STARTS) + text for name, text in columns.items()}
    return [pl.lit(text).alias(name) for name, text in safe.items()]


def _runs(comparison: Comparison) -> pl.DataFrame:
    tables = []
    for entrant in comparison.entrants:
        figures = comparison.by_run[entrant.label]
        for i, copy in enumerate(entrant.copies):
            crashed = np.isnan(figures["rmse_m"][i])
            crash_time = figures["survived_steps"][i].astype(float) / copy.rate
            columns: dict[str, np.ndarray | pl.Series] = {
                "run": np.arange(len(crashed)),
                "crashed": crashed.astype(np.int8),
                "crash_time_s": np.where(crashed, crash_time, np.nan),
                **_errors(figures, i),
                "faults": figures["faults"][i].astype(np.int64),
            }
            if "crash_cause" in figures:
                causes = figures["crash_cause"][i].astype(int)
                columns["crash_cause"] = pl.Series(CAUSES, dtype=pl.String).gather(causes)
            first = _texts(controller=entrant.label, recipe=copy.law.recipe)
            seed = pl.lit(copy.seed, pl.Int64).alias("train_seed")
            tables.append(pl.DataFrame(columns).select(*first, seed, pl.all()))
    return pl.concat(tables, rechunk=False)


def write_runs(comparison: Comparison, output: Output) -> None:
    """Write one row for each run of each controller. A crashed run's errors are empty."""
    _write(_runs(comparison), output)


def write_suite_runs(board: Scoreboard, output: Output) -> None:
    """Write the same rows for every case, each after its case's names."""
    tables = [
        _runs(flown).select(*_texts(vehicle=vehicle.name, path=case.path, wind=case.wind), pl.all())
        for (vehicle, case), flown in zip(board.suite.cases, board.cases, strict=True)
    ]
    _write(pl.concat(tables, how="diagonal", rechunk=False), output)
