"""What a reproduction gives: figures beside the paper's, and a verdict on each of its claims."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from stillair.studies.comparison import Comparison
from stillair.studies.entrant import Entrant

SIMULATED = "Our figures are simulated."

# From a controller's name and recipe to its trained copies, for the experiment's vehicle.
Supplier = Callable[[str, str], Entrant]


@dataclass(frozen=True)
class Row:
    """One figure. `metric` ends in its unit, and `paper` is None where the paper prints none."""

    experiment: str
    controller: str
    recipe: str
    metric: str
    paper: float | None
    measured: float | None
    note: str = ""


def make_row(
    experiment: str,
    entrant: Entrant,
    metric: str,
    paper: float | None,
    measured: float | None,
    note: str = "",
    higher_is_better: bool = False,
) -> Row:
    """Make a row, whose note says so if ours is missing or worse than the paper's."""
    if measured is None:
        note = f"No figure: it crashed or never got there. {note}"
    elif paper is not None and (measured < paper if higher_is_better else measured > paper):
        note = f"Worse than the paper. {note}"
    law = entrant.first.law
    return Row(experiment, law.name, law.recipe, metric, paper, measured, note.strip())


@dataclass(frozen=True)
class Claim:
    """Something that the paper says, and whether it holds here."""

    claim: str
    recipe: str
    holds: bool
    evidence: str


@dataclass(frozen=True)
class Reproduction:
    """The result of `reproduce`."""

    paper: str
    results: list[Row]
    claims: list[Claim]
    notes: list[str]  # what the paper left open, and how it was fixed here
    experiments: dict[str, Comparison] = field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        """Return what `--json` prints."""
        experiments = {
            name: {
                "scenario": flown.scenario.to_dict(),
                "controllers": [entrant.describe() for entrant in flown.entrants],
            }
            for name, flown in self.experiments.items()
        }
        return {
            "paper": self.paper,
            "results": [dataclasses.asdict(row) for row in self.results],
            "claims": [dataclasses.asdict(claim) for claim in self.claims],
            "notes": self.notes,
            "experiments": experiments,
        }


def figures_by_key(rows: list[Row]) -> dict[tuple[str, str, str, str], float]:
    """Index the figures by experiment, controller, recipe and metric. A missing one is infinite."""
    return {
        (row.experiment, row.controller, row.recipe, row.metric): (
            float("inf") if row.measured is None else row.measured
        )
        for row in rows
    }
