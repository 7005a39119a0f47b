"""No output loses a file. Each rule is tried on every output of every command."""

import os
import shlex
import shutil
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import safetensors
import safetensors.numpy
import typer

import stillair
from stillair import cli, kernel
from stillair.api.common.formats import CONTROLLER, CSV, PAGE, VEHICLE
from stillair.base.outputs import check_outputs
from stillair.cli.common.app import make_app
from stillair.exports import export
from stillair.learn import training
from stillair.logs.readers import reading

RELEASED = Path(__file__).parents[1] / "promises/released/f607b3e"
UNSEALED = Path(__file__).with_name("unsealed")  # by the same release; pages keep only headings
BRIEF = "--vehicle drone.toml --duration 1 --settle 0"
COMMANDS = {
    "fly": f"fly --controller se3 --wind 3 {BRIEF}",
    "compare": f"compare --controllers se3 --noise 1 --runs 3 {BRIEF}",
    "suite": "compare --controllers se3 --suite suite.toml --vehicle drone.toml",
    "limits": f"limits --controllers se3 --sensors ideal --reliability 0.5 --wind-step 20 {BRIEF}",
    "train": "train rl --vehicle drone.toml",
    "tune": f"tune se3 --budget 16 --wind 3 {BRIEF}",
    "identify": "identify log.csv --like drone.toml",
    "observe": "observe log.csv --vehicle drone.toml",
    "advise": "advise log.csv --vehicle drone.toml",
    "replay": "replay log.csv --vehicle drone.toml",
    "sitl": f"sitl px4 {BRIEF}",
    "reproduce": "reproduce dcrl",
    "export": "export --controller se3 --vehicle drone.toml",
}
# Each output by a name for its file: its command and option.
OUTPUTS = {
    "fly.csv": ("fly", "--out"),
    "compare.csv": ("compare", "--out"),
    "suite.csv": ("suite", "--out"),
    "observe.csv": ("observe", "--out"),
    "identify.toml": ("identify", "--out"),
    "train.safetensors": ("train", "--out"),
    "tune.safetensors": ("tune", "--out"),
    "identify.safetensors": ("identify", "--pid-out"),
    **{
        f"{name}.html": (name, "--report")
        for name in ("fly", "compare", "suite", "limits", "identify", "observe", "reproduce")
    },
    "advise.html": ("advise", "--report"),
    "advise.params": ("advise", "--out"),
    "replay.html": ("replay", "--report"),
    "sitl.csv": ("sitl", "--out"),
    "sitl.html": ("sitl", "--report"),
    "export/stillair.h": ("export", "--out"),
}
# One takes minutes, and the others need PX4 or its log. Of these, only the checks are run.
UNWRITTEN = ("reproduce.html", "identify.safetensors", "advise.params")
UNWRITTEN += ("replay.html", "sitl.csv", "sitl.html")
WRITTEN = [name for name in OUTPUTS if name not in UNWRITTEN]
SUITE = """name = "brief"
version = 1
vehicles = ["x500"]
runs = 2
scenario = { duration = 1, settle = 0 }
paths = { hover = { path = "hover" } }
winds = { breeze = { wind = 4 } }
"""


class WorkBeganError(Exception):
    pass


def run(name, *more, to=None):
    """Run the command that writes an output, and return its exit status."""
    command, option = OUTPUTS[name]
    words = [*shlex.split(COMMANDS[command]), option, to or name.partition("/")[0], *more]
    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit) as stopped:
        patch.setattr(export, "missing_tools", lambda: ["skipped"])
        patch.setattr(sys, "argv", ["stillair", *words])
        cli.main()
    return stopped.value.code


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    """A folder with the inputs, and in `made` each output as its command wrote it."""
    folder = tmp_path_factory.mktemp("written")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        shutil.copy(Path(stillair.__file__).parent / "model/presets/quad-665g.toml", "drone.toml")
        Path("suite.toml").write_text(SUITE)
        stillair.fly("se3", path="figure8", speed=3, size=4, wind=5, noise=1, out="log.csv")
        Path("made").mkdir()
        for name in WRITTEN:
            assert run(name, to=f"made/{name.partition('/')[0]}") == 0
    return folder


@pytest.fixture
def made(written, tmp_path, monkeypatch):
    """Work in a folder with the inputs. Return the folder of outputs."""
    monkeypatch.chdir(tmp_path)
    for name in ("drone.toml", "suite.toml", "log.csv"):
        shutil.copy(written / name, name)
    Path("export").mkdir()
    return written / "made"


