# Made from api/ by `python tests/reference.py`. Do not edit.

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, overload

from stillair.advice.result import Advice
from stillair.api.common.entrants import ScenarioLike, VehicleLike
from stillair.api.common.request import ControllerLike
from stillair.api.common.workers import ClusterLike
from stillair.api.compare import Controllers
from stillair.api.identify import Columns
from stillair.base.errors import InputError as InputError
from stillair.base.errors import JobError as JobError
from stillair.base.files import FileName
from stillair.control.ready import ReadyController
from stillair.exports.export import Export
from stillair.logs.diagnose.observation import Observation
from stillair.logs.flight_log import FlightLog
from stillair.logs.identify.identification import Identification
from stillair.logs.replay.result import Replay
from stillair.model.vehicle import Vehicle
from stillair.model.wind.recorded import RecordedWind
from stillair.scenario.planned_path import PlannedPath
from stillair.sim.pilot import Pilot
from stillair.studies.comparison import Comparison
from stillair.studies.flight import Flight
from stillair.studies.limits.study import Limits
from stillair.studies.reproduction.result import Reproduction
from stillair.studies.scoreboard.board import Scoreboard
from stillair.studies.tuning.search import Tuning
from stillair.studies.tuning.stock.result import ParameterTuning

__version__: str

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
    threads: int | None = None,
    **options: Any,
) -> Advice:
    """From a PX4 or ArduCopter log: the drone's faults, better gains, and its wind limit.

    `mass` is in kg and `arm` in m. `options` are a scenario's settings, whose `vehicle` only fills
    in what the log lacks. `out` names a parameter file, and `report` an HTML page. The
    search tries at most `budget` sets of gains.
    """

@overload
def compare(controllers: Controllers = None, *, suite: None = None, **options: Any) -> Comparison:
    """Fly each controller through the same `runs` winds. `options` are as for `fly`.

    A learned controller flies them all for each of `train_seeds` trainings. `out` names a CSV file
    for every run, and `report` an HTML page. `cluster` is a Dask scheduler's address, or a client.

    The default is 100 runs of `se3`, `rl` and `dcrl`. A `suite`, by name or file, sets the
    scenarios, the runs and a tuning `budget` instead, and by default takes every controller.
    """

@overload
def compare(controllers: Controllers = None, *, suite: FileName, **options: Any) -> Scoreboard:
    """Fly each controller through the same `runs` winds. `options` are as for `fly`.

    A learned controller flies them all for each of `train_seeds` trainings. `out` names a CSV file
    for every run, and `report` an HTML page. `cluster` is a Dask scheduler's address, or a client.

    The default is 100 runs of `se3`, `rl` and `dcrl`. A `suite`, by name or file, sets the
    scenarios, the runs and a tuning `budget` instead, and by default takes every controller.
    """

def export(
    controller: ControllerLike = "dcrl",
    *,
    out: FileName,
    target: str = "c",
    vehicle: VehicleLike | None = None,
    board: str | None = None,
    prefix: str = "stillair",
    sensors: str | None = None,
    physics: str | None = None,
    overwrite: bool = False,
    recipe: str | None = None,
    command: str | None = None,
    autopilot: str | Path | None = None,
    rate: int | None = None,
    settings: Mapping[str, float] | None = None,
    threads: int | None = None,
    seed: int | None = None,
) -> Export:
    """Write a controller into the folder `out` as checked firmware: "c", "crazyflie" or "px4".

    A failed check, or a controller too big or slow for the `board`, raises `JobError` and writes
    nothing. `prefix` starts every public name and both file names of plain C. The flight checks
    use `sensors`: by default "crazyflie" for that target, and otherwise "gps". They fly on
    `physics`, as does any training: "full" by default, or "basic".
    """

