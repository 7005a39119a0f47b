"""`tune`."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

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
from stillair.api.common.outdoors import stated_settings
from stillair.api.common.request import ControllerLike, Request
from stillair.api.common.workers import ClusterLike, open_workers
from stillair.api.identify import identify
from stillair.base.errors import InputError, JobError
from stillair.base.files import FileName, as_path
from stillair.base.outputs import check_outputs
from stillair.base.schema import STRICT, entry, parse
from stillair.control.controller_file import write_controller
from stillair.control.controllers.stock.twin import Twin
from stillair.control.registry import CONTROLLERS
from stillair.exports.parameters import ParameterOutputs
from stillair.model.vehicle import Vehicle
from stillair.sim.setup import check_length, physics_rate
from stillair.studies.tuning.search import POPULATION, Tuning, run_tuning
from stillair.studies.tuning.space import check_tunable
from stillair.studies.tuning.stock.gains import twin_of
from stillair.studies.tuning.stock.result import ParameterTuning
from stillair.studies.tuning.stock.study import tune_parameters


@dataclass(frozen=True)
class Effort:
    """The number of candidates that the user allows, for `parse` to check."""

    __pydantic_config__ = STRICT
    budget: int | None = entry(None, ge=POPULATION, le=1_000_000)


def _review_log(name: str, identified: Vehicle | None) -> list[str]:
    """Stop where `advise` would, if the vehicle is `identified` from this log. Else return notes.

    A log that holds no position, as of a sweep, is no cause.
    """
    from stillair.advice.obstacles import DISAGREES, NO_SETPOINT, obstacles_in
    from stillair.logs.diagnose.observation import observe_log
    from stillair.logs.readers.reading import read_log
    from stillair.logs.replay.result import replay_log

    log = read_log(name)
    found = [x for x in obstacles_in(observe_log(log, None)) if x is not NO_SETPOINT]
    with suppress(InputError):  # Not every log can be flown again.
        if identified and not found and replay_log(log, identified, {}).agrees is False:
            found.append(DISAGREES)
    for each in found:
        if identified or each.kind == "retuned":  # The undo file would hold the wrong gains.
            raise JobError(f"{name}: no gains are tuned, because {each.reason}. {each.remedy}")
    return [f"Do not fly these gains yet, because {x.reason}. {x.remedy}" for x in found]


def _tune_autopilot(
    request: Request,
    scenario: ScenarioLike,
    options: dict[str, Any],
    control: ControlOptions,
    budget: int | None,
    out: FileName | None,
    overwrite: bool,
) -> ParameterTuning:
    identified = None
    if request.label not in CONTROLLERS and "vehicle" not in stated_settings(scenario, options):
        if not request.is_log:
            raise InputError(
                f"--vehicle: is needed, as {request.label} says nothing of mass, inertia or "
                "thrust; make a vehicle file with `stillair identify LOG --out VEHICLE.toml`"
            )
        options["vehicle"] = identified = identify(request.label).vehicle
    scene, vehicle = read_scene(scenario, options, [request])
    inputs, files, saved = [*scene_files(scenario, scene), request.label], None, None
    if out is not None and as_path(out, "--out").suffix.lower() == CONTROLLER.extensions[0]:
        (saved,) = check_outputs("tune", {"--out": (out, CONTROLLER)}, inputs, overwrite)
    elif out is not None:
        files = ParameterOutputs.checked("tune", out, inputs, overwrite)
    (start,) = configure_all([request], vehicle, control, scene.physics)
    check_length(scene, physics_rate([start.rate]))
    faults = _review_log(request.label, identified) if request.is_log else []
    held = request.translated(control.settings)
    tuning = tune_parameters(start, scene, workers=control.threads, held=held, budget=budget)
    tuning = replace(tuning, faults=faults)
    if saved:
        write_controller(tuning.controller, saved)
    if not files:
        return tuning
    origin = f"For {vehicle.name}, on top of the parameters of {Path(request.label).name}."
    comments = [origin, tuning.margin_text, *tuning.notes]
    return replace(tuning, files=files.write(twin_of(start), tuning.changes, vehicle, comments))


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
    effort, held = parse(Effort, {"budget": budget}), control.settings or {}
    request = read_request(controller, control)
    if isinstance(request.law, Twin) and not request.finished:
        if cluster is not None:
            raise InputError("--cluster: an autopilot is tuned in seconds on one machine")
        return _tune_autopilot(request, scenario, options, control, effort.budget, out, overwrite)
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
