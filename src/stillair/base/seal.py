"""The seal in a file's first lines, by which the file itself shows that it is unedited."""

import re
from pathlib import Path

from stillair.base.cache import digest

BLANK_SEAL = "[seal]"  # A writer puts this in a comment, ahead of any text from the user.
HEAD = 1024  # bytes, within which the seal stands

_SEAL = re.compile(rb"\[([a-z0-9 -]+), checksum ([0-9a-f]{32})\]")


def seal(text: str | bytes, command: str) -> bytes:
    """Encode a file, with the command that writes it and a checksum in place of `BLANK_SEAL`."""
    blank = text.encode(errors="replace") if isinstance(text, str) else text
    filled = f"[{command}, checksum {digest(command, blank)}]"
    return blank.replace(BLANK_SEAL.encode(), filled.encode(), 1)


def sealed_by(path: Path, start: str = "") -> list[str]:
    """List the command that sealed a file. There is none once any byte of it has changed.

    `start` is how files of the wanted format begin, since one command may write several formats.
    """
    with path.open("rb") as file:
        head = file.read(HEAD)
        found = _SEAL.search(head)
        if not found or not head.startswith(start.encode()):
            return []
        blank = head.replace(found[0], BLANK_SEAL.encode(), 1) + file.read()
    command = found[1].decode()
    return [command] if digest(command, blank) == found[2].decode() else []
