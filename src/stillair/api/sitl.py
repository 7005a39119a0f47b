"""`sitl`."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from stillair.api.common.entrants import ScenarioLike, read_scene, scene_files
from stillair.api.common.flight_files import write_flight_files
from stillair.api.common.formats import CSV, PAGE
from stillair.api.common.request import one_of
from stillair.base.errors import InputError
from stillair.base.files import FileName, as_path
from stillair.base.outputs import Format, check_outputs
from stillair.base.parameter_file import read_parameters
from stillair.base.schema import STRICT, entry, parse
from stillair.studies.flight import Flight

# No log says that it was simulated for us, so none is replaced without `overwrite`.
LOGS = {
    "px4": Format("a ULog file", (".ulg", ".ulog"), lambda _: ()),
    "arducopter": Format("a DataFlash log", (".bin",), lambda _: ()),
}


@dataclass(frozen=True)
class _Options:
    __pydantic_config__ = STRICT
    settings: Mapping[str, float] | None = None
    rate: int | None = None
    listen: str = entry("127.0.0.1", min_length=1, max_length=253)
    instance: int = entry(0, ge=0, le=250)
    wait: float = entry(120.0, gt=0, le=86400)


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
    name = one_of(autopilot, LOGS, "autopilot")
    given = {"settings": settings, "rate": rate, "listen": listen}
    checked = parse(_Options, given | {"instance": instance, "wait": wait})
    # These imports are late because they need pymavlink, which is an extra.
    from stillair.links.sitl.arducopter import ArduCopter
    from stillair.links.sitl.autopilot import Address
    from stillair.links.sitl.flight import fly_real
    from stillair.links.sitl.plan import Plan
    from stillair.links.sitl.px4 import Px4
    from stillair.links.sitl.start import Start

    kind = Px4 if name == "px4" else ArduCopter
    start = Start.of(launch, Address(checked.listen, checked.instance), checked.wait, bool(log))
    if module and kind is not Px4:
        raise InputError("--module: is for PX4; nothing is exported for ArduCopter")
    if log and not start.bare_program(name):
        raise InputError(
            f"--log: needs --launch with only the path of the program `{name}`. An autopilot "
            "that is started otherwise keeps its log where it always does"
        )
    loaded = read_parameters(as_path(params, "--params")) if params else None
    if loaded and loaded.autopilot not in (None, name):
        raise InputError(f"--params: {params} is for {loaded.autopilot}, not for {name}")
    asked = options.get("sensors")
    scene, vehicle = read_scene({"sensors": "rtk"} if scenario is None else scenario, options, [])
    if not (asked or scene.has_estimator):
        scene = replace(scene, sensors="rtk")
    chosen = {key.strip().upper(): value for key, value in (checked.settings or {}).items()}
    plan = Plan.of(kind, scene, vehicle, loaded.values if loaded else {}, chosen, checked.rate)
    table, page, kept = check_outputs(
        "sitl",
        {"--out": (out, CSV), "--report": (report, PAGE), "--log": (log, LOGS[name])},
        [*scene_files(scenario, scene), params, *filter(None, start.words)],
        overwrite,
    )
    flight = fly_real(plan, start, module, kept)
    write_flight_files(flight, table, page)
    return flight
