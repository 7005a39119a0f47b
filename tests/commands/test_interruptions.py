import os
import signal
import subprocess
import sys
import time

import pytest
from support import COMMAND, run_command, strict_json

from stillair import JobError
from stillair.base.files import replacing


def start(arguments, folder):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    environment = os.environ | {"STILLAIR_CACHE": str(folder / "cache")}
    return subprocess.Popen([*COMMAND, *arguments.split()], cwd=folder, env=environment, **pipes)


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
@pytest.mark.parametrize(
    "arguments",
    ["train dcrl --out kept", "compare --controllers se3 --noise 1 --runs 9000000 --out kept"],
)
def test_ctrl_c_stops_promptly_and_leaves_nothing_half_done(arguments, tmp_path):
    (tmp_path / "kept").write_text("earlier result")
    with start(arguments, tmp_path) as process:
        while not list(tmp_path.glob("cache/kernels/*.manifest")):
            assert process.poll() is None
            time.sleep(0.02)
        time.sleep(0.5)
        process.send_signal(signal.SIGINT)
        _, errors = process.communicate(timeout=20)
    assert process.returncode == 130
    assert "Traceback" not in errors
    assert (tmp_path / "kept").read_text() == "earlier result"
    assert not [*tmp_path.rglob("*.part"), *tmp_path.glob("cache/policies/*")]


def test_two_runs_at_once_on_a_cold_cache_agree(tmp_path):
    processes = [start("fly --wind 3 --json --out f.csv", tmp_path) for _ in range(2)]
    first, second = (strict_json(process.communicate(timeout=300)[0]) for process in processes)
    assert first == second
    assert len((tmp_path / "f.csv").read_text().splitlines()) == 2001
    assert not list(tmp_path.rglob("*.part"))


def test_a_cache_that_cannot_be_made_is_a_failed_job_with_its_remedy(tmp_path):
    (tmp_path / "file").touch()
    environment = os.environ | {"STILLAIR_CACHE": str(tmp_path / "file")}
    result = run_command("fly", "--controller", "se3", env=environment)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "Set STILLAIR_CACHE" in result.stderr


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_a_write_that_fails_keeps_the_old_file(failure, tmp_path):
    (tmp_path / "out").write_text("old")
    with pytest.raises((KeyboardInterrupt, JobError)), replacing(tmp_path / "out") as draft:
        draft.write_text("half of the n")
        raise failure
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("out", "old")]
