"""`stillair identify` and `stillair observe`."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import stillair
from stillair.cli.options import with_shared_options
from stillair.cli.running import Printout, run_command

if TYPE_CHECKING:
    from stillair.logs.identification import Identification
    from stillair.logs.observation import Observation

Log = Annotated[str, Argument(metavar="LOG", help="A PX4, ArduPilot, Crazyflie uSD or CSV log.")]


def _lay_out_identification(found: "Identification") -> Printout:
    from stillair.report.log_tables import headline, identification_tables

    return headline(found.log), identification_tables(found), found.notes


def _lay_out_observation(seen: "Observation") -> Printout:
    from stillair.report.log_tables import headline, observation_notes, observation_tables

    return headline(seen.log), observation_tables(seen), observation_notes(seen)


@with_shared_options("columns", "report")
def identify(
    log: Log,
    mass: Annotated[
        float | None, Option(metavar="KG", help="Mass as flown, with the battery.")
    ] = None,
    arm: Annotated[
        float | None, Option(metavar="M", help="Distance from the centre to a rotor.")
    ] = None,
    like: Annotated[
        str | None,
        Option(metavar="NAME|FILE", help="A preset or a vehicle file, for what the log lacks."),
    ] = None,
    out: Annotated[str | None, Option(metavar="VEHICLE.toml", help="Write a vehicle file.")] = None,
    pid_out: Annotated[
        str | None,
        Option(
            metavar="FILE.safetensors", help="Write a PX4 log's gains as a pid controller file."
        ),
    ] = None,
    **options: Any,
) -> None:
    """Fit a vehicle to a flight log."""
    options |= {"mass": mass, "arm": arm, "like": like, "out": out, "pid_out": pid_out}
    run_command(stillair.identify, _lay_out_identification, log=log, **options)


@with_shared_options("columns", "report")
def observe(
    log: Log,
    vehicle: Annotated[
        str | None,
        Option(
            metavar="NAME|FILE",
            help="A preset or a vehicle file. [default: identified from the log]",
        ),
    ] = None,
    out: Annotated[
        str | None, Option(metavar="FORCE.csv", help="Write force and wind, which --wind reads.")
    ] = None,
    **options: Any,
) -> None:
    """Find the wind in a flight log, and the cause of a drift."""
    run_command(
        stillair.observe, _lay_out_observation, log=log, vehicle=vehicle, out=out, **options
    )
