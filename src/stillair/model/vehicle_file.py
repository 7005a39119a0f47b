"""Vehicle files and presets: reading, checking and writing."""

import dataclasses
import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import tomli_w
from pydantic import BeforeValidator, Field

from stillair.base.errors import InputError, suggest
from stillair.base.files import FileName, name_or_file
from stillair.base.foreign_formats import refuse_foreign
from stillair.base.outputs import Output
from stillair.base.schema import STRICT, entry, parse, read_toml
from stillair.base.seal import BLANK_SEAL, seal
from stillair.model import estimates
from stillair.model.flight_evidence import WIDTH, FlightEvidence
from stillair.model.perturbation import ASSUMED_STD
from stillair.model.vehicle import Rotor, Vehicle

PRESETS = Path(__file__).with_name("presets")
DEFAULT_VEHICLE = "quad-665g"
HOVER_HEADROOM = 1.05  # full thrust over hover thrust, for the busiest rotor
MAX_THRUST_TO_WEIGHT = 30
PX4_QUAD_X = ((1, -1, "ccw"), (-1, 1, "ccw"), (1, 1, "cw"), (-1, -1, "cw"))

AnyCase = BeforeValidator(lambda text: text.strip().lower() if isinstance(text, str) else text)
Positive = Annotated[float, Field(gt=0, le=1e6)]
NotNegative = Annotated[float, Field(ge=0, le=1e6)]
Metres = Annotated[float, Field(ge=-5, le=5)]
Factors = Annotated[
    tuple[Annotated[float, Field(ge=1e-3, le=1e3)], ...], Field(min_length=WIDTH, max_length=WIDTH)
]
Source = Annotated[Literal["measured", "log", "given", "assumed", "estimated", "default"], AnyCase]


@dataclass(frozen=True)
class _RotorTable:
    __pydantic_config__ = STRICT
    position: tuple[Metres, Metres, Metres]
    spin: Annotated[Literal["cw", "ccw"], AnyCase]


@dataclass(frozen=True)
class _UncertaintyTable:
    __pydantic_config__ = STRICT
    mass: NotNegative | None = None
    inertia: tuple[NotNegative, NotNegative, NotNegative] | None = None
    max_thrust: NotNegative | None = None
    thrust_scale: float | None = entry(None, ge=0, le=0.5)
    torque_ratio: NotNegative | None = None
    motor_lag: NotNegative | None = None
    delay: NotNegative | None = None
    rotor_drag: tuple[NotNegative, NotNegative, NotNegative] | None = None
    body_drag: tuple[NotNegative, NotNegative, NotNegative] | None = None
    airspeed_moment: float | None = entry(None, ge=0, le=0.3)
    edgewise_lift: float | None = entry(None, ge=0, le=0.2)
    axial_drag: float | None = entry(None, ge=0, le=2)
    unsteady_force: float | None = entry(None, ge=0, le=2)
    unsteady_torque: float | None = entry(None, ge=0, le=0.2)


@dataclass(frozen=True)
class _EvidenceTable:
    __pydantic_config__ = STRICT
    factors: Annotated[tuple[Factors, ...], Field(min_length=1, max_length=1000)]
    shown: tuple[Literal["roll", "pitch", "yaw", "lag"], ...] = ()
    flight: Literal["steady", "oscillating"] = "steady"
    thrust_slope: float = entry(ASSUMED_STD, ge=0, le=1)


@dataclass(frozen=True)
class _VehicleFile:
    __pydantic_config__ = STRICT
    mass: Positive
    max_thrust: Positive
    format: Literal[1, 2] = 1  # 2 may hold evidence
    name: str | None = entry(None, max_length=200)
    notes: str = ""
    arm: float | None = entry(None, ge=0.005, le=5)
    rotor: tuple[_RotorTable, ...] | None = None
    motor_order: Annotated[Literal["listed", "standard"], AnyCase] | None = None
    inertia: tuple[Positive, Positive, Positive] | None = None
    min_thrust: NotNegative | None = None
    torque_ratio: float | None = entry(None, gt=0, le=1)
    motor_lag: float | None = entry(None, ge=0, le=1)
    delay: float | None = entry(None, ge=0, le=0.2)
    rotor_drag: tuple[NotNegative, NotNegative, NotNegative] | None = None
    body_drag: tuple[NotNegative, NotNegative, NotNegative] | None = None
    centre_of_pressure: tuple[Metres, Metres, Metres] | None = None
    thrust_curve: tuple[float, ...] | None = entry(None, min_length=2, max_length=6)
    rotor_radius: float | None = entry(None, ge=0.001, le=3)
    airspeed_moment: float | None = entry(None, ge=0, le=0.3)
    edgewise_lift: float | None = entry(None, ge=0, le=0.2)
    axial_drag: float | None = entry(None, ge=0, le=2)
    drag_growth: float | None = entry(None, ge=0, le=1)
    yaw_lead: float | None = entry(None, ge=0, le=0.5)
    rotor_spread: float | None = entry(None, ge=0, le=0.1)
    unsteady_force: float | None = entry(None, ge=0, le=2)
    unsteady_torque: float | None = entry(None, ge=0, le=0.2)
    battery_sag: float | None = entry(None, ge=0, le=0.4)
    battery_fade: float | None = entry(None, ge=0, le=0.4)
    endurance: float | None = entry(None, ge=60, le=86400)
    leg_height: float | None = entry(None, ge=0.001, le=3)
    stance: float | None = entry(None, ge=0.2, le=2)
    uncertainty: _UncertaintyTable | None = None
    source: dict[str, Source] | None = None
    evidence: _EvidenceTable | None = None


