import numpy as np
import pytest
from support import make_vehicle, ring

from stillair import InputError, load_vehicle
from stillair.model.vehicle_file import parse_vehicle, preset_names

CLEAN = 'name = "mine"\nmass = 1.2\nmax_thrust = 9.0\narm = 0.2\nmotor_lag = 0.03\n'


def test_the_presets_are_all_there_and_each_number_has_a_source():
    assert set(preset_names()) == {
        *("quad-665g", "quad-1kg", "crazyflie", "crazyflie-brushless"),
        *("hummingbird", "iris", "x500", "racer"),
    }
    for name in preset_names():
        vehicle = load_vehicle(name.upper())
        assert vehicle.notes
        assert "assumed" in vehicle.source.values()
        assert "estimated" not in {vehicle.source[key] for key in ("inertia", "rotor_drag")}
        assert parse_vehicle(vehicle.to_dict(), name) == vehicle


@pytest.mark.parametrize("name", ["crazyflie", "hummingbird", "iris", "x500", "racer"])
def test_estimated_inertia_is_near_that_of_real_vehicles(name):
    real = load_vehicle(name)
    given = {key: real.to_dict()[key] for key in ("mass", "max_thrust", "rotor")}
    estimated = parse_vehicle(given, name)
    assert estimated.source["inertia"] == "estimated"
    assert np.abs(np.log(np.divide(estimated.inertia, real.inertia))).max() < np.log(2.5)


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n\r\n"),
        CLEAN.replace("mass", "Mass").replace("max_thrust", "MAX-THRUST"),
        "# My drone\n\n" + CLEAN.replace("9.0", '"9"'),
        "format = 1\n" + CLEAN,
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_result(content, tmp_path):
    (tmp_path / "v.toml").write_bytes(content.encode())
    assert load_vehicle(tmp_path / "v.toml") == make_vehicle(motor_lag=0.03)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.replace("1.2", "1,2").encode(), "line 2.*decimal point"),
        (CLEAN.encode("utf-16"), "UTF-8"),
        ((CLEAN + "Mass = 2").encode(), "'mass' is given twice"),
        (b"", "mass: is required"),
        (b"#" * 2**21, "limit"),
        (b"a = " + b"[" * 5000, "not valid TOML"),
    ],
    ids=range(6),
)
def test_an_unreadable_file_is_named_with_its_cause(content, cause, tmp_path):
    (tmp_path / "v.toml").write_bytes(content)
    with pytest.raises(InputError, match=f"v.toml.*{cause}"):
        load_vehicle(tmp_path / "v.toml")


def spun(*spins):
    return [rotor | {"spin": spin} for rotor, spin in zip(ring(4, 0.2), spins, strict=True)]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"mass": -1}, "mass: should be greater than 0"),
        ({"mass": True}, "mass: takes a value"),
        ({"motor_lag": float("nan")}, "motor_lag: should be a finite"),
        ({"motor_lag": 30}, "motor_lag: should be less than or equal to 1"),
        ({"rotor_drag": [0.1, -0.1, 0]}, r"rotor_drag\[2\]"),
        ({"inertia": [0.01, 0.01]}, "inertia: has too few"),
        ({"inertia": [11, 11, 20]}, "inertia is in kg m"),
        ({"inertia": [0.011, 0.011, 0.2]}, "impossible"),
        ({"uncertainty": {"mass": 100}}, "uncertainty.mass is not below"),
        ({"thrust_curve": [0, -500, 1000]}, "thrust_curve is negative"),
        ({"mass": 0.032, "max_thrust": 0.15, "arm": 4.6}, "use metres"),
        ({"motor_lagg": 0.03}, "did you mean 'motor_lag'"),
        ({"uncertainty": {"mas": 0.1}}, "uncertainty.mas: unknown key; did you mean 'mass'"),
        ({"source": {"mas": "measured"}}, "did you mean 'mass'"),
        ({"mass": 1200}, "too little thrust to hover.*not grams"),
        ({"mass": 1.2e7}, "mass"),
        ({"max_thrust": 900}, "not grams"),
        ({"min_thrust": 3}, "min_thrust"),
        ({"thrust_curve": [0, 1]}, "thrust_curve"),
        ({"arm": None}, "geometry is required"),
        ({"arm": 200}, "arm: should be less"),
        ({"format": 3}, "format"),
        ({"rotor": ring(4, 0.3), "arm": 0.2}, "disagree"),
        ({"rotor": ring(3, 0.2)}, "4 to 8"),
        ({"rotor": ring(10, 0.2)}, "4 to 8"),
        ({"rotor": ring(4, 0.0)}, "cannot control"),
        ({"rotor": spun("cw", "cw", "cw", "CW")}, "all spin one way"),
        ({"rotor": spun("cw", "cw", "ccw", "ccw")}, "cannot control"),
        ({"rotor": spun("cw", "ccw", "cw", "left")}, r"rotor\[4\].spin"),
        ({"rotor": [{"postion": (1, 1, 0), "spin": "cw"}]}, "did you mean 'position'"),
        (
            {"rotor": [r | {"position": np.add(r["position"], (0.3, 0, 0))} for r in ring(4, 0.2)]},
            "cannot balance",
        ),
    ],
)
def test_impossible_numbers_are_refused_with_their_cause(changes, cause):
    with pytest.raises(InputError, match=cause):
        make_vehicle(**changes)


@pytest.mark.parametrize("radius", [2.5, 0.254])  # in inches, and a diameter
def test_a_propeller_that_cannot_fit_is_refused(radius):
    with pytest.raises(InputError, match="rotor_radius is longer than the arm"):
        make_vehicle(rotor_radius=radius)
