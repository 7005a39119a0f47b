"""Ctrl-C, simultaneous runs, and disks that are read-only or full."""

import errno
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support import COMMAND, basic, strict_json

import stillair
from stillair import JobError
from stillair.base.cache import _clear_drafts, cache_folder
from stillair.base.drafts import clear_abandoned, drafting
from stillair.base.files import replacing, write_bytes
from stillair.exports.folder import write_folder
from stillair.learn import training

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses signals and limits of Linux")
QUICK = "fly --controller se3 --wind 3 --json"


def start(arguments, folder, before=(), cache="cache"):
    (folder / "tmp").mkdir(exist_ok=True)
    places = {"STILLAIR_CACHE": str(folder / cache), "TMPDIR": str(folder / "tmp")}
    return subprocess.Popen(
        [*before, *COMMAND, *arguments.split()],
        cwd=folder,
        env=os.environ | places,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish(process):
    printed, errors = process.communicate(timeout=300)
    assert "Traceback" not in errors
    return process.returncode, printed, errors


def leftovers(folder):
    return [*folder.rglob("*.part"), *folder.glob("tmp/*")]


@pytest.mark.parametrize(
    "arguments",
    [
        "train dcrl --physics basic --out kept --overwrite",
        "compare --controllers se3 --noise 1 --runs 9000000 --out kept --overwrite",
        "tune se3 --wind 5 --turbulence 0.2 --duration 600 --out kept --overwrite",
        "limits --controllers se3 --sensors ideal --duration 600 --report kept --overwrite",
    ],
)
def test_ctrl_c_stops_promptly_and_leaves_nothing_half_done(arguments, tmp_path):
    (tmp_path / "kept").write_text("earlier result")
    with start(arguments, tmp_path) as process:
        while not list(tmp_path.glob("cache/kernels/*.entry")):
            assert process.poll() is None
            time.sleep(0.02)
        time.sleep(0.5)
        process.send_signal(signal.SIGINT)
        _, errors = process.communicate(timeout=60)  # Builds on other threads end first.
    assert process.returncode == 130
    assert "Traceback" not in errors
    assert (tmp_path / "kept").read_text() == "earlier result"
    assert not [*leftovers(tmp_path), *tmp_path.glob("cache/policies/*")]


# Runs a command, and sends it a signal just before a finished draft would take its name.
SIGNALLED = """
import os, pathlib, sys
from stillair import cli

def stop(draft, target, replace=pathlib.Path.replace):
    if ("cache" in target.parts) == (place == "cache"):
        os.kill(os.getpid(), number)
    return replace(draft, target)

number, place = int(sys.argv.pop(1)), sys.argv.pop(1)
pathlib.Path.replace = stop
cli.main()
"""


def signalled(number, arguments, folder, place="output"):
    cache = {"STILLAIR_CACHE": str(folder / "cache")} if place == "cache" else {}
    command = [sys.executable, "-c", SIGNALLED, str(int(number)), place, *arguments.split()]
    return subprocess.Popen(
        command, cwd=folder, env=os.environ | cache, stderr=subprocess.PIPE, text=True
    )


@pytest.mark.parametrize(
    ("name", "arguments", "status"),
    [
        ("SIGINT", f"{QUICK} --report r.html", 130),
        ("SIGTERM", f"{QUICK} --out f.csv", -15),
        ("SIGHUP", "export --controller se3 --out firmware", -1),
    ],
)
def test_a_signal_in_the_middle_of_a_write_leaves_no_draft(name, arguments, status, tmp_path):
    assert finish(signalled(signal.Signals[name], arguments, tmp_path))[0] == status
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("place", ["output", "cache"])
def test_a_draft_is_left_alone_while_its_run_lives_and_cleared_once_it_is_killed(
    place, tmp_path, monkeypatch
):
    def later_run():
        _clear_drafts.cache_clear()
        cache_folder("policies")
        stillair.fly("se3", wind=3, out=tmp_path / "other.csv")

    with signalled(signal.SIGSTOP, f"{QUICK} --out f.csv", tmp_path, place) as process:
        try:
            os.waitpid(process.pid, os.WUNTRACED)
            if place == "cache":
                monkeypatch.setenv("STILLAIR_CACHE", str(tmp_path / "cache"))
            (draft,) = leftovers(tmp_path)
            later_run()
            assert leftovers(tmp_path) == [draft]
        finally:
            process.kill()
    later_run()
    assert not leftovers(tmp_path)


def test_a_draft_folder_is_cleared_only_when_nobody_holds_it(tmp_path):
    abandoned = tmp_path / f".{'0a' * 16}.part"
    (abandoned / "src").mkdir(parents=True)
    with drafting(tmp_path, Path.mkdir) as held:
        clear_abandoned(tmp_path)
        assert list(tmp_path.iterdir()) == [held]


@pytest.mark.parametrize("module", ["signal", "typer", "pydantic_core", "numpy", "casadi"])
def test_ctrl_c_during_an_import_prints_nothing(module):
    program = f"""
import os, runpy, sys

def interrupt(event, about):
    if event == "import" and about[0] == {module!r}:
        os.kill(os.getpid(), 2)

sys.addaudithook(interrupt)
runpy.run_module("stillair", run_name="__main__")
"""
    done = subprocess.run([sys.executable, "-c", program, *QUICK.split()], capture_output=True)
    assert (done.returncode, done.stderr.strip()) == (130, b"")


def test_a_second_ctrl_c_does_not_cut_the_clean_up_short(tmp_path):
    program = """
import os, pathlib
from stillair.base.files import replacing
from stillair.cli.common.signals import stopping_cleanly

def interrupted(path, unlink=pathlib.Path.unlink):
    os.kill(os.getpid(), 2)
    unlink(path)

pathlib.Path.unlink = interrupted
with stopping_cleanly(), replacing(pathlib.Path("out")):
    os.kill(os.getpid(), 2)
"""
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True)
    assert (done.returncode, done.stderr, list(tmp_path.iterdir())) == (130, b"", [])


