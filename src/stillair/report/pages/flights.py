"""The reports of `fly` and `compare`."""

from collections.abc import Sequence

from stillair.base.outputs import Output
from stillair.report.pages.flight_figures import flight_figures, spread_figure, training_figures
from stillair.report.pages.page import write_page
from stillair.report.pages.plots import Figure
from stillair.report.tables.common import (
    Table,
    controller_tables,
    headline,
    scenario_table,
    vehicle_tables,
)
from stillair.report.tables.flights import comparison_tables, flight_tables
from stillair.studies.comparison import Comparison
from stillair.studies.flight import Flight


def _write(
    output: Output,
    result: Flight | Comparison,
    flights: Sequence[Flight],
    summary: Sequence[Table],
    sections: dict[str, list[Figure]],
) -> None:
    sections["Learning"] = training_figures(flights)
    details = [scenario_table(result.scenario), *vehicle_tables(result.vehicle)]
    shown = [copy for flight in flights for copy in flight.entrant.copies[:1]]
    details += [table for copy in shown for table in controller_tables(copy)]
    title = ", ".join(flight.entrant.label for flight in flights)
    write_page(
        output,
        title,
        headline(result.scenario, result.vehicle),
        summary,
        result.notes,
        sections,
        details,
    )


def write_flight_page(flight: Flight, output: Output) -> None:
    """Write the report of one flight."""
    sections = {"The flight": flight_figures([flight])}
    _write(output, flight, [flight], flight_tables(flight), sections)


def write_comparison_page(comparison: Comparison, output: Output) -> None:
    """Write the report of a comparison that kept its first flights."""
    sections = {
        "All runs": [spread_figure(comparison)] if comparison.scenario.is_random else [],
        "The first run": flight_figures(comparison.flights),
    }
    _write(output, comparison, comparison.flights, comparison_tables(comparison), sections)
