"""The two ways in which a job ends without a result."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """The user's input is wrong. The message names the file or option, and the cause."""


class JobError(RuntimeError):
    """The input was sound but the job failed, such as a training that did not converge."""


def suggest(word: str, known: Iterable[str]) -> str:
    """Word the end of a message about an unknown name: the nearest known one, or else all."""
    names = list(known)
    nearest = get_close_matches(word.lower(), names, n=1)
    return f"did you mean '{nearest[0]}'?" if nearest else f"choose from: {', '.join(names)}"
