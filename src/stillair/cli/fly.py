"""`stillair fly`."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from stillair.api.common.options import CONTROL
from stillair.cli.common.command import Printout, command
from stillair.cli.common.options import WRITES, Controller

if TYPE_CHECKING:
    from stillair.studies.flight import Flight


@command(*CONTROL, "report", "scenario")
def fly(
    flight: "Flight",
    controller: Controller = "dcrl",
    out: Annotated[
        str | None,
        Option(metavar="FLIGHT.csv", help="Write every control step; or px4's log, as FLIGHT.ulg."),
        WRITES,
    ] = None,
) -> Printout:
    """Fly one controller once, and print its error."""
    from stillair.report.tables.common import headline
    from stillair.report.tables.flights import flight_tables

    return headline(flight.scenario, flight.vehicle), flight_tables(flight), flight.notes
