"""`replay`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from stillair.api.common.entrants import VehicleLike, configure_all, enter, read_requests
from stillair.api.common.formats import PAGE
from stillair.api.common.options import CONTROL, ControlOptions, with_control
from stillair.api.common.request import ControllerLike, Request
from stillair.api.identify import identify_logs
from stillair.base.errors import InputError
from stillair.base.files import FileName
from stillair.base.outputs import check_outputs
from stillair.model.vehicle_file import load_vehicle

if TYPE_CHECKING:  # The readers and SciPy load at first use, so that flying stays quick.
    from stillair.logs.replay.result import Replay

CHANGED = "with --set"


@with_control(*CONTROL)
def replay(
    log: FileName,
    *,
    vehicle: VehicleLike | None = None,
    controllers: Sequence[ControllerLike] | ControllerLike | None = None,
    report: FileName | None = None,
    overwrite: bool = False,
    control: ControlOptions,
) -> "Replay":
    """Fly a log's setpoints again in the disturbances that it met, and say if the model agrees.

    Without a `vehicle`, it is identified from the log. The log's own autopilot flies first, and
    then each of `controllers`. Without those, `settings` change a second copy of the log's own.
    """
    from stillair.api.common.autopilots import flown_twin
    from stillair.logs.readers.reading import read_log
    from stillair.logs.replay.result import replay_log, require_replayable

    given = None if vehicle is None else load_vehicle(vehicle)
    requests, named = ([], []) if controllers is None else read_requests(controllers, control)
    (page,) = check_outputs(
        "replay", {"--report": (report, PAGE)}, [log, vehicle, *named], overwrite
    )
    flight = read_log(log)
    require_replayable(flight)
    if given and len(given.rotor) != flight.rotors:
        raise InputError(
            f"--vehicle: {given.name} has {len(given.rotor)} rotors, but the log {flight.rotors}"
        )
    if not requests and control.settings:
        twin = flown_twin(flight)
        requests = [Request(f"{twin.name} {CHANGED}", twin)]
    elif not requests and (control.recipe or control.command or control.rate):
        raise InputError("--controllers: is needed for --recipe, --command and --rate to act on")
    flown = given or identify_logs([flight], None, None).vehicle
    pairs = list(zip(requests, configure_all(requests, flown, control, "full"), strict=True))
    others = {entrant.label: entrant.first for entrant in enter(pairs, 1, control.threads)}
    result = replay_log(flight, flown, others)
    if page:
        from stillair.report.pages.replay import write_replay_page

        write_replay_page(result, page)
    return result
