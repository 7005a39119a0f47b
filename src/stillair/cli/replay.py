"""`stillair replay`."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from stillair.api.common.options import CONTROL
from stillair.cli.common.command import Printout, command
from stillair.cli.common.options import ABOUT_CONTROLLERS

if TYPE_CHECKING:
    from stillair.logs.replay.result import Replay


@command(*CONTROL, "report")
def replay(
    result: "Replay",
    log: Annotated[str, Argument(metavar="LOG", help="A PX4 or ArduCopter log.")],
    vehicle: Annotated[
        str | None,
        Option(
            metavar="NAME|FILE",
            help="A preset or a vehicle file. [default: identified from the log]",
        ),
    ] = None,
    controllers: Annotated[
        str | None,
        Option(metavar="A,B,...", help=f"What else to fly in this flight. {ABOUT_CONTROLLERS}"),
    ] = None,
) -> Printout:
    """Fly a log's setpoints again, and say whether the model agrees with the log."""
    from stillair.report.tables.logs import headline
    from stillair.report.tables.replay import replay_tables

    return headline(result.log), replay_tables(result), [result.verdict, *result.notes]
