"""A report in a real browser, with no network."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

import stillair

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
LABEL = "a<img src=x>&b.safetensors"
# Texts that stick out of their plot, and tick labels that cover the next one.
MISPLACED = """() => {
  const box = (element) => element.getBoundingClientRect();
  const cut = [...document.querySelectorAll(".plot text")].filter((text) => {
    const [a, b] = [box(text), box(text.closest(".plot"))];
    return a.width && (a.left < b.left - 1 || a.right > b.right + 1 || a.bottom > b.bottom + 1);
  });
  const covered = [...document.querySelectorAll(".xtick, .ytick")].filter((tick) => {
    const [a, b] = [box(tick), box(tick.nextElementSibling ?? document.head)];
    return Math.min(a.right, b.right) > Math.max(a.left, b.left)
      && Math.min(a.bottom, b.bottom) > Math.max(a.top, b.top) + 3;
  });
  return [...cut, ...covered].map((element) => element.textContent);
}"""


@pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")
def test_a_report_draws_offline_and_fits_a_desktop_and_a_phone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    stillair.train("dcrl", out=LABEL)
    report = tmp_path / "report.html"
    stillair.compare(["se3", LABEL], wind=3.6, turbulence=0.2, duration=8, report=report)
    requests, errors = [], []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        page = browser.new_page(offline=True)
        page.set_default_timeout(120_000)
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", errors.append)
        page.on("console", lambda line: line.type == "error" and errors.append(line.text))
        for width in (1280, 360):
            page.set_viewport_size({"width": width, "height": 800})
            page.goto(report.as_uri())
            page.wait_for_function("!document.querySelector('.plot:not(.drawn)')")
            page.evaluate("document.querySelector('details').open = true")
            assert page.locator(".plot:has(.js-line, canvas)").count() == 8
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            assert page.evaluate(MISPLACED) == []
            assert LABEL in page.locator(".legendtext").all_text_contents()
        browser.close()
    assert (set(requests), errors) == ({report.as_uri()}, [])