@pytest.fixture
def refusal(made, monkeypatch, capsys):
    """Return a function that gives a command's refusal, or None if it goes on to its work."""

    def begin(*_):
        raise WorkBeganError

    monkeypatch.setattr(kernel.Call, "run", begin)
    monkeypatch.setattr("stillair.links.sitl.flight.connected", begin)
    monkeypatch.setattr(reading, "read_log", begin)
    monkeypatch.setattr(training, "run_training", begin)
    monkeypatch.setattr("stillair.api.train.for_own_vehicle", begin)  # It has a cached training.
    monkeypatch.setattr("stillair.api.export.for_own_vehicle", begin)

    def refusal(name, *more, to=None):
        before = contents()
        try:
            assert run(name, *more, to=to) == 2
        except WorkBeganError:
            return None
        assert contents() == before
        return capsys.readouterr().err

    return refusal


def test_every_option_that_writes_is_tried_here_and_comes_with_overwrite():
    found = set()
    for name, command in typer.main.get_command(make_app()).commands.items():
        options = {each.opts[0]: each.help or "" for each in command.params}
        writing = {(name, option) for option, about in options.items() if about.startswith("Write")}
        assert bool(writing) == ("--overwrite" in options), name
        found |= writing
    assert found == {(COMMANDS[name].split()[0], option) for name, option in OUTPUTS.values()}


@pytest.mark.parametrize("name", WRITTEN)
def test_a_command_replaces_its_own_output_and_with_overwrite_any_other(name, made):
    Path(name).write_text("mine\n")
    assert run(name, "--overwrite") == 0
    first = Path(name).stat()
    assert first.st_size > 100
    assert run(name) == 0
    assert Path(name).stat().st_ino != first.st_ino
    assert not list(Path().rglob("*.part"))


@pytest.mark.parametrize("name", OUTPUTS)
def test_any_other_file_is_kept_and_no_work_begins(name, made, refusal):
    users = [b"mass = 1.2\n", b"t,x,y,z\n0.0,0.0,0.0,1.0\n", b"ULog\x01\x12\x35\xff", b"<html>"]
    for content in users + [(made / other).read_bytes() for other in WRITTEN if other != name]:
        Path(name).write_bytes(content)
        assert "--overwrite" in refusal(name), content[:200]
    Path(name).write_bytes(b"")  # As from `mktemp`: there is nothing to lose.
    assert refusal(name) is None


@pytest.mark.parametrize("name", WRITTEN)
def test_an_edited_output_is_the_users(name, made, refusal):
    content = (made / name).read_bytes()
    lines = content.splitlines(keepends=True)
    edits = [content + b"# mine\n", b"# mine\n" + content, content.replace(b"0.", b"0,", 1)]
    if name.endswith(".csv"):
        table = pl.read_csv(made / name)
        tables = (table.with_columns(mine=1.5), table.reverse(), table[1:], table.drop(pl.nth(3)))
        edits += [each.write_csv().encode() for each in tables]
        edits += [table.write_csv(float_precision=12).encode(), content.replace(b"\n", b"\r\n")]
    elif not name.endswith(".safetensors"):
        edits += [b"".join(lines[:-3] + lines[-2:]), b"1".join(content.rsplit(b"2", 1))]
    for i, edited in enumerate(edits):
        Path(name).write_bytes(edited)
        assert "--overwrite" in (refusal(name) or ""), i


def test_a_note_added_to_a_controller_file_is_an_edit(made, refusal):
    with safetensors.safe_open(made / "train.safetensors", "np") as file:
        weights, header = {key: file.get_tensor(key) for key in list(file.keys())}, file.metadata()
    safetensors.numpy.save_file(weights, "train.safetensors", header | {"note": "flew well"})
    assert "--overwrite" in refusal("train.safetensors")


@pytest.mark.parametrize("name", [name for name in OUTPUTS if name != "reproduce.html"])
@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_an_input_is_never_replaced_under_any_name(name, link, refusal):
    link(Path("drone.toml").absolute(), name)
    assert "also an input" in refusal(name, "--overwrite")


