"""`advise`."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from stillair.api.common.autopilots import flown_twin
from stillair.api.common.entrants import ScenarioLike, read_scene
from stillair.api.common.formats import PAGE
from stillair.api.common.options import ControlOptions, with_control
from stillair.api.common.outdoors import (
    TURBULENCE,
    logged_sensors,
    read_outdoor_scene,
    stated_settings,
    wind_of,
)
from stillair.api.common.request import Request
from stillair.api.identify import Size, identify_logs
from stillair.api.tune import Effort
from stillair.base.errors import InputError
from stillair.base.files import FileName
from stillair.base.outputs import Output, check_outputs
from stillair.base.progress import note
from stillair.base.schema import parse
from stillair.control.ready import ReadyController
from stillair.exports.parameters import ParameterOutputs, blank
from stillair.model.vehicle import Vehicle
from stillair.model.vehicle_file import load_vehicle
from stillair.scenario.schema import Scenario
from stillair.studies.entrant import Entrant
from stillair.studies.limits.plan import Plan
from stillair.studies.limits.wind import LoggedWind, wind_limits
from stillair.studies.tuning.stock.gains import twin_of
from stillair.studies.tuning.stock.gusts import USUAL_WIND
from stillair.studies.tuning.stock.study import tune_parameters

if TYPE_CHECKING:  # The readers and SciPy load at first use, so that flying stays quick.
    from stillair.advice.result import Advice
    from stillair.logs.flight_log import FlightLog

ADVISED = "advised parameters"
STRONGEST_TUNED = 10  # m/s; in more, the tilt limit and not the gains would decide the error


def _scenes(
    scenario: ScenarioLike,
    options: Mapping[str, Any],
    log: "FlightLog",
    vehicle: Vehicle,
    logged: LoggedWind,
) -> tuple[Scenario, Plan]:
    """Return the flight to tune for, and the plan of the wind limit."""
    stated, sensors = stated_settings(scenario, options), logged_sensors(log)
    usual: dict[str, Any] = {"sensors": sensors}
    if not stated.keys() & {"wind", "wind_file"}:
        usual["wind"] = min(max(USUAL_WIND, round(logged.mean_m_s or 0)), STRONGEST_TUNED)
        usual["turbulence"] = TURBULENCE
    own = {**options, "vehicle": vehicle}
    tuned_for, _ = read_scene(
        scenario, own | {k: x for k, x in usual.items() if k not in stated}, []
    )
    swept = own | {"wind": 0, "wind_file": None, "wind_columns": None, "wind_start": None}
    return tuned_for, Plan.for_autopilot(*read_outdoor_scene(scenario, swept, [], sensors))


def _reviewed(log: "FlightLog", size: Size, like: Vehicle | None) -> tuple["Advice", LoggedWind]:
    """Find the faults, and the vehicle with its autopilot if the log shows them."""
    from stillair.advice import obstacles
    from stillair.advice.result import Advice
    from stillair.logs.diagnose.observation import observe_log

    def without_model(obstacle: obstacles.Obstacle) -> tuple[Advice, LoggedWind]:
        seen = observe_log(log, None)
        faults = [x for x in obstacles.obstacles_in(seen) if x is not obstacles.NO_SETPOINT]
        return Advice(seen, [*faults, obstacle]), wind_of(log, None)

    try:
        twin = flown_twin(log)
    except InputError:
        return without_model(obstacles.NO_AUTOPILOT)
    try:
        found = identify_logs([log], size.mass, size.arm, like)
    except InputError as error:
        if not str(error).startswith(blames_log := f"{log.path}: "):
            raise
        return without_model(obstacles.no_vehicle(str(error).removeprefix(blames_log)))
    seen = observe_log(log, found.vehicle)
    flown = Request(log.path.name, twin).configure(found.vehicle, None, {})
    return Advice(seen, obstacles.obstacles_in(seen), flown), wind_of(log, found.drag)


def _replayed(advice: "Advice", flown: ReadyController) -> "Advice":
    """Check the model against the log."""
    from stillair.advice.obstacles import DISAGREES, NO_SETPOINT, no_replay
    from stillair.logs.replay.result import replay_log

    log = advice.observation.log
    note("Flying the log again")
    try:
        replay = replay_log(log, flown.vehicle, {})
    except InputError as error:
        return advice.stopped_by(no_replay(str(error).removeprefix(f"{log.path}: ")))
    advice = replace(advice, replay=replay)
    if replay.logged_rmse_m is None and NO_SETPOINT not in advice.obstacles:
        advice = advice.stopped_by(NO_SETPOINT)  # Its holds were too short to fly again.
    return advice.stopped_by(DISAGREES) if replay.agrees is False else advice


def _tuned(
    advice: "Advice",
    flown: ReadyController,
    scene: Scenario,
    budget: int | None,
    threads: int | None,
) -> "Advice":
    """Search for gains, and fly the log once more on those."""
    from stillair.advice.obstacles import WORSE_IN_REPLAY
    from stillair.logs.replay.result import replay_log

    note("Searching for better gains")
    tuning = tune_parameters(flown, scene, None, threads, budget=budget)
    if not tuning.improved:
        return replace(advice, tuning=tuning)
    replay = replay_log(advice.observation.log, flown.vehicle, {ADVISED: tuning.controller})
    before, after = (each.rmse_m for each in replay.results)
    if before is not None and (after is None or after > before):
        return advice.stopped_by(WORSE_IN_REPLAY)
    return replace(advice, tuning=tuning, replay=replay)


def _limited(
    advice: "Advice", flown: ReadyController, plan: Plan, logged: LoggedWind, threads: int | None
) -> "Advice":
    """Find the wind limit on the parameters that flew, and on any advised ones."""
    from stillair.advice.result import WindLimits

    note("Finding the wind limit")
    entrants = [Entrant("present parameters", [flown])]
    if advice.tuning and advice.changes:
        entrants.append(Entrant(ADVISED, [advice.tuning.controller]))
    found = wind_limits(entrants, plan, threads)
    return replace(advice, limits=WindLimits(plan, logged, found[0], found[-1]))


def _write_parameters(advice: "Advice", files: ParameterOutputs) -> dict[str, Path]:
    """Write the advice. Without any, only make sure that no earlier advice passes for it."""
    if advice.tuning:
        origin = f"Advised from {advice.observation.log.path.name}."
        tuning = advice.tuning
        return files.write(twin_of(tuning.start), tuning.changes, tuning.vehicle, [origin])
    blank(files.tuned)
    blank(files.drag)
    return {}


@with_control("threads")
def advise(
    log: FileName,
    *,
    mass: float | None = None,
    arm: float | None = None,
    scenario: ScenarioLike = None,
    out: FileName | None = None,
    report: FileName | None = None,
    wind_limit: bool = True,
    budget: int | None = None,
    overwrite: bool = False,
    control: ControlOptions,
    **options: Any,
) -> "Advice":
    """From a PX4 or ArduCopter log: the drone's faults, better gains, and its wind limit.

    `mass` is in kg and `arm` in m. `options` are a scenario's settings, whose `vehicle` only fills
    in what the log lacks. `out` names a parameter file, and `report` an HTML page. The
    search tries at most `budget` sets of gains.
    """
    from stillair.logs.readers.reading import read_log
    from stillair.logs.samples import require

    def outputs(inputs: list[object]) -> tuple[ParameterOutputs | None, Output | None]:
        (page,) = check_outputs("advise", {"--report": (report, PAGE)}, inputs, overwrite)
        if out is None:
            return None, page
        return ParameterOutputs.checked("advise", out, [*inputs, report], overwrite), page

    size, effort = parse(Size, {"mass": mass, "arm": arm}), parse(Effort, {"budget": budget})
    like = options.pop("vehicle", None)
    inputs = [log, like, scenario, *options.values()]
    files, page = outputs(inputs)
    flight = read_log(log)
    require(flight, "advise")
    note("Fitting a model to the log")
    advice, logged = _reviewed(flight, size, None if like is None else load_vehicle(like))
    if flown := advice.flown:
        scene, plan = _scenes(scenario, options, flight, flown.vehicle, logged)
        outputs([*inputs, *scene.files.names])  # A scenario file may name more.
        advice = _replayed(advice, flown)
        if not advice.obstacles:
            advice = _tuned(advice, flown, scene, effort.budget, control.threads)
        if wind_limit and advice.trusts_model:
            advice = _limited(advice, flown, plan, logged, control.threads)
    if files:
        advice = replace(advice, files=_write_parameters(advice, files))
    if page:
        from stillair.report.pages.advice import write_advice_page

        write_advice_page(advice, page)
    return advice
