"""`stillair sitl`."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from stillair.cli.common.command import Printout, command
from stillair.cli.common.options import WRITES
from stillair.scenario.groups import FILTER_SETTINGS

if TYPE_CHECKING:
    from stillair.studies.flight import Flight


@command(
    "report",
    "scenario",
    sensors="gps or rtk, raw: the autopilot's own estimator reads them. [default: rtk]",
    take_off="Fly the path this many m higher. [default: 10 for a path near the ground, else 0]",
    **dict.fromkeys((*FILTER_SETTINGS, "start", "start_tilt", "start_yaw")),
)
def sitl(
    flight: "Flight",
    autopilot: Annotated[str, Argument(metavar="px4|arducopter", help="Whose code flies.")],
    launch: Annotated[
        str | None,
        Option(metavar="COMMAND", help="Start the autopilot with this. [default: wait for yours]"),
    ] = None,
    params: Annotated[
        str | None, Option(metavar="FILE", help="Load a .params or .param file.")
    ] = None,
    settings: Annotated[
        list[str] | None, Option("--set", metavar="NAME=VALUE", help="Set a parameter. Repeatable.")
    ] = None,
    module: Annotated[
        bool, Option("--module", help="Hand over to the exported module that is built into PX4.")
    ] = False,
    out: Annotated[
        str | None, Option(metavar="FLIGHT.csv", help="Write 50 rows a second."), WRITES
    ] = None,
    log: Annotated[
        str | None, Option(metavar="FILE", help="Keep the autopilot's .ulg or .bin log."), WRITES
    ] = None,
    rate: Annotated[
        int | None, Option(metavar="HZ", help="Of the IMU. [default: px4 250, arducopter 800]")
    ] = None,
    listen: Annotated[
        str, Option(metavar="HOST", help="This machine's address, on which to wait.")
    ] = "127.0.0.1",
    instance: Annotated[
        int, Option(metavar="N", help="The autopilot's instance number, which moves its ports.")
    ] = 0,
    wait: Annotated[float, Option(metavar="S", help="How long to wait for it.")] = 120.0,
) -> Printout:
    """Fly once in the real code of PX4 or ArduCopter, and print its error."""
    from stillair.report.tables.common import headline
    from stillair.report.tables.flights import flight_tables

    return headline(flight.scenario, flight.vehicle), flight_tables(flight), flight.notes
