"""The ways in which a job ends without a result."""

import json
import shlex
import subprocess
import sys
from collections.abc import Iterable
from difflib import get_close_matches
from importlib import import_module
from types import ModuleType


class InputError(ValueError):
    """The user's input is wrong. The message names the file or option, and the cause."""


class JobError(RuntimeError):
    """The input was sound but the job failed, such as a training that did not converge."""


class FailedCheckError(JobError):
    """A training ran to its end, but what it gave is not fit to fly."""


class MissingExtraError(JobError, ImportError):
    """An optional part of stillair is not installed. The message gives the command for it."""


def suggest(word: str, known: Iterable[str]) -> str:
    """Word the end of a message about an unknown name: the nearest known one, or else all."""
    names = list(known)
    spelt = {name.lower(): name for name in names}
    if nearest := get_close_matches(word.lower(), spelt, n=1):
        return f"did you mean '{spelt[nearest[0]]}'?"
    return f"choose from: {', '.join(names)}"


def import_extra(module: str, extra: str) -> ModuleType:
    """Import a module that comes with an extra, such as `import_extra("gymnasium", "gym")`."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"this needs stillair's '{extra}' extra ({error}). "
            f"Install it with:\n  {install_command(extra)}"
        ) from None


def install_command(extra: str) -> str:
    """Word the command that adds an extra to this Python, from where stillair itself came.

    stillair is on no package index, so its bare name would fetch nothing, or a stranger's code.
    """
    from importlib.metadata import distributions  # Slow to import, as is the next.
    from urllib.request import url2pathname

    installed = next(iter(distributions(name="stillair")), None)
    record = installed and installed.read_text("direct_url.json")
    if not installed or not record:
        return f'pip install ".[{extra}]" in a clone of stillair'
    origin = json.loads(record)
    url = origin["url"]
    if git := origin.get("vcs_info"):
        url = f"{git['vcs']}+{url}@{git['commit_id']}"
    wanted = [f"stillair[{extra}] @ {url}"]
    if origin.get("dir_info", {}).get("editable"):
        wanted = ["-e", f"{url2pathname(url.removeprefix('file://'))}[{extra}]"]
    installer = [sys.executable, "-m", "pip", "install"]
    if installed.read_text("INSTALLER") == "uv":  # Its environments have no pip.
        installer = ["uv", "pip", "install", "--python", sys.executable]
    join = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
    return join([*installer, *wanted])
