"""`stillair tune`."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from stillair.api.common.options import CONTROL
from stillair.cli.common.command import Printout, command
from stillair.cli.common.options import WRITES

if TYPE_CHECKING:
    from stillair.studies.tuning.search import Tuning
    from stillair.studies.tuning.stock.result import ParameterTuning

BESIDE = {
    "undo": "undoes the change",
    "drag": "holds the measured drag, for the estimator",
    "drag_undo": "undoes that",
}
NOT_READ = (
    "Some of the earlier values are factory defaults, since you gave no others. If your drone has "
    "its own, save them first, and tune from that file."
)


@command(
    *CONTROL,
    "cluster",
    "scenario",
    seed="Fixes the search and its winds. [default: 0]",
)
def tune(
    tuning: "Tuning | ParameterTuning",
    controller: Annotated[
        str,
        Argument(
            metavar="NAME|FILE", help="A controller, or an autopilot's log or parameter file."
        ),
    ],
    out: Annotated[
        str | None,
        Option(
            metavar="FILE",
            help="Write a controller file (.safetensors) or, for an autopilot, a parameter file "
            "(.params or .param) with a file that undoes it.",
        ),
        WRITES,
    ] = None,
    budget: Annotated[
        int | None,
        Option(
            metavar="N",
            help="Candidates that the tuning tries. [default: 128 for each setting, at most 1600, "
            "and fewer for NMPC; 130 for an autopilot]",
        ),
    ] = None,
) -> Printout:
    """Search a controller's settings for a scenario. Those given by --set are held."""
    from stillair.report.tables.common import headline
    from stillair.report.tables.tuning import parameter_tables, tuning_tables
    from stillair.studies.tuning.search import Tuning
    from stillair.studies.tuning.stock.gains import twin_of

    title = headline(tuning.scenario, tuning.vehicle)
    if isinstance(tuning, Tuning):
        return title, tuning_tables(tuning), tuning.notes
    files = [f"{tuning.files[key]} {use}." for key, use in BESIDE.items() if key in tuning.files]
    if (
        "undo" in tuning.files
        and tuning.changes.keys() - twin_of(tuning.start).setup.parameters.keys()
    ):
        files.append(NOT_READ)
    notes = [tuning.margin_text, *tuning.notes, tuning.next_flight, " ".join(files)]
    return title, parameter_tables(tuning), filter(None, notes)
