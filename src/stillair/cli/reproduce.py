"""`stillair reproduce`."""

import textwrap
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import stillair
from stillair.cli.options import run_command, with_shared_options
from stillair.cli.output import print_tables

if TYPE_CHECKING:
    from stillair.studies.reproduction.result import Reproduction


def _show(result: "Reproduction") -> None:
    from stillair.report.reproduction_tables import reproduction_tables

    tables, footnotes = reproduction_tables(result)
    print_tables(tables, notes=(textwrap.fill(note, 100) for note in [*footnotes, *result.notes]))


@with_shared_options(without=("rate", "settings", "scenario"))
def reproduce(
    paper: Annotated[str, Argument(metavar="dcrl|malstm")],
    seeds: Annotated[int, Option(metavar="N", help="Trainings of each learned controller.")] = 1,
    **options: Any,
) -> None:
    """Run a paper's experiments, and print its figures beside ours."""
    run_command(stillair.reproduce, _show, paper=paper, seeds=seeds, **options)
