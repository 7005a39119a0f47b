"""A flight or a comparison as tables of text."""

from collections.abc import Sequence

from stillair.report.tables.common import Table, in_cm, span_in_cm
from stillair.scenario.schema import Scenario
from stillair.studies.comparison import Comparison, Result
from stillair.studies.flight import Flight


def _estimate_tables(scenario: Scenario, results: Sequence[Flight | Result]) -> list[Table]:
    rows = []
    for result in results:
        axes = result.estimated_rmse_xyz_m or (None, None, None)
        errors = (result.estimated_rmse_m, *axes, result.estimated_mean_error_m)
        rows.append((result.controller, *map(in_cm, (*errors, result.estimator_rmse_m))))
    header = ("controller", "RMSE", "x", "y", "z", "mean", "RMSE from the truth")
    return [Table("Error of the estimated position in cm", header, rows)] * scenario.has_estimator


def flight_tables(flight: Flight) -> list[Table]:
    """Tabulate one flight."""
    outcome = f"crashed at {flight.crash_time_s:g} s" if flight.crashed else "completed"
    axes = flight.rmse_xyz_m or (None, None, None)
    errors = (flight.rmse_m, *axes, flight.mean_error_m, flight.max_error_m)
    header = ("controller", "recipe", "flight", "RMSE", "x", "y", "z", "mean", "max")
    row = (flight.entrant.label, flight.entrant.recipe, outcome, *map(in_cm, errors))
    true = Table("Position error in cm", header, [row], labels=3)
    return [true, *_estimate_tables(flight.scenario, [flight])]


def comparison_tables(comparison: Comparison) -> list[Table]:
    """Tabulate a comparison: each controller from best to worst, then each pair."""
    ranked = sorted(comparison.results, key=lambda result: result.rank)
    recipes = {entrant.label: entrant.recipe for entrant in comparison.entrants}
    rows = [
        (
            *(result.controller, recipes[result.controller], f"{result.crashes}/{result.runs}"),
            *(in_cm(result.rmse_m), span_in_cm(result.rmse_ci95_m)),
            *(in_cm(result.mean_error_m), in_cm(result.max_error_m)),
        )
        for result in ranked
    ]
    header = ("controller", "recipe", "crashes", "RMSE", "95% interval", "mean", "max")
    tables = [Table("Position error in cm", header, rows, labels=2)]
    tables += _estimate_tables(comparison.scenario, ranked)
    pairs = [
        (
            f"{pair.controller} minus {pair.against}",
            *(
                in_cm(pair.rmse_difference_m),
                span_in_cm(pair.ci95_m),
                f"{pair.better_in}/{pair.pairs}",
            ),
        )
        for pair in comparison.differences
    ]
    if pairs:
        header_of_pairs = ("pair", "difference", "95% interval", "first is better")
        tables.append(Table("RMSE in the same winds, in cm", header_of_pairs, pairs))
    return tables
