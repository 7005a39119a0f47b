"""`stillair show`."""

import textwrap
from typing import Annotated

from typer import Argument

import stillair
from stillair.cli import options as shared
from stillair.cli.output import print_json, print_tables


def show(
    kind: Annotated[str, Argument(metavar="vehicle|controller")],
    name: Annotated[str, Argument(metavar="NAME|FILE")],
    json: shared.Json = False,
    vehicle: shared.Vehicle = None,
    recipe: shared.Recipe = None,
    rate: shared.Rate = None,
) -> None:
    """Show a vehicle or a controller, with every default filled in."""
    from stillair.model.vehicle import Vehicle
    from stillair.report import tables

    shown = stillair.show(kind, name, vehicle=vehicle, recipe=recipe, rate=rate)
    if json:
        print_json(shown.to_dict())
    elif isinstance(shown, Vehicle):
        notes = [shown.notes] if shown.notes else []
        if estimated := [key for key, source in shown.source.items() if source == "estimated"]:
            notes.append(f"Left out, so estimated from mass and size: {', '.join(estimated)}.")
        print_tables(
            tables.vehicle_tables(shown), notes=(textwrap.fill(text, 90) for text in notes)
        )
    else:
        print_tables(tables.controller_tables(shown))
