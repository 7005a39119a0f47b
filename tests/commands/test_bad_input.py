import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import stillair
from stillair import cli
from stillair.learn import training

FILES = {
    "grams.toml": "mass = 665\nmax_thrust = 5\narm = 0.12\n",
    "good.toml": "mass = 0.665\nmax_thrust = 5\narm = 0.12\n",
    "typo.toml": "wnd = 3\n",
    "long.toml": "duration = 2\n",
    "newer.toml": "format = 2\n",
    "junk.safetensors": "not weights",
}
CASES = {
    "fly --wind -1": "--wind: should be greater than or equal to 0",
    "fly --wind nan": "--wind: should be a finite number",
    "fly --wind 3,6": "--wind: should be a valid number",
    "fly --yaw inf": "--yaw: should be a finite",
    "fly --yaw backward": "--yaw: should be a finite number or 'forward'",
    "fly --force 1,2": "--force: has too few numbers",
    "fly --force 1,2,nan": "--force[3]: should be a finite",
    "fly --timed-force 1,0,0,5,4": "--timed-force: must end after",
    "fly --duration 1e12": "--duration: should be less than or equal to 7200",
    "fly --duration 3": "--settle",
    "fly --duration 7200 --rate 1000": "--duration: at most",
    "fly --turbulence 0.2": "give --wind too",
    "fly --turbulence 20 --wind 3": "--turbulence",
    "fly --com-offset 4,0": "4% of the arm is 0.04",
    "fly --start 50,0,0": "--crash-distance",
    "fly --gust 5 --duration 4 --settle 1": "--gust: the flight ends before the first gust",
    "fly --timed-force 1,0,0,25,30": "--timed-force: starts after the flight",
    "fly --timed-force 1,0,0": "should give force, start, end",
    "fly --force 1,2,3,4": "--force: has more than 3 items",
    "fly --vehicle=": "vehicle: cannot use ''",
    "fly --controller nmpc --set stages=2.5": "stages: should be a whole number",
    "compare --set stages=10": "no setting 'stages'",
    "fly --seed -1": "--seed",
    "fly --rate 0": "--rate",
    "fly --threads 0": "--threads",
    "fly --controller dcrll": "did you mean 'dcrl'",
    "fly --controller gone.safetensors": "gone.safetensors: cannot be read",
    "fly --controller junk.safetensors": "junk.safetensors: not a stillair controller file",
    "fly --recipe papr": "did you mean 'paper'",
    "fly --set force_bandwith=3": "did you mean 'force_bandwidth'",
    "fly --set force_bandwidth=nan": "--set.force_bandwidth: should be a finite",
    "fly --set force_bandwidth": "NAME=NUMBER",
    "fly --vehicle crazyfly": "did you mean 'crazyflie'",
    "fly --vehicle gone.toml": "gone.toml: cannot be read",
    "fly --vehicle .": "cannot be read",
    "fly --vehicle grams.toml": "grams.toml: too little thrust to hover",
    "fly --path cirle": "did you mean 'circle'",
    "fly --sensors idael": "did you mean 'ideal'",
    "fly --scenario typo.toml": "typo.toml: wnd: unknown key; did you mean 'wind'",
    "fly --scenario long.toml": "long.toml: duration",
    "fly --scenario newer.toml": "newer stillair",
    "fly --wnd 3": "--wind",
    "fly --out nowhere/f.csv": "--out: the folder nowhere does not exist",
    "fly --report .": "--report",
    "fly --out same --report same": "also the file for --out",
    "fly --vehicle good.toml --out good.toml": "also an input",
    "compare --runs 0": "--runs",
    "compare --runs 99999999999": "--runs",
    "compare --controllers ,": "--controllers",
    "compare --controllers se3,SE3": "named twice",
    "compare --controllers dcrl,se4": "did you mean 'se3'",
    "train se3": "nothing to train",
    "train rl --seed -3": "--seed",
    "train rl --vehicle good.toml --out good.toml": "also an input",
    "show vehicle x500 --rate 100": "--rate: is for show controller, not show vehicle",
    "show controller se3 --time-scale 2": "--time-scale: is for show path,",
    "reproduce dcrk": "did you mean 'dcrl'",
    "reproduce dcrl --recipe papr": "did you mean 'paper'",
    "show vehicel x500": "did you mean 'vehicle'",
}


@pytest.mark.parametrize(("arguments", "cause"), CASES.items(), ids=CASES)
def test_bad_input_exits_with_2_and_its_cause_before_any_work(
    arguments, cause, tmp_path, monkeypatch, capsys
):
    for name, content in FILES.items():
        (tmp_path / name).write_text(content)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("STILLAIR_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(training, "run_training", lambda *_: pytest.fail("it began to train"))
    monkeypatch.setattr(sys, "argv", ["stillair", *arguments.split(), "--json"])
    with pytest.raises(SystemExit) as stopped:
        cli.main()
    printed = capsys.readouterr()
    assert (stopped.value.code, printed.out) == (2, "")
    assert cause in printed.err
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == FILES


@pytest.mark.parametrize(
    "options",
    [
        {"out": 5},
        {"report": True},
        {"scenario": 3},
        {"scenario": {"wnd": 3}},
        {"settings": [("position_gain", 1)]},
        {"settings": {"position_gain": True}},
        {"turbulence": np.True_, "wind": 1},
        {"vehicle": "x" * 5000},
        {"vehicle": "a\0b"},
        {"vehicle": replace(stillair.load_vehicle(), mass=665.0)},
        {"controller": None},
        {"controller": Path("se3")},
    ],
    ids=lambda options: str(options)[:30],
)
def test_bad_python_arguments_raise_input_error(options):
    with pytest.raises(stillair.InputError):
        stillair.fly(**{"controller": "se3"} | options)
