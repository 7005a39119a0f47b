"""The report of `advise`: the answer in words, and then its evidence."""

from stillair.advice.result import Advice
from stillair.base.outputs import Output
from stillair.report.pages.limits import sweep_figures
from stillair.report.pages.observation import finding_figure
from stillair.report.pages.page import write_page
from stillair.report.pages.plots import Figure
from stillair.report.pages.replay import error_figure
from stillair.report.tables.advice import answer
from stillair.report.tables.common import Table, scenario_table, vehicle_tables
from stillair.report.tables.limits import assumptions_table
from stillair.report.tables.logs import headline, log_tables


def _predictions(advice: Advice) -> list[Figure]:
    figures = []
    if advice.replay and advice.replay.logged_rmse_m is not None:
        figures.append(error_figure(advice.replay))
    if limits := advice.limits:
        sweeps = {"present parameters": limits.before.sweep}
        sweeps |= {"advised parameters": limits.after.sweep} if advice.changes else {}
        figures.append(sweep_figures(sweeps, "wind", limits.plan)[0])
    return figures


def _details(advice: Advice) -> list[Table]:
    tables = vehicle_tables(advice.flown.vehicle) if advice.flown else []
    tables += [assumptions_table(advice.limits.plan, wind_only=True)] if advice.limits else []
    tables += [scenario_table(advice.scenario)] if advice.scenario else []
    return tables + log_tables(advice.observation.log)


def write_advice_page(advice: Advice, output: Output) -> None:
    """Write the report."""
    log = advice.observation.log
    write_page(
        output,
        title="Advice from a flight log",
        headline=headline(log),
        summary=[],
        notes=[],
        sections={
            "Evidence of the findings": list(map(finding_figure, advice.findings)),
            "Evidence of the predictions": _predictions(advice),
        },
        details=_details(advice),
        answer=answer(advice),
    )