def preset_names() -> list[str]:
    """List the built-in vehicles."""
    return sorted(path.stem for path in PRESETS.glob("*.toml"))


def load_vehicle(vehicle: FileName | Vehicle | Mapping[str, Any] = DEFAULT_VEHICLE) -> Vehicle:
    """Return the preset of that name, or check a vehicle file, its keys, or a changed `Vehicle`."""
    if isinstance(vehicle, Vehicle | Mapping):
        return parse_vehicle(
            vehicle.to_dict() if isinstance(vehicle, Vehicle) else vehicle, "vehicle"
        )
    found = name_or_file(vehicle, preset_names(), "vehicle")
    path = PRESETS / f"{found}.toml" if isinstance(found, str) else found
    refuse_foreign(path, "vehicle")
    return parse_vehicle({"name": path.stem} | read_toml(path), found)


def write_vehicle(vehicle: Vehicle, output: Output) -> None:
    """Write a vehicle file that `load_vehicle` reads back as the same vehicle."""
    keys = {key: value for key, value in vehicle.to_dict().items() if key != "arm"}
    heading = f"# Written by stillair {BLANK_SEAL}.\n"
    heading += "# Once you edit this file, only --overwrite replaces it.\n"
    evidence = _evidence_text(keys.pop("evidence")) if vehicle.evidence else ""
    output.write(seal(heading + tomli_w.dumps(keys) + evidence, output.command))


def _evidence_text(keys: dict[str, Any]) -> str:
    """Put each vehicle on a line, where tomli_w would give one to each number."""
    rows = "".join(f"    {list(row)},\n" for row in keys.pop("factors"))
    return (
        f"\n{tomli_w.dumps({'evidence': keys})}"
        "# The vehicles that agree with the log, as factors on the numbers above:\n"
        "# inertia (three), motor_lag, delay, torque_ratio and yaw_lead.\n"
        f"factors = [\n{rows}]\n"
    )


def parse_vehicle(values: Mapping[str, Any], origin: object) -> Vehicle:
    """Check the keys of a vehicle file, and fill in the rest. Messages name `origin`."""
    file = parse(_VehicleFile, values, origin)
    rotors = _rotors(file, origin)
    idle = file.min_thrust or 0.0
    defaults = {
        "min_thrust": 0.0,
        "delay": 0.0,
        "centre_of_pressure": (0.0, 0.0, 0.0),
        "thrust_curve": (idle, file.max_thrust - idle),
    }
    numbers: dict[str, Any] = {"mass": file.mass, "max_thrust": file.max_thrust, "rotor": rotors}
    source = dict.fromkeys(numbers, "given")
    stated = file.source or {}

    def fill(kind: str, fallbacks: dict[str, Any]) -> None:
        for key, fallback in fallbacks.items():
            given = getattr(file, key)
            numbers[key], source[key] = (fallback, kind) if given is None else (given, "given")

    fill("estimated", estimates.airframe(file.mass, rotors))
    fill("default", defaults)
    fill("estimated", {"rotor_radius": estimates.rotor_radius(rotors)})
    fill("estimated", estimates.propulsion(numbers, stated.get("rotor_drag")))
    fill("estimated", estimates.legs(rotors))
    guessed_moment = stated.get("airspeed_moment") in ("estimated", "assumed")
    if guessed_moment and numbers["centre_of_pressure"][2]:
        numbers["airspeed_moment"] = 0.0  # The centre of pressure was added since.
    for key, kind in stated.items():
        key = "rotor" if key == "arm" else key
        if key not in source:
            raise InputError(f"{origin}: source.{key}: unknown key; {suggest(key, source)}")
        if source[key] == "given":
            source[key] = kind
    spreads = dataclasses.asdict(file.uncertainty or _UncertaintyTable())
    vehicle = Vehicle(
        **numbers,
        uncertainty={key: spread for key, spread in spreads.items() if spread is not None},
        name=file.name or "unnamed",
        source=source,
        notes=file.notes,
        motor_order=file.motor_order,
        evidence=FlightEvidence(**vars(file.evidence)) if file.evidence else None,
    )
    if file.arm is not None and not math.isclose(file.arm, vehicle.arm, rel_tol=0.01):
        raise InputError(f"{origin}: arm and the [[rotor]] list disagree; give only one of them")
    if problem := _steering_problem(vehicle) or _thrust_problem(vehicle) or _scale_problem(vehicle):
        raise InputError(f"{origin}: {problem}")
    return vehicle