def fly(
    controller: ControllerLike = "dcrl",
    *,
    scenario: ScenarioLike = None,
    out: FileName | None = None,
    report: FileName | None = None,
    overwrite: bool = False,
    recipe: str | None = None,
    command: str | None = None,
    autopilot: str | Path | None = None,
    rate: int | None = None,
    settings: Mapping[str, float] | None = None,
    threads: int | None = None,
    **options: Any,
) -> Flight:
    """Fly one controller once. `options` are a scenario's settings, and override its file.

    `out` names a CSV file for every control step, and `report` an HTML page. With the ending
    `.ulg`, `out` is the log that PX4 would have written.
    """

def identify(
    log: FileName | Sequence[FileName],
    *,
    mass: float | None = None,
    arm: float | None = None,
    like: VehicleLike | None = None,
    columns: Columns = None,
    out: FileName | None = None,
    pid_out: FileName | None = None,
    report: FileName | None = None,
    overwrite: bool = False,
) -> Identification:
    """Fit a vehicle to a flight log, or to a list of logs of that one vehicle.

    `mass` is in kg, `arm` in m, and `like` fills in the rest. `columns` maps those of a CSV log.
    `out` names a vehicle file, `pid_out` a controller file for the gains that a PX4 flew with in
    the first log, and `report` an HTML page.
    """

def limits(
    controllers: Sequence[ControllerLike] | ControllerLike = ...,
    *,
    scenario: ScenarioLike = None,
    max_error: float | None = None,
    reliability: float = ...,
    runs: int | None = None,
    uncertainty: float = 1.0,
    wind_step: float = ...,
    max_wind: float = ...,
    report: FileName | None = None,
    overwrite: bool = False,
    recipe: str | None = None,
    command: str | None = None,
    autopilot: str | Path | None = None,
    rate: int | None = None,
    settings: Mapping[str, float] | None = None,
    threads: int | None = None,
    cluster: ClusterLike = None,
    **options: Any,
) -> Limits:
    """Find the most wind, delay and payload at which each controller stays within `max_error` [m].

    It must do so in the share `reliability` of flights, each on a vehicle drawn from its
    uncertainty times `uncertainty`. `options` are as for `fly`, but default to gps sensors and to
    turbulence of 0.2 from any side. Delays and payloads are flown in the scenario's `wind`.
    Without a `vehicle`, that of the first log among the `controllers` flies.
    """

def load_controller(
    controller: ControllerLike = "dcrl",
    vehicle: VehicleLike | None = None,
    rate: int | None = None,
    *,
    recipe: str | None = None,
    command: str | None = None,
    autopilot: str | Path | None = None,
    settings: Mapping[str, float] | None = None,
    seed: int | None = None,
) -> Pilot:
    """Return a controller to step from Python, at `rate` [Hz].

    `controller` is a name, a controller file or one's own, such as "my_file.py:MyController". A
    learned one is trained on first use, from `seed`.
    """

def load_vehicle(vehicle: FileName | Vehicle | Mapping[str, Any] = ...) -> Vehicle:
    """Return the preset of that name, or check a vehicle file, its keys, or a changed `Vehicle`."""

def observe(
    log: FileName,
    *,
    vehicle: VehicleLike | None = None,
    columns: Columns = None,
    out: FileName | None = None,
    report: FileName | None = None,
    overwrite: bool = False,
) -> Observation:
    """Review a flight log: what is wrong with the vehicle, the wind, and the cause of a drift.

    Without a `vehicle`, it is identified from the log. `out` names a CSV file that `wind` reads.
    """

def replay(
    log: FileName,
    *,
    vehicle: VehicleLike | None = None,
    controllers: Sequence[ControllerLike] | ControllerLike | None = None,
    report: FileName | None = None,
    overwrite: bool = False,
    recipe: str | None = None,
    command: str | None = None,
    autopilot: str | Path | None = None,
    rate: int | None = None,
    settings: Mapping[str, float] | None = None,
    threads: int | None = None,
) -> Replay:
    """Fly a log's setpoints again in the disturbances that it met, and say if the model agrees.

    Without a `vehicle`, it is identified from the log. The log's own autopilot flies first, and
    then each of `controllers`. Without those, `settings` change a second copy of the log's own.
    """

