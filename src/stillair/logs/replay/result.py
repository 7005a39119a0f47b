"""A log's setpoints flown again, and whether the model agrees with the log."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from stillair.base.errors import InputError
from stillair.base.progress import progress
from stillair.control.controllers.stock.arducopter import versions as arducopter_versions
from stillair.control.controllers.stock.px4 import versions as px4_versions
from stillair.control.controllers.stock.twin import Twin
from stillair.control.ready import ReadyController
from stillair.logs.evidence.agreeing import oscillates
from stillair.logs.evidence.measured import Flight, as_logged, has_demands
from stillair.logs.flight_log import FlightLog
from stillair.logs.identify.drag import Drag, fit_drag
from stillair.logs.replay.course import LEAD_IN, SHORTEST, course_of, stretches
from stillair.logs.replay.response_check import ResponseCheck, check_response
from stillair.logs.samples import require
from stillair.model.vehicle import Vehicle
from stillair.sim.replayed import Course, fly_course

FACTOR = 1.5  # by which the predicted RMS error may differ from the logged one
MOST_DIFFERENCE = 0.7  # of the logged RMS error: that of the difference between the two
RESOLUTION = 0.005  # m; errors that differ by less are the same
LOST = 10.0  # m beyond the largest logged error, which counts as a crash
MOST_LIFT = 0.15  # of the weight, that a model may leave unexplained on average
FEWEST_SECONDS = 3.0  # with a position setpoint, to give a figure
CLOCK_STEP = 0.05  # s
COVERED = {  # the versions of each twin
    "px4": (px4_versions.OLDEST, px4_versions.NEWEST),
    "arducopter": (arducopter_versions.OLDEST, arducopter_versions.NEWEST),
}


def rms(offset: np.ndarray) -> float:
    """Return the RMS length of rows."""
    return float(np.sqrt(np.mean(np.sum(offset**2, axis=1))))


@dataclass(frozen=True)
class Predicted:
    """One controller's replay. It has no `rmse_m` if it crashed, or if no position was held."""

    controller: str
    offset: np.ndarray = field(repr=False)  # m, world: the position less its setpoint
    crashed: bool

    @property
    def error(self) -> np.ndarray:
        """The distance from the setpoint [m], at the replay's times."""
        return np.linalg.norm(self.offset, axis=1)

    @property
    def rmse_m(self) -> float | None:
        """The RMS of that."""
        return rms(self.offset) if len(self.offset) and not self.crashed else None

    def to_dict(self) -> dict[str, Any]:
        """Return its row of `--json`."""
        return {"controller": self.controller, "rmse_m": self.rmse_m, "crashed": self.crashed}


@dataclass(frozen=True)
class Replay:
    """The result of `replay`. Errors are of the estimate against the setpoint, as a log's are."""

    log: FlightLog = field(repr=False)
    vehicle: Vehicle = field(repr=False)
    time: np.ndarray = field(repr=False)  # s on the log's clock, while a position was held
    logged: Predicted = field(repr=False)
    results: list[Predicted]  # the flown controller first
    response: ResponseCheck
    lift: float  # the mean upward force that the model leaves unexplained, over the weight
    suspect: str  # a sentence on what would explain it, if the errors differ
    notes: list[str]

    @property
    def logged_error(self) -> np.ndarray:
        """The logged distance from the setpoint [m]."""
        return self.logged.error

    @property
    def logged_rmse_m(self) -> float | None:
        """Its RMS. There is none if the log holds no position setpoint."""
        return self.logged.rmse_m

    @property
    def error_mismatch(self) -> str | None:
        """Say how the flown controller's replay differs from the log, if it does."""
        flown, logged = self.results[0], self.logged_rmse_m
        if logged is None:
            return None
        if abs(self.lift) > MOST_LIFT:
            return (
                f"At the logged throttle the vehicle's thrust is off by {abs(self.lift):.0%} of "
                "its weight: check its mass and its thrust_curve."
            )
        if flown.rmse_m is None:
            return "The replay crashes, where the logged flight did not."
        difference = flown.offset - self.logged.offset
        way = "in height" if rms(difference[:, 2:]) > rms(difference[:, :2]) else "horizontally"
        if not logged / FACTOR - RESOLUTION < flown.rmse_m < logged * FACTOR + RESOLUTION:
            problem = f"The replay's error is {flown.rmse_m / logged:.2g} times the logged one"
        elif rms(difference) > MOST_DIFFERENCE * logged + RESOLUTION:
            problem = "The replay's error has the logged size, but comes at other times"
        else:
            return None
        return f"{problem}, mostly {way}."

    @property
    def agrees(self) -> bool | None:
        """Whether the model agrees with the log. It is None if the log cannot tell."""
        if self.error_mismatch or self.response.agrees is False:
            return False
        return None if self.logged_rmse_m is None else self.response.agrees

    @property
    def verdict(self) -> str:
        """The same in sentences, with the reasons."""
        opening = {
            True: "The model agrees with the log.",
            False: "The model disagrees with the log, so do not trust what it predicts.",
            None: "This log cannot tell whether the model is right.",
        }[self.agrees]
        if self.response.agrees is False:  # That is then the cause of any other difference.
            return f"{opening} {self.response.why}"
        if self.error_mismatch:
            return f"{opening} {self.error_mismatch} {self.suspect}"
        if self.logged_rmse_m is None:
            errors = (
                f"It has no {SHORTEST:.0f} s under the position controller with a position "
                "setpoint, so there is no error to predict: hold a position or fly a mission."
            )
        else:
            errors = (
                f"The replay's error is {self.results[0].rmse_m:.2g} m, and the logged one "
                f"{self.logged_rmse_m:.2g} m."
            )
        return f"{opening} {errors} {self.response.why}"

    def to_dict(self) -> dict[str, Any]:
        """Return what `--json` prints."""
        return {
            "logged_rmse_m": self.logged_rmse_m,
            "agrees": self.agrees,
            "verdict": self.verdict,
            "error_agrees": None if self.logged_rmse_m is None else not self.error_mismatch,
            "response_agrees": self.response.agrees,
            "results": [result.to_dict() for result in self.results],
            "replayed_s": len(self.time) * CLOCK_STEP,
            "vehicle": self.vehicle.name,
            "vehicle_file": self.vehicle.to_dict(),
            "log": self.log.to_dict(),
            "notes": self.notes,
        }


