"""The files of one flight."""

from stillair.api.common.formats import ULOG
from stillair.base.outputs import Output
from stillair.studies.flight import Flight


def write_flight_files(flight: Flight, table: Output | None, page: Output | None) -> None:
    """Write the CSV file and the page, if they are wanted."""
    # These imports are late because a plain flight needs neither polars nor plotly.
    if table and table.format is ULOG:
        from stillair.report.ulog.flight import write_flight_log

        write_flight_log(flight, table)
    elif table:
        from stillair.report.csv.writers import write_flight

        write_flight(flight, table)
    if page:
        from stillair.report.pages.flights import write_flight_page

        write_flight_page(flight, page)
