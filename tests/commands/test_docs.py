import re
from pathlib import Path

import pytest

import stillair
from stillair.sim.scenario import Scenario

ROOT = Path(__file__).parents[2]


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize(
    "page", ["docs/usage.md", "docs/paths-and-wind.md", "docs/architecture.md"]
)
def test_the_python_examples_run(page, capsys):
    for example in blocks(page, "python"):
        exec(example, {})
        assert re.search(r"\d\.\d", capsys.readouterr().out)


def test_the_example_files_load(tmp_path):
    (tmp_path / "drone.toml").write_text(blocks("README.md", "toml")[0])
    assert stillair.load_vehicle(tmp_path / "drone.toml").mass == 1.2
    (tmp_path / "scenario.toml").write_text(blocks("docs/usage.md", "toml")[0])
    assert stillair.fly("se3", scenario=tmp_path / "scenario.toml").vehicle.name == "x500"


def test_every_scenario_setting_is_listed():
    page = (ROOT / "docs/usage.md").read_text("utf-8")
    assert [key for key in Scenario().to_dict() if f"`{key}`" not in page] == []


def test_the_papers_table_names_code_and_tests_that_exist():
    named = re.findall(r"`(\w+/[\w/.-]*)`", (ROOT / "docs/papers.md").read_text("utf-8"))
    assert len(named) > 60
    for name in named:
        assert any((ROOT / base / name).exists() for base in ("", "src/stillair", "tests")), name
