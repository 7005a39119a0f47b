"""`export`."""

import re
from dataclasses import replace
from typing import TYPE_CHECKING

from stillair.api.common.entrants import VehicleLike, for_own_vehicle, read_request
from stillair.api.common.options import CONTROL, ControlOptions, with_control
from stillair.api.common.request import ControllerLike, one_of
from stillair.base.errors import InputError
from stillair.base.files import FileName
from stillair.exports.targets.registry import TARGETS, find_target
from stillair.model.plants.registry import PLANTS
from stillair.model.vehicle_file import load_vehicle
from stillair.scenario.groups import SENSORS
from stillair.scenario.schema import Scenario

if TYPE_CHECKING:  # The exporter and jinja2 load at first use, so that flying stays quick.
    from stillair.exports.boards import Board
    from stillair.exports.export import Export
    from stillair.exports.targets.contract import Target

TAKEN_PREFIXES = r"math|float|double|size|time|wchar|u?int\d*"  # by the C library's files and types


def _check_prefix(prefix: object, target: "Target") -> None:
    from stillair.exports.targets.c import DEFAULT_PREFIX

    if not isinstance(prefix, str) or not re.fullmatch(r"[a-z][a-z0-9_]{0,30}", prefix):
        raise InputError(
            "--prefix: should be up to 31 small letters, digits and underscores, starting with a "
            f"letter, not {prefix!r:.80}"
        )
    if re.fullmatch(TAKEN_PREFIXES, prefix):
        raise InputError(f"--prefix: '{prefix}' would clash with the C library")
    if not target.takes_prefix and prefix != DEFAULT_PREFIX:
        raise InputError("--prefix: needs --target c; an autopilot's glue serves one controller")


def _find_board(name: str | None, target: "Target") -> "Board | None":
    from stillair.exports.boards import BOARDS

    name = target.default_board if name is None else one_of(name, BOARDS, "--board")
    if name and name not in target.boards:
        raise InputError(f"--board: {name} does not run the {target.name} firmware")
    return BOARDS[name] if name else None


@with_control(*CONTROL)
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
    control: ControlOptions,
    seed: int | None = None,
) -> "Export":
    """Write a controller into the folder `out` as checked firmware: "c", "crazyflie" or "px4".

    A failed check, or a controller too big or slow for the `board`, raises `JobError` and writes
    nothing. `prefix` starts every public name and both file names of plain C. The flight checks
    use `sensors`: by default "crazyflie" for that target, and otherwise "gps". They fly on
    `physics`, as does any training: "full" by default, or "basic".
    """
    from stillair.exports.export import export_controller
    from stillair.exports.folder import check_folder

    made_for = find_target(one_of(target, TARGETS, "--target"))
    _check_prefix(prefix, made_for)
    limits = _find_board(board, made_for)
    real_sensors = [name for name in SENSORS if name != "ideal"]
    sensors = one_of(sensors or made_for.default_sensors, real_sensors, "--sensors")
    physics = one_of(physics or Scenario.physics, PLANTS, "--physics")
    request = read_request(controller, control).training_on(physics)
    if vehicle is None:
        vehicle = request.finished.vehicle if request.finished else made_for.default_vehicle
    described = load_vehicle(vehicle)
    made_for.motor_order(described)  # Refuse a misfit before any training.
    limited = made_for.within_limits(described)
    folder = check_folder(out, made_for.name, [controller, vehicle, *request.files], overwrite)
    folder.check(made_for.file_names(prefix))
    ready = for_own_vehicle(request, described if request.finished else limited, control, seed)
    ready = replace(ready, vehicle=made_for.within_limits(ready.vehicle))
    if described.motor_order:  # A finished controller has the same numbers, but maybe not this.
        ready = replace(ready, vehicle=replace(ready.vehicle, motor_order=described.motor_order))
    return export_controller(
        ready, folder, made_for, limits, prefix, sensors, physics, control.threads
    )
