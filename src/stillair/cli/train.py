"""`stillair train`."""

from typing import Annotated

from typer import Argument, Option

import stillair
from stillair.cli import options as shared
from stillair.cli.output import note_files, print_json, print_tables


def train(
    controller: Annotated[str, Argument(help="A learned controller, such as dcrl.")],
    vehicle: shared.Vehicle = None,
    seed: Annotated[int, Option(metavar="N", help="Fixes the whole training.")] = 0,
    out: Annotated[
        str | None, Option(metavar="FILE.safetensors", help="Save a controller file.")
    ] = None,
    json: shared.Json = False,
    recipe: shared.Recipe = None,
    rate: shared.Rate = None,
    settings: shared.Set = None,
    threads: shared.Threads = None,
) -> None:
    """Train a learned controller for a vehicle, and check it."""
    from stillair.report import tables

    trained = stillair.train(
        controller,
        vehicle=vehicle,
        seed=seed,
        out=out,
        recipe=recipe,
        rate=rate,
        settings=shared.parse_settings(settings),
        threads=threads,
    )
    if json:
        print_json(trained.to_dict())
    else:
        print_tables(tables.controller_tables(trained))
    note_files(out)
