"""`tune`."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from stillair.api.common.autopilots import names_autopilot
from stillair.api.common.entrants import (
    ScenarioLike,
    configure_all,
    enter,
    read_request,
    read_scene,
    scene_files,
)
from stillair.api.common.formats import CONTROLLER
from stillair.api.common.options import CONTROL, ControlOptions, with_control
from stillair.api.common.request import ControllerLike, Request
from stillair.api.common.workers import ClusterLike, open_workers
from stillair.base.errors import InputError
from stillair.base.files import FileName, as_path
from stillair.base.parameter_file import is_parameter_file
from stillair.control.controllers.stock.twin import Twin
from stillair.exports.parameters import ParameterOutputs
from stillair.studies.tuning.stock.result import ParameterTuning
from stillair.studies.tuning.stock.study import tune_parameters
from stillair.api.identify import identify
from stillair.scenario.schema import Scenario
from stillair.model.vehicle import Vehicle
from stillair.base.outputs import check_outputs
from stillair.base.schema import STRICT, entry, parse
from stillair.control.controller_file import write_controller
from stillair.sim.setup import check_length, physics_rate
from stillair.studies.tuning.search import POPULATION, Tuning, run_tuning
from stillair.studies.tuning.space import check_tunable


@dataclass(frozen=True)
class _Effort:
    __pydantic_config__ = STRICT
    budget: int | None = entry(None, ge=POPULATION, le=1_000_000)


@with_control(*CONTROL)
def tune(
    controller: ControllerLike,
    *,
    scenario: ScenarioLike = None,
    out: FileName | None = None,
    overwrite: bool = False,
    budget: int | None = None,
    control: ControlOptions,
    cluster: ClusterLike = None,
    **options: Any,
) -> Tuning | ParameterTuning:
    """Search a controller's settings for a scenario, trying at most `budget` candidates.

    `settings` are held at the given values, and `options` are as for `fly`. The result's
    `controller` works wherever one is named, and is saved to `out`. For a stock autopilot, `out`
    names a parameter file, and the result's `changes` list what it holds.
    """
    effort, held = parse(_Effort, {"budget": budget}), control.settings or {}
    request = read_request(controller, control)
    if isinstance(request.law, Twin) and not request.finished:
        return _tune_autopilot(request, scenario, options, control, effort, out, overwrite)
    scene, vehicle = read_scene(scenario, options, [request])
    (file,) = check_outputs(
        "tune",
        {"--out": (out, CONTROLLER)},
        [*scene_files(scenario, scene), controller, *request.files],
        overwrite,
    )
    (ready,) = configure_all([request], vehicle, control, scene.physics)
    if ready.vehicle != vehicle:
        raise InputError(
            f"--vehicle: {request.label} was made for {ready.vehicle.name}, whose numbers differ; "
            f"tune {request.law.name} by name for another vehicle"
        )
    check_length(scene, physics_rate([ready.rate]))
    check_tunable(ready, held)
    with open_workers(control.threads, cluster) as workers:
        (entrant,) = enter([(request, ready)], 1, workers)
        tuning = run_tuning(entrant.first, held, scene, effort.budget, workers)
    if file:
        write_controller(tuning.controller, file)
    return tuning
