import shutil
from importlib import import_module

import casadi as ca
import numpy as np
import pytest
from support import evaluate, rollout

from stillair import JobError
from stillair import kernel as k
from stillair.kernel.compiler import compile_command, compile_library
from stillair.kernel.emit import emit
from stillair.kernel.trace import record

building = import_module("stillair.kernel.build")
ROUGH = {"wind": 5, "turbulence": 0.2, "noise": 1, "delay": 0.013, "duration": 6}


@pytest.mark.parametrize(
    ("triple", "platform", "magic"),
    [
        ("aarch64-linux-none", "linux", b"\x7fELF"),
        ("aarch64-macos", "darwin", b"\xcf\xfa\xed\xfe"),
        ("x86_64-windows-gnu", "win32", b"MZ"),
    ],
)
def test_a_whole_flight_links_for_other_systems(triple, platform, magic, monkeypatch):
    program = rollout("dcrl", **ROUGH)._program
    monkeypatch.delenv("CC", raising=False)
    monkeypatch.setenv("STILLAIR_LANES", "4")
    target = k.native_lanes()
    command = [*compile_command(platform), "-target", triple]
    command += ["-Wl,--no-undefined"] * (platform == "linux")
    assert compile_library(emit(record(program), target), command).startswith(magic)


@pytest.mark.parametrize("setting", ["STILLAIR_LANES=4", "STILLAIR_LANES=8", "CC=gcc"])
def test_other_lane_widths_and_compilers_fly_the_same(setting, monkeypatch):
    if setting == "CC=gcc" and not shutil.which("gcc"):
        pytest.skip("gcc is not installed")
    expected = rollout("dcrl", **ROUGH).statistics(21)["rmse_m"]
    monkeypatch.setenv(*setting.split("="))
    np.testing.assert_allclose(
        rollout("dcrl", **ROUGH).statistics(21)["rmse_m"], expected, rtol=1e-3
    )


@pytest.mark.parametrize("compiler", ["no-such-compiler", "false"])
def test_a_broken_compiler_is_named(compiler, monkeypatch):
    monkeypatch.setenv("CC", compiler)
    with pytest.raises(JobError, match=compiler):
        evaluate(ca.sin, [1.0])


def test_programs_of_one_name_in_two_modules_have_a_build_each():
    def result(module, value):
        def program():
            k.lane_output("y", 0.0).store(value)

        program.__module__ = module
        return k.Call(k.build(program, "same")).run().get("y").item()

    assert (result("first", 1.0), result("second", 2.0)) == (1, 2)


@pytest.mark.parametrize("pattern", ["*.manifest", "*" + building.LIBRARY_SUFFIX])
@pytest.mark.parametrize("damage", ["empty", "cut", "flip", "delete"])
def test_a_sound_build_is_not_traced_again_and_a_damaged_one_is_rebuilt(
    pattern, damage, empty_cache, monkeypatch
):
    traces, folder = [], empty_cache / "kernels"

    def program():
        traces.append(1)
        k.lane_output("y", 0.0).store(2.5 + len(pattern) + ord(damage[0]))

    def fresh_result():
        monkeypatch.setattr(building, "_loaded", {})
        return k.Call(k.build(program, (pattern, damage))).run().get("y").item()

    first = fresh_result()
    assert (fresh_result(), len(traces)) == (first, 1)
    (path,) = folder.glob(pattern)
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.unlink()  # A new file, since writing into a loaded library would crash this process.
    if damage != "delete":
        path.write_bytes({"empty": b"", "cut": content[:99], "flip": content}[damage])
    assert (fresh_result(), len(traces)) == (first, 2)
