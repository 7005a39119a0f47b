"""A controller as it enters a study, and the notes that belong beside any result."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from stillair.control.ready import ReadyController
from stillair.model.vehicle import Vehicle


@dataclass(frozen=True)
class Entrant:
    """A controller under the name that the user gave it: one copy for each training seed."""

    label: str
    copies: Sequence[ReadyController]

    @property
    def first(self) -> ReadyController:
        """The copy that single flights and plots show."""
        return self.copies[0]

    @property
    def recipe(self) -> str:
        """The version of its law."""
        return self.first.law.recipe

    def describe(self) -> dict[str, Any]:
        """Say exactly which controller this is."""
        return {
            "controller": self.label,
            "recipe": self.recipe,
            **self.first.describe_command(),
            "hash": self.first.hash,
            "hashes": [copy.hash for copy in self.copies],
            "train_seeds": [copy.seed for copy in self.copies if copy.seed is not None],
            "settings": dict(self.first.settings),
        }

    def notes(self, vehicle: Vehicle, faults: int) -> list[str]:
        """Say so if it flew a vehicle not its own, or above inner loops, or had `faults`."""
        notes = []
        if self.first.vehicle != vehicle:
            notes.append(
                f"Model mismatch: {self.label} was made for {self.first.vehicle.name}, and flies "
                f"{vehicle.name}, whose numbers differ."
            )
        if (sent := self.first.describe_command()).get("autopilot"):
            notes.append(
                f"{self.label} sends {sent['command']} at {sent['rate']} Hz to the inner loops of "
                f"{sent['autopilot']}, which run at {sent['inner_rate']} Hz."
            )
        notes += [f"{self.label}: {note}" for note in self.first.notes]
        if faults:
            notes.append(
                f"{self.label} was not ok at {faults} control steps: an input was beyond what is "
                "plausible, or its solver failed. It gave a fallback command there."
            )
        return notes
