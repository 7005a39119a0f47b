"""`stillair advise`."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from stillair.cli.common.command import Printout, command
from stillair.cli.common.options import WRITES, Arm, Mass
from stillair.cli.common.output import passage_text

if TYPE_CHECKING:
    from stillair.advice.result import Advice


@command(
    "report",
    "threads",
    "scenario",
    vehicle="A preset or a vehicle file, for what the log lacks. [default: a typical multirotor]",
    sensors="The true state, or a Kalman filter's estimate. [default: gps or rtk, as in the log]",
    wind="Mean wind in m/s to tune for, or a file. [default: the log's, and at least 6]",
    turbulence="Dryden intensity: deviation over mean speed. [default: 0.2]",
)
def advise(
    advice: "Advice",
    log: Annotated[str, Argument(metavar="LOG", help="A PX4 or ArduCopter log.")],
    mass: Mass = None,
    arm: Arm = None,
    out: Annotated[
        str | None,
        Option(metavar="TUNED.params", help="Write the changes, and a file that undoes them."),
        WRITES,
    ] = None,
    wind_limit: Annotated[bool, Option(help="Find the wind limit too.")] = True,
    budget: Annotated[
        int | None, Option(metavar="N", help="Sets of gains to try. [default: as for tune]")
    ] = None,
) -> Printout:
    """From one flight log: faults, better gains, and a wind limit."""
    from stillair.report.tables.advice import answer
    from stillair.report.tables.logs import headline

    return (
        "\n\n".join([headline(advice.observation.log), *map(passage_text, answer(advice))]),
        [],
        [],
    )