def test_runs_at_once_on_a_cold_cache_agree(tmp_path):
    commands = [f"{QUICK} --out f.csv"] * 2 + ["compare --controllers se3 --wind 3 --runs 1 --json"]
    processes = [start(command, tmp_path) for command in commands]
    first, second, compared = (strict_json(finish(process)[1]) for process in processes)
    assert first == second
    assert compared["results"][0]["rmse_m"] == pytest.approx(first["rmse_m"], rel=1e-3)
    assert len((tmp_path / "f.csv").read_text().splitlines()) == 2001
    assert not leftovers(tmp_path)


def test_a_read_only_cache_serves_what_it_has_and_the_rest_is_made_elsewhere(tmp_path):
    # Root obeys permissions only once it has given up its right to override them.
    as_user = ["setpriv", "--bounding-set=-dac_override"] * (os.geteuid() == 0)
    if as_user and not shutil.which("setpriv"):
        pytest.skip("root needs setpriv to be refused a write")
    writable = finish(start(QUICK, tmp_path))
    entries = sorted((tmp_path / "cache").rglob("*"))
    subprocess.run(["chmod", "-R", "a-w", tmp_path / "cache"], check=True)
    assert finish(start(QUICK, tmp_path, as_user)) == writable == (0, writable[1], "")
    status, printed, errors = finish(start(QUICK.replace("se3", "pid"), tmp_path, as_user))
    assert (status, strict_json(printed)["crashed"], errors.count("STILLAIR_CACHE")) == (
        0,
        False,
        1,
    )
    assert (sorted((tmp_path / "cache").rglob("*")), leftovers(tmp_path)) == (entries, [])


def test_a_cache_that_cannot_be_made_costs_only_a_note(tmp_path):
    (tmp_path / "cache").touch()
    status, _, errors = finish(start(QUICK, tmp_path))
    assert (status, errors.count("\n"), errors.count("Set STILLAIR_CACHE")) == (0, 1, 1)


def test_a_cache_that_fills_up_loses_neither_a_training_nor_a_build(request, monkeypatch, capsys):
    trained = basic.train("rl")
    expected = basic.fly("rl", wind=3).rmse_m
    cache, write = request.getfixturevalue("empty_cache"), Path.write_bytes

    def write_but_not_to_the_cache(path, content):
        if cache in path.parents:
            write(path, content[:10])
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(path, content)

    monkeypatch.setattr(training, "run_training", lambda *_: trained)
    monkeypatch.setattr(Path, "write_bytes", write_but_not_to_the_cache)
    assert basic.fly("rl", wind=3).rmse_m == expected
    assert capsys.readouterr().err.count("read-only or full") == 1
    assert not [*cache.glob("kernels/*"), *cache.glob("policies/*")]


@pytest.mark.parametrize(
    ("option", "warm", "cause"),
    [("--out", True, "kept: "), ("--report", True, "kept: "), ("--out", False, "Set TMPDIR")],
)
def test_a_full_disk_is_one_message_and_keeps_the_old_file(option, warm, cause, tmp_path):
    stillair.fly("se3", wind=3)
    (tmp_path / "kept").write_text("earlier result")
    cache = os.environ["STILLAIR_CACHE"] if warm else "cache"
    small_files = ["sh", "-c", 'ulimit -f 8; exec "$@"', "sh"]
    status, _, errors = finish(
        start(f"{QUICK} {option} kept --overwrite", tmp_path, small_files, cache)
    )
    assert (status, errors.count("\n"), errors.count(cause)) == (1, 1, 1)
    assert ((tmp_path / "kept").read_text(), leftovers(tmp_path)) == ("earlier result", [])


def test_an_export_that_cannot_be_finished_keeps_the_whole_of_the_old_one(tmp_path):
    write_folder(tmp_path, {"a.h": "old", "a.c": "old"})
    with pytest.raises(JobError):
        write_folder(tmp_path, {"a.h": "new", "a.c/under_a_file": "new"})
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old", "old"]


def test_a_private_file_stays_private_when_it_is_written_again(tmp_path):
    (tmp_path / "out").touch(0o600)
    write_bytes(tmp_path / "out", b"new")
    assert (tmp_path / "out").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_a_write_that_fails_keeps_the_old_file(failure, tmp_path):
    (tmp_path / "out").write_text("old")
    with pytest.raises((KeyboardInterrupt, JobError)), replacing(tmp_path / "out") as draft:
        draft.write_text("half of the n")
        raise failure
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("out", "old")]
