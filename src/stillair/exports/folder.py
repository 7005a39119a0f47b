"""The output folder, in which only files that an export made are ever replaced."""

import os
import shutil
import uuid
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

from stillair.base.errors import InputError, JobError
from stillair.base.files import FileName, as_path, replacing
from stillair.exports.text import MARK


def check_folder(name: FileName) -> Path:
    """Return the path for `--out`, refusing one that could not be written."""
    folder = as_path(name, "--out")
    try:
        existing = folder if folder.exists() else folder.resolve().parent
        if not existing.is_dir():
            cause = "is a file; name a folder" if existing.exists() else "does not exist"
            raise InputError(f"--out: {existing} {cause}")
    except (OSError, RuntimeError) as error:  # The second is a loop of links.
        raise InputError(f"--out: {error}") from None
    if not os.access(existing, os.W_OK):
        raise InputError(f"--out: the folder {existing} is not writable")
    return folder


def check_replaceable(folder: Path, files: Mapping[str, str]) -> None:
    """Refuse to overwrite a file of the user's own."""
    for path in (folder / name for name in files):
        try:
            with path.open("rb") as file:
                ours = MARK.encode() in file.read(200)
        except FileNotFoundError:
            continue
        except OSError as error:
            raise InputError(f"--out: {path}: {error.strerror}") from None
        if not ours:
            raise InputError(f"--out: {path} was not made by an export; choose another folder")


def write_folder(folder: Path, files: Mapping[str, str]) -> None:
    """Write files by relative path. None takes its place before all have been written."""
    target = folder.resolve()
    draft = target if target.exists() else target.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with ExitStack() as drafts:  # A new header must never end up beside an old source.
            for name, text in files.items():
                (draft / name).parent.mkdir(parents=True, exist_ok=True)
                drafts.enter_context(replacing(draft / name)).write_bytes(text.encode())
        if draft != target:
            draft.rename(target)
    except OSError as error:
        raise JobError(f"{folder}: cannot be written: {error.strerror}") from None
    finally:
        if draft != target:
            shutil.rmtree(draft, ignore_errors=True)
