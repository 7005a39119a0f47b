"""The answer of `advise`, in the words that both the terminal and the page show."""

from stillair.advice.result import Advice, WindLimits
from stillair.exports.parameters import extension_for
from stillair.logs.diagnose.drift import CAUSES
from stillair.logs.diagnose.findings.finding import listed
from stillair.report.tables.common import Passage, Table
from stillair.report.tables.observation import unchecked_note
from stillair.report.tables.wind_limit import holding_means, wind_statement
from stillair.studies.tuning.stock.gains import twin_of

LOADING = {  # A ground station may skip the lines of another's format without a word.
    ".params": "In QGroundControl, open Parameters, then Tools, and load {file}.",
    ".param": "In Mission Planner's Full Parameter List, load {file} and write the parameters.",
    ".parm": "In MAVProxy, type `param load {file}`.",
}
LOOPS = {
    "horizontal": "position",
    "vertical": "height",
    "attitude": "tilt",
    "rate": "rate of tilt",
    "yaw": "heading",
}
# By the cause of a wind limit: the number that it rests on, and what to say if that is a guess.
UNMEASURED = {
    "thrust": (
        "max_thrust",
        "The log does not show the full thrust, so the weakest motors that it allows set this "
        "limit. A log with a climb at full throttle may raise it.",
    ),
    "tilt": (
        "rotor_drag",
        "The log does not show the drag along both axes, so the most that it allows sets this "
        "limit. A log with fast legs, forward and sideways, may raise it.",
    ),
}
SENSORS_DOMINATE = 1.5  # times the error that a log shows
MODES = {"px4": ("Position", "Stabilized"), "arducopter": ("Loiter", "Stabilize")}


def _length(metres: float) -> str:
    return f"{metres:.1f} m" if metres >= 1 else f"{100 * metres:.{int(metres < 0.1)}f} cm"


def _conditions(advice: Advice) -> str:
    s = advice.scenario
    assert s
    wind = f"the wind of {s.wind_file}" if s.wind_file else f"a wind of {s.wind:g} m/s"
    gusty = " with gusts" * bool((s.turbulence or s.gust) and not s.wind_file)
    return f"{'in a hover' if s.path == 'hover' else f'on {s.path}'} in {wind}{gusty}"


def _true_errors(advice: Advice) -> list[str]:
    """Warn if the sensors, and not the gains, decide where the drone truly is."""
    assert advice.tuning
    before, after = advice.tuning.before.rmse_m, advice.tuning.after.rmse_m
    if not (before and after) or after < SENSORS_DOMINATE * (advice.rmse_after_m or 0):
        return []
    return [
        f"That is as its log would show it. Its true error goes only from {_length(before)} to "
        f"{_length(after)}, since no gain cures the errors of its GPS and its estimator."
    ]


def _verdict(advice: Advice) -> Passage:
    before, after = advice.rmse_before_m, advice.rmse_after_m
    if advice.obstacles:
        faults = [x.title.partition(":")[0].lower() for x in advice.findings if x.hardware]
        heading = f"Repair the drone first: {listed(faults)}" if faults else "Change no gains yet"
        said = [f"No gains are advised, because {listed([x.reason for x in advice.obstacles])}."]
    elif count := len(advice.changes):
        heading = f"Change {count} parameter{'s' * (count > 1)}"
        said = ["The present ones do not fly it steadily in the model."]
        if before and after:
            said = [
                f"The drone should then stray about {_length(after)} instead of {_length(before)}, "
                f"{_conditions(advice)}."
            ]
        said += _true_errors(advice)
    else:
        heading = "Keep the present parameters"
        said = ["This log shows no change to be both safe and better."]
    if advice.limits and not advice.wind_limit_doubt and (mean := advice.wind_limit_m_s):
        gust = advice.limits.after.gust_m_s
        said.append(
            f"Its simulated wind limit is a mean of {mean:g} m/s, with gusts to {gust:g} m/s."
        )
    return Passage(heading, [" ".join(said)])


def _faults(advice: Advice) -> Passage:
    seen = advice.observation
    said = [finding.text for finding in seen.findings] or ["No fault was found in the drone."]
    if rmse := seen.drift.tracking_rmse_m:
        cause = seen.drift.likely_cause
        stray = (
            f"In this flight it strayed {_length(rmse)} RMS from its setpoint, by its own estimate."
        )
        said.append(stray + f" {CAUSES[cause]}" * (cause not in ("unknown", "wind")))
        if cause == "wind":
            said[-1] += " The likely cause is wind: the error points the way that the air pushes."
    return Passage("What is wrong", [*said, *unchecked_note(seen)])


