"""Limits as tables of text."""

from dataclasses import dataclass, replace
from typing import Any

from stillair.model.flight_evidence import COLUMNS
from stillair.model.perturbation import GUESSED
from stillair.model.vehicle import Vehicle
from stillair.report.tables.common import MISSING, UNITS, Table, headline, plain_text
from stillair.report.tables.wind_limit import holding_means, wind_statement
from stillair.studies.limits.plan import Plan
from stillair.studies.limits.rule import CONFIDENCE
from stillair.studies.limits.study import LIMIT_NAMES, ControllerLimits, Limits
from stillair.studies.limits.sweep import Sweep


@dataclass(frozen=True)
class Shown:
    """How an axis is shown."""

    quantity: str
    unit: str
    scale: float  # of these units in an SI unit
    hopeless: str  # what stands in place of a limit if even zero fails

    def text(self, value: float) -> str:
        """Write a value with its unit."""
        return f"{self.scale * value:g} {self.unit}"


AXES = {
    "wind": Shown("mean wind", "m/s", 1, "fails even in calm air"),
    "delay": Shown("added delay", "ms", 1000, "fails with no delay"),
    "payload": Shown("added payload", "kg", 1, "fails with no payload"),
}


def _limit(sweep: Sweep, shown: Shown) -> str:
    if sweep.limit is None:
        return shown.hopeless
    return ("" if sweep.first_failure else "at least ") + shown.text(sweep.limit)


def _failures(result: ControllerLimits) -> list[list[str]]:
    rows = []
    for axis, shown in AXES.items():
        if level := result.sweeps[axis].first_failure:
            counts = (level.runs, level.crashes, level.strays)
            oscillations = str(level.oscillations) if axis == "delay" else MISSING
            where = f"{shown.quantity} {shown.text(level.value)}"
            rows.append([result.controller, where, *map(str, counts), oscillations])
    return rows


def _spread(key: str, spread: dict[str, Any], vehicle: Vehicle) -> str:
    if "deviation" in spread:
        guess = "a guess: " if vehicle.source.get(key) in GUESSED else ""
        size = f"{plain_text(spread['deviation'])} {UNITS.get(key, '')}".rstrip()
        return f"{guess}standard deviation of {size}"
    if "extra" in spread:
        extra = f"{1000 * spread['extra']:g} ms" if key == "delay" else f"{spread['extra']:g}"
        return f"a guess: up to {extra} more"
    origin = "as the log allows" if vehicle.evidence and key in COLUMNS else "a guess"
    return f"{origin}: up to {spread['factor']:.3g} times more or less"


def assumptions_table(plan: Plan, wind_only: bool = False) -> Table:
    """Tabulate what the limits assume."""
    s, rule = plan.scenario, plan.rule
    side = "any side" if plan.any_side else f"{s.wind_from:g} degrees"
    gusts = f", and gusts of {s.gust:g} m/s on top" if s.gust else ""
    evidence = (
        "nothing is random, so one run stands for all"
        if rule.same_runs
        else f"{CONFIDENCE:.0%}: at most {rule.allowed_failures} of {rule.runs} runs fail at each "
        "level up to the limit"
    )
    wander = ", whose wander is part of the error" if s.sensors == "gps" and s.noise_level else ""
    rows = [
        ("a run passes", f"if it stays within {plan.max_error:g} m from {s.settle:g} s to "
         f"{s.duration:g} s, and does not crash"),
        ("confidence", evidence),
        ("sensors", s.sensors + wander),
        ("wind", f"from {side}, with turbulence of {s.turbulence:g}{gusts}"),
        *[("delay and payload", f"flown in {f'{s.wind:g} m/s' if s.wind else 'no mean wind'}, and "
         "unknown to the controller")] * (not wind_only),
        ("vehicle", "drawn for each run, as follows" if plan.spreads else "exactly as described"),
        *((f"- {key}", _spread(key, spread, plan.vehicle)) for key, spread in plan.spreads.items()),
    ]  # fmt: skip
    return Table("Assumptions", ("about", "assumed"), rows, labels=2)


def limits_headline(plan: Plan) -> str:
    """Describe the scenario in a line, but for the wind, which the sweep sets."""
    return headline(replace(plan.scenario, wind=0.0), plan.vehicle).replace(", no mean wind", "", 1)


def limits_tables(limits: Limits) -> list[Table]:
    """Tabulate the limits, what set each, and what they assume."""
    plan = limits.plan
    rows = [
        (
            result.controller,
            entrant.first.law.recipe,
            _limit(result.sweeps["wind"], AXES["wind"]),
            MISSING if result.gust_limit_m_s is None else f"{result.gust_limit_m_s:g} m/s",
            *(_limit(result.sweeps[axis], AXES[axis]) for axis in ("delay", "payload")),
        )
        for entrant, result in zip(limits.entrants, limits.results, strict=True)
    ]
    title = f"Limits for staying within {plan.max_error:g} m in {100 * plan.reliability:g}% of runs"
    wind, *others = LIMIT_NAMES.values()
    header = ("controller", "recipe", wind, "with gusts to", *others)
    tables = [Table(title, header, rows, labels=2), assumptions_table(plan)]
    if failures := [row for result in limits.results for row in _failures(result)]:
        header = ("controller", "at", "runs", "crash", "stray", "oscillate")
        tables.append(Table("The first level that fails", header, failures, labels=2))
    return tables


def limits_notes(limits: Limits) -> list[str]:
    """State each wind limit in words, and then what else a reader should know."""
    statements = [
        paragraph
        for e, result in zip(limits.entrants, limits.results, strict=True)
        for paragraph in wind_statement(e.label, e.first, result.wind, limits.logged.get(e.label))
    ]
    return [*statements, holding_means(limits.plan), *limits.notes]
