"""`stillair compare`."""

from typing import Annotated, Any

from typer import Option

import stillair
from stillair.cli import options as shared
from stillair.cli.output import note_files, print_json, print_tables


@shared.with_scenario_options
def compare(
    controllers: Annotated[str, Option(metavar="A,B,...", help="Names or files.")] = "se3,rl,dcrl",
    runs: Annotated[int, Option(metavar="N", help="Winds that each one flies through.")] = 100,
    train_seeds: Annotated[int, Option(metavar="N", help="Trainings of each learned one.")] = 1,
    out: Annotated[
        str | None, Option(metavar="RUNS.csv", help="Write every run's figures.")
    ] = None,
    report: shared.Report = None,
    json: shared.Json = False,
    recipe: shared.Recipe = None,
    rate: shared.Rate = None,
    settings: shared.Set = None,
    threads: shared.Threads = None,
    scenario: shared.ScenarioFile = None,
    **options: Any,
) -> None:
    """Fly several controllers through the same winds."""
    from stillair.report import tables

    comparison = stillair.compare(
        controllers,
        runs=runs,
        train_seeds=train_seeds,
        scenario=scenario,
        recipe=recipe,
        rate=rate,
        settings=shared.parse_settings(settings),
        out=out,
        report=report,
        threads=threads,
        **options,
    )
    if json:
        print_json(comparison.to_dict())
    else:
        heading = tables.headline(comparison.scenario, comparison.vehicle)
        print_tables(tables.comparison_tables(comparison), heading, comparison.notes)
    note_files(out, report)
