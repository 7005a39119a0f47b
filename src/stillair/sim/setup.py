"""From a scenario to the numbers and tables that a kernel reads."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from stillair.base.chunks import split
from stillair.base.errors import InputError
from stillair.estimation.crazyflie_filter import PREDICTION_RATE
from stillair.kernel import Target, blank, pack
from stillair.model import motors
from stillair.model.dynamics import Mismatch
from stillair.model.effects.contract import Site
from stillair.model.effects.ground import SURFACES, Footing
from stillair.model.effects.pulses import DRAW_PERIOD, Pulses
from stillair.model.plants.registry import PLANTS
from stillair.model.sensors.aids import CrazyflieMocap
from stillair.model.sensors.imu import Vibration
from stillair.model.vehicle import Vehicle
from stillair.model.wind.free_stream import USUAL_HEIGHT, Wind, gust_shape, passages, prepare_wind
from stillair.scenario.effects import chosen_effects
from stillair.scenario.groups import MismatchSettings, WindSettings
from stillair.scenario.reference import reference_at
from stillair.scenario.schema import Files, Scenario
from stillair.scenario.sensors import chosen_aid, chosen_filters, chosen_slow_errors
from stillair.sim.ground_handling import LANDING_TIME, stages
from stillair.sim.structure import Conditions, FlightStructure

PHYSICS_RATE = 500  # Hz, at least
MAX_PHYSICS_RATE = 5000  # Hz
MAX_TICKS = 4_000_000  # in one flight
LEVEL_PATH = 0.01  # m; a path that stays below this z has no heights of its own


def physics_rate(control_rates: Iterable[int]) -> int:
    """Choose the lowest rate [Hz], from 500 up, in whose ticks every controller's period fits."""
    rates = sorted(set(control_rates))
    common = math.lcm(*rates)
    if common > MAX_PHYSICS_RATE:
        raise InputError(
            f"controllers at {rates} Hz share no physics rate up to {MAX_PHYSICS_RATE} Hz. "
            "One that flies above inner loops counts at their rate. Rates that divide "
            f"{PHYSICS_RATE}, such as 50 and 100, always fit together"
        )
    return common * math.ceil(PHYSICS_RATE / common)


def check_length(scenario: Scenario, rate: int) -> None:
    """Refuse a flight that has too many ticks at a physics `rate` [Hz]."""
    if (scenario.duration + scenario.lead_in_s) * rate > MAX_TICKS:
        longest = MAX_TICKS // rate - scenario.lead_in_s
        raise InputError(f"--duration: at most {longest} s with physics at {rate} Hz")


def _mismatch(s: MismatchSettings, vehicle: Vehicle) -> Mismatch:
    scales = (s.mass_scale, s.inertia_scale, s.thrust_scale, s.lag_scale, s.drag_scale)
    return Mismatch(*scales, s.delay, vehicle.arm * np.array(s.com_offset))


def _as_unsteady(vehicle: Vehicle, share: float) -> Vehicle:
    keys = ("unsteady_force", "unsteady_torque", "rotor_spread", "battery_fade")
    return replace(vehicle, **{key: share * getattr(vehicle, key) for key in keys})


def _free_stream(s: WindSettings, files: Files, tick: float) -> Wind:
    # A recording brings its own mean, which still sets the turbulence's size and pace.
    speed = s.wind + (files.wind.mean_speed_m_s if files.wind else 0.0)
    wind = prepare_wind(speed, s.wind_from, s.turbulence, s.gust, s.height or USUAL_HEIGHT, tick)
    return replace(wind, mean=s.wind)


def _footing(s: Scenario, vehicle: Vehicle) -> Footing | None:
    if s.surface is None:
        return None
    surface = SURFACES[s.surface]
    if s.friction is not None:
        surface = replace(surface, friction=s.friction)
    return Footing.of(vehicle, surface, s.starts_on_ground)


