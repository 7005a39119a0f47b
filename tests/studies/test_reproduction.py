import re

import numpy as np
import pytest
from support import run_command, strict_json

import stillair
from stillair.control.registry import CONTROLLERS
from stillair.learn import training
from stillair.scenario.groups import SENSORS

UNITS = re.compile(r"_(m|rad|s|n|percent)$")


def check_rows(rows):
    for row in rows:
        assert row.keys() == {
            "experiment",
            "controller",
            "recipe",
            "metric",
            "paper",
            "measured",
            "note",
        }
        assert UNITS.search(row["metric"])
        if row["paper"] is not None and row["metric"] != "error_cut_percent":
            assert ("Worse than the paper" in row["note"]) == (row["measured"] > row["paper"])
    return {
        (row["experiment"], row["controller"], row["recipe"], row["metric"]): row for row in rows
    }


def test_dcrl_has_a_row_for_each_printed_figure_and_its_main_claims_hold(tmp_path):
    done = run_command("reproduce", "dcrl", "--json", "--report", tmp_path / "page.html")
    result = strict_json(done.stdout)
    rows = check_rows(result["results"])
    for recipe in ("default", "paper"):
        printed = [
            row["paper"] for row in rows.values() if row["recipe"] == recipe and row["paper"]
        ]
        table_2 = [0.08, 0.04, 0.02, 0.02, 0.06, 0.02, 0.80, 0.46, 0.17, 0.45, 0.41, 0.07]
        assert sorted(printed) == sorted([*table_2, 0.084, 0.02, 75])
    assert rows["indoor", "dcrl", "default", "error_cut_percent"]["measured"] > 75
    again = stillair.compare("dcrl", scenario=result["experiments"]["outdoor"]["scenario"])["dcrl"]
    assert (
        rows["outdoor", "dcrl", "default", "rmse_y_m"]["measured"] == again.estimated_rmse_xyz_m[1]
    )
    failed = [c["claim"] for c in result["claims"] if c["recipe"] == "default" and not c["holds"]]
    assert failed == ["Indoors, DCRL is worse across the wind"]
    page = (tmp_path / "page.html").read_text("utf-8")
    for heading in ("Histogram of the error", "Path from above", "Outside force on dcrl (paper)"):
        assert f"<h3>{heading}</h3>" in page


@pytest.mark.usefixtures("short_trainings")
@pytest.mark.slow
def test_malstm_keeps_finished_trainings_and_reports_table_3(
    tmp_path, monkeypatch, cache_trainings_apart
):
    trained, real = [], training.run_training

    def interrupted_once(job, *rest):
        trained.append(job.law.name)
        if len(trained) == 3:
            raise KeyboardInterrupt
        return real(job, *rest)

    monkeypatch.setattr(training, "run_training", interrupted_once)
    cache_trainings_apart("counted")  # Other tests cache theirs too.
    with pytest.raises(KeyboardInterrupt):
        stillair.reproduce("malstm")
    result = stillair.reproduce("MALSTM", report=tmp_path / "page.html")
    assert len(trained) == len(set(trained)) + 1 == 6
    rows = check_rows(result.to_dict()["results"])
    assert sum(row["paper"] is not None for row in rows.values()) == 24 + 2 + 1
    assert rows["hexagon", "nmpc-sac", "default", "error_z_m"]["paper"] == 3.3927

    def positions(**push):
        return stillair.fly(
            "nmpc", vehicle="quad-1kg", path="square", physics="basic", **push
        ).vector("")

    expected = np.abs(positions(timed_force="2,0,0,6,14") - positions())[:, 0].mean()
    assert rows["square", "nmpc", "default", "error_x_m"]["measured"] == pytest.approx(
        expected, rel=1e-4
    )
    assert "<h3>Training</h3>" in (tmp_path / "page.html").read_text("utf-8")


@pytest.mark.slow
@pytest.mark.parametrize("sensors", SENSORS)
def test_every_controller_flies_on_every_sensor_set(sensors, request):
    stillair.train("rl", vehicle="quad-1kg")
    # The autopilots' factory settings do not suit this vehicle, which hovers at an eighth of full.
    laws = {name: kind for name, kind in CONTROLLERS.items() if name not in ("px4", "arducopter")}
    names = {name: kind.trainer not in (None, "rl") for name, kind in laws.items()}
    scenario = {"vehicle": "quad-1kg", "sensors": sensors, "path": "circle", "wind": 2, "runs": 1}
    results = []
    for compensated in (False, True):
        if compensated:
            request.getfixturevalue("short_trainings")
        chosen = [name for name in names if names[name] == compensated]
        results += stillair.compare(chosen, duration=6, **scenario).results
    assert len(results) == len(laws)
    for result in results:
        assert (result.crashes, result.faults) == (0, 0), result.controller
        assert (result.estimated_rmse_m or result.rmse_m) < 0.25, result.controller


@pytest.mark.parametrize(
    "arguments",
    [{"paper": "dcrll"}, {"paper": "dcrl", "seeds": 0}, {"paper": "dcrl", "recipe": "x"}],
)
def test_bad_arguments_are_refused(arguments):
    with pytest.raises(stillair.InputError):
        stillair.reproduce(**arguments)
