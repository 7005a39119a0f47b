"""The manual: its commands and examples run, and its links lead somewhere.

Each page runs from top to bottom in a folder of its own, which starts with the examples and the
README's files. A block whose first line is a comment such as `# drone.toml` is saved by that name.
"""

import json
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import reference
import stub
from markdown_it import MarkdownIt

import stillair
from stillair import cli
from stillair.scenario.schema import Scenario

ROOT = Path(__file__).parents[2]
PAGES = sorted(
    page.relative_to(ROOT).as_posix()
    for pattern in ("*.md", "docs/**/*.md", "examples/**/*.md")
    for page in ROOT.glob(pattern)
)
# The commands that do not run here, and why. `pytest` lists each as skipped.
NOT_RUN = {
    r"^make ": "needs the autopilot's own source tree",
    r"^stillair sitl ": "needs a real autopilot; tests/real flies one",
    r"\bHOST\b": "needs other machines; test_cluster.py does the same on loopback",
    r"\bpytest\b": "is this test suite",
    r"^(uv (venv|pip|tool|build|sync)|pip|python -m (pip|venv)|source|\.ci/installed)\b": (
        "installs packages; .ci/installed does that"
    ),
}
# Options that are added to a command, so that it runs the same code in less time.
SMALLER = {
    "tune": "--budget 16",
    "advise": "--budget 16 --no-wind-limit",
    "limits": "--reliability 0.8 --wind-step 10",
    "--suite": "--budget 0 --runs 2",
}
# Pages that train a compensator, which takes minutes. Here it gets a few updates.
SHORT_TRAININGS = ("docs/nmpc.md",)
# Stand-ins for the reader's own files.
WAYPOINTS = [
    {"type": "SimpleItem", "command": 16, "frame": 3, "params": [0, 0, 0, None, north, 8, 10]}
    for north in (47, 47.0002)
]
READERS_FILES = {
    "survey.plan": json.dumps({"fileType": "Plan", "mission": {"items": WAYPOINTS}}),
    "mast.dat": "t,u,v,w\n" + "".join(f"{t},{3 + t % 2},1,0\n" for t in range(120)),
}
LANGUAGES = ("sh", "python", "c", "json", "text", "toml")  # The first two are run.
SYNOPSIS = re.compile(r"[\[|]| [A-Z]+\b")


def tokens(page):
    return MarkdownIt("commonmark").enable("table").parse((ROOT / page).read_text("utf-8"))


def blocks(page, language=None):
    code = [token for token in tokens(page) if token.type in ("fence", "code_block")]
    return [block for block in code if language in (None, block.info)]


def commands(block):
    """List a block's commands. An indented block may hold formulas and synopses as well."""
    lines = [line.strip() for line in block.content.replace("\\\n", " ").splitlines()]
    if block.info == "text":
        return [line for line in lines if line.startswith(("stillair ", "dask "))]
    if block.type == "code_block":
        return [
            line for line in lines if line.startswith("stillair ") and not SYNOPSIS.search(line)
        ]
    return [line for line in lines if block.info == "sh" and line and not line.startswith("#")]


def excuse(command):
    return next((why for pattern, why in NOT_RUN.items() if re.search(pattern, command)), None)


def save(block):
    named = re.match(r"# ([\w-]+\.\w+)\n", block.content)
    return named and Path(named[1]).write_text(block.content, "utf-8")


def run_line(line, monkeypatch):
    line = re.sub(r"^uv run (--extra \w+ |--all-extras )*", "", line)
    words = shlex.split(line, comments=True)
    if words[0] != "stillair" or {">", "|", "&&"} & set(words):
        monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")
        subprocess.run(["bash", "-eo", "pipefail", "-c", line], check=True, timeout=600)
        return
    # In this process, a command does not pay again for importing and for compiling with JAX.
    added = " ".join(SMALLER.get(word, "") for word in words)
    monkeypatch.setattr(sys, "argv", [*words, *added.split()])
    with pytest.raises(SystemExit) as stopped:
        cli.main()
    assert stopped.value.code == 0, line


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)])
def test_the_page_runs(page, tmp_path, monkeypatch, request):
    if page in SHORT_TRAININGS:
        request.getfixturevalue("short_trainings")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    for place in (".", "examples"):
        shutil.copytree(ROOT / "examples", place, dirs_exist_ok=True)
    for name, content in READERS_FILES.items():
        Path(name).write_text(content)
    for block in blocks("README.md"):
        save(block)
    names = {}
    for block in blocks(page):
        where = f"{page}:{block.map[0] + 1}"
        assert block.type == "code_block" or block.info in LANGUAGES, f"{where}: which language?"
        if save(block):
            continue
        if block.info == "python":
            script = tmp_path / f"line_{block.map[0] + 1}.py"  # A controller's source is hashed.
            script.write_text(block.content, "utf-8")
            names = runpy.run_path(str(script), names, "__main__")
        for line in commands(block):
            if not excuse(line):
                run_line(line, monkeypatch)


@pytest.mark.parametrize("pattern", NOT_RUN)
def test_what_does_not_run_says_why(pattern):
    lines = [line for page in PAGES for block in blocks(page) for line in commands(block)]
    excused = [line for line in lines if re.search(pattern, line)]
    assert excused, "no command of the manual needs this excuse"
    pytest.skip(f"{len(excused)} like `{excused[0][:60]}`: {NOT_RUN[pattern]}")


def anchors(page):
    parsed = tokens(page)
    headings = [parsed[i + 1].content for i, t in enumerate(parsed) if t.type == "heading_open"]
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """Yield the file and the anchor of each link or picture inside the project."""
    for part in (part for token in tokens(page) for part in token.children or ()):
        target = part.attrs.get("href") or part.attrs.get("src")
        if target and "://" not in target:
            name, _, anchor = target.partition("#")
            yield ((ROOT / page).parent / name if name else ROOT / page).resolve(), anchor


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_to_files_and_headings_that_exist(page):
    for file, anchor in links(page):
        assert file.exists(), file
        assert not anchor or anchor in anchors(file), f"{file}#{anchor}"


def test_the_reference_is_current():
    assert reference.PAGE.read_text("utf-8") == reference.current_page(), reference.__doc__


def test_the_type_stub_is_current():
    assert stub.FILE.read_text("utf-8") == stub.current(), reference.__doc__


def test_the_example_files_load(tmp_path):
    (tmp_path / "drone.toml").write_text(blocks("docs/model.md", "toml")[0].content)
    assert stillair.load_vehicle(tmp_path / "drone.toml").mass == 1.2
    (tmp_path / "scenario.toml").write_text(blocks("docs/usage.md", "toml")[0].content)
    assert stillair.fly("se3", scenario=tmp_path / "scenario.toml").vehicle.name == "x500"


def test_every_scenario_setting_is_listed():
    page = (ROOT / "docs/usage.md").read_text("utf-8")
    assert [key for key in Scenario().to_dict() if f"`{key}`" not in page] == []


def test_the_papers_table_names_code_and_tests_that_exist():
    named = re.findall(r"`(\w+/[\w/.-]*)`", (ROOT / "docs/papers.md").read_text("utf-8"))
    assert len(named) > 60
    for name in named:
        assert any((ROOT / base / name).exists() for base in ("", "src/stillair", "tests")), name


def test_the_architecture_names_files_and_folders_that_exist():
    named = re.findall(r"`(\w+/[a-z_/.]*)`", (ROOT / "docs/architecture.md").read_text("utf-8"))
    assert len(named) > 30
    for name in named:
        assert (ROOT / name).exists() or (ROOT / "src/stillair" / name).exists(), name
