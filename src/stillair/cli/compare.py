"""`stillair compare`."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import stillair
from stillair.cli.options import Controllers, run_command, with_shared_options
from stillair.cli.output import print_tables

if TYPE_CHECKING:
    from stillair.studies.comparison import Comparison


def _show(comparison: "Comparison") -> None:
    from stillair.report.tables import comparison_tables, headline

    heading = headline(comparison.scenario, comparison.vehicle)
    print_tables(comparison_tables(comparison), heading, comparison.notes)


@with_shared_options()
def compare(
    controllers: Controllers = "se3,rl,dcrl",
    runs: Annotated[int, Option(metavar="N", help="Winds that each one flies through.")] = 100,
    train_seeds: Annotated[int, Option(metavar="N", help="Trainings of each learned one.")] = 1,
    out: Annotated[
        str | None, Option(metavar="RUNS.csv", help="Write every run's figures.")
    ] = None,
    **options: Any,
) -> None:
    """Fly several controllers through the same winds."""
    options |= {"runs": runs, "train_seeds": train_seeds, "out": out}
    run_command(stillair.compare, _show, controllers=controllers, **options)
