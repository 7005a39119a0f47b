"""Flights in rotorpy, in which no controller learns the wind or the rotors' speeds."""

import json
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import numpy as np
from rotorpy.controllers.quadrotor_control import SE3Control
from rotorpy.controllers.raptor import RaptorFoundationPolicy
from rotorpy.sensors.imu import Imu
from rotorpy.trajectories.circular_traj import ThreeDCircularTraj
from rotorpy.trajectories.hover_traj import HoverTraj
from rotorpy.vehicles.multirotor import Multirotor

RATE = 100  # Hz
SETTLE = 1 / 3  # the part of a flight that is not scored
CRASH_DISTANCE = 30.0  # m
OWN_CONTROLLERS = {"SE3Control": SE3Control, "RAPTOR": RaptorFoundationPolicy}
PATHS = {
    "hover": HoverTraj(),
    "circle": ThreeDCircularTraj(radius=np.array([1, 1, 0]), freq=np.array([0.2, 0.2, 0])),
}

Table = dict[str, Any]


def vehicle_file(name: str, numbers: Table) -> Table:
    """Describe rotorpy's vehicle to stillair, keeping the drag a secret."""
    rotors = zip(numbers["rotor_pos"].values(), numbers["rotor_directions"], strict=True)
    return {
        "name": f"rotorpy's {name}",
        "mass": numbers["mass"],
        "inertia": [numbers[key] for key in ("Ixx", "Iyy", "Izz")],
        "max_thrust": numbers["k_eta"] * numbers["rotor_speed_max"] ** 2,
        "torque_ratio": numbers["k_m"] / numbers["k_eta"],
        "motor_lag": numbers["tau_m"],
        "rotor_drag": [0, 0, 0],
        "body_drag": [0, 0, 0],
        # rotorpy gives the sign of the torque on the body, which is against the spin.
        "rotor": [
            {"position": position.tolist(), "spin": "cw" if torque > 0 else "ccw"}
            for position, torque in rotors
        ],
    }


class RemotePilot:
    """A stillair controller in another process, behind rotorpy's interface."""

    def __init__(self, process: subprocess.Popen, order: Table, k_eta: float, path: Any) -> None:
        self.process, self.k_eta, self.path = process, k_eta, path
        self.lookahead = self._ask(order)

    def _ask(self, message: object) -> list[float]:
        print(json.dumps(message), file=self.process.stdin, flush=True)
        if not (line := self.process.stdout.readline()):
            raise SystemExit("stillair's controller stopped; its message is above.")
        return json.loads(line)

    def update(self, t: float, seen: Table, _: Table) -> Table:
        """Return the rotor speeds that give the thrusts that the controller asks for."""
        state = [*seen["x"], *seen["v"], *np.roll(seen["q"], 1), *seen["w"]]  # rotorpy has w last.
        ahead = (self.path.update(t + lead) for lead in self.lookahead)
        reference = [np.r_[r["x"], r["x_dot"], r["x_ddot"], r["yaw"]].tolist() for r in ahead]
        thrust = self._ask([state, seen["accel"].tolist(), reference])
        return {"cmd_motor_speeds": np.sqrt(np.array(thrust) / self.k_eta)}


@contextmanager
def new_controller(
    name: str, vehicle: str, numbers: Table, path: Any, server: list[str]
) -> Iterator[Any]:
    """Yield a controller with no memory of earlier flights. `server` starts stillair's."""
    if name in OWN_CONTROLLERS:
        yield OWN_CONTROLLERS[name](numbers)
        return
    order = {"controller": name, "vehicle": vehicle_file(vehicle, numbers), "rate": RATE}
    pipe = subprocess.PIPE
    with subprocess.Popen(server, stdin=pipe, stdout=pipe, text=True) as process:
        yield RemotePilot(process, order, numbers["k_eta"], path)


def fly(controller: Any, numbers: Table, path: Any, wind: float, duration: float) -> float | None:
    """Start level and at rest on the path. Return the position RMSE [m], or None for a crash."""
    np.random.seed(0)  # noqa: NPY002 - The IMU draws from the global generator.
    hover = np.full(4, np.sqrt(numbers["mass"] * 9.81 / 4 / numbers["k_eta"]))
    state = {
        "x": np.array(path.update(0)["x"], float),
        "v": np.zeros(3),
        "q": np.array([0, 0, 0, 1.0]),
        "w": np.zeros(3),
        "wind": np.array([wind, 0, 0], float),
        "rotor_speeds": hover,
    }
    plant, imu = Multirotor(numbers, state), Imu(sampling_rate=RATE)
    command, errors = {"cmd_motor_speeds": hover}, []
    for t in np.arange(round(duration * RATE)) / RATE:
        target = path.update(t)
        errors.append(np.linalg.norm(state["x"] - target["x"]))
        if not errors[-1] < CRASH_DISTANCE:
            return None
        reading = imu.measurement(state, plant.statedot(state, command, 1 / RATE))
        seen = {key: state[key].copy() for key in "xvqw"} | {"accel": reading["accel"]}
        command = controller.update(t, seen, target)
        state = plant.step(state, command, 1 / RATE)
    return np.sqrt(np.mean(np.square(errors[round(SETTLE * len(errors)) :])))


def measure(
    vehicle: str,
    controller: str,
    paths: list[str],
    winds: list[float],
    duration: float,
    server: list[str],
) -> dict[str, list[float | None]]:
    """Return, for each path, the RMSE in each wind [m/s]."""
    numbers = import_module(f"rotorpy.vehicles.{vehicle}_params").quad_params

    def rmse(path: Any, wind: float) -> float | None:
        with new_controller(controller, vehicle, numbers, path, server) as pilot:
            return fly(pilot, numbers, path, wind, duration)

    return {name: [rmse(PATHS[name], wind) for wind in winds] for name in paths}
