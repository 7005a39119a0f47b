"""`identify`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from stillair.api.common.entrants import VehicleLike
from stillair.api.common.formats import CONTROLLER, PAGE, VEHICLE
from stillair.api.common.request import Request
from stillair.base.errors import InputError
from stillair.base.files import FileName
from stillair.base.outputs import check_outputs
from stillair.base.schema import STRICT, entry, parse
from stillair.control.controller_file import write_controller
from stillair.control.ready import ReadyController
from stillair.model.vehicle import Vehicle
from stillair.model.vehicle_file import load_vehicle, write_vehicle

if TYPE_CHECKING:  # The readers and SciPy load at first use, so that flying stays quick.
    from stillair.logs.flight_log import FlightLog
    from stillair.logs.identify.identification import Identification

Columns = FileName | Mapping[str, Any] | None

MOST_LOGS = 20
PX4_RATE = 500  # Hz, near that of its rate loop


@dataclass(frozen=True)
class Size:
    """The mass [kg] and the arm [m] that the user gave, for `parse` to check."""

    __pydantic_config__ = STRICT
    mass: float | None = entry(None, ge=0.005, le=200)
    arm: float | None = entry(None, ge=0.01, le=3)


def _flown_pid(found: "Identification") -> tuple[ReadyController, list[str]]:
    from stillair.logs.identify.px4_gains import flown_settings

    request, flown = Request.of("pid", None), flown_settings(found)
    ranges = request.law.settings(found.vehicle, PX4_RATE)
    settings = {name: min(max(x, ranges[name].low), ranges[name].high) for name, x in flown.items()}
    notes = [
        "pid with these gains is not PX4: it lacks PX4's limits, filters and thrust model. To fly "
        "as PX4 does, name the log itself as the controller."
    ]
    if clipped := [name for name in flown if settings[name] != flown[name]]:
        notes.append(f"These flown gains were clipped to pid's ranges: {', '.join(clipped)}.")
    if found.vehicle.source["inertia"] != "log":
        notes.append("The flown rate gains rest on the assumed inertia and lag, so they are rough.")
    return request.configure(found.vehicle, PX4_RATE, settings), notes


def identify_logs(
    logs: Sequence["FlightLog"], mass: float | None, arm: float | None, like: Vehicle | None = None
) -> "Identification":
    """Fit a vehicle to logs that were read. A stock autopilot's also give it its evidence."""
    from stillair.logs.evidence.narrowing import narrowed
    from stillair.logs.identify.identification import identify_vehicle

    return narrowed(identify_vehicle(logs, mass, arm, like))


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
) -> "Identification":
    """Fit a vehicle to a flight log, or to a list of logs of that one vehicle.

    `mass` is in kg, `arm` in m, and `like` fills in the rest. `columns` maps those of a CSV log.
    `out` names a vehicle file, `pid_out` a controller file for the gains that a PX4 flew with in
    the first log, and `report` an HTML page.
    """
    from stillair.logs.readers.reading import read_log

    names = [log] if isinstance(log, str | bytes) or not isinstance(log, Sequence) else list(log)
    if not 1 <= len(names) <= MOST_LOGS:
        raise InputError(f"log: give 1 to {MOST_LOGS} logs of one vehicle, not {len(names)}")
    size = parse(Size, {"mass": mass, "arm": arm})
    similar = None if like is None else load_vehicle(like)
    outputs = {
        "--out": (out, VEHICLE),
        "--pid-out": (pid_out, CONTROLLER),
        "--report": (report, PAGE),
    }
    vehicle_file, pid_file, page = check_outputs(
        "identify", outputs, [*names, like, columns], overwrite
    )
    logs = [read_log(name, columns) for name in names]
    found = identify_logs(logs, size.mass, size.arm, similar)
    if pid_file:
        pid, notes = _flown_pid(found)
        found = replace(found, notes=found.notes + notes)
        write_controller(pid, pid_file)
    if vehicle_file:
        write_vehicle(found.vehicle, vehicle_file)
    if page:
        from stillair.report.pages.identification import write_identification_page

        write_identification_page(found, page)
    return found
