"""A wind limit as a customer gets it: its gust, its cause and its words."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scipy.ndimage import uniform_filter1d
from support import basic, make_vehicle

import stillair
from stillair.report.tables.limits import limits_notes, limits_tables
from stillair.scenario.schema import Scenario
from stillair.sim.rollout import Rollout
from stillair.studies.limits.gusts import gust_speed
from stillair.studies.limits.rule import default_max_error
from stillair.studies.limits.wind import LoggedWind, wind_limits

DRAG = 0.5  # N per m/s
STEADY = {"sensors": "ideal", "turbulence": 0, "uncertainty": 0, "wind_from": 270, "lead_in": 30}


def stock_limits(max_thrust=9.0, **options):
    vehicle = make_vehicle(max_thrust=max_thrust, rotor_drag=(DRAG,) * 3, body_drag=(0, 0, 0))
    return basic.limits("px4", vehicle=vehicle, **STEADY | {"max_wind": 20} | options)


@pytest.mark.parametrize("tilt", [20, 35])
def test_the_tilt_limit_stops_it_just_below_the_wind_whose_drag_needs_that_tilt(tilt):
    found = stock_limits(settings={"MPC_TILTMAX_AIR": tilt})
    needs_it = found.plan.vehicle.weight * math.tan(math.radians(tilt)) / DRAG
    assert 0.85 * needs_it - 1 < found["px4"].wind_limit_m_s <= needs_it
    assert found["px4"].wind_cause == "tilt"
    assert f"tilt limit of {tilt} degrees" in limits_notes(found)[0]


def test_weak_motors_are_named():
    found = stock_limits(max_thrust=3.4)
    takes_all = math.sqrt((4 * 3.4) ** 2 - found.plan.vehicle.weight**2) / DRAG
    assert 0.6 * takes_all < found["px4"].wind_limit_m_s <= takes_all
    assert found["px4"].wind_cause == "thrust"


def test_a_path_that_is_too_fast_fails_in_calm_air_and_no_limit_is_printed_as_none():
    found = stock_limits(path="circle", size=40, speed=6, settings={"MPC_XY_VEL_MAX": 4})
    assert (found["px4"].wind_limit_m_s, found["px4"].wind_cause) == (None, "speed")
    (row,) = limits_tables(found)[0].rows
    assert row[2] == "fails even in calm air"
    assert not any("none" in cell for cell in row)
    assert "faster than its speed limits: 4 m/s level" in limits_notes(found)[0]


def test_the_limit_is_set_against_the_wind_in_the_log():
    found = stock_limits(settings={"MPC_TILTMAX_AIR": 20})
    limit = found["px4"].wind_limit_m_s

    def said(mean, airspeed):
        return limits_notes(replace(found, logged={"px4": LoggedWind("a", mean, airspeed)}))[0]

    assert "3.0 m/s beyond the mean wind" in said(limit - 3, 30)
    assert "2.0 m/s below the mean wind" in said(limit + 2, 30)
    assert "extrapolated" in said(2, 3)
    assert "extrapolated" not in said(2, 30)
    assert "does not show its wind" in said(None, None)


def test_twice_as_many_flights_meet_the_gust_as_may_fail():
    mean, height = 8, 20
    scenario = Scenario(physics="basic", wind=mean, turbulence=0.2, height=height)
    ready = stillair.show("controller", "se3")
    rollout = Rollout(ready, replace(scenario, drag_scale=0), ready.vehicle)
    winds = [rollout.trace(run)[1]["wind"][:, 0] for run in range(200)]
    peaks = uniform_filter1d(np.array(winds), 300)[:, 250:-150].max(axis=1)
    assert np.mean(peaks > gust_speed(scenario, mean, 0.9)) == pytest.approx(0.2, abs=0.06)


def test_a_set_gust_counts_by_its_mean_over_three_seconds():
    assert gust_speed(Scenario(gust=6, gust_duration=2), 5, 0.99) == pytest.approx(7, abs=0.01)
    assert gust_speed(Scenario(), 5, 0.99) == 5


def test_a_stock_autopilot_may_stray_as_far_as_from_a_waypoint():
    allowed = {x: default_max_error(Scenario(sensors=x), 0.99, stock=True) for x in ("rtk", "gps")}
    assert allowed == {"rtk": 2, "gps": 3}


def test_a_lowest_thrust_that_lifts_it_is_named_and_the_limit_without_it_is_given():
    hover = 1.2 * 9.81 / (4 * 25)
    floor, sound = (stock_limits(25, settings={"MPC_THR_MIN": x}) for x in (1.03 * hover, 0.06))
    assert (floor["px4"].wind_limit_m_s, floor["px4"].wind_cause) == (None, "thrust_floor")
    assert floor["px4"].mended.wind_limit_m_s == sound["px4"].wind_limit_m_s > 10
    assert sound["px4"].mended is None
    assert "With MPC_THR_MIN at 0.06 and the same gains, it holds" in limits_notes(floor)[1]


@pytest.mark.parametrize("max_wind", [6, 20])
def test_strides_find_the_limit_that_every_level_does(max_wind):
    whole = stock_limits(settings={"MPC_TILTMAX_AIR": 25}, max_wind=max_wind)
    (strided,) = wind_limits(whole.entrants, replace(whole.plan, in_strides=True), 1)
    assert (strided.mean_m_s, strided.cause) == (
        whole["px4"].wind_limit_m_s,
        whole["px4"].wind_cause,
    )
