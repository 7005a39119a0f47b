"""The report: one HTML file that needs no network."""

from collections.abc import Mapping, Sequence

import jinja2
from plotly.offline import get_plotlyjs

from stillair.base.outputs import Output
from stillair.base.seal import BLANK_SEAL, seal
from stillair.base.version import VERSION
from stillair.report.pages.plots import Figure
from stillair.report.tables.common import Passage, Table


def write_page(
    output: Output,
    title: str,
    headline: str,
    summary: Sequence[Table],
    notes: Sequence[str],
    sections: Mapping[str, Sequence[Figure]],
    details: Sequence[Table],
    answer: Sequence[Passage] = (),
) -> None:
    """Write a page: any `answer` in words, tables, notes, headed plots, and folded details."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("stillair.report.pages", "."), autoescape=True
    )
    page = environment.get_template("page.html.jinja").render(
        title=title,
        headline=headline,
        answer=answer,
        summary=summary,
        notes=notes,
        sections=sections,
        details=details,
        version=VERSION,
        seal=BLANK_SEAL,
        plotly=get_plotlyjs(),
    )
    output.write(seal(page, output.command))
