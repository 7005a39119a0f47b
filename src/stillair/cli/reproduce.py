"""`stillair reproduce`."""

import textwrap
from typing import Annotated

from typer import Argument, Option

import stillair
from stillair.cli import options as shared
from stillair.cli.output import note_files, print_json, print_tables


def reproduce(
    paper: Annotated[str, Argument(metavar="dcrl|malstm")],
    seeds: Annotated[int, Option(metavar="N", help="Trainings of each learned controller.")] = 1,
    report: shared.Report = None,
    json: shared.Json = False,
    recipe: shared.Recipe = None,
    threads: shared.Threads = None,
) -> None:
    """Run a paper's experiments, and print its figures beside ours."""
    from stillair.report.reproduction_tables import reproduction_tables

    result = stillair.reproduce(paper, seeds=seeds, recipe=recipe, report=report, threads=threads)
    if json:
        print_json(result.to_dict())
    else:
        tables, footnotes = reproduction_tables(result)
        print_tables(
            tables, notes=(textwrap.fill(note, 100) for note in [*footnotes, *result.notes])
        )
    note_files(report)
