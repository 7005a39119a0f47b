"""`stillair limits`."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from stillair.api.common.options import CONTROL
from stillair.cli.common.command import Printout, command
from stillair.cli.common.options import ABOUT_CONTROLLERS

if TYPE_CHECKING:
    from stillair.studies.limits.study import Limits


@command(
    *CONTROL,
    "report",
    "cluster",
    "scenario",
    vehicle="A preset or a vehicle file. [default: a log's or controller file's own, or quad-665g]",
    sensors="The true state, or a Kalman filter's estimate. [default: gps]",
    wind="Mean wind in which delays and payloads are flown; not a file. [default: 0.0]",
    wind_file=None,
    wind_columns=None,
    wind_start=None,
    wind_from="Compass bearing it blows from. [default: any side, drawn for each run]",
    turbulence="Dryden intensity: deviation over mean speed. [default: 0.2]",
    seed="Fixes the vehicles, winds and noise. [default: 0]",
)
def limits(
    result: "Limits",
    controllers: Annotated[str, Option(metavar="A,B,...", help=ABOUT_CONTROLLERS)] = "se3,rl,dcrl",
    max_error: Annotated[
        float | None,
        Option(
            metavar="M",
            help="How far a run may stray. [default: 1, or 2 for a stock autopilot; more on gps]",
        ),
    ] = None,
    reliability: Annotated[
        float, Option(metavar="SHARE", help="Share of flights that must stay within --max-error.")
    ] = 0.99,
    runs: Annotated[
        int | None,
        Option(
            metavar="N",
            help="Flights of each controller, for each level tried. "
            "[default: 5 / (1 - reliability), so 500]",
        ),
    ] = None,
    uncertainty: Annotated[
        float,
        Option(metavar="SCALE", help="Scales the vehicle's uncertainty; 0 flies it as described."),
    ] = 1.0,
    wind_step: Annotated[float, Option(metavar="M/S", help="Step between the winds tried.")] = 1.0,
    max_wind: Annotated[float, Option(metavar="M/S", help="Strongest wind to try.")] = 40.0,
) -> Printout:
    """Find how much wind, delay and payload each controller takes.

    Unlike the other commands, it defaults to gps sensors and to turbulence of 0.2 from any side.
    """
    from stillair.report.tables.limits import limits_headline, limits_notes, limits_tables

    return limits_headline(result.plan), limits_tables(result), limits_notes(result)
