"""`stillair fly`."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import stillair
from stillair.cli.options import run_command, with_shared_options
from stillair.cli.output import print_tables

if TYPE_CHECKING:
    from stillair.studies.flight import Flight


def _show(flight: "Flight") -> None:
    from stillair.report.tables import flight_tables, headline

    print_tables(flight_tables(flight), headline(flight.scenario, flight.vehicle), flight.notes)


@with_shared_options(without=("cluster",))
def fly(
    controller: Annotated[str, Option(metavar="NAME|FILE", help="The controller to fly.")] = "dcrl",
    out: Annotated[
        str | None, Option(metavar="FLIGHT.csv", help="Write every control step.")
    ] = None,
    **options: Any,
) -> None:
    """Fly one controller once, and print its error."""
    run_command(stillair.fly, _show, controller=controller, out=out, **options)
