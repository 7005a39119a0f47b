"""The vehicles that agree with a log hold the one that flew, and every study draws from them."""

import json
from dataclasses import replace

import numpy as np
import pytest
from scipy import signal

import stillair
from stillair import InputError
from stillair.logs.evidence import spectra
from stillair.logs.evidence.measured import Flight
from stillair.logs.evidence.mixers import torque_per_demand
from stillair.logs.evidence.response import Bands
from stillair.logs.evidence.sampling import sample
from stillair.logs.evidence.settling import settle
from stillair.logs.evidence.turning import Turning
from stillair.model.airframe_variables import agreeing_values, true_vehicle, vehicle_variables
from stillair.model.flight_evidence import FlightEvidence
from stillair.model.perturbation import at_ends, draw_uncertain

ROWS = ((1, 1, 1, 1, 1, 1, 1), (2, 2, 2, 0.5, 3, 1, 1), (0.5, 0.5, 0.5, 2, 0.25, 1, 1))


def with_evidence():
    evidence = FlightEvidence(ROWS, ("roll",), "steady", 0.1)
    return replace(stillair.load_vehicle("x500"), delay=0.004, evidence=evidence)


def test_the_sampler_finds_a_narrow_gaussian_posterior():
    slope, noise = np.array([1.0, 2.0, 0.0]), 0.05
    rows = sample(lambda x: ((x @ slope - 3) / noise) ** 2 / 2, 3)
    covariance = np.linalg.inv(np.eye(3) + np.outer(slope, slope) / noise**2)
    assert rows.mean(axis=0) == pytest.approx(covariance @ slope * 3 / noise**2, abs=0.15)
    assert np.cov(rows.T) == pytest.approx(covariance, abs=0.2)
    assert (rows @ slope).std() == pytest.approx(noise, rel=0.15)


def rate_loop(asking, seed):
    """Fly a proportional rate loop in a strong random torque: authority 80, lag 50 ms."""
    rng, step = np.random.default_rng(seed), spectra.STEP
    time, loop = np.arange(0, 120, step), [0.05, 1, 80 * 0.15]

    def through(numerator, denominator, values):
        return signal.lfilter(*signal.bilinear(numerator, denominator, 1 / step), values)

    asked, air = (through([1], [0.1, 1], rng.normal(size=len(time))) for _ in range(2))
    rates = through([80 * 0.15], loop, asking * asked) + through([0.05, 1], loop, 12 * air)
    channels = np.gradient(rates, step), 0.15 * (asking * asked - rates), 0 * time, rates
    asked, *channels = (spectra._transform(np.outer(x, [1, 0, 0])) for x in (asked, *channels))
    return Bands.of([spectra.Spectra(asked[..., np.newaxis], np.stack(channels, axis=-1))])


def turning(authority, lag):
    return Turning(np.full((1, 3), authority), *np.reshape([lag, 0, 0, 0, 0], (-1, 1, 1)))


@pytest.mark.parametrize("seed", range(3))
def test_feedback_on_disturbances_is_not_taken_for_the_response(seed):
    bands = rate_loop(1, seed)
    true = bands.misfit(turning(80, 0.05))
    assert true < 2.5 * len(bands.axis)
    for wrong in (turning(160, 0.05), turning(40, 0.05), turning(80, 0.1), turning(80, 0.025)):
        assert bands.misfit(wrong) > true + 10
    # A setpoint that the loop never got moves nothing, however much the demand and the rates do.
    assert len(rate_loop(0, seed).axis) <= 1


def test_each_draw_is_one_of_the_vehicles_and_never_a_mix():
    vehicle, rng = with_evidence(), np.random.default_rng(0)
    variables = vehicle_variables(vehicle, "full")
    draws = [draw_uncertain(variables, 1, rng) for _ in range(40)]
    ends = [values for each in variables for values in at_ends(variables, each)]
    for group in (draws, agreeing_values(vehicle), [x for x in ends if "motor_lag" in x]):
        flown = [true_vehicle(vehicle, values) for values in group]
        factors = {
            (x.inertia[0] / vehicle.inertia[0], x.motor_lag / vehicle.motor_lag, x.delay / 0.004)
            for x in flown
        }
        assert {(2, 0.5, 3), (0.5, 2, 0.25)} <= factors <= {(r[0], r[3], r[4]) for r in ROWS}
    assert draw_uncertain(variables, 0, rng) == {}


@pytest.mark.parametrize(
    "factors", [[], [[1] * 6], [[1] * 6 + [0]], [[1] * 6 + [float("nan")]], [[1] * 7] * 1001]
)
def test_bad_evidence_is_refused(factors):
    keys = with_evidence().to_dict() | {"evidence": {"factors": factors}}
    with pytest.raises(InputError, match=r"evidence\.factors"):
        stillair.load_vehicle(keys)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["px4-hexa-default.ulg", "arducopter-hexa-default.bin"])
def test_a_real_autopilots_default_log_gives_a_narrow_set_that_holds_the_truth(
    real_data, tmp_path, name
):
    found = stillair.identify(real_data / "sitl" / name, out=tmp_path / "drone.toml")
    vehicle, evidence = found.vehicle, found.vehicle.evidence
    assert stillair.load_vehicle(tmp_path / "drone.toml") == vehicle
    assert {"roll", "pitch", "lag"} <= set(evidence.shown)

    keys = json.loads((real_data / "sitl" / name).with_suffix(".truth.json").read_text())["vehicle"]
    rotors = [{"position": (x, y, 0), "spin": spin} for x, y, spin in keys.pop("rotors")]
    true = stillair.load_vehicle(keys | {"rotor": rotors, "thrust_curve": (0, 7.5, 17.5)})
    truth, middle = (
        torque_per_demand(Flight.of(found.log, each, None).twin, found.log) / each.inertia
        for each in (true, vehicle)
    )
    authority = middle / evidence.of("inertia")
    timing = vehicle.motor_lag * evidence.of("motor_lag") + vehicle.delay * evidence.of("delay")
    for value, draws in ((truth[0], authority[:, 0]), (truth[1], authority[:, 1]), (0.069, timing)):
        assert value / 1.8 < draws.min() < value < draws.max() < 1.8 * value


def test_every_draw_flies_on_the_windy_logs_own_gains(real_data):
    found = stillair.identify(real_data / "px4/quad_v1.15_windy.ulg")
    twin, rng = Flight.of(found.log, found.vehicle, None).twin, np.random.default_rng(0)
    variables = vehicle_variables(found.vehicle, "full")
    drawn = [true_vehicle(found.vehicle, draw_uncertain(variables, 1, rng)) for _ in range(100)]
    assert settle(twin, drawn)[0].all()
    # Vehicles that are merely plausible would not all fly on them.
    slower = [replace(each, motor_lag=3 * each.motor_lag, delay=0.03) for each in drawn]
    assert not settle(twin, slower)[1].any()
