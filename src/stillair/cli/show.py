"""`stillair show`."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from stillair.api.common.options import CHOICE
from stillair.cli.common.command import Printout, command

if TYPE_CHECKING:
    pass


@command("columns", *CHOICE)
def show(
    shown: Any,
    kind: Annotated[str, Argument(metavar="vehicle|controller|path|wind|log", help="What it is.")],
    name: Annotated[str, Argument(metavar="NAME|FILE", help="A built-in one, or a file.")],
    vehicle: Annotated[
        str | None,
        Option(
            metavar="NAME|FILE",
            help="The preset or vehicle file that a controller or path is for. [default: a "
            "controller file's own, or quad-665g]",
        ),
    ] = None,
    speed: Annotated[
        float | None, Option(metavar="M/S", help="Cruise speed of a path without times.")
    ] = None,
    time_scale: Annotated[
        float | None, Option(metavar="NUMBER", help="A file's path takes this many times as long.")
    ] = None,
    path_columns: Annotated[
        str | None, Option(metavar="ROLE=COLUMN,...", help="Names a path file's columns.")
    ] = None,
    home_height: Annotated[
        float | None,
        Option(metavar="M", help="Height of take-off, for a path with heights above the sea."),
    ] = None,
    ground: Annotated[
        str | None,
        Option(metavar="rigid|soft|none", help="Show a mission with its take-off and landing."),
    ] = None,
    wind_columns: Annotated[
        str | None, Option(metavar="ROLE=COLUMN,...", help="Names a wind file's columns.")
    ] = None,
) -> Printout:
    """Show a vehicle, controller, path, wind or log as it is read."""
    kind = kind.strip().lower()
    if kind == "controller":
        from stillair.report.tables.common import controller_tables

        return "", controller_tables(shown), shown.notes
    if kind == "vehicle":
        from stillair.report.tables.common import vehicle_notes, vehicle_tables

        return "", vehicle_tables(shown), vehicle_notes(shown)
    if kind == "log":
        from stillair.report.tables.logs import headline, log_tables

        return headline(shown), log_tables(shown), shown.notes
    from stillair.report.tables.files import file_notes, file_table

    facts = shown.to_dict()
    return "", [file_table(facts)], file_notes(facts)
