"""A tuning as tables of text."""

from typing import Any

from stillair.report.tables.common import MISSING, Table, in_cm, plain_text
from stillair.studies.tuning.search import Tuning
from stillair.studies.tuning.stock.gains import twin_of
from stillair.studies.tuning.stock.margins import DELAY_STEPS, GAIN_STEPS
from stillair.studies.tuning.stock.result import ParameterTuning, Standing
from stillair.studies.tuning.trials import DELAYS


def _figures(result: dict[str, Any]) -> dict[str, str]:
    figures: dict[str, str] = {}
    for where, flights in (("scenario", result), ("spread", result["spread"])):
        chatter = flights["chatter"]
        figures |= {
            f"{where}: RMSE in cm": in_cm(flights["rmse_m"]),
            f"{where}: motor chatter": MISSING if chatter is None else f"{chatter:.1%}",
            f"{where}: crashes": f"{flights['crashes']}/{flights['runs']}",
        }
    margin = result["delay_margin_s"]
    return figures | {
        "upsets recovered": f"{result['recoveries']}/{result['upsets']}",
        "delay margin in ms": f"{1000 * margin:.0f}{'+' if margin >= DELAYS[-1] else ''}",
    }


def tuning_tables(tuning: Tuning) -> list[Table]:
    """Tabulate the figures and the settings, before and after."""
    result, law = tuning.to_dict(), tuning.start.law
    before, after = _figures(result["before"]), _figures(result["after"])
    figures = [(name, before[name], after[name]) for name in before]
    settings = [
        (
            name,
            plain_text(value),
            plain_text(tuning.controller.settings[name]) if name in tuning.searched else "held",
        )
        for name, value in tuning.start.settings.items()
    ]
    title = f"{law.name} ({law.recipe} recipe) on unseen runs, after {tuning.candidates} candidates"
    return [
        Table(title, ("figure", "before", "after"), figures),
        Table("Settings", ("name", "before", "after"), settings),
    ]


def _standing_figures(standing: Standing) -> dict[str, str]:
    margins, runs = standing.margins, standing.described
    gain = f"{margins.gain:g}{'+' * (margins.gain == GAIN_STEPS[-1])}"
    delay = f"{1000 * margins.delay:.0f}{'+' * (margins.delay == DELAY_STEPS[-1])}"
    return {
        "RMSE of the estimate in cm": in_cm(standing.estimated_rmse_m),
        "true RMSE in cm": in_cm(standing.rmse_m),
        "crashes": f"{runs.crashes}/{len(runs.true)}",
        "gain margin": gain if margins.gain > 1 else f"under {GAIN_STEPS[0]:g}",
        "delay margin in ms": delay if margins.delay else f"under {1000 * DELAY_STEPS[0]:.0f}",
        "settles when lighter": "yes" if margins.lighter else "no",
    }


def parameter_tables(tuning: ParameterTuning) -> list[Table]:
    """Tabulate a stock autopilot's figures before and after, and the parameters that change."""
    before, after = _standing_figures(tuning.before), _standing_figures(tuning.after)
    figures = [(name, before[name], after[name]) for name in before]
    changes = [(name, *map(plain_text, values)) for name, values in tuning.changes.items()]
    title = f"{twin_of(tuning.start).title} on unseen runs, after {tuning.candidates} candidates"
    tables = [Table(title, ("figure", "before", "after"), figures)]
    return tables + [Table("Parameters", ("name", "from", "to"), changes)] * bool(changes)
