"""`stillair limits`."""

import textwrap
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import stillair
from stillair.cli.options import Controllers, run_command, with_shared_options
from stillair.cli.output import print_tables

if TYPE_CHECKING:
    from stillair.studies.limits.study import Limits


def _show(result: "Limits") -> None:
    from stillair.report.limits_tables import limits_headline, limits_tables

    notes = (textwrap.fill(note, 100, break_on_hyphens=False) for note in result.notes)
    print_tables(limits_tables(result), limits_headline(result.plan), notes)


@with_shared_options(
    sensors="ideal, mocap or gps. [default: gps]",
    wind="Mean wind in m/s in which delays and payloads are flown. [default: 0.0]",
    wind_file="Not for this command, which raises the wind itself.",
    wind_from="Compass bearing it blows from. [default: any side, drawn for each run]",
    turbulence="Dryden intensity: deviation over mean speed. [default: 0.2]",
    seed="Fixes the vehicles, winds and noise. [default: 0]",
)
def limits(
    controllers: Controllers = "se3,rl,dcrl",
    max_error: Annotated[
        float | None,
        Option(
            metavar="M",
            help="How far a run may stray. [default: 1, or on gps room for its wander: 5 in 20 s]",
        ),
    ] = None,
    reliability: Annotated[
        float, Option(metavar="SHARE", help="Of all flights, those that must stay within it.")
    ] = 0.99,
    runs: Annotated[
        int | None, Option(metavar="N", help="At each level. [default: 5 / (1 - reliability)]")
    ] = None,
    uncertainty: Annotated[
        float, Option(metavar="SCALE", help="Scales the vehicle's; 0 flies it as described.")
    ] = 1.0,
    wind_step: Annotated[float, Option(metavar="M/S", help="Between the winds tried.")] = 1.0,
    max_wind: Annotated[float, Option(metavar="M/S", help="The strongest to try.")] = 40.0,
    **options: Any,
) -> None:
    """Find how much wind, delay and payload each controller takes."""
    options |= {"max_error": max_error, "reliability": reliability, "runs": runs}
    options |= {"uncertainty": uncertainty, "wind_step": wind_step, "max_wind": max_wind}
    run_command(stillair.limits, _show, controllers=controllers, **options)