@dataclass(frozen=True)
class FlightSetup:
    """A scenario on a true vehicle, for a controller with a given rate and lookahead."""

    scenario: Scenario
    vehicle: Vehicle
    rate: int  # Hz, of control
    physics_rate: int  # Hz
    lookahead: tuple[float, ...] = (0.0,)
    raw_samples: bool = False  # whether to leave the estimator out, for an autopilot's own

    @property
    def ticks_per_step(self) -> int:
        """Physics ticks in a control period."""
        return self.physics_rate // self.rate

    @property
    def lead_steps(self) -> int:
        """Control steps before time 0."""
        return self.scenario.lead_in_s * self.rate

    @property
    def steps(self) -> int:
        """Control steps in a flight, with its lead-in."""
        return self.lead_steps + math.ceil(self.scenario.duration * self.rate - 1e-6)

    @property
    def first_scored(self) -> int:
        """The first control step that counts in the errors."""
        settling = math.ceil(self.scenario.settle * self.rate - 1e-6)
        return min(self.lead_steps + settling, self.steps - 1)

    @property
    def _between_ticks(self) -> np.ndarray:
        """How far [s] each lookahead time lies past its nearest physics tick."""
        ticks = np.array(self.lookahead) * self.physics_rate
        return (ticks - ticks.round()).round(6) / self.physics_rate

    @property
    def structure(self) -> FlightStructure:
        """What a build depends on."""
        scenario, vehicle = self.scenario, self.vehicle
        return FlightStructure(
            blank(self.conditions),
            tuple(effect for effect, _ in chosen_effects(scenario, vehicle)),
            motors.history_length(vehicle.delay + scenario.delay, 1 / self.rate),
            tuple((self._between_ticks != 0).tolist()),
            scenario.files.wind is not None,
            scenario.physics == "full",
            self.raw_samples,
        )

    @cached_property
    def conditions(self) -> Conditions:
        """The scenario's numbers."""
        s, vehicle, tick = self.scenario, self.vehicle, 1 / self.physics_rate
        pulses = Pulses(s.rotor_pulses * vehicle.max_thrust, s.force_pulses)
        wind = _free_stream(s, s.files, tick)
        return Conditions(
            PLANTS[s.physics].of(_as_unsteady(vehicle, s.unsteady), _mismatch(s, vehicle)),
            vehicle.hover_thrust,
            wind,
            pulses if s.has_pulses else None,
            tuple(effect.prepare(vehicle, chosen) for effect, chosen in chosen_effects(s, vehicle)),
            self._site(wind) if s.effect else None,
            s.noise_level,
            Vibration.of(vehicle, s.vibration, true_speeds=s.physics == "full"),
            chosen_aid(s),
            chosen_filters(s),
            chosen_slow_errors(s),
            tick,
            float(s.lead_in_s),
            np.array(s.start),
            math.radians(s.start_tilt),
            math.radians(s.start_yaw),
            s.crash_distance,
            _footing(s, vehicle),
            s.crash_speed,
        )

    def packed(self, scenario: Scenario, vehicle: Vehicle | None = None) -> np.ndarray:
        """Return the `conditions` of another scenario or vehicle, as one run's row of numbers."""
        return pack(replace(self, scenario=scenario, vehicle=vehicle or self.vehicle).conditions)

    def reference_at(self, times: np.ndarray) -> np.ndarray:
        """Return one packed `Reference` for each time [s]."""
        rows = reference_at(self.scenario, times)
        rows[:, 3:9] *= self.scenario.reference == "full"
        return rows

    def _site(self, wind: Wind) -> Site:
        solid = float(self.scenario.surface is not None)
        return Site(np.r_[wind.heading, 0], wind.speed, self._ground_level, solid)

    @cached_property
    def _ground_level(self) -> float:
        """The z [m] from which the wind's heights count: 0, unless the path never rises."""
        if self.scenario.surface:
            return -self.vehicle.leg_height
        heights = self.reference_at(np.linspace(0, self.scenario.duration, 200))[:, 2]
        return 0.0 if heights.max() > LEVEL_PATH else -(self.scenario.height or USUAL_HEIGHT)

    def _passages_at(self, times: np.ndarray) -> np.ndarray:
        s = self.scenario
        path = replace(self, scenario=replace(s, reference="full")).reference_at(times)
        heights = np.full(len(times), s.height) if s.height else path[:, 2] - self._ground_level
        return passages(path[:, 3:6], heights, 1 / self.physics_rate)

    def _stages(self) -> np.ndarray:
        steps = np.arange(self.steps + math.ceil(LANDING_TIME * self.rate)) - self.lead_steps
        return stages(self.reference_at(steps / self.rate)[:, 2], self.rate)

    def _schedule_at(self, times: np.ndarray) -> np.ndarray:
        s = self.scenario
        rows = np.empty((len(times), 4))
        begun = np.maximum(times, 0)  # The lead-in has the wind of time 0.
        rows[:, 0] = gust_shape(begun, s.gust_duration, s.gust_interval)
        rows[:, 1:] = s.force
        for timed in s.timed_force:
            rows[slice(*np.searchsorted(times, [timed.start, timed.end])), 1:] += timed.force
        if s.files.wind:
            rows = np.c_[rows, s.files.wind.at(s.wind_start + begun, s.wind_from)]
        return np.c_[rows, self._passages_at(times)] if s.physics == "full" else rows

    def inputs(self, target: Target) -> dict[str, Any]:
        """Make the inputs that its structure declares. Tables hold the times of all steps."""
        ahead = [round(time * self.physics_rate) for time in self.lookahead]
        spacing = math.gcd(self.ticks_per_step, *ahead)  # ticks between the path table's rows
        ticks = self.steps * self.ticks_per_step
        ticks_per_draw = round(DRAW_PERIOD * self.physics_rate)

        def table(values: Callable[..., np.ndarray], count: int, every: int, shift: float) -> Any:
            pieces = (np.arange(piece.start, piece.stop) for piece in split(count, 2**16))
            times = ((rows * every + shift) / self.physics_rate for rows in pieces)
            lead_in = self.scenario.lead_in_s
            return np.concatenate([values(piece - lead_in).astype(target.dtype) for piece in times])

        return {
            "conditions": self.conditions,
            "path": table(self.reference_at, (ticks + max(ahead)) // spacing + 1, spacing, 0),
            "schedule": table(self._schedule_at, ticks + 1, 1, 0.5),
            "ticks_per_step": self.ticks_per_step,
            "rows_per_step": self.ticks_per_step // spacing,
            "between_ticks": self._between_ticks,
            "turbulent": int(self.scenario.turbulence > 0),
            **({"ticks_per_draw": ticks_per_draw} if self.scenario.has_pulses else {}),
            **({"stages": self._stages()} if self.scenario.surface else {}),
            **self._sensor_inputs(),
            **self._effect_tables(target),
            "seed": self.scenario.seed,
            **{f"ahead_{i}": ticks_ahead // spacing for i, ticks_ahead in enumerate(ahead)},
        }

    def _effect_tables(self, target: Target) -> dict[str, np.ndarray]:
        return {
            name: rows.astype(target.dtype, copy=False)
            for effect, _ in chosen_effects(self.scenario, self.vehicle)
            for name, rows in effect.tables().items()
        }

    def _sensor_inputs(self) -> dict[str, int]:
        if (aid := self.conditions.aid) is None:
            return {"noisy": int(self.scenario.noise_level > 0)}
        rates = {"ticks_per_fix": aid.rate}
        if isinstance(aid, CrazyflieMocap) and not self.raw_samples:
            rates["ticks_per_prediction"] = PREDICTION_RATE
        return {name: max(round(self.physics_rate / rate), 1) for name, rate in rates.items()}