def _held_times(course: Course) -> np.ndarray:
    time = np.arange(course.time[0] + LEAD_IN, course.time[-1] - 2 * CLOCK_STEP, CLOCK_STEP)
    return time[np.interp(time, course.time, course.moments.pinned) == 0]


def _at(times: Sequence[np.ndarray], series: Sequence[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """Interpolate each stretch's rows at its times, and join them."""
    parts = [
        np.column_stack([np.interp(time, own, column) for column in rows.T])
        for time, (own, rows) in zip(times, series, strict=True)
    ]
    return np.concatenate([np.zeros((0, 3)), *parts])


def _suspect(flight: Flight) -> str:
    law = flight.twin.law
    version = law.setup.version if isinstance(law, Twin) else None
    oldest, newest = COVERED[law.name]
    if not (version and oldest <= version <= newest):
        covered = "{}.{} to {}.{}".format(*oldest, *newest)
        return f"The likely cause is the firmware, since the twin covers only {covered}."
    if flight.log.retunings:
        return "The likely cause is that the tuning changed in flight, where the replay keeps one."
    if oscillates(flight.log):
        return "The likely cause is that the flight oscillated; `stillair observe` describes that."
    return "The autopilot did something that its twin does not; the notes list what it leaves out."


def require_replayable(log: FlightLog) -> None:
    """Refuse a log that does not hold a flight under PX4's or ArduCopter's controller."""
    require(log, "replay", "motors", "accel", "attitude")
    if not has_demands(log):
        raise InputError(
            f"{log.path}: replay needs a log of PX4, or of ArduCopter from 3.4, with its "
            "parameters and its rate controller's outputs. Both log these by default"
        )


def replay_log(log: FlightLog, vehicle: Vehicle, others: Mapping[str, ReadyController]) -> Replay:
    """Fly a log's setpoints on a vehicle: with the log's own autopilot, then with the `others`."""
    require_replayable(log)
    drag = fit_drag([log], vehicle)
    flight = Flight.of(log, vehicle, drag.wind if isinstance(drag, Drag) else None)
    controllers = [(f"{flight.twin.law.name} as flown", flight.twin), *others.items()]
    with progress("Replaying", len(controllers) + 2) as advance:
        response = check_response(flight)
        advance(1)
        courses = [course_of(flight, samples) for samples in stretches(log)]
        if sum(len(_held_times(course)) for course in courses) * CLOCK_STEP < FEWEST_SECONDS:
            courses = []
        times = [_held_times(course) for course in courses]
        logged = Predicted("log", _at(times, [(c.time, c.moments.offset) for c in courses]), False)
        advance(1)
        results = []
        for label, controller in controllers:
            flights = [fly_course(as_logged(controller), [vehicle], course) for course in courses]
            offset = _at(times, [(each.time, each.offset[0]) for each in flights])
            lost = ~(np.linalg.norm(offset, axis=1) < LOST + logged.error.max(initial=0))
            offset[np.maximum.accumulate(lost)] = np.nan
            results.append(Predicted(label, offset, bool(lost.any())))
            advance(1)
    upward = np.concatenate([[0], *(course.moments.force[:, 2] for course in courses)])
    notes = [*log.notes, *(note for _, each in controllers for note in each.notes)]
    time, lift = np.concatenate([[], *times]), float(upward.mean() / vehicle.weight)
    notes = list(dict.fromkeys(notes))
    return Replay(log, vehicle, time, logged, results, response, lift, _suspect(flight), notes)
