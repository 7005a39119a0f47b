"""`stillair compare`."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import stillair
from stillair.cli.options import run_command, with_shared_options
from stillair.cli.output import print_tables

if TYPE_CHECKING:
    from stillair.studies.comparison import Comparison
    from stillair.studies.scoreboard.board import Scoreboard


def _show(comparison: "Comparison") -> None:
    from stillair.report.tables import comparison_tables, headline

    heading = headline(comparison.scenario, comparison.vehicle)
    print_tables(comparison_tables(comparison), heading, comparison.notes)


def _show_scoreboard(board: "Scoreboard") -> None:
    from stillair.report.scoreboard_tables import scoreboard_headline, scoreboard_tables

    print_tables(scoreboard_tables(board), scoreboard_headline(board), board.notes)


@with_shared_options()
def compare(
    controllers: Annotated[
        str | None,
        Option(metavar="A,B,...", help="Names or files. [default: se3,rl,dcrl; all in a suite]"),
    ] = None,
    runs: Annotated[
        int | None,
        Option(
            metavar="N", help="Winds that each one flies through. [default: 100, or the suite's]"
        ),
    ] = None,
    suite: Annotated[
        str | None,
        Option(
            metavar="NAME|FILE",
            help="Tune each one, then fly a fixed set of cases: wind, or a file.",
        ),
    ] = None,
    budget: Annotated[
        int | None,
        Option(
            metavar="N",
            help="Candidates to tune in a suite; 0 tunes nothing. [default: the suite's]",
        ),
    ] = None,
    train_seeds: Annotated[int, Option(metavar="N", help="Trainings of each learned one.")] = 1,
    out: Annotated[
        str | None, Option(metavar="RUNS.csv", help="Write every run's figures.")
    ] = None,
    **options: Any,
) -> None:
    """Fly several controllers through the same winds."""
    options |= {
        "runs": runs,
        "train_seeds": train_seeds,
        "out": out,
        "suite": suite,
        "budget": budget,
    }
    run_command(
        stillair.compare,
        _show if suite is None else _show_scoreboard,
        controllers=controllers,
        **options,
    )
