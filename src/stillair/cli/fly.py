"""`stillair fly`."""

from typing import Annotated, Any

from typer import Option

import stillair
from stillair.cli import options as shared
from stillair.cli.output import note_files, print_json, print_tables


@shared.with_scenario_options
def fly(
    controller: Annotated[str, Option(metavar="NAME|FILE", help="The controller to fly.")] = "dcrl",
    out: Annotated[
        str | None, Option(metavar="FLIGHT.csv", help="Write every control step.")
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
    """Fly one controller once, and print its error."""
    from stillair.report import tables

    flight = stillair.fly(
        controller,
        scenario=scenario,
        out=out,
        report=report,
        recipe=recipe,
        rate=rate,
        settings=shared.parse_settings(settings),
        threads=threads,
        **options,
    )
    if json:
        print_json(flight.to_dict())
    else:
        heading = tables.headline(flight.scenario, flight.vehicle)
        print_tables(tables.flight_tables(flight), heading, flight.notes)
    note_files(out, report)
