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
    "oscillation": "it oscillates",
    "sensors": "its estimate of the position wanders too far",
    "gains": "its gains let it stray too far, although it has tilt and thrust to spare",
}
SAME_WIND = 0.5  # m/s; a log shows its wind no better


def holding_means(plan: Plan) -> str:
    """Define the word on which every wind limit rests."""
    s = plan.scenario
    place = "a hover" if s.path == "hover" else "its path"
    wander = " That distance includes the wander of its GPS." * (s.sensors == "gps")
    return (
        f'"Holds" means that it does not crash and stays within {plan.max_error:g} m of {place}, '
        f"in {100 * plan.reliability:g}% of simulated flights of {s.duration:g} s.{wander} "
        "A gust is a mean over 3 s, as in a forecast. Both speeds are at the height of the flight."
    )


def _against_log(limit: WindLimit, logged: LoggedWind) -> list[str]:
    if limit.mean_m_s is None:
        return []
    if (beyond := limit.beyond(logged)) is None:
        return [
            "The log does not show its wind, so none of this limit is known to have been flown."
        ]
    flown = f"the mean wind of {logged.mean_m_s:.1f} m/s in the log"
    if not logged.mean_m_s:
        said = ["The log's wind cannot be told from still air, so all of this limit is predicted."]
    elif abs(beyond) < SAME_WIND:
        said = [f"The limit is about {flown}."]
    elif beyond > 0:
        said = [f"The limit lies {beyond:.1f} m/s beyond {flown}; that part is a prediction."]
    else:
        said = [f"The limit lies {-beyond:.1f} m/s below {flown}."]
    if logged.airspeed_m_s and limit.gust_m_s and limit.gust_m_s > logged.airspeed_m_s:
        said.append(
            f"The drag was measured at an airspeed of about {logged.airspeed_m_s:.0f} m/s, and "
            "is extrapolated from there."
        )
    return said


def wind_statement(
    subject: str,
    controller: ReadyController,
    limit: WindLimit,
    plan: Plan,
    logged: LoggedWind | None,
) -> list[str]:
    """Give the mean wind and the gust, what sets them, and how far they lie beyond a log's wind."""
    envelope = vars(envelope_of(controller))
    cause = CAUSES.get(limit.cause, "").format(
        **envelope | {"tilt": math.degrees(envelope["tilt"])}
    )
    if limit.mean_m_s is None:
        return [f"{subject} fails even in calm air: {cause}."]
    first, gusts = limit.sweep.first_failure, limit.gust_m_s or 0
    wind = f"a mean wind of {'at least ' * (not first)}{limit.mean_m_s:g} m/s"
    said = [
        f"{subject} holds {f'in {wind}' if limit.mean_m_s else 'in calm air only'}"
        + f", with gusts to {gusts:g} m/s" * (gusts > limit.mean_m_s)
        + "."
    ]
    if first:
        said.append(f"From a mean of {first.value:g} m/s, too many flights fail because {cause}.")
    return said + (_against_log(limit, logged) if logged else [])
