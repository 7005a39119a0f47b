"""Running the C compiler: ziglang's, or the one that `CC` names."""

import os
import shlex
import shutil
import subprocess
import sys
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from stillair.base.cache import cache_folder
from stillair.base.errors import JobError
from stillair.kernel.target import x86_level

# Never -ffast-math: it would delete the checks for NaN.
FLAGS = ["-O2", "-g0", "-shared", "-fPIC", "-fno-math-errno", "-ffp-contract=fast", "-w"]


@cache
def _zig() -> str:
    package = find_spec("ziglang")
    if package is None or package.origin is None:
        raise JobError("no C compiler: install the ziglang package, or set CC")
    return str(Path(package.origin).with_name("zig.exe" if os.name == "nt" else "zig"))


def compile_command(platform: str = sys.platform) -> list[str]:
    """Give the compiler and its flags for this machine's instruction set, less the file names."""
    level = x86_level()
    if chosen := shlex.split(os.environ.get("CC", ""), posix=os.name != "nt"):
        command = chosen + [f"-march=x86-64-{level}"] * bool(level)
    else:
        cpu = f"x86_64_{level}" if level else "baseline"
        command = [_zig(), "cc", "-fno-slp-vectorize", f"-mcpu={cpu}"]
    if level == "v4":
        command.append("-mprefer-vector-width=512")
    if platform == "linux":
        # Linking no C library saves seconds; doubles find its functions in Python's own process.
        # Other systems' loaders need their start-up code.
        command += ["-nostdlib", "-fno-stack-protector"]
    return command + FLAGS


def compiler_identity(command: list[str]) -> tuple[object, ...]:
    """Tell one compiler and set of flags from another, without running it."""
    program = shutil.which(command[0])
    if program is None:
        raise JobError(f"the C compiler '{command[0]}' was not found; check CC")
    return Path(program).name, Path(program).stat().st_size, *command[1:]


def compile_library(source: str, command: list[str]) -> bytes:
    """Compile one C file, and return the shared library."""
    with TemporaryDirectory(prefix="stillair-") as folder:
        Path(folder, "kernel.c").write_text(source, encoding="utf-8")
        # zig fails without a writable cache. Its record of this one build is not worth keeping.
        caches = {"ZIG_GLOBAL_CACHE_DIR": str(cache_folder("zig")), "ZIG_LOCAL_CACHE_DIR": folder}
        if "#include" in source:  # zig offers the C library's headers only with the library.
            command = [word for word in command if word != "-nostdlib"]
        libraries = [] if "-nostdlib" in command else ["-lm"]
        result = subprocess.run(
            [*command, "kernel.c", "-o", "kernel.bin", *libraries],
            cwd=folder,
            env=os.environ | caches,
            capture_output=True,
            text=True,
            errors="replace",
        )
        if result.returncode != 0:
            raise JobError(f"the C compiler '{command[0]}' failed:\n{result.stderr[-2000:]}")
        return Path(folder, "kernel.bin").read_bytes()
