"""`stillair export`."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from stillair.api.common.options import CONTROL
from stillair.cli.common.command import Printout, command
from stillair.cli.common.options import ABOUT_TRAINING_SEED, WRITES, Controller
from stillair.exports.targets.registry import TARGETS

if TYPE_CHECKING:
    from stillair.exports.export import Export


@command(*CONTROL)
def export(
    result: "Export",
    out: Annotated[str, Option(metavar="FOLDER", help="Write the firmware there."), WRITES],
    controller: Controller = "dcrl",
    target: Annotated[
        str, Option(metavar="|".join(TARGETS), help="Plain C, a Crazyflie app or a PX4 module.")
    ] = "c",
    vehicle: Annotated[
        str | None,
        Option(
            metavar="NAME|FILE",
            help="A preset or a vehicle file. [default: a controller file's own, crazyflie for "
            "that target, or quad-665g]",
        ),
    ] = None,
    board: Annotated[
        str | None,
        Option(
            metavar="crazyflie|fmu-v5|fmu-v6",
            help="Refuse a controller that is too big or slow for it. [default: crazyflie for "
            "that target, fmu-v5 for px4]",
        ),
    ] = None,
    prefix: Annotated[
        str, Option(metavar="NAME", help="Starts the names of plain C's files and symbols.")
    ] = "stillair",
    sensors: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="mocap, gps, rtk or crazyflie, for the flight checks. [default: crazyflie for "
            "that target, else gps]",
        ),
    ] = None,
    physics: Annotated[
        str | None,
        Option(
            metavar="full|basic",
            help="The physics of the flight checks, and of any training. [default: full]",
        ),
    ] = None,
    seed: Annotated[
        int | None, Option(metavar="N", help=f"{ABOUT_TRAINING_SEED} [default: 0]")
    ] = None,
) -> Printout:
    """Write a controller as C for the autopilot, and check it."""
    from stillair.report.tables.export import export_notes, export_tables

    return "", export_tables(result), export_notes(result)
