import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.spatial.transform import Rotation
from support import make_vehicle, open_loop, ring, rollout

from stillair import load_vehicle
from stillair.kernel import pack
from stillair.model.vehicle_file import preset_names

NO_DRAG = {"rotor_drag": (0, 0, 0), "body_drag": (0, 0, 0)}


def turn(quaternion):
    return Rotation.from_quat(quaternion, scalar_first=True)


def fly_open(worlds, thrust, steps):
    """Return the true states of run 0, the first one included."""
    worlds.reset()
    states = [worlds.true_state[0]]
    for _ in range(steps):
        worlds.advance(thrust)
        states.append(worlds.true_state[0])
    return np.array(states, float)


def newton_euler(vehicle, command, wind, force):
    """The equations from a textbook, rotor by rotor, with the motors as states."""
    inertia, pressure = np.array(vehicle.inertia), np.array(vehicle.centre_of_pressure)

    def slope(_, x):
        velocity, q, rates, thrusts = x[3:6], x[6:10], x[10:13], x[13:]
        air = turn(q).inv().apply(velocity - wind) + np.cross(rates, pressure)
        push = -air * vehicle.rotor_drag - np.linalg.norm(air) * air * vehicle.body_drag
        torque = np.cross(pressure, push) - np.cross(rates, inertia * rates)
        for rotor, thrust in zip(vehicle.rotor, thrusts, strict=True):
            push[2] += thrust
            torque += np.cross(rotor.position, [0, 0, thrust])
            torque[2] += vehicle.torque_ratio * thrust * (1 if rotor.spin == "cw" else -1)
        spin = np.r_[-q[1:] @ rates, q[0] * rates + np.cross(q[1:], rates)] / 2
        acceleration = (turn(q).apply(push) + force) / vehicle.mass - [0, 0, 9.81]
        motors = (command - thrusts) / vehicle.motor_lag
        return np.r_[velocity, acceleration, spin, torque / inertia, motors]

    return slope


DRAGS = {
    "symmetric": {},
    "off centre": {"centre_of_pressure": (0.02, -0.01, 0.04)},
    "unequal rotor drag": {"rotor_drag": (0.3, 0.5, 0.05)},
    "unequal body drag": {"body_drag": (0.03, 0.01, 0.02)},
}


@pytest.mark.parametrize("drag", DRAGS)
def test_the_step_converges_to_scipy_at_fourth_order(drag):
    vehicle = make_vehicle(rotor=ring(6, 0.25), motor_lag=0.08, **DRAGS[drag])
    command = vehicle.hover_thrust + np.array([0.9, -0.3, 0.2, 0.6, -0.5, 0.4])
    scenario = {"wind": 6, "force": (0.5, -1, 0.2), "start_tilt": 30, "start_yaw": 50}
    errors = []
    for physics_rate in (25, 50, 100, 200):
        worlds = open_loop(vehicle, rate=25, physics_rate=physics_rate, **scenario)
        states = fly_open(worlds, command, 25)
        slope = newton_euler(vehicle, command, np.array([6, 0, 0]), scenario["force"])
        start = np.r_[states[0], vehicle.hover_thrust]
        exact = solve_ivp(slope, (0, 1), start, "DOP853", rtol=1e-13, atol=1e-13).y[:13, -1]
        errors.append(np.linalg.norm(states[-1] - exact))
    np.testing.assert_allclose(np.log2(np.divide(errors[:-1], errors[1:])), 4, atol=0.3)
    assert errors[-1] < 1e-5


def test_runs_with_and_without_symmetric_drag_fly_the_same_side_by_side_as_alone():
    offsets = [(0, 0), (0.03, 0), (0, 0), (0, -0.02)]
    flights = [rollout("se3", wind=5, duration=5, com_offset=offset) for offset in offsets]
    rows = np.array([pack(flight.setup.conditions) for flight in flights])
    together = flights[0].varied(flights[0].controller, rows, 0)["rmse_m"]
    assert together.tolist() == [flight.statistics(1)["rmse_m"][0] for flight in flights]
    assert len(set(together)) == 3


def test_a_tumble_without_drag_conserves_momentum_and_energy():
    vehicle = make_vehicle(inertia=(0.01, 0.016, 0.022), motor_lag=0, **NO_DRAG)
    worlds = open_loop(vehicle)
    fly_open(worlds, [3, 1, 4, 0.5], 20)
    rows = []
    for step in range(500):
        state, accel = (values[0] for values in worlds.advance(0.0))
        velocity, rates = state[3:6], state[10:]
        momentum = vehicle.mass * velocity + [0, 0, vehicle.weight * step / 100]
        spin = turn(state[6:10]).apply(vehicle.inertia * rates)
        moving = vehicle.mass * velocity @ velocity / 2 + vehicle.weight * state[2]
        rows.append([*momentum, *spin, moving, rates @ (vehicle.inertia * rates) / 2, *accel])
    assert np.linalg.norm(rates) > 5
    np.testing.assert_allclose(np.ptp(rows, axis=0), 0, atol=1e-7)
    np.testing.assert_allclose(accel, 0, atol=1e-12)


