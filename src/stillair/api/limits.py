"""`limits`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from stillair.api.common.entrants import (
    USUAL_CONTROLLERS,
    ScenarioLike,
    make_entrants,
    read_requests,
    scene_files,
)
from stillair.api.common.formats import PAGE
from stillair.api.common.options import CONTROL, ControlOptions, with_control
from stillair.api.common.outdoors import read_outdoor_scene, stated_settings, wind_of
from stillair.api.common.request import ControllerLike
from stillair.api.common.workers import ClusterLike, open_workers
from stillair.api.identify import identify
from stillair.base.errors import InputError
from stillair.base.files import FileName
from stillair.base.outputs import check_outputs
from stillair.base.schema import STRICT, entry, parse
from stillair.control.controllers.stock.twin import Twin
from stillair.model.vehicle import Vehicle
from stillair.scenario.schema import Scenario
from stillair.studies.limits.plan import MAX_WIND, RELIABILITY, WIND_STEP, Plan
from stillair.studies.limits.rule import CONFIDENCE, default_max_error, default_runs, fewest_runs
from stillair.studies.limits.study import Limits, run_limits
from stillair.studies.limits.wind import LoggedWind


@dataclass(frozen=True)
class _Demands:
    __pydantic_config__ = STRICT
    max_error: float | None = entry(gt=0, le=1e4)
    reliability: float = entry(ge=0.5, le=0.9999)
    runs: int | None = entry(ge=1, le=100_000)
    uncertainty: float = entry(ge=0, le=3)
    wind_step: float = entry(ge=0.05, le=20)
    max_wind: float = entry(gt=0, le=100)


def _plan(
    scene: Scenario, vehicle: Vehicle, any_side: bool, demands: _Demands, stock: bool
) -> Plan:
    reliability = demands.reliability
    runs = demands.runs or default_runs(reliability)
    max_error = demands.max_error or default_max_error(scene, reliability, stock)
    if demands.max_error and max_error > scene.crash_distance:
        raise InputError(
            f"--max-error: is past the crash distance of {scene.crash_distance:g} m; "
            "raise --crash-distance"
        )
    chosen: dict[str, Any] = {"runs": runs, "max_error": min(max_error, scene.crash_distance)}
    plan = Plan(scene, vehicle, any_side=any_side, **vars(demands) | chosen)
    if plan.rule.allowed_failures < 0:
        raise InputError(
            f"--runs: it takes {fewest_runs(reliability)} to show {100 * reliability:g}% with "
            f"{CONFIDENCE:.0%} confidence; for a quicker look, lower --reliability"
        )
    return plan


def _logged_winds(logs: Sequence[str], vehicle: Vehicle) -> dict[str, LoggedWind]:
    if not logs:
        return {}
    from stillair.logs.identify.drag import fit_drag  # Late: these bring in SciPy.
    from stillair.logs.readers.reading import read_log

    read = {name: read_log(name) for name in logs}
    return {name: wind_of(log, fit_drag([log], vehicle)) for name, log in read.items()}


@with_control(*CONTROL)
def limits(
    controllers: Sequence[ControllerLike] | ControllerLike = USUAL_CONTROLLERS,
    *,
    scenario: ScenarioLike = None,
    max_error: float | None = None,
    reliability: float = RELIABILITY,
    runs: int | None = None,
    uncertainty: float = 1.0,
    wind_step: float = WIND_STEP,
    max_wind: float = MAX_WIND,
    report: FileName | None = None,
    overwrite: bool = False,
    control: ControlOptions,
    cluster: ClusterLike = None,
    **options: Any,
) -> Limits:
    """Find the most wind, delay and payload at which each controller stays within `max_error` [m].

    It must do so in the share `reliability` of flights, each on a vehicle drawn from its
    uncertainty times `uncertainty`. `options` are as for `fly`, but default to gps sensors and to
    turbulence of 0.2 from any side. Delays and payloads are flown in the scenario's `wind`.
    Without a `vehicle`, that of the first log among the `controllers` flies.
    """
    demands = parse(
        _Demands,
        {"max_error": max_error, "reliability": reliability, "runs": runs}
        | {"uncertainty": uncertainty, "wind_step": wind_step, "max_wind": max_wind},
    )
    requests, named = read_requests(controllers, control)
    logs = [request.label for request in requests if request.is_log]
    if logs and "vehicle" not in stated_settings(scenario, options):
        options["vehicle"] = identify(logs[0]).vehicle
    scene, vehicle, any_side = read_outdoor_scene(scenario, options, requests)
    stock = any(isinstance(request.law, Twin) for request in requests)
    plan = _plan(scene, vehicle, any_side, demands, stock)
    (page,) = check_outputs(
        "limits", {"--report": (report, PAGE)}, [*scene_files(scenario, scene), *named], overwrite
    )
    with open_workers(control.threads, cluster) as workers:
        entrants = make_entrants(requests, scene, vehicle, control, workers)
        result = run_limits(entrants, plan, _logged_winds(logs, vehicle), workers)
    if page:
        from stillair.report.pages.limits import write_limits_page

        write_limits_page(result, page)
    return result
