"""`stillair show`."""

import textwrap
from typing import Annotated

from typer import Argument, Option

import stillair
from stillair.cli import options as shared
from stillair.cli.logs import Columns, wrapped
from stillair.cli.output import print_json, print_tables


def show(
    kind: Annotated[str, Argument(metavar="vehicle|controller|path|wind|log")],
    name: Annotated[str, Argument(metavar="NAME|FILE")],
    json: shared.Json = False,
    vehicle: shared.Vehicle = None,
    recipe: shared.Recipe = None,
    rate: shared.Rate = None,
    speed: Annotated[
        float | None, Option(metavar="M/S", help="Cruise speed of a path without times.")
    ] = None,
    time_scale: Annotated[
        float | None, Option(metavar="NUMBER", help="A file's path takes this many times as long.")
    ] = None,
    columns: Columns = None,
) -> None:
    """Show a vehicle or a controller in full, or how a path, wind or log file was read."""
    from stillair.control.ready import ReadyController
    from stillair.logs.flight_log import FlightLog
    from stillair.model.vehicle import Vehicle
    from stillair.report import tables
    from stillair.report.file_tables import file_table

    shown = stillair.show(
        kind,
        name,
        vehicle=vehicle,
        recipe=recipe,
        rate=rate,
        speed=speed,
        time_scale=time_scale,
        columns=columns,
    )
    if json:
        print_json(shown.to_dict())
    elif isinstance(shown, Vehicle):
        notes = [shown.notes] if shown.notes else []
        if estimated := [key for key, source in shown.source.items() if source == "estimated"]:
            notes.append(f"Left out, so estimated from mass and size: {', '.join(estimated)}.")
        print_tables(
            tables.vehicle_tables(shown), notes=(textwrap.fill(text, 90) for text in notes)
        )
    elif isinstance(shown, ReadyController):
        print_tables(tables.controller_tables(shown))
    elif isinstance(shown, FlightLog):
        from stillair.report.log_tables import headline, log_tables

        print_tables(log_tables(shown), headline(shown), wrapped(shown.notes))
    else:
        facts = shown.to_dict()
        print_tables([file_table(facts)], notes=[*facts["notes"], *facts.get("problems", ())])
