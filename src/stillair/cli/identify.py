"""`stillair identify`."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from stillair.cli.common.command import Printout, command
from stillair.cli.common.options import WRITES, Arm, Mass

if TYPE_CHECKING:
    from stillair.logs.identify.identification import Identification


@command("columns", "report")
def identify(
    found: "Identification",
    log: Annotated[
        list[str],
        Argument(
            metavar="LOG",
            help="PX4, ArduPilot, Crazyflie uSD or CSV logs of one vehicle.",
        ),
    ],
    mass: Mass = None,
    arm: Arm = None,
    like: Annotated[
        str | None,
        Option(metavar="NAME|FILE", help="A preset or a vehicle file, for what the log lacks."),
    ] = None,
    out: Annotated[
        str | None, Option(metavar="VEHICLE.toml", help="Write a vehicle file."), WRITES
    ] = None,
    pid_out: Annotated[
        str | None,
        Option(
            metavar="FILE.safetensors",
            help="Write a PX4 log's gains as a pid file. To fly as PX4 does, name the log instead.",
        ),
        WRITES,
    ] = None,
) -> Printout:
    """Fit a vehicle to its flight logs."""
    from stillair.report.tables.logs import headline, identification_tables

    return "\n".join(map(headline, found.logs)), identification_tables(found), found.notes
