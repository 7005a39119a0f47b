"""The correction of the Crazyflie's estimate as a program for its app."""

from stillair.estimation.crazyflie_correction import Correction, correct
from stillair.estimation.crazyflie_filter import PREDICTION_RATE, Variances
from stillair.kernel import lane_output, shared_input, shared_output, when
from stillair.model.dynamics import State
from stillair.model.sensors.ideal import Measurement


def correction_program() -> None:
    """Trace a step, if one is due, and leave the corrected state in the buffers."""
    given = shared_input("given", (Measurement(), Variances(), 0.0), 1)
    estimate, variances, due = given.load()
    memory = lane_output("memory", Correction.blank())

    def advance(_: None) -> None:
        memory.store(correct(memory.load(), estimate, variances, 1 / PREDICTION_RATE))

    when(due, advance, None)
    shared_output("state", State(), 1).store(memory.load().applied(estimate.state))