def _changes(advice: Advice) -> Passage:
    if advice.obstacles:
        steps = list(dict.fromkeys(obstacle.remedy for obstacle in advice.obstacles))
        return Passage(
            "What to do", steps=[*steps, "Run stillair advise on the log of your next flight."]
        )
    assert advice.tuning
    assert advice.flown
    said = [advice.tuning.next_flight] if advice.tuning.next_flight else []
    if not advice.changes:
        return Passage("What to do", said or ["Nothing."])
    twin, settings = twin_of(advice.flown), advice.flown.settings
    loops = {
        parameter: LOOPS[loop]
        for loop, names in twin.gains.items()
        for parameter in twin.as_parameters({name: settings[name] for name in names})
    }
    rows = [
        (name, loops.get(name, ""), f"{before:.4g}", f"{after:.4g}")
        for name, (before, after) in advice.changes.items()
    ]
    table = Table("What to change", ("parameter", "controls", "from", "to"), rows, labels=2)
    if drag := advice.files.get("drag"):
        said.append(
            f"{drag} holds the measured drag, for the estimator. It is optional, and no figure "
            "here counts on it. Try it in a flight of its own."
        )
    return Passage("What to change", said, table)


def _gain(advice: Advice) -> Passage:
    assert advice.tuning
    before, after = advice.tuning.before, advice.tuning.after
    said = []
    if before.estimated_rmse_m and after.estimated_rmse_m and before.rmse_m and after.rmse_m:
        said.append(
            f"Simulated {_conditions(advice)}, the error that a log shows falls from "
            f"{_length(before.estimated_rmse_m)} to {_length(after.estimated_rmse_m)} RMS. The "
            f"true error, which includes that of its sensors, goes from {_length(before.rmse_m)} "
            f"to {_length(after.rmse_m)}."
        )
    if advice.replay and all(errors := [each.rmse_m or 0 for each in advice.replay.results]):
        said.append(
            f"On the logged flight itself, in the gusts that it met, the model gives "
            f"{_length(errors[0])} as flown and {_length(errors[-1])} with the changes."
        )
    if advice.limits:
        flown, advised = advice.limits.before.mean_m_s, advice.limits.after.mean_m_s
        if flown is None:
            said.append("On the present parameters, some simulated flights fail even in calm air.")
        elif advised is not None:
            moves = "stays at" if flown == advised else f"goes from {flown:g} to"
            said.append(f"The wind limit {moves} {advised:g} m/s.")
    return Passage("What that will gain", said)


def _wind(advice: Advice, limits: WindLimits) -> Passage:
    assert advice.flown
    subject = "With these changes, the drone" if advice.changes else "On its present parameters, it"
    said = wind_statement(subject, advice.flown, limits.after, limits.logged)
    key, lack = UNMEASURED.get(limits.after.cause, (None, ""))
    if key and limits.plan.vehicle.source[key] != "log":
        said.append(lack)
    doubts = (
        [f"This is not yet a figure for a customer: {doubt}."]
        if (doubt := advice.wind_limit_doubt)
        else []
    )
    return Passage("The wind limit", [*doubts, *said, holding_means(limits.plan)])


def _certainty(advice: Advice) -> Passage:
    said = [advice.replay.verdict] if advice.replay else []
    if tuning := advice.tuning:
        of_twin = tuning.start.notes  # Those that bear on a log stand under "Notes".
        said += [tuning.margin_text, *(note for note in tuning.notes if note not in of_twin)]
    if advice.tuning or advice.limits:
        said.append(
            "Every prediction here comes from a model of this drone, fitted to this one log. It is "
            "no clearance to fly."
        )
    return Passage("How sure this is", said)


def _trial(advice: Advice) -> Passage:
    assert advice.flown
    autopilot, files = advice.flown.law.name, advice.files
    holding, manual = MODES[autopilot]
    load = "Give --out to get these changes as a file, with one that undoes them, and load it."
    if "tuned" in files:
        load = LOADING[extension_for(files["tuned"], autopilot)].format(file=files["tuned"])
    undo = files.get("undo", "the earlier values")
    steps = [
        'Save the drone\'s parameters. Check that they still have the values under "from", and '
        "that the drone is built and loaded as in this flight.",
        f"{load} Do this on the ground.",
        f"On a calm day in an open field, hover 5 m up in {holding} mode for 30 s. Then make some "
        "brisk starts and stops. It should settle after each with one small swing at most.",
        f"If it rocks or bobs, or the motors pulse, switch to {manual} mode and land. Load {undo}.",
        "Repeat that with your lightest and your heaviest load, and then in wind. Run "
        "stillair advise on the new log.",
    ]
    return Passage("How to try it safely", steps=steps)


def answer(advice: Advice) -> list[Passage]:
    """Give the verdict, and then each part of the answer that applies."""
    passages = [_verdict(advice), _faults(advice), _changes(advice)]
    passages += [_gain(advice)] if advice.changes else []
    passages += [_certainty(advice)] if advice.replay else []
    passages += [_trial(advice)] if advice.changes else []
    passages += [_wind(advice, advice.limits)] if advice.limits else []
    return passages + ([Passage("Notes", advice.notes)] if advice.notes else [])
