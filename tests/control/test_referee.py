"""In RotorPy, a simulator that is not ours, through the shipped adapter."""

import runpy
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[2] / "examples" / "rotorpy_pilot.py"


@pytest.mark.filterwarnings("ignore::DeprecationWarning:rotorpy")
def test_the_example_holds_a_circle_in_wind_with_no_drag_figures(capsys):
    runpy.run_path(str(EXAMPLE), run_name="__main__")
    *_, error, unit = capsys.readouterr().out.split()
    assert unit == "m"
    assert float(error) < 0.01  # RAPTOR, the better of RotorPy's own, has 0.42.
