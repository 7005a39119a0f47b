"""`fly` and `compare`."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from stillair.api.request import MAX_RUNS, ControllerLike, Options, Request
from stillair.api.workers import ClusterLike, open_workers
from stillair.base.chunks import Workers, local_threads
from stillair.base.errors import InputError
from stillair.base.files import FileName, check_outputs
from stillair.base.schema import parse
from stillair.control.contract import Settings
from stillair.control.ready import ReadyController
from stillair.learn.training import train_ahead
from stillair.model.vehicle import Vehicle
from stillair.model.vehicle_file import load_vehicle
from stillair.sim.rollout import Rollout
from stillair.sim.scenario import Scenario, load_scenario
from stillair.sim.setup import check_length, physics_rate
from stillair.studies.comparison import Comparison, run_comparison
from stillair.studies.entrant import Entrant
from stillair.studies.flight import Flight, record_flight

ScenarioLike = FileName | Scenario | Mapping[str, Any] | None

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


def make_entrants(
    requests: Sequence[Request],
    scene: Scenario,
    vehicle: Vehicle,
    options: Options,
    workers: Workers,
) -> list[Entrant]:
    """Check the options against every controller, and only then train those that need it."""
    drafts = [request.draft(vehicle, options.rate, None) for request in requests]
    # A setting goes to the controllers that have it. One that none has is the first one's error.
    settings = options.settings or {}
    unknown = settings.keys() - {name for draft in drafts for name in draft.settings}
    for i, request in enumerate(requests):
        own = {
            name: x for name, x in settings.items() if name in drafts[i].settings or name in unknown
        }
        drafts[i] = request.draft(vehicle, options.rate, own)
    check_length(scene, physics_rate(draft.rate for draft in drafts))
    return enter(list(zip(requests, drafts, strict=True)), options.train_seeds, workers)


def enter(
    pairs: Sequence[tuple[Request, ReadyController]], seeds: int, workers: Workers
) -> list[Entrant]:
    """Complete each request's draft. A cluster runs all the trainings side by side."""
    train_ahead([draft for request, draft in pairs if request.needs_training], seeds, workers)
    return [request.entrant(draft, seeds, local_threads(workers)) for request, draft in pairs]


def fly(
    controller: ControllerLike = "dcrl",
    *,
    scenario: ScenarioLike = None,
    out: FileName | None = None,
    report: FileName | None = None,
    recipe: str | None = None,
    rate: int | None = None,
    settings: Settings | None = None,
    threads: int | None = None,
    **options: Any,
) -> Flight:
    """Fly one controller once. `options` are a scenario's settings, and override its file.

    `out` names a CSV file for every control step, and `report` an HTML page.
    """
    checked = parse(
        Options, {"recipe": recipe, "rate": rate, "settings": settings, "threads": threads}
    )
    requests, named = read_requests([controller], checked.recipe)
    scene, vehicle = read_scene(scenario, options, requests)
    table, page = check_outputs(
        {"--out": out, "--report": report},
        [scenario, scene.vehicle, *scene.files.names, *named],
    )
    (entrant,) = make_entrants(requests, scene, vehicle, checked, checked.threads)
    flight = record_flight(entrant, Rollout(entrant.first, scene, vehicle))
    # These imports are late because a plain flight needs neither polars nor plotly.
    if table:
        from stillair.report.csv_files import write_flight

        write_flight(flight, table)
    if page:
        from stillair.report.page import write_flight_page

        write_flight_page(flight, page)
    return flight


def read_requests(
    given: Sequence[ControllerLike] | ControllerLike, recipe: str | None
) -> tuple[list[Request], list[object]]:
    """Read the value of `--controllers`. Return also all that may name one of their files."""
    if isinstance(given, str):
        given = [name.strip() for name in given.split(",") if name.strip()]
    controllers = list(given) if isinstance(given, Iterable) else [given]
    if not 1 <= len(controllers) <= MAX_CONTROLLERS:
        raise InputError(f"--controllers: name from 1 to {MAX_CONTROLLERS}, not {len(controllers)}")
    requests = [Request.of(controller, recipe) for controller in controllers]
    labels = [request.label for request in requests]
    for i, request in enumerate(requests):
        if earlier := labels[:i].count(request.label):
            if all(isinstance(controller, str | os.PathLike) for controller in controllers):
                raise InputError(f"--controllers: '{request.label}' is named twice")
            requests[i] = replace(request, label=f"{request.label} ({earlier + 1})")
    return requests, [*controllers, *(file for request in requests for file in request.files)]


def compare(
    controllers: Sequence[ControllerLike] | ControllerLike = ("se3", "rl", "dcrl"),
    *,
    scenario: ScenarioLike = None,
    runs: int = 100,
    train_seeds: int = 1,
    out: FileName | None = None,
    report: FileName | None = None,
    recipe: str | None = None,
    rate: int | None = None,
    settings: Settings | None = None,
    threads: int | None = None,
    cluster: ClusterLike = None,
    **options: Any,
) -> Comparison:
    """Fly each controller through the same `runs` winds. `options` are as for `fly`.

    A learned controller flies them all for each of `train_seeds` trainings. `out` names a CSV file
    for every run, and `report` an HTML page. `cluster` is a Dask scheduler's address, or a client.
    """
    counts = {"runs": runs, "train_seeds": train_seeds, "threads": threads}
    checked = parse(Options, {"recipe": recipe, "rate": rate, "settings": settings, **counts})
    if checked.runs * checked.train_seeds > MAX_RUNS:
        raise InputError(f"--runs: times --train-seeds, it should be at most {MAX_RUNS}")
    requests, named = read_requests(controllers, checked.recipe)
    scene, vehicle = read_scene(scenario, options, requests)
    table, page = check_outputs(
        {"--out": out, "--report": report},
        [scenario, scene.vehicle, *scene.files.names, *named],
    )
    with open_workers(checked.threads, cluster) as workers:
        entrants = make_entrants(requests, scene, vehicle, checked, workers)
        result = run_comparison(entrants, scene, vehicle, checked.runs, workers, page is not None)
    if table:
        from stillair.report.csv_files import write_runs

        write_runs(result, table)
    if page:
        from stillair.report.page import write_comparison_page

        write_comparison_page(result, page)
    return result
