"""`stillair identify` and `stillair observe`."""

import textwrap
from collections.abc import Iterable
from typing import Annotated

from typer import Argument, Option

import stillair
from stillair.cli import options as shared
from stillair.cli.output import note_files, print_json, print_tables

Log = Annotated[str, Argument(metavar="LOG", help="A PX4, ArduPilot, Crazyflie uSD or CSV log.")]
Columns = Annotated[
    str | None, Option(metavar="MAP.toml", help="Says what a CSV log's columns hold.")
]


def wrapped(notes: Iterable[str]) -> list[str]:
    """Break notes into lines for a terminal."""
    return [textwrap.fill(note, 100, break_on_hyphens=False) for note in notes]


def identify(
    log: Log,
    mass: Annotated[float | None, Option(metavar="KG", help="As flown, with battery.")] = None,
    arm: Annotated[float | None, Option(metavar="M", help="From the centre to a rotor.")] = None,
    like: Annotated[
        str | None, Option(metavar="NAME|FILE", help="A vehicle that fills in what the log lacks.")
    ] = None,
    columns: Columns = None,
    out: Annotated[str | None, Option(metavar="VEHICLE.toml", help="Save the vehicle.")] = None,
    pid_out: Annotated[
        str | None, Option(metavar="FILE.safetensors", help="Save PX4's flown gains as a pid.")
    ] = None,
    report: shared.Report = None,
    json: shared.Json = False,
) -> None:
    """Fit a vehicle to a flight log."""
    from stillair.report import log_tables

    found = stillair.identify(
        log, mass=mass, arm=arm, like=like, columns=columns, out=out, pid_out=pid_out, report=report
    )
    if json:
        print_json(found.to_dict())
    else:
        print_tables(
            log_tables.identification_tables(found),
            log_tables.headline(found.log),
            wrapped(found.notes),
        )
    note_files(out, pid_out, report)


def observe(
    log: Log,
    vehicle: Annotated[
        str | None, Option(metavar="NAME|FILE", help="Default: identified from the log.")
    ] = None,
    columns: Columns = None,
    out: Annotated[
        str | None, Option(metavar="FORCE.csv", help="Write force and wind, for --wind.")
    ] = None,
    report: shared.Report = None,
    json: shared.Json = False,
) -> None:
    """Find the wind in a flight log, and the cause of a drift."""
    from stillair.report import log_tables

    seen = stillair.observe(log, vehicle=vehicle, columns=columns, out=out, report=report)
    if json:
        print_json(seen.to_dict())
    else:
        notes = wrapped(log_tables.observation_notes(seen))
        print_tables(log_tables.observation_tables(seen), log_tables.headline(seen.log), notes)
    note_files(out, report)
