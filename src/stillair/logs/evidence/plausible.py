"""The vehicles that are plausible before a flight, and those that its turns leave over."""

from dataclasses import dataclass, replace

import numpy as np

from stillair.logs.evidence.measured import Measured
from stillair.logs.evidence.sampling import sample
from stillair.logs.evidence.turning import Turning
from stillair.model.vehicle import Vehicle

# Deviations of the logarithm: where a fit has found the number, where it is scaled from the
# vehicle's size, and where even that is unknown.
AUTHORITY_SPREADS = 0.3, 0.5, 0.9
LAG_SPREADS = 0.35, 0.55, 0.7
APART = 0.15  # likewise, of roll from the mean of roll and pitch
YAW_SPREAD = 0.6
USUAL_DELAY, DELAY_SPREAD, LONGEST_DELAY = 0.008, 0.8, 0.06  # s
USUAL_LEAD, LEAD_SPREAD = 1.2, 0.8  # times the lag
LONGEST_LAG = 0.5  # s
MOMENT_STD = 0.7  # of the airspeed moment; it levels off in strong wind in ways that differ
DAMPING_STD = 0.6  # 1/s; half of all vehicles are taken to have none
USUAL_MISFIT = 1.5  # for each band; beyond it, the model is trusted less


@dataclass(frozen=True)
class Prior:
    """Plausible vehicles around a guess, as a function of standard normal numbers."""

    guess: Turning
    authority_spread: float
    lag_spread: float

    @classmethod
    def around(cls, vehicle: Vehicle, slope_std: float) -> Prior:
        """Trust each number as far as its source allows. `slope_std` is the thrust curve's."""
        scaled = 2 if vehicle.source["rotor"] == vehicle.source["mass"] == "assumed" else 1
        inertia, lag = (scaled * (vehicle.source[key] != "log") for key in ("inertia", "motor_lag"))
        spread = float(np.hypot(AUTHORITY_SPREADS[inertia], slope_std))
        return cls(Turning.of(vehicle, 0), spread, LAG_SPREADS[lag])

    def tilting(self, normal: np.ndarray) -> Turning:
        """Return a vehicle for each row of six numbers. Its yaw is in step with its tilt."""
        size, apart, lag, delay, moment, damping = normal.T[..., np.newaxis]
        guess, authority = self.guess, self.authority_spread * size + APART * apart * [1, -1, 0]
        return Turning(
            guess.authority * np.exp(authority),
            np.minimum(guess.motor_lag * np.exp(self.lag_spread * lag), LONGEST_LAG),
            np.minimum(USUAL_DELAY * np.exp(DELAY_SPREAD * delay), LONGEST_DELAY),
            guess.yaw_lead,
            guess.moment * (1 + MOMENT_STD * moment),
            DAMPING_STD * np.maximum(damping, 0),
        )


def _yawing(base: Turning, spread: float, normal: np.ndarray) -> Turning:
    authority, lead = normal.T[..., np.newaxis]
    return replace(
        base,
        authority=base.authority * np.exp(spread * authority * [0, 0, 1]),
        yaw_lead=np.minimum(USUAL_LEAD * np.exp(LEAD_SPREAD * lead) * base.motor_lag, LONGEST_LAG),
    )


def _with_yaw(tilting: Turning, measured: Measured, spread: float, seed: int) -> Turning:
    """Fit the yaw apart, since a heading setpoint is too often no cause of it to tell the lag."""
    usual = tilting.median()
    misfit = measured.yaw.misfit
    rows = sample(lambda normal: misfit(_yawing(usual, spread, normal)), 2, seed)
    if not len(measured.yaw.axis):
        return _yawing(tilting, YAW_SPREAD, rows)
    authority = np.column_stack(
        [tilting.authority[:, :2], np.resize(usual.authority[0, 2], len(rows))]
    )
    return _yawing(replace(tilting, authority=authority), spread, rows)


def doubt(measured: Measured, best: float) -> float:
    """Return by how much the misfits are to be divided, if even the `best` is too large."""
    bands = len(measured.tilt.axis) + sum(len(each.axis) for each in measured.ringing) / 4
    return max(best / (USUAL_MISFIT * max(bands, 4)), 1)


def likely(prior: Prior, measured: Measured, seed: int) -> Turning:
    """Draw vehicles by how plausible they are and how well they fit the turns."""

    def draw(divisor: float) -> Turning:
        rows = sample(lambda normal: measured.misfit(prior.tilting(normal)) / divisor, 6, seed)
        return prior.tilting(rows)

    found = draw(1)
    if (divisor := doubt(measured, measured.misfit(found).min())) > 1:
        found = draw(divisor**2)
    return _with_yaw(found, measured, float(np.hypot(prior.authority_spread, YAW_SPREAD)), seed)
