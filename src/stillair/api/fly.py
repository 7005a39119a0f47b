"""`fly`."""

from typing import Any

from stillair.api.common.entrants import (
    ScenarioLike,
    make_entrants,
    read_requests,
    read_scene,
    scene_files,
)
from stillair.api.common.flight_files import write_flight_files
from stillair.api.common.formats import CSV, PAGE, ULOG
from stillair.api.common.options import CONTROL, ControlOptions, with_control
from stillair.api.common.request import ControllerLike
from stillair.base.files import FileName, as_path
from stillair.base.outputs import check_outputs
from stillair.control.controllers.stock.px4.controller import Px4
from stillair.sim.rollout import Rollout
from stillair.studies.flight import Flight, record_flight


@with_control(*CONTROL)
def fly(
    controller: ControllerLike = "dcrl",
    *,
    scenario: ScenarioLike = None,
    out: FileName | None = None,
    report: FileName | None = None,
    overwrite: bool = False,
    control: ControlOptions,
    **options: Any,
) -> Flight:
    """Fly one controller once. `options` are a scenario's settings, and override its file.

    `out` names a CSV file for every control step, and `report` an HTML page. With the ending
    `.ulg`, `out` is the log that PX4 would have written.
    """
    requests, named = read_requests([controller], control)
    scene, vehicle = read_scene(scenario, options, requests)
    named_as_log = out is not None and as_path(out, "--out").suffix.lower() in ULOG.extensions
    as_log = named_as_log and isinstance(requests[0].law, Px4)
    table, page = check_outputs(
        "fly",
        {"--out": (out, ULOG if as_log else CSV), "--report": (report, PAGE)},
        [*scene_files(scenario, scene), *named],
        overwrite,
    )
    (entrant,) = make_entrants(requests, scene, vehicle, control, control.threads)
    flight = record_flight(entrant, Rollout(entrant.first, scene, vehicle))
    write_flight_files(flight, table, page)
    return flight
