"""Reading users' files, and writing files that appear whole or not at all."""

import os
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from stillair.base.errors import InputError, JobError

FileName = str | os.PathLike[str]


def read_bytes(path: Path, limit: int) -> bytes:
    """Read a user's file of at most `limit` bytes."""
    try:
        with path.open("rb") as file:
            content = file.read(limit + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    if len(content) > limit:
        raise InputError(f"{path}: larger than the limit of {limit // 2**20} MB")
    return content


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft file to write, which takes the place of `path` once the block succeeds."""
    target = path.resolve()  # Write through a symbolic link instead of replacing it.
    draft = target.with_name(f".{uuid.uuid4().hex}.part")
    try:
        yield draft
        draft.replace(target)
    except OSError as error:
        raise JobError(f"{path}: cannot be written: {error.strerror or error}") from None
    finally:
        draft.unlink(missing_ok=True)


def write_bytes(path: Path, content: bytes) -> None:
    """Write a file whole, or leave what was there."""
    with replacing(path) as draft:
        draft.write_bytes(content)


def check_outputs(outputs: Mapping[str, FileName | None], inputs: Iterable[object] = ()) -> None:
    """Refuse, before any work, outputs (by option name) that would fail or destroy a file in use.

    Whatever in `inputs` is not the name of a file is passed over.
    """
    named = (name for name in inputs if isinstance(name, str | os.PathLike))
    taken = {Path(name).resolve(): "an input" for name in named if os.path.isfile(name)}  # noqa: PTH113
    for option, name in outputs.items():
        if name is None:
            continue
        try:
            path = Path(name).resolve()
            special = path.exists() and not path.is_file()
        except (OSError, ValueError) as error:
            raise InputError(f"{option}: {error}") from None
        if special:
            raise InputError(f"{option}: '{name}' is a folder or a device; name a file")
        if not path.parent.is_dir():
            raise InputError(f"{option}: the folder {Path(name).parent} does not exist")
        if not os.access(path.parent, os.W_OK):
            raise InputError(f"{option}: the folder {Path(name).parent} is not writable")
        if path in taken:
            raise InputError(f"{option}: {name} is also {taken[path]}; choose another name")
        taken[path] = f"the file for {option}"
