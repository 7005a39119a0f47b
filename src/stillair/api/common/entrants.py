"""From the controllers and the scenario that a user names to the entrants of a study."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from stillair.api.common.autopilots import read_inner_loops
from stillair.api.common.options import ControlOptions
from stillair.api.common.request import ControllerLike, Counts, Request, moved_to
from stillair.base.chunks import Workers, local_threads
from stillair.base.errors import InputError
from stillair.base.files import FileName
from stillair.base.schema import parse
from stillair.control.controllers.stock.twin import Twin
from stillair.control.ready import ReadyController
from stillair.learn.training import train_ahead
from stillair.model.vehicle import Vehicle
from stillair.model.vehicle_file import DEFAULT_VEHICLE, load_vehicle
from stillair.scenario.file import load_scenario
from stillair.scenario.schema import Scenario
from stillair.sim.setup import check_length, physics_rate
from stillair.studies.entrant import Entrant

VehicleLike = FileName | Vehicle
ScenarioLike = FileName | Scenario | Mapping[str, Any] | None

USUAL_CONTROLLERS = ("se3", "rl", "dcrl")
MAX_CONTROLLERS = 50


def read_scene(
    file: ScenarioLike, options: dict[str, Any], requests: Sequence[Request]
) -> tuple[Scenario, Vehicle]:
    """Read the scenario and the vehicle that truly flies."""
    given = options.pop("vehicle", None)
    own = [request.finished.vehicle for request in requests if request.finished]

    def find_vehicle(in_scenario: str | None) -> Vehicle:
        named = in_scenario if given is None else given
        if named is None and any(vehicle != own[0] for vehicle in own):
            raise InputError(
                "--vehicle: is needed, as these controllers were made for different ones"
            )
        return load_vehicle(*own[:1]) if named is None else load_vehicle(named)

    scenario = load_scenario(file, options, find_vehicle)
    vehicle = find_vehicle(scenario.vehicle)
    named = scenario.vehicle if given is None else given
    label = os.fspath(named) if isinstance(named, str | os.PathLike) else vehicle.name
    return replace(scenario, vehicle=label), vehicle


def scene_files(file: ScenarioLike, scene: Scenario) -> list[object]:
    """List all that may name one of a scenario's files, which no output may replace."""
    return [file, scene.vehicle, *scene.files.names]


def configure_all(
    requests: Sequence[Request], vehicle: Vehicle, control: ControlOptions, physics: str
) -> list[ReadyController]:
    """Check the options against every controller. Any training is to be on that `physics`."""
    requests = [request.training_on(physics) for request in requests]
    controllers = [request.configure(vehicle, control.rate, None) for request in requests]
    _check_autopilot(controllers, control)
    # A setting goes to the controllers that have it. One that none has is the first one's error.
    settings = control.settings or {}
    known = [
        {name for name in settings if request.translated({name: 0}).keys() <= ready.settings.keys()}
        for request, ready in zip(requests, controllers, strict=True)
    ]
    unknown = settings.keys() - set().union(*known)
    for i, request in enumerate(requests):
        own = {name: x for name, x in settings.items() if name in known[i] | unknown}
        controllers[i] = request.configure(vehicle, control.rate, own)
    return controllers


def make_entrants(
    requests: Sequence[Request],
    scene: Scenario,
    vehicle: Vehicle,
    control: ControlOptions,
    workers: Workers,
    seeds: int = 1,
) -> list[Entrant]:
    """Check all the input, and only then train the controllers that need it."""
    controllers = configure_all(requests, vehicle, control, scene.physics)
    if scene.filter_settings and all(isinstance(ready.law, Twin) for ready in controllers):
        raise InputError(
            f"--{scene.filter_settings[0].replace('_', '-')}: a stock autopilot filters its own "
            "IMU. Change its parameters with --set"
        )
    check_length(scene, physics_rate(ready.rate for ready in controllers))
    return enter(list(zip(requests, controllers, strict=True)), seeds, workers)


def for_own_vehicle(
    request: Request, vehicle: VehicleLike | None, control: ControlOptions, seed: int | None = None
) -> ReadyController:
    """Make a controller ready. A finished one is refused on a vehicle that is not its own."""
    seed = parse(Counts, {"seed": seed}).seed
    finished = request.finished
    usual = finished.vehicle if finished else DEFAULT_VEHICLE
    chosen = load_vehicle(usual if vehicle is None else vehicle)
    if finished and (own := moved_to(chosen, finished).vehicle) != chosen:
        raise InputError(
            f"{request.label} was made for {own.name}, whose numbers differ from {chosen.name}'s; "
            "only fly, compare and limits may put a controller on another vehicle"
        )
    ready = request.configure(chosen, control.rate, control.settings)
    _check_autopilot([ready], control)
    if request.finished and seed not in (None, ready.seed):
        raise InputError(f"--seed: {request.label} is finished; its seed was {ready.seed}")
    return request.complete(ready, seed or 0, control.threads)


def enter(
    pairs: Sequence[tuple[Request, ReadyController]], seeds: int, workers: Workers
) -> list[Entrant]:
    """Complete each request's controller. A cluster runs all the trainings side by side."""
    train_ahead([ready for request, ready in pairs if request.needs_training], seeds, workers)
    return [request.entrant(ready, seeds, local_threads(workers)) for request, ready in pairs]


def read_request(controller: ControllerLike, control: ControlOptions) -> Request:
    """Read the value of `--controller`."""
    return read_requests([controller], control)[0][0]


def _check_autopilot(controllers: Iterable[ReadyController], control: ControlOptions) -> None:
    if control.autopilot is not None and all(ready.command == "rotors" for ready in controllers):
        raise InputError(
            "--autopilot: needs --command rates or acceleration. To fly the autopilot's own "
            "controller, name it as the controller"
        )


def read_requests(
    given: Sequence[ControllerLike] | ControllerLike, control: ControlOptions
) -> tuple[list[Request], list[object]]:
    """Read the value of `--controllers`. Return also all that may name one of their files."""
    if isinstance(given, str):
        given = [name.strip() for name in given.split(",") if name.strip()]
    controllers = list(given) if isinstance(given, Iterable) else [given]
    if not 1 <= len(controllers) <= MAX_CONTROLLERS:
        raise InputError(f"--controllers: name from 1 to {MAX_CONTROLLERS}, not {len(controllers)}")
    requests = [Request.of(each, control.recipe).sending(control.command) for each in controllers]
    if control.autopilot is not None:
        inner = read_inner_loops(control.autopilot)
        requests = [request.above(inner, control.autopilot) for request in requests]
    labels = [request.label for request in requests]
    for i, request in enumerate(requests):
        if earlier := labels[:i].count(request.label):
            if all(isinstance(controller, str | os.PathLike) for controller in controllers):
                raise InputError(f"--controllers: '{request.label}' is named twice")
            requests[i] = replace(request, label=f"{request.label} ({earlier + 1})")
    return requests, [*controllers, *(file for request in requests for file in request.files)]
