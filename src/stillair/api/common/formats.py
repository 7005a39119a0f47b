"""The formats of the commands' output files."""

from functools import partial
from pathlib import Path

from stillair.base.outputs import Format
from stillair.base.seal import sealed_by
from stillair.control.controller_file import saved_by


# These import late, because a plain flight needs neither polars nor plotly.
def _table_written_by(path: Path) -> list[str]:
    from stillair.report.csv.origin import written_by

    return written_by(path)


def _page_written_by(path: Path) -> list[str]:
    from stillair.report.pages.origin import written_by

    return written_by(path)


CSV = Format("a CSV file", (".csv",), _table_written_by)
PAGE = Format("an HTML page", (".html", ".htm"), _page_written_by)
ULOG = Format("a PX4 log", (".ulg", ".ulog"), partial(sealed_by, start="ULog"))
VEHICLE = Format("a vehicle file in TOML", (".toml",), partial(sealed_by, start="#"))
CONTROLLER = Format("a controller file", (".safetensors", ".bin"), saved_by)
