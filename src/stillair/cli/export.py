"""`stillair export`."""

from typing import Annotated

from typer import Option

import stillair
from stillair.cli import options as shared
from stillair.cli.output import note_files, print_json, print_tables


def export(
    out: Annotated[str, Option(metavar="FOLDER", help="Where the files go.")],
    controller: Annotated[
        str, Option(metavar="NAME|FILE", help="What to export; your own is FILE.py:NAME.")
    ] = "dcrl",
    target: Annotated[
        str, Option(metavar="c|crazyflie|px4", help="Plain C, or a whole app or module.")
    ] = "c",
    vehicle: Annotated[
        str | None,
        Option(metavar="NAME|FILE", help="[default: quad-665g, or crazyflie for that target]"),
    ] = None,
    board: Annotated[
        str | None,
        Option(metavar="crazyflie|fmu-v5|fmu-v6", help="Refuse what is too big or slow for it."),
    ] = None,
    prefix: Annotated[
        str, Option(metavar="NAME", help="Starts the names of plain C's files and symbols.")
    ] = "stillair",
    seed: Annotated[int | None, Option(metavar="N", help="The training's. [default: 0]")] = None,
    json: shared.Json = False,
    recipe: shared.Recipe = None,
    rate: shared.Rate = None,
    settings: shared.Set = None,
    threads: shared.Threads = None,
) -> None:
    """Write a controller as firmware, and check it against the simulation."""
    from stillair.report.export_tables import export_notes, export_tables

    result = stillair.export(
        controller,
        out=out,
        target=target,
        vehicle=vehicle,
        board=board,
        prefix=prefix,
        recipe=recipe,
        rate=rate,
        seed=seed,
        settings=shared.parse_settings(settings),
        threads=threads,
    )
    if json:
        print_json(result.to_dict())
    else:
        print_tables(export_tables(result), notes=export_notes(result))
    note_files(out)