def _rotors(file: _VehicleFile, origin: object) -> tuple[Rotor, ...]:
    if file.rotor is not None:
        if not 4 <= len(file.rotor) <= 8:
            raise InputError(f"{origin}: rotor: list 4 to 8 rotors, not {len(file.rotor)}")
        return tuple(Rotor(rotor.position, rotor.spin) for rotor in file.rotor)
    if file.arm is None:
        raise InputError(f"{origin}: the geometry is required: give arm, or a [[rotor]] list")
    side = file.arm / math.sqrt(2)
    return tuple(Rotor((x * side, y * side, 0.0), spin) for x, y, spin in PX4_QUAD_X)


def _steering_problem(vehicle: Vehicle) -> str | None:
    if len({rotor.spin for rotor in vehicle.rotor}) == 1:
        return "the rotors all spin one way, so nothing can hold the heading; mix cw and ccw"
    scale = np.array([1, vehicle.arm, vehicle.arm, vehicle.torque_ratio])
    if vehicle.arm < 0.005 or np.linalg.cond(vehicle.mixer / scale[:, np.newaxis]) > 50:
        return (
            "these rotors cannot control roll, pitch and yaw separately; check their positions "
            "and spins (on a quad, rotors across a diagonal spin the same way)"
        )
    if vehicle.hover_thrust.min() <= 0:
        return "the rotors cannot balance the vehicle; positions count from the centre of mass"
    return None


def _thrust_problem(vehicle: Vehicle) -> str | None:
    lift = f"{len(vehicle.rotor)} rotors of {vehicle.max_thrust:g} N and {vehicle.mass:g} kg"
    if vehicle.hover_thrust.max() * HOVER_HEADROOM > vehicle.max_thrust:
        return (
            f"too little thrust to hover: with {lift}, hovering takes "
            f"{vehicle.hover_thrust.max():.3g} N from one rotor, and steering 5% more. "
            "mass is in kilograms, not grams; max_thrust is in newtons per rotor"
        )
    if vehicle.thrust_to_weight > MAX_THRUST_TO_WEIGHT:
        return (
            f"{lift} give a thrust-to-weight ratio of {vehicle.thrust_to_weight:.0f}, above the "
            f"limit of {MAX_THRUST_TO_WEIGHT}; max_thrust is in newtons per rotor, not grams"
        )
    if vehicle.min_thrust * HOVER_HEADROOM > vehicle.hover_thrust.min():
        return f"min_thrust must be below the hover thrust of {vehicle.hover_thrust.min():.3g} N"
    full = sum(vehicle.thrust_curve)
    if full < 0.95 * vehicle.max_thrust:
        return f"thrust_curve gives {full:.3g} N at full command, less than max_thrust"
    # A curve may fall below zero at the low signals that an autopilot never sends in flight.
    if np.polyval(vehicle.thrust_curve[::-1], np.linspace(0.25, 1, 16)).min() < -0.05 * full:
        return "thrust_curve is negative between commands of 0 and 1; list it in rising powers"
    return None


def _scale_problem(vehicle: Vehicle) -> str | None:
    """Catch numbers in the wrong unit, which no multirotor of this mass and size could have."""
    relative = np.array(vehicle.inertia) / (vehicle.mass * vehicle.arm**2)
    if relative.min() < 0.005 or relative.max() > 20:
        return (
            f"inertia {list(vehicle.inertia)} does not fit {vehicle.mass:g} kg and an arm of "
            f"{vehicle.arm:.3g} m; inertia is in kg m^2 and lengths are in metres"
        )
    if max(vehicle.inertia) > 0.6 * sum(vehicle.inertia):  # A flat plate has a half.
        return f"inertia {list(vehicle.inertia)} is impossible: one exceeds the sum of the others"
    if vehicle.rotor_radius > vehicle.arm and vehicle.source["rotor_radius"] != "estimated":
        return (
            f"rotor_radius is longer than the arm of {vehicle.arm:.3g} m; "
            "give half of a propeller's diameter, in metres"
        )
    for key in ("mass", "inertia", "max_thrust"):
        if np.any(np.greater_equal(vehicle.uncertainty.get(key, 0), getattr(vehicle, key))):
            return f"uncertainty.{key} is not below {key} itself; give it in the same unit"
    for key, limit in (("rotor_drag", 20), ("body_drag", 2)):
        if max(getattr(vehicle, key)) > limit * vehicle.mass:
            if vehicle.source[key] == "estimated":
                return f"an arm of {vehicle.arm:.3g} m does not fit {vehicle.mass:g} kg; use metres"
            return f"{key} is above the limit of {limit} times the mass in kg; check its unit"
    return None
