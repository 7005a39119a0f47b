"""acados, tuned for speed, flying the NMPC paper's problem by real-time iteration."""

import ctypes
import os
import shutil
from pathlib import Path
from typing import Any

import acados
import casadi as ca
import numpy as np
from acados.acados_template import AcadosOcp, AcadosOcpSolver

from closed_loop import GRAVITY, Plant, Task, time_flights

STAGES, HORIZON = 20, 1.0  # and s
STATES, INPUTS = 13, 4
STATE_WEIGHTS = [10] * 3 + [0.05] * 3 + [0, 0.1, 0.1, 0.1] + [0.05] * 3
INPUT_WEIGHTS = [0.1] * INPUTS
LIBRARIES = ("libblasfeo.so", "libhpipm.so", "libqpOASES_e.so.3.1", "libacados.so")
TUNING = {
    "nlp_solver_type": "SQP_RTI",
    "hessian_approx": "GAUSS_NEWTON",
    "integrator_type": "DISCRETE",
    "qp_solver": "PARTIAL_CONDENSING_HPIPM",
    "hpipm_mode": "SPEED_ABS",
    "qp_solver_cond_N": 4,
    "qp_solver_warm_start": 1,
    "qp_solver_ric_alg": 0,
    "ext_fun_compile_flags": "-O2 -march=native",
    "custom_update_filename": "acados_inputs.c",
    "custom_update_header_filename": "acados_inputs.h",
}


def load_acados() -> None:
    """Point acados at its wheel's files, and load the libraries, which have no rpath."""
    os.environ.update(
        ACADOS_SOURCE_DIR=acados.DIR,
        ACADOS_PYTHON_INTERFACE_PATH=acados.TEMPLATE_DIR,
        TERA_PATH=acados.TERA_PATH,
    )
    for library in LIBRARIES:
        ctypes.CDLL(str(Path(acados.LIB_DIR, library)), ctypes.RTLD_GLOBAL)


def derivative(plant: Plant, state: ca.SX, inputs: ca.SX) -> ca.SX:
    """Return a rigid body's rate of change. `inputs` are fractions of full thrust."""
    w, x, y, z = ca.vertsplit(state[6:10])
    vector, rates, inertia = state[7:10], state[10:], ca.DM(plant.inertia)
    wrench = ca.DM(plant.max_thrust * np.array(plant.mixer)) @ inputs
    up_w = ca.vertcat(2 * (x * z + w * y), 2 * (y * z - w * x), 1 - 2 * (x * x + y * y))
    return ca.vertcat(
        state[3:6],
        up_w * (wrench[0] / plant.mass) - ca.DM([0, 0, GRAVITY]),
        -ca.dot(vector, rates) / 2,
        (w * rates + ca.cross(vector, rates)) / 2,
        (wrench[1:] - ca.cross(rates, inertia * rates)) / inertia,
    )


def build_solver(plant: Plant, tolerance: float) -> AcadosOcpSolver:
    """Generate and compile the solver in the working folder."""
    state, inputs, h = ca.SX.sym("x", STATES), ca.SX.sym("u", INPUTS), HORIZON / STAGES
    k1 = derivative(plant, state, inputs)
    k2 = derivative(plant, state + h / 2 * k1, inputs)
    k3 = derivative(plant, state + h / 2 * k2, inputs)
    k4 = derivative(plant, state + h * k3, inputs)

    ocp = AcadosOcp()
    ocp.model.name, ocp.model.x, ocp.model.u = "quad", state, inputs
    ocp.model.disc_dyn_expr = ca.cse(state + h / 6 * (k1 + 2 * k2 + 2 * k3 + k4))
    ocp.dims.N = STAGES
    cost, constraints = ocp.cost, ocp.constraints
    cost.cost_type = cost.cost_type_e = "LINEAR_LS"
    cost.W, cost.W_e = np.diag(STATE_WEIGHTS + INPUT_WEIGHTS), np.diag(STATE_WEIGHTS)
    cost.Vx, cost.Vu = np.hsplit(np.eye(STATES + INPUTS), [STATES])
    cost.Vx_e = np.eye(STATES)
    cost.yref, cost.yref_e = np.zeros(STATES + INPUTS), np.zeros(STATES)
    constraints.x0 = np.zeros(STATES)
    constraints.idxbu = np.arange(INPUTS)
    constraints.lbu, constraints.ubu = np.zeros(INPUTS), np.ones(INPUTS)
    for name, value in {**TUNING, "tf": HORIZON, "qp_tol": tolerance}.items():
        setattr(ocp.solver_options, name, value)
    for source in Path(__file__).parent.glob("acados_inputs.[ch]"):
        shutil.copy(source, source.name)
    return AcadosOcpSolver(ocp, verbose=False)


class AcadosPilot:
    """The solver behind the interface of stillair's `Pilot`."""

    lookahead = np.linspace(0, HORIZON, STAGES + 1)

    def __init__(self, plant: Plant, rate: int, tolerance: float) -> None:
        self.rate, self.max_thrust = rate, plant.max_thrust
        self.solver = build_solver(plant, tolerance)
        self.hover = plant.hover_thrust / plant.max_thrust
        self.data = np.zeros(STATES + (STAGES + 1) * (STATES + INPUTS))
        targets = self.data[STATES:].reshape(STAGES + 1, -1)
        targets[:, 6], targets[:, STATES:] = 1, self.hover
        self.state, self.motion = self.data[:STATES], targets[:, :6]
        self.reset()

    def reset(self) -> None:
        """Forget the iterates."""
        self.solver.reset()
        self.started, self.ok = False, True

    def step(self, state: np.ndarray, accel: np.ndarray, reference: np.ndarray) -> np.ndarray:
        """Do one real-time iteration, and return each rotor's thrust [N]."""
        if not self.started:  # Iterates start at zero, which is no quaternion.
            for stage in range(STAGES + 1):
                self.solver.set(stage, "x", state)
            for stage in range(STAGES):
                self.solver.set(stage, "u", self.hover)
            self.started = True
        self.state[:], self.motion[:] = state, reference[:, :6]
        self.solver.custom_update(self.data)
        self.ok = self.solver.solve() == 0
        return self.solver.get(0, "u") * self.max_thrust

    @property
    def solver_seconds(self) -> float:
        """The last iteration's time, by acados's own wall clock."""
        return np.asarray(self.solver.get_stats("time_tot")).item()


def measure(
    plant: dict[str, Any], cases: list[tuple[dict, bool]], rate: int, tolerance: float, repeats: int
) -> list[dict[str, Any]]:
    """Time each case: a task, and whether only its steps at a bound count."""
    load_acados()
    model = Plant(**plant)
    pilot = AcadosPilot(model, rate, tolerance)
    return [time_flights(pilot, model, Task(**task), repeats, bound) for task, bound in cases]