def test_standing_in_wind_equals_moving_through_still_air():
    vehicle = make_vehicle(centre_of_pressure=(0.01, 0.02, 0.05))
    command = vehicle.hover_thrust + np.array([0.1, 0, -0.05, 0.02])
    standing = fly_open(open_loop(vehicle, wind=7, wind_from=90, start_tilt=20), command, 150)
    moving = fly_open(
        open_loop(vehicle, path="square", size=1000, speed=7, start_tilt=20), command, 150
    )
    moving[:, :3] -= moving[0, :3] + np.outer(np.arange(151) / 100, [7, 0, 0])
    moving[:, 3] -= 7
    assert standing[-1, 3] < -1
    np.testing.assert_allclose(standing, moving, atol=1e-9)


def test_each_rotor_of_a_quad_x_rolls_pitches_and_yaws_the_right_way():
    # Positive is: left side up, nose down, nose to the left. The order is PX4's.
    expected = {"front right": (-1, -1, -1), "rear left": (1, 1, -1)}
    expected |= {"front left": (1, -1, 1), "rear right": (-1, 1, 1)}
    vehicle = make_vehicle()
    for extra, (name, signs) in zip(np.eye(4), expected.items(), strict=True):
        end = fly_open(open_loop(vehicle), vehicle.hover_thrust + extra, 3)[-1]
        assert tuple(np.sign(end[10:])) == signs, name
        assert end[5] > 0


@pytest.mark.parametrize("name", [*preset_names(), "octo"])
def test_hover_thrust_holds_still_and_each_rotor_lifts_its_own_side(name):
    vehicle = make_vehicle(rotor=ring(8, 0.3)) if name == "octo" else load_vehicle(name)
    hover, worlds = vehicle.hover_thrust, open_loop(vehicle)
    np.testing.assert_allclose(np.ptp(fly_open(worlds, hover, 50), axis=0), 0, atol=1e-9)
    for rotor, extra in zip(vehicle.rotor, np.diag(0.1 * hover), strict=True):
        end = fly_open(worlds, hover + extra, 3)[-1]
        assert turn(end[6:10]).apply(rotor.position)[2] > 0
        assert (end[12] < 0) == (rotor.spin == "ccw")


@pytest.mark.parametrize("delay", [0, 0.004, 0.01, 0.026, 0.08, 0.2])
def test_a_thrust_step_arrives_after_the_delay_and_follows_the_lag(delay):
    vehicle = make_vehicle(motor_lag=0.02, delay=delay / 2, **NO_DRAG)
    worlds = open_loop(vehicle, delay=delay / 2, lag_scale=2, mass_scale=1.1, thrust_scale=0.9)
    worlds.reset()
    lift = [worlds.advance(100.0)[1][0, 2] for _ in range(30)]  # Far above the limit of 9 N.
    since = np.maximum(np.arange(1, 31) / 100 - delay, 0)
    thrust = 36 + (vehicle.weight - 36) * np.exp(-since / 0.04)
    np.testing.assert_allclose(lift, 0.9 * thrust / (1.1 * 1.2), rtol=1e-9)


def test_a_shifted_centre_of_mass_tips_the_vehicle_toward_it():
    vehicle = make_vehicle(**NO_DRAG)
    worlds = open_loop(vehicle, com_offset=(0.04, 0.02), inertia_scale=2)
    rates = fly_open(worlds, vehicle.hover_thrust, 1)[-1, 10:12]
    torque = vehicle.weight * 0.2 * np.array([-0.02, 0.04])
    np.testing.assert_allclose(
        rates, 0.01 * torque / (2 * np.array(vehicle.inertia[:2])), rtol=1e-4
    )


def test_constant_and_timed_forces_give_their_impulses():
    vehicle = make_vehicle(**NO_DRAG)
    worlds = open_loop(vehicle, force="0.6,0,0", timed_force=["0,2,0,0.2,0.5", "0,1,-3,0.4,0.6"])
    velocity = fly_open(worlds, vehicle.hover_thrust, 100)[-1, 3:6]
    np.testing.assert_allclose(velocity * vehicle.mass, [0.6, 0.8, -0.6], atol=1e-9)


def test_sensor_noise_has_its_stated_size():
    state, accel = open_loop(make_vehicle(), runs=20_000, target=None, noise=2).reset()
    expected = np.repeat([0.002, 0.02, 0.005 / 2, 0.02, 0.3], 3)
    measured = np.c_[np.delete(state, 6, axis=1), accel].std(axis=0)
    np.testing.assert_allclose(measured, 2 * expected, rtol=0.03)
