"""A replay as a table of text."""

import numpy as np

from stillair.logs.replay.result import CLOCK_STEP, Predicted, Replay, rms
from stillair.report.tables.common import MISSING, Table


def _row(label: str, flown: Predicted, logged: float) -> tuple[str, ...]:
    if flown.rmse_m is None:
        return label, "crashes", *[MISSING] * 4
    level, height = np.hsplit(flown.offset, [2])
    lengths = (flown.rmse_m, rms(level), rms(height), flown.error.max())
    return (
        label,
        *(f"{x:.3f}" for x in lengths),
        f"{flown.rmse_m / logged:.2f}" if logged else MISSING,
    )


def replay_tables(replay: Replay) -> list[Table]:
    """Tabulate the logged error and each controller's, if the log held a position."""
    if (logged := replay.logged_rmse_m) is None:
        return []
    rows = [_row(each.controller, each, logged) for each in (replay.logged, *replay.results)]
    title = f"The estimate's distance from the setpoint, over {len(replay.time) * CLOCK_STEP:.0f} s"
    header = ("flight", "RMSE m", "horizontal m", "vertical m", "peak m", "times the log's")
    return [Table(title, header, rows)]