@pytest.mark.parametrize("name", OUTPUTS)
def test_a_name_that_promises_another_format_is_refused(name, refusal):
    others = {".pdf", ".ULG", ".xlsx", ".json", ".csv.gz", ".params", ".csv", ".html", ".toml"}
    for extension in others - {Path(name).suffix}:
        message = refusal(name, "--overwrite", to=f"new{extension}")
        assert f"not a {Path('new' + extension).suffix} file; name it new" in message
    for plain in ("new", "new.txt", "wind3.5", name.partition("/")[0].upper()):
        assert refusal(name, to=plain) is None


@pytest.mark.parametrize("name", OUTPUTS)
def test_a_killed_runs_draft_is_cleared_but_no_part_file_of_the_users(name, refusal):
    folder = Path(name).parent
    abandoned, users = folder / f".{'0a' * 16}.part", [folder / "log.ulg.part", folder / ".my.part"]
    for path in (abandoned, *users):
        path.write_text("half")
    assert refusal(name) is None
    assert set(folder.glob("*.part")) == set(users)


def test_an_export_keeps_another_targets_files_and_each_edited_one(made, refusal):
    shutil.copytree(made / "export", "export", dirs_exist_ok=True)
    crazyflie = ("--target", "crazyflie", "--vehicle", "crazyflie")
    assert "`stillair export --target c`" in refusal("export/stillair.h", *crazyflie)
    Path("export/Makefile").write_text("mine")
    assert refusal("export/stillair.h") is None
    for name in ("stillair.c", "stillair.h"):
        Path("export", name).unlink()
    assert "Makefile exists" in refusal("export/stillair.h", *crazyflie)


@pytest.mark.parametrize(
    ("name", "earlier", "replaced"),
    [
        ("observe.csv", RELEASED / "observed-wind.csv", True),
        ("train.safetensors", RELEASED / "dcrl.safetensors", True),
        ("tune.safetensors", RELEASED / "indi.safetensors", True),
        ("identify.safetensors", RELEASED / "flown-pid.safetensors", True),
        ("train.safetensors", RELEASED / "indi.safetensors", False),
        ("identify.toml", RELEASED / "identified.toml", False),  # Nothing would show an edit.
    ],
)
def test_the_first_releases_outputs(name, earlier, replaced, refusal):
    shutil.copy(earlier, name)
    assert (refusal(name) is None) == replaced


@pytest.mark.parametrize("file", sorted(UNSEALED.iterdir()), ids=lambda file: file.name)
def test_a_csv_file_or_page_of_the_first_release_is_replaced_by_its_own_command_alone(
    file, refusal
):
    for name in (name for name in OUTPUTS if name.endswith(file.suffix)):
        shutil.copy(file, name)
        assert (refusal(name) is None) == (name == file.name), name


@pytest.mark.parametrize(
    "options",
    [
        {"controller": "indi", "sensors": "mocap", "rate": 300},
        {"controller": "se3", "mass_scale": 5},
        {"controller": "se3", "vehicle": "x500", "noise": 1, "duration": 300},
    ],
)
def test_every_sort_of_flight_and_run_is_known_again_and_stays_plain(options, tmp_path):
    flight = stillair.fly(**options, out=tmp_path / "f")
    stillair.compare([options.pop("controller")], runs=2, **options, out=tmp_path / "r")
    assert (CSV.written_by(tmp_path / "f"), CSV.written_by(tmp_path / "r")) == (
        ["fly"],
        ["compare"],
    )
    assert np.loadtxt(tmp_path / "f", delimiter=",", skiprows=1)[0, 0] == flight.samples["t"][0]


@pytest.mark.parametrize("format", [CSV, PAGE, VEHICLE, CONTROLLER], ids=lambda each: each.name)
def test_a_file_saved_during_the_job_is_kept_and_so_is_the_result(format, tmp_path):
    (output,) = check_outputs("fly", {"--out": (tmp_path / "a", format)}, [], False)
    output.path.write_text("mine")
    with pytest.raises(stillair.JobError, match=r"The result is in .*a-2"):
        output.write(b"result")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {
        "a": "mine",
        "a-2": "result",
    }


def test_overwrite_in_python_is_true_or_false(tmp_path):
    (tmp_path / "f.csv").write_text("mine")
    with pytest.raises(stillair.InputError, match="True or False"):
        stillair.fly("se3", out=tmp_path / "f.csv", overwrite="no")
    stillair.fly("se3", out=tmp_path / "f.csv", overwrite=True)
    assert (tmp_path / "f.csv").read_text().startswith("t,x,y,z")
