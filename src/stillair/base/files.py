"""Reading users' files, and writing files that appear whole or not at all."""

import os
import uuid
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from stillair.base.cache import excuse_failed_write
from stillair.base.errors import InputError, JobError, suggest

FileName = str | os.PathLike[str]

MAX_PATH = 4096  # characters


def as_path(name: object, what: str) -> Path:
    """Check that the user's value for `what` can name a file, and expand a leading `~`."""
    text = os.fspath(name) if isinstance(name, os.PathLike) else name
    if not isinstance(text, str) or not 0 < len(text) <= MAX_PATH or "\0" in text:
        raise InputError(f"{what}: cannot use {name!r:.80} as a name or a file")
    return Path(os.path.expanduser(text))  # noqa: PTH111 (`Path` raises for an unknown user)


def name_or_file(given: object, names: Collection[str], what: str) -> str | Path:
    """Return one of the built-in `names`, given in any letter case, or else a file's path."""
    path = as_path(given, what)
    if not isinstance(given, str):
        return path
    if given.strip().lower() in names:
        return given.strip().lower()
    if path.suffix or path.name != given or os.path.isfile(path):  # noqa: PTH113
        return path
    raise InputError(f"{what} '{given:.80}' is no name or file; {suggest(given, names)}")


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Raise a failure to read a user's file as `InputError`."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None


def require_regular(path: Path) -> None:
    """Refuse a folder, pipe or device, for a reader that opens its file more than once."""
    if path.exists() and not path.is_file():
        raise InputError(f"{path}: is a folder or a device; name a file")


def read_bytes(path: Path, limit: int) -> bytes:
    """Read a user's file of at most `limit` bytes."""
    with reading(path), path.open("rb") as file:
        content = file.read(limit + 1)
    if len(content) > limit:
        raise InputError(f"{path}: larger than the limit of {limit // 2**20} MB")
    return content


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft file to write, which takes the place of `path` once the block succeeds.

    A failure to write raises `JobError`, unless the file is an entry of the cache.
    """
    target = path.resolve()  # Write through a symbolic link instead of replacing it.
    draft = target.with_name(f".{uuid.uuid4().hex}.part")
    try:
        yield draft
        with suppress(OSError):  # A private file stays private, if there was one.
            draft.chmod(target.stat().st_mode)
        draft.replace(target)
    except OSError as error:
        if not excuse_failed_write(path):
            raise JobError(f"{path}: cannot be written: {error.strerror or error}") from None
    finally:
        with suppress(OSError):  # A read-only disk refuses this even for an absent file.
            draft.unlink()


def write_bytes(path: Path, content: bytes) -> None:
    """Write a file whole, or leave what was there."""
    with replacing(path) as draft:
        draft.write_bytes(content)


def check_outputs(
    outputs: Mapping[str, FileName | None], inputs: Iterable[object] = ()
) -> list[Path | None]:
    """Return the outputs' paths, refusing any that would fail or destroy a file in use.

    `outputs` go by option name. Whatever in `inputs` is not the name of a file is passed over.
    """
    named = (as_path(name, "input") for name in inputs if isinstance(name, str | os.PathLike))
    taken = {os.path.realpath(path): "an input" for path in named if os.path.isfile(path)}  # noqa: PTH113
    paths = [None if name is None else as_path(name, option) for option, name in outputs.items()]
    for option, path in zip(outputs, paths, strict=True):
        if path is None:
            continue
        real = os.path.realpath(path)
        try:
            special = path.exists() and not path.is_file()
        except OSError as error:
            raise InputError(f"{option}: {error.strerror}") from None
        if special:
            raise InputError(f"{option}: '{path}' is a folder or a device; name a file")
        if not Path(real).parent.is_dir():
            raise InputError(f"{option}: the folder {path.parent} does not exist")
        if not os.access(Path(real).parent, os.W_OK):
            raise InputError(f"{option}: the folder {path.parent} is not writable")
        if real in taken:
            raise InputError(f"{option}: {path} is also {taken[real]}; choose another name")
        taken[real] = f"the file for {option}"
    return paths
