"""A wind limit in sentences that can be passed on to a customer."""

import math

from stillair.control.ready import ReadyController
from stillair.studies.limits.causes import envelope_of
from stillair.studies.limits.plan import Plan
from stillair.studies.limits.wind import LoggedWind, WindLimit

CAUSES = {
    "tilt": "it reaches its tilt limit of {tilt:.0f} degrees, and the wind carries it off",
    "speed": "the path is faster than its speed limits: {speed:g} m/s level, {climb:g} m/s up "
    "and {descent:g} m/s down",
    "thrust": "its motors run out of thrust",
    "thrust_floor": "it rises away even at its lowest thrust, MPC_THR_MIN",
    "oscillation": "it oscillates",
    "sensors": "its estimate of the position wanders too far",
    "gains": "its gains let it stray too far, although it has tilt and thrust to spare",
}
SAME_WIND = 0.5  # m/s; a log shows its wind no better


def holding_means(plan: Plan) -> str:
    """Define the word on which every wind limit rests."""
    s = plan.scenario
    place = "its place" if s.path == "hover" else "its path"
    wander = " That distance includes the wander of its GPS." * (s.sensors == "gps")
    ground = " Take-off and landing are not covered." * (not s.surface)
    return (
        f'"Holds" means that it does not crash and stays within {plan.max_error:g} m of {place}, '
        f"in {100 * plan.reliability:g}% of simulated flights of {s.duration:g} s.{wander} "
        "A gust is a mean over 3 s, as in a forecast. Both speeds are at the height of the flight."
        + ground
    )


def _against_log(mean: float, gust: float, logged: LoggedWind) -> list[str]:
    if logged.mean_m_s is None:
        return ["The log does not show its wind, so none of this is known to have been flown."]
    beyond, flown = mean - logged.mean_m_s, f"the mean wind of {logged.mean_m_s:.1f} m/s in the log"
    if not logged.mean_m_s:
        said = ["The log's wind cannot be told from still air, so all of this is a prediction."]
    elif abs(beyond) < SAME_WIND:
        said = [f"The limit is about {flown}."]
    elif beyond > 0:
        said = [f"The limit lies {beyond:.1f} m/s beyond {flown}; that part is a prediction."]
    else:
        said = [f"The limit lies {-beyond:.1f} m/s below {flown}."]
    if logged.airspeed_m_s and gust > logged.airspeed_m_s:
        said.append(
            f"The drag was measured at an airspeed of about {logged.airspeed_m_s:.0f} m/s, and "
            "is extrapolated from there."
        )
    return said


def _statement(
    subject: str, mean: float | None, gust: float | None, why: str, logged: LoggedWind | None
) -> str:
    """Word one limit. There is no `why` if no wind that was tried failed."""
    if mean is None or gust is None:
        return f"{subject} fails even in calm air: {why}."
    wind = f"a mean wind of {'at least ' * (not why)}{mean:g} m/s" if mean else "calm air only"
    said = [f"{subject} holds in {wind}{f', with gusts to {gust:g} m/s' * (gust > mean)}."]
    said += [f"In more wind, too many flights fail because {why}."] if why else []
    return " ".join(said + (_against_log(mean, gust, logged) if logged else []))


def wind_statement(
    subject: str, controller: ReadyController, limit: WindLimit, logged: LoggedWind | None
) -> list[str]:
    """Give the mean wind and the gust, their cause and their lead over a log, as paragraphs."""
    envelope = vars(envelope_of(controller))
    figures = envelope | {"tilt": math.degrees(envelope["tilt"])}
    causes = {name: text.format(**figures) for name, text in CAUSES.items()} | {"range": ""}
    said = [_statement(subject, limit.mean_m_s, limit.gust_m_s, causes[limit.cause], logged)]
    if then := limit.mended:
        changed = ", ".join(f"{name} at {value:g}" for name, value in then.settings.items())
        speeds = then.wind_limit_m_s, then.gust_limit_m_s
        subject = f"With {changed} and the same gains, it"
        said.append(_statement(subject, *speeds, causes[then.wind_cause], logged))
    return said
