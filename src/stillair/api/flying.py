"""`fly` and `compare`."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from stillair.api.request import MAX_RUNS, ControllerLike, Options, Request
from stillair.base.errors import InputError
from stillair.base.files import FileName, check_outputs
from stillair.base.schema import parse
from stillair.control.contract import Controller, Settings
from stillair.control.ready import ReadyController
from stillair.model.vehicle import Vehicle
from stillair.model.vehicle_file import load_vehicle
from stillair.sim.rollout import Rollout
from stillair.sim.scenario import Scenario, load_scenario
from stillair.sim.setup import check_length, physics_rate
from stillair.studies.comparison import Comparison, run_comparison
from stillair.studies.entrant import Entrant
from stillair.studies.flight import Flight, record_flight

MAX_CONTROLLERS = 50


def _scene(
    file: FileName | None, options: dict[str, Any], requests: Sequence[Request]
) -> tuple[Scenario, Vehicle]:
    """Read the scenario and the vehicle that truly flies."""
    given = options.pop("vehicle", None)
    scenario = load_scenario(file, options)
    named = given or scenario.vehicle
    own = [request.finished.vehicle for request in requests if request.finished]
    if named is None and any(vehicle != own[0] for vehicle in own):
        raise InputError("--vehicle: is needed, as these controllers were made for different ones")
    vehicle = load_vehicle(named or own[0]) if named or own else load_vehicle()
    label = os.fspath(named) if isinstance(named, str | os.PathLike) else vehicle.name
    return replace(scenario, vehicle=label), vehicle


def _entrants(
    requests: Sequence[Request],
    scene: Scenario,
    vehicle: Vehicle,
    options: Options,
    settings: Settings | None,
) -> list[Entrant]:
    drafts = [request.draft(vehicle, options.rate, settings) for request in requests]
    check_length(scene, physics_rate(draft.rate for draft in drafts))
    entrants = []
    for request, draft in zip(requests, drafts, strict=True):
        seeds = range(options.train_seeds if request.needs_training else 1)
        copies = [request.complete(draft, seed, options.threads) for seed in seeds]
        entrants.append(Entrant(request.label, copies))
    return entrants


def fly(
    controller: ControllerLike = "dcrl",
    *,
    scenario: FileName | None = None,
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
    checked = parse(Options, {"recipe": recipe, "rate": rate, "threads": threads})
    requests = [Request.of(controller, checked.recipe)]
    scene, vehicle = _scene(scenario, options, requests)
    check_outputs({"--out": out, "--report": report}, [scenario, scene.vehicle, controller])
    (entrant,) = _entrants(requests, scene, vehicle, checked, settings)
    flight = record_flight(entrant, Rollout(entrant.first, scene, vehicle))
    # These imports are late because a plain flight needs neither polars nor plotly.
    if out is not None:
        from stillair.report.csv_files import write_flight

        write_flight(flight, Path(out))
    if report is not None:
        from stillair.report.page import write_flight_page

        write_flight_page(flight, Path(report))
    return flight


def _requests(controllers: Sequence[ControllerLike], recipe: str | None) -> list[Request]:
    if not 1 <= len(controllers) <= MAX_CONTROLLERS:
        raise InputError(f"--controllers: name from 1 to {MAX_CONTROLLERS}, not {len(controllers)}")
    requests = [Request.of(controller, recipe) for controller in controllers]
    labels = [request.label for request in requests]
    for i, request in enumerate(requests):
        if earlier := labels[:i].count(request.label):
            if all(isinstance(controller, str | os.PathLike) for controller in controllers):
                raise InputError(f"--controllers: '{request.label}' is named twice")
            requests[i] = replace(request, label=f"{request.label} ({earlier + 1})")
    return requests


def compare(
    controllers: Sequence[ControllerLike] | ControllerLike = ("se3", "rl", "dcrl"),
    *,
    scenario: FileName | None = None,
    runs: int = 100,
    train_seeds: int = 1,
    out: FileName | None = None,
    report: FileName | None = None,
    recipe: str | None = None,
    rate: int | None = None,
    threads: int | None = None,
    **options: Any,
) -> Comparison:
    """Fly each controller through the same `runs` winds. `options` are as for `fly`.

    A learned controller flies them all for each of `train_seeds` trainings. `out` names a CSV file
    for every run, and `report` an HTML page.
    """
    counts = {"runs": runs, "train_seeds": train_seeds, "threads": threads}
    checked = parse(Options, {"recipe": recipe, "rate": rate, **counts})
    if checked.runs * checked.train_seeds > MAX_RUNS:
        raise InputError(f"--runs: times --train-seeds, it should be at most {MAX_RUNS}")
    if isinstance(controllers, str):
        controllers = [name.strip() for name in controllers.split(",") if name.strip()]
    elif isinstance(controllers, os.PathLike | Controller | ReadyController):
        controllers = [controllers]
    requests = _requests(controllers, checked.recipe)
    scene, vehicle = _scene(scenario, options, requests)
    check_outputs({"--out": out, "--report": report}, [scenario, scene.vehicle, *controllers])
    entrants = _entrants(requests, scene, vehicle, checked, None)
    keep_flights = report is not None
    result = run_comparison(entrants, scene, vehicle, checked.runs, checked.threads, keep_flights)
    if out is not None:
        from stillair.report.csv_files import write_runs

        write_runs(result, Path(out))
    if report is not None:
        from stillair.report.page import write_comparison_page

        write_comparison_page(result, Path(report))
    return result