def reproduce(
    paper: str,
    *,
    seeds: int = 1,
    recipe: str | None = None,
    threads: int | None = None,
    report: FileName | None = None,
    overwrite: bool = False,
    cluster: ClusterLike = None,
) -> Reproduction:
    """Run the experiments of the "dcrl" or "malstm" paper, on `seeds` trainings of each controller.

    Each training is cached as it ends, so an interrupted reproduction keeps those. With
    `cluster`, the trainings run there side by side.
    """

def show(
    kind: str,
    name: FileName,
    *,
    vehicle: VehicleLike | None = None,
    recipe: str | None = None,
    command: str | None = None,
    autopilot: str | Path | None = None,
    rate: int | None = None,
    speed: float | None = None,
    time_scale: float | None = None,
    path_columns: str | Mapping[str, str | int] | None = None,
    home_height: float | None = None,
    ground: str | None = None,
    wind_columns: str | Mapping[str, str | int] | None = None,
    columns: Columns = None,
) -> Vehicle | ReadyController | PlannedPath | RecordedWind | FlightLog:
    """Return the "vehicle", "controller", "path", "wind" or "log" of that name or file, as used.

    A path is timed for `vehicle`, and checked against it. `path_columns` and `wind_columns` name
    a table's columns as in a scenario. `columns` maps those of a CSV log. With a `ground`, a
    mission is shown with its take-off and landing.
    """

def sitl(
    autopilot: str,
    *,
    launch: FileName | list[str] | None = None,
    params: FileName | None = None,
    settings: Mapping[str, float] | None = None,
    module: bool = False,
    scenario: ScenarioLike = None,
    out: FileName | None = None,
    report: FileName | None = None,
    log: FileName | None = None,
    overwrite: bool = False,
    rate: int | None = None,
    listen: str = "127.0.0.1",
    instance: int = 0,
    wait: float = 120.0,
    **options: Any,
) -> Flight:
    """Fly a scenario once in the real code of "px4" or "arducopter", and score it as `fly` does.

    It runs `launch`, or else waits `wait` seconds for an autopilot that you start. `params` names a
    parameter file, which `settings` override. `module` hands over to an exported PX4 module, and
    `log` names a file for the autopilot's own log. `options` are a scenario's settings.
    """

def train(
    controller: ControllerLike = "dcrl",
    *,
    vehicle: VehicleLike | None = None,
    physics: str | None = None,
    seed: int = 0,
    out: FileName | None = None,
    overwrite: bool = False,
    recipe: str | None = None,
    command: str | None = None,
    autopilot: str | Path | None = None,
    rate: int | None = None,
    settings: Mapping[str, float] | None = None,
    threads: int | None = None,
) -> ReadyController:
    """Train a learned controller, or take the same training from the cache, and save it to `out`.

    It trains on "full" `physics` unless that is "basic", as a paper's recipe always is. The result
    works wherever a controller is named. A failed check raises `JobError`.
    """

def tune(
    controller: ControllerLike,
    *,
    scenario: ScenarioLike = None,
    out: FileName | None = None,
    overwrite: bool = False,
    budget: int | None = None,
    recipe: str | None = None,
    command: str | None = None,
    autopilot: str | Path | None = None,
    rate: int | None = None,
    settings: Mapping[str, float] | None = None,
    threads: int | None = None,
    cluster: ClusterLike = None,
    **options: Any,
) -> Tuning | ParameterTuning:
    """Search a controller's settings for a scenario, trying at most `budget` candidates.

    `settings` are held at the given values, and `options` are as for `fly`. The result's
    `controller` works wherever one is named, and is saved to `out`. For a stock autopilot, `out`
    names a parameter file, and the result's `changes` list what it holds.
    """
