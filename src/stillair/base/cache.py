"""The folder that keeps compiled kernels and trained weights between runs."""

import hashlib
import os
from pathlib import Path

from platformdirs import user_cache_path

from stillair.base.errors import JobError


def cache_folder(section: str) -> Path:
    """Return a section of the cache, creating it. `STILLAIR_CACHE` moves the whole cache."""
    root = os.environ.get("STILLAIR_CACHE") or user_cache_path("stillair")
    folder = Path(root, section).expanduser().absolute()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise JobError(
            f"the cache folder {folder} cannot be made: {error.strerror}. "
            "Set STILLAIR_CACHE to a writable folder."
        ) from None
    return folder


def digest(*parts: object) -> str:
    """Hash bytes, and anything else by its `repr`, into 32 hexadecimal digits."""
    state = hashlib.sha256()
    for part in parts:
        content = part if isinstance(part, bytes) else repr(part).encode()
        state.update(len(content).to_bytes(8, "little"))
        state.update(content)
    return state.hexdigest()[:32]
