"""A new command is two files, and a new option of all controllers is one field."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import run_command, strict_json

import stillair

API = """
from types import SimpleNamespace
from stillair.api.common.options import CONTROL, with_control

@with_control(*CONTROL)
def echo(word, *, control):
    return SimpleNamespace(word=word, to_dict=lambda: {"word": word, **vars(control)})
"""
CLI = """
from typing import Annotated
from typer import Argument
from stillair.api.common.options import CONTROL
from stillair.cli.common.command import command

@command(*CONTROL)
def echo(result, word: Annotated[str, Argument()]):
    "Say it again."
    return result.word, [], []
"""
FIELD = """\
    laps: Annotated[int | None, Help("N", "Laps to fly.")] = entry(None, ge=1)
    track: Annotated[str | bytes | None, Help("NAME", "One of several types.")] = None
"""


@pytest.fixture(scope="module")
def extended(tmp_path_factory):
    """The environment for a copy of the package with one more command and one more option."""
    package = tmp_path_factory.mktemp("source") / "stillair"
    shutil.copytree(Path(stillair.__file__).parent, package)
    (package / "api/echo.py").write_text(API)
    (package / "cli/echo.py").write_text(CLI)
    options = package / "api/common/options.py"
    options.write_text(options.read_text().replace("    recipe: ", f"{FIELD}    recipe: ", 1))
    return os.environ | {"PYTHONPATH": str(package.parent)}


def test_a_new_command_is_listed_and_runs(extended):
    assert "Say it again." in run_command("--help", env=extended).stdout
    assert run_command("echo", "hello", env=extended).stdout == "hello\n"
    done = run_command("echo", "hello", "--laps", 2, "--set", "A=1", "--json", env=extended)
    assert {"laps": 2, "settings": {"a": 1}}.items() <= strict_json(done.stdout).items()


def test_a_new_option_is_checked_by_every_function_that_takes_a_controller(extended):
    program = """
import inspect, stillair
functions = [name for name in stillair.__all__ if name[0].islower()]
takes = {name: inspect.signature(getattr(stillair, name)).parameters for name in functions}
print(*(name for name in functions if "laps" in takes[name]))
print(*(name for name in functions if "rate" in takes[name]))
"""
    printed = subprocess.check_output([sys.executable, "-c", program], env=extended, text=True)
    new, old = printed.splitlines()
    assert new.split() == [name for name in old.split() if name != "sitl"]  # Its rate is an IMU's.
    assert {"echo", "fly", "export", "show", "load_controller"} <= set(new.split())
    assert "--laps: should be greater" in run_command("fly", "--laps", 0, env=extended).stderr


def test_a_shared_option_by_position_is_checked_and_a_stray_keyword_is_refused():
    assert stillair.load_controller("se3", "x500", 250).rate == 250
    with pytest.raises(stillair.InputError, match="--rate"):
        stillair.load_controller("se3", "x500", 5)
    with pytest.raises(TypeError, match="threads"):
        stillair.show("controller", "se3", threads=2)
