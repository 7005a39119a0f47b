"""All that `limits` assumes."""

from dataclasses import dataclass
from typing import Any

from stillair.model.perturbation import GUESSED, describe_uncertainty
from stillair.model.vehicle import Vehicle
from stillair.scenario.perturbed import scenario_variables
from stillair.scenario.schema import Scenario
from stillair.studies.limits.rule import CONFIDENCE, Rule, default_max_error, default_runs

RELIABILITY = 0.99
WIND_STEP, MAX_WIND = 1.0, 40.0  # m/s
# The numbers of the vehicle that each limit depends on most.
RESTS_ON = {
    "wind": ("mass", "max_thrust", "rotor_drag", "body_drag"),
    "delay": ("inertia", "motor_lag", "delay", "airspeed_moment"),
    "payload": ("mass", "max_thrust"),
}


@dataclass(frozen=True)
class Plan:
    """All that `limits` assumes. The scenario's wind is that of the delays and payloads."""

    scenario: Scenario
    vehicle: Vehicle
    max_error: float  # m
    reliability: float
    runs: int  # at each level
    uncertainty: float  # scales the vehicle's
    any_side: bool  # whether each run draws its own wind direction
    wind_step: float  # m/s
    max_wind: float  # m/s
    in_strides: bool = False  # whether to fly only some of the winds well below the limit

    @classmethod
    def for_autopilot(cls, scenario: Scenario, vehicle: Vehicle, any_side: bool) -> Plan:
        """Take the defaults of `limits` for a stock autopilot, in strides."""
        max_error = min(default_max_error(scenario, RELIABILITY, True), scenario.crash_distance)
        demands = max_error, RELIABILITY, default_runs(RELIABILITY)
        return cls(scenario, vehicle, *demands, 1.0, any_side, WIND_STEP, MAX_WIND, True)

    @property
    def spreads(self) -> dict[str, dict[str, Any]]:
        """How each uncertain number of the vehicle is drawn."""
        variables = scenario_variables(self.scenario, self.vehicle)
        return describe_uncertainty(variables, self.uncertainty)

    @property
    def guesses(self) -> dict[str, list[str]]:
        """For each axis, the numbers that its limit rests on although nobody measured them."""
        flown = {variable.name for variable in scenario_variables(self.scenario, self.vehicle)}
        guessed = flown & {key for key, source in self.vehicle.source.items() if source in GUESSED}
        if not self.vehicle.airspeed_moment:  # Its centre of pressure makes the moment.
            guessed.discard("airspeed_moment")
        return {axis: [key for key in keys if key in guessed] for axis, keys in RESTS_ON.items()}

    @property
    def rule(self) -> Rule:
        """What a level has to meet."""
        same = not (self.scenario.is_random or self.any_side or self.spreads)
        return Rule(self.max_error, self.reliability, 1 if same else self.runs, same)

    def to_dict(self) -> dict[str, Any]:
        """Return the assumptions that the scenario does not hold."""
        return {
            "max_error_m": self.max_error,
            "reliability": self.reliability,
            "confidence": CONFIDENCE,
            "runs": self.rule.runs,
            "allowed_failures": self.rule.allowed_failures,
            "identical_runs": self.rule.same_runs,
            "wind_from_any_side": self.any_side,
            "wind_step_m_s": self.wind_step,
            "max_wind_m_s": self.max_wind,
            "uncertainty": self.spreads,
            "guesses": self.guesses,
        }
