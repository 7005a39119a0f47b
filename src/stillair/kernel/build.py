"""From a Python program to a loaded kernel, through the cache."""

import ctypes
import json
import platform
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import casadi as ca

from stillair.base.cache import cache_folder, digest, package_digest
from stillair.base.errors import JobError
from stillair.base.files import write_bytes
from stillair.kernel.compiler import compile_command, compile_library, compiler_identity
from stillair.kernel.emit import emit
from stillair.kernel.run import Kernel
from stillair.kernel.target import SCALAR, Target, native_lanes
from stillair.kernel.trace import TRACING, BufferLayout, record

LIBRARY_SUFFIX = ".dll" if sys.platform == "win32" else ".so"

_loaded: dict[Path, Kernel] = {}


def build(program: Callable[[], object], structure: object, target: Target | None = None) -> Kernel:
    """Trace and compile `program`, unless the cache has it. The default target is native lanes.

    The `repr` of `structure` must cover all that the trace depends on besides the package's own
    source: shapes, switches, and any outside code. None traces afresh and keys on the C itself.
    """
    target = target or native_lanes()
    command = compile_command()

    @cache
    def traced() -> tuple[str, dict[str, object]]:
        with TRACING:
            trace = record(program, target == SCALAR)
            buffers = {name: asdict(layout) for name, layout in trace.buffers.items()}
            names = {"integers": trace.integers, "host_functions": trace.host_functions}
            return emit(trace, target), {**names, "buffers": buffers}

    origin = program.__module__, program.__qualname__
    identity = traced() if structure is None else (origin, structure, ca.__version__)
    machine = (sys.platform, platform.machine(), compiler_identity(command))
    key = digest(package_digest(), identity, target, machine)
    manifest = cache_folder("kernels") / f"{key}.manifest"
    if manifest not in _loaded:
        with suppress(OSError, ValueError):  # Absent or damaged.
            _loaded[manifest] = _load(manifest, target)
    if manifest not in _loaded:
        source, interface = traced()
        try:
            library = compile_library(source, command)
            _loaded[manifest] = _store_and_load(manifest, library, interface, target)
        except OSError as error:
            raise JobError(
                f"cannot build a kernel in the temporary folder: {error.strerror or error}. "
                "Set TMPDIR to a writable folder with free space."
            ) from None
    return _loaded[manifest]


def _store_and_load(
    manifest: Path, library: bytes, interface: dict[str, object], target: Target
) -> Kernel:
    _store(manifest, library, interface)
    with suppress(OSError, ValueError):  # The cache had no room, or was deleted just now.
        return _load(manifest, target)
    with TemporaryDirectory(prefix="stillair-", ignore_cleanup_errors=True) as folder:
        _store(Path(folder, manifest.name), library, interface)
        return _load(Path(folder, manifest.name), target)


def _store(manifest: Path, library: bytes, interface: dict[str, object]) -> None:
    # Named after its content, a library cannot be confused with that of a simultaneous build.
    name = digest(library)
    write_bytes(manifest.with_name(name + LIBRARY_SUFFIX), library)
    body = json.dumps({"library": name, **interface}).encode()
    write_bytes(manifest, digest(body).encode() + b"\n" + body)


def _load(manifest: Path, target: Target) -> Kernel:
    checksum, body = manifest.read_bytes().split(b"\n", 1)
    if checksum != digest(body).encode():
        raise ValueError(f"{manifest} is damaged")
    interface = json.loads(body)
    library = manifest.with_name(interface["library"] + LIBRARY_SUFFIX)
    if digest(library.read_bytes()) != interface["library"]:  # Loading it could crash Python.
        raise ValueError(f"{library} is damaged")
    function = ctypes.CDLL(str(library)).kernel
    function.restype = None
    buffers = {name: BufferLayout(**layout) for name, layout in interface["buffers"].items()}
    return Kernel(function, target, interface["integers"], buffers, interface["host_functions"])
