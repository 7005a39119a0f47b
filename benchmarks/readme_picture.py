"""Run the README's main job, and save its report's first two plots as the README's picture."""

import re
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

ROOT = Path(__file__).resolve().parents[1]
FIRST_TWO = """() => {
  const [spread, error] = document.querySelectorAll("figure");
  error.parentElement.replaceChildren(error, spread);
  error.parentElement.id = "picture";
  return Plotly.Plots.resize(spread.querySelector(".plot"));
}"""


def main() -> None:
    """Fly and draw."""
    job = re.findall(r"stillair compare .*", (ROOT / "README.md").read_text("utf-8"))[0].split()
    with TemporaryDirectory() as folder, sync_playwright() as playwright:
        subprocess.run([sys.executable, "-m", *job], cwd=folder, check=True)
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(Path(folder, job[-1]).as_uri())
        page.wait_for_function("!document.querySelector('.plot:not(.drawn)')")
        page.evaluate(FIRST_TWO)
        page.locator("#picture").screenshot(path=ROOT / "docs" / "wind.png")


if __name__ == "__main__":
    main()
