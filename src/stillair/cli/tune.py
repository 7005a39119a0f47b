"""`stillair tune`."""

from typing import Annotated, Any

from typer import Argument, Option

import stillair
from stillair.cli import options as shared
from stillair.cli.output import note_files, print_json, print_tables


@shared.with_scenario_options
def tune(
    controller: Annotated[str, Argument(metavar="NAME|FILE", help="The controller to tune.")],
    out: Annotated[
        str | None, Option(metavar="FILE.safetensors", help="Save the controller.")
    ] = None,
    budget: Annotated[
        int | None, Option(metavar="N", help="Candidates to try. [default: by its settings]")
    ] = None,
    json: shared.Json = False,
    recipe: shared.Recipe = None,
    rate: shared.Rate = None,
    settings: shared.Set = None,
    threads: shared.Threads = None,
    scenario: shared.ScenarioFile = None,
    **options: Any,
) -> None:
    """Search a controller's settings for a scenario. Those given by --set are held."""
    from stillair.report.tables import headline
    from stillair.report.tuning_tables import tuning_tables

    tuning = stillair.tune(
        controller,
        scenario=scenario,
        out=out,
        budget=budget,
        recipe=recipe,
        rate=rate,
        settings=shared.parse_settings(settings),
        threads=threads,
        **options,
    )
    if json:
        print_json(tuning.to_dict())
    else:
        print_tables(tuning_tables(tuning), headline(tuning.scenario, tuning.vehicle), tuning.notes)
    note_files(out)
