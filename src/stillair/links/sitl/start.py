"""Starting or awaiting an autopilot, and leaving nothing behind."""

import ctypes
import os
import shlex
import shutil
import sys
import tempfile
from collections.abc import Generator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from stillair.base.errors import InputError
from stillair.base.progress import note
from stillair.links.sitl.autopilot import Address
from stillair.links.sitl.plan import Plan
from stillair.links.sitl.process import Process
from stillair.links.sitl.session import Session
from stillair.links.sitl.world import SimulatedVehicle

Command = str | os.PathLike[str] | Sequence[str]


@dataclass(frozen=True)
class Start:
    """How the autopilot comes to us."""

    words: tuple[str, ...] = ()  # of the command that launches it; none if the user does
    address: Address = field(default_factory=Address)
    patience: float = 120.0  # s
    logs: bool = False

    @classmethod
    def of(cls, launch: Command | None, address: Address, patience: float, logs: bool) -> Start:
        """Split a command as a shell would. It is never given to one."""
        if isinstance(launch, os.PathLike):
            launch = [os.fspath(launch)]
        try:
            words = shlex.split(launch) if isinstance(launch, str) else launch or ()
        except ValueError as error:
            raise InputError(f"--launch: {str(error).lower()}") from None
        if launch is not None and not words:
            raise InputError("--launch: is empty")
        return cls(tuple(map(os.path.expanduser, words)), address, patience, logs)

    def bare_program(self, name: str) -> Path | None:
        """Return the autopilot's own program, if the command is no more than that."""
        if len(self.words) != 1 or Path(self.words[0]).name != name:
            return None
        return Path(shutil.which(self.words[0]) or self.words[0]).resolve()


@contextmanager
def on_one_core() -> Generator[None]:
    """Keep this thread, and all that it starts, on the core where it now runs.

    In lockstep one side always waits, and waking it on another core takes most of the time.
    """
    if sys.platform != "linux":
        yield
        return
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {ctypes.CDLL(None).sched_getcpu()})
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


@contextmanager
def connected(plan: Plan, start: Start) -> Generator[tuple[Session, Path | None]]:
    """Yield a booted autopilot, and its working folder if that is a fresh one of ours."""
    order = plan.autopilot.motor_order(plan.setup.vehicle)
    session = Session(plan.autopilot(start.address), SimulatedVehicle(plan.setup, plan.rate, order))
    with ExitStack() as stack:
        stack.callback(session.autopilot.close)
        session.autopilot.listen()
        command, folder, variables = list(start.words), None, {}
        if program := start.bare_program(plan.autopilot.name):
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="stillair-")))
            stack.enter_context(on_one_core())
            launch = session.autopilot.launch(program, folder, plan.parameters, start.logs)
            command, variables = [str(program), *launch.arguments], launch.variables
        if command:
            session.process = Process(command, folder, variables)
            stack.callback(session.process.end)
        else:
            note(f"Waiting for {session.title}. {plan.autopilot.how_to_start}.")
        session.connect(start.patience)
        yield session, folder
