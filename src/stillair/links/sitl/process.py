"""An autopilot that we start, and therefore end."""

import os
import re
import signal
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from stillair.base.errors import InputError

PATIENCE = 3.0  # s between asking it to end and killing it
TAIL_BYTES, TAIL_LINES = 4096, 6
COLOUR = re.compile(r"\x1b\[[\d;]*\w")


class Process:
    """A command with all that it starts. What it prints is kept, for messages."""

    def __init__(
        self, command: Sequence[str], folder: Path | None, variables: Mapping[str, str]
    ) -> None:
        self._printed = tempfile.TemporaryFile()  # noqa: SIM115
        try:
            # Its input stays open, since PX4's shell spins and MAVProxy quits at an end of file.
            self._child = subprocess.Popen(
                command,
                cwd=folder,
                env=os.environ | dict(variables),
                stdin=subprocess.PIPE,
                stdout=self._printed,
                stderr=subprocess.STDOUT,
                process_group=0,
            )
        except OSError as error:
            self._printed.close()
            raise InputError(f"--launch: cannot run {command[0]}: {error.strerror}") from None
        # This ends the group once our end of its input closes, so even if stillair is killed.
        self._watcher = subprocess.Popen(
            ["/bin/sh", "-c", "read -r _; kill -KILL 0"],
            stdin=subprocess.PIPE,
            process_group=self._child.pid,
        )

    @property
    def status(self) -> int | None:
        """Its exit status, or None while it runs."""
        return self._child.poll()

    @property
    def last_lines(self) -> str:
        """The end of what it printed, indented for a message."""
        size = os.fstat(self._printed.fileno()).st_size
        tail = os.pread(self._printed.fileno(), TAIL_BYTES, max(size - TAIL_BYTES, 0))
        lines = COLOUR.sub("", tail.decode(errors="replace")).splitlines()
        return "".join(f"\n  {line}" for line in [*filter(str.strip, lines)][-TAIL_LINES:])

    def end(self) -> None:
        """End it and all that it started."""
        for number in (signal.SIGTERM, signal.SIGKILL):
            with suppress(ProcessLookupError):
                os.killpg(self._child.pid, number)
            with suppress(subprocess.TimeoutExpired):
                self._child.wait(PATIENCE)
        for each in (self._child, self._watcher):
            each.communicate()
        self._printed.close()
