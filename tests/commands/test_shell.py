"""What a shell sees: completion, full disks and closed pipes."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import COMMAND, run_command

import stillair
from stillair import cli
from stillair.cli.common import command
from stillair.cli.common.output import NOTE_WIDTH

COMPLETIONS = {
    "stillair limits --max-e": "--max-error",
    "stillair compare --controllers rl,se3,r": "rl,se3,rl-integral",
    "stillair train d": "dcrl",
    "stillair export --vehicle crazy": "crazyflie crazyflie-brushless",
    "stillair tune se3 --path h": "hover hexagon",
    "stillair limits --sensors ": "ideal mocap gps rtk crazyflie",
    "stillair reproduce m": "malstm",
    "stillair show vehicle x": "x500",
}


@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("bash"), reason="needs bash 4")
def test_bash_completes_commands_options_and_names(tmp_path):
    (tmp_path / "stillair").write_text(f'#!/bin/sh\nexec {shlex.join(COMMAND)} "$@"\n')
    (tmp_path / "stillair").chmod(0o755)
    script = 'eval "$(stillair --show-completion)"\n'
    for line in COMPLETIONS:
        words = line.split(" ")
        script += f"COMP_WORDS=({shlex.join(words)}); COMP_CWORD={len(words) - 1}\n"
        script += '_stillair_completion stillair; echo "${COMPREPLY[*]}"\n'
    environment = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    printed = subprocess.check_output(["bash", "-c", script], env=environment, text=True)
    assert dict(zip(COMPLETIONS, printed.splitlines(), strict=True)) == COMPLETIONS


def test_help_loads_no_numerical_library():
    loaded = run_command("limits", "--help", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    modules = {line.rpartition("|")[2].strip() for line in loaded.stderr.splitlines()}
    assert "typer" in modules
    assert not modules & {"numpy", "casadi", "rich", "distributed"}


def run_into(output, arguments):
    command = [*COMMAND, *arguments.split()]
    result = subprocess.run(command, stdout=output, stderr=subprocess.PIPE, text=True)
    return result.returncode, result.stderr


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("arguments", ["--help", "--version"])
def test_a_full_disk_is_one_line_and_a_closed_pipe_is_none(arguments):
    with Path("/dev/full").open("w") as full:
        status, errors = run_into(full, arguments)
    assert (status, errors.count("\n")) == (1, 1)
    assert "No space left on device" in errors
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w") as closed:
        assert run_into(closed, arguments) == (1, "")


def test_any_failure_of_the_system_names_its_file(monkeypatch, capsys):
    def fail(_):
        raise OSError(5, "Input/output error", "some/file")

    monkeypatch.setattr("stillair.cli.common.app.make_app", fail)
    with pytest.raises(SystemExit, match="1"):
        cli.main()
    assert capsys.readouterr().err == "Error: some/file: Input/output error\n"


def test_notes_are_wrapped_but_a_command_in_one_stays_whole(capsys, monkeypatch):
    typed = "pip install " + "some words " * 20 + "end"
    note = "A long note. " * 20 + f"\n  {typed}"
    monkeypatch.setattr(stillair, "fly", dict)

    @command.command()
    def fly(_):
        return "", [], [note]

    fly(json=False)
    *prose, last = capsys.readouterr().out.splitlines()
    assert last == f"  {typed}"
    assert max(map(len, prose)) <= NOTE_WIDTH
    assert " ".join(prose).count("A long note.") == 20
