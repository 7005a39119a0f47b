"""`stillair tune`."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import stillair
from stillair.cli.options import run_command, with_shared_options
from stillair.cli.output import print_tables

if TYPE_CHECKING:
    from stillair.studies.tuning.search import Tuning


def _show(tuning: "Tuning") -> None:
    from stillair.report.tables import headline
    from stillair.report.tuning_tables import tuning_tables

    print_tables(tuning_tables(tuning), headline(tuning.scenario, tuning.vehicle), tuning.notes)


@with_shared_options(without=("report",))
def tune(
    controller: Annotated[str, Argument(metavar="NAME|FILE", help="The controller to tune.")],
    out: Annotated[
        str | None, Option(metavar="FILE.safetensors", help="Save the controller.")
    ] = None,
    budget: Annotated[
        int | None, Option(metavar="N", help="Candidates to try. [default: by its settings]")
    ] = None,
    **options: Any,
) -> None:
    """Search a controller's settings for a scenario. Those given by --set are held."""
    run_command(stillair.tune, _show, controller=controller, out=out, budget=budget, **options)
