"""Flying a suite, and its result."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from stillair.base.chunks import Workers
from stillair.base.progress import progress
from stillair.studies.comparison import Comparison, ranked, run_comparison
from stillair.studies.entrant import Entrant
from stillair.studies.scoreboard.standing import Standing, summarise
from stillair.studies.scoreboard.suite import Suite


@dataclass(frozen=True)
class Scoreboard:
    """The result of `compare` on a suite. Index it by a controller's name for its `Standing`."""

    suite: Suite = field(repr=False)
    cases: list[Comparison] = field(repr=False)  # one for each of the suite's
    results: list[Standing]
    left_out: Mapping[str, str] = field(default_factory=dict)  # why a controller did not fly

    def __getitem__(self, controller: str) -> Standing:
        if controller in self.left_out:
            raise KeyError(f"{controller} is left out: {self.left_out[controller]}")
        return {result.controller: result for result in self.results}[controller]

    @property
    def entrants(self) -> dict[str, Sequence[Entrant]]:
        """The controllers as they flew, by the vehicle's name."""
        return {case.vehicle.name: case.entrants for case in self.cases}

    @property
    def notes(self) -> list[str]:
        """What a reader of the figures should know."""
        notes = [f"{label} is left out: {why}" for label, why in self.left_out.items()]
        if self.suite.changes:
            notes.append(
                f"Changed by {', '.join(self.suite.changes)}: do not set these figures beside "
                f"others of {self.suite.name} version {self.suite.version}."
            )
        for case in self.cases:
            notes += [note for e in case.entrants for note in e.notes(case.vehicle, faults=0)]
            notes += case.scenario.notes
        if any(result.train_seeds == 1 for result in self.results):
            notes.append("With one training, intervals leave out its luck; add --train-seeds 3.")
        if any(result.crashes for result in self.results):
            notes.append(
                "Crashed runs are left out of the means. A case in which all crashed counts as "
                "the crash distance."
            )
        if faulty := [f"{r.controller} {r.faults}" for r in self.results if r.faults]:
            notes.append(f"Steps that were not ok and flew a fallback: {', '.join(faulty)}.")
        return list(dict.fromkeys(notes))

    def to_dict(self) -> dict[str, Any]:
        """Return what `--json` prints."""
        suite = self.suite
        cases = [
            {
                "vehicle": vehicle.name,
                "path": case.path,
                "wind": case.wind,
                "scenario": case.scenario.to_dict(),
                "results": [dataclasses.asdict(result) for result in flown.results],
            }
            for (vehicle, case), flown in zip(suite.cases, self.cases, strict=True)
        ]
        return {
            "suite": {"name": suite.name, "version": suite.version, "changes": suite.changes},
            "results": [dataclasses.asdict(result) for result in self.results],
            "left_out": dict(self.left_out),
            "controllers": {v: [e.describe() for e in own] for v, own in self.entrants.items()},
            "tuning_scenarios": [c.tuning.to_dict() for c in suite.courses if c.tuning],
            "vehicle_files": [course.vehicle.to_dict() for course in suite.courses],
            "cases": cases,
            "notes": self.notes,
        }


def run_suite(
    suite: Suite,
    entrants: Mapping[str, Sequence[Entrant]],
    budgets: Mapping[str, int],
    workers: Workers,
) -> Scoreboard:
    """Fly every case. `entrants` go by the vehicle's name, and `budgets` by their labels."""
    cases = []
    copies = sum(len(e.copies) for vehicle, _ in suite.cases for e in entrants[vehicle.name])
    with progress("Flying", suite.runs * copies) as advance:
        for vehicle, case in suite.cases:
            own = entrants[vehicle.name]
            cases.append(
                run_comparison(own, case.scenario, vehicle, suite.runs, workers, advance=advance)
            )
    standings = [summarise(label, cases, budget) for label, budget in budgets.items()]
    return Scoreboard(suite, cases, ranked(standings))
