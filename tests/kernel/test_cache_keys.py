import os
import shutil
import subprocess
import sys
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest

import stillair
from stillair import kernel as k
from stillair.base.entries import load_entry, store_entry
from stillair.control.contract import blank_weights
from stillair.control.ready import ReadyController, resolve_settings
from stillair.control.registry import CONTROLLERS
from stillair.kernel import index
from stillair.kernel.structure import OpaqueError, describe
from stillair.model.dynamics import State
from stillair.scenario.file import load_scenario
from stillair.sim import rollout
from stillair.sim.pilot import step_program

building = import_module("stillair.kernel.build")
fingerprinting = import_module("stillair.kernel.fingerprint")

# Programs as the package might hold them.
INSIDE = {"__name__": "stillair.example", "k": k}
exec(
    """
def answer(value):
    k.lane_output("y", 0.0).store(value)

def closure(value):
    return lambda: answer(value)

def default(value):
    return lambda value=value: answer(value)

one, two = lambda: answer(1), lambda: answer(2)
""",
    INSIDE,
)


def result(program):
    return k.Call(k.build(program)).run().get("y").item()


def ready(name, vehicle):
    law, vehicle = CONTROLLERS[name](), stillair.load_vehicle(vehicle)
    settings = resolve_settings(law, vehicle, law.rate, {})
    return ReadyController(law, vehicle, law.rate, settings, blank_weights(law, vehicle))


@pytest.fixture
def work(empty_cache, monkeypatch):
    """Count the traces and the compilations, on an empty cache."""
    traces, compiles = Mock(wraps=building.record), Mock(wraps=building.compile_library)
    monkeypatch.setattr(building, "record", traces)
    monkeypatch.setattr(fingerprinting, "record", traces)
    monkeypatch.setattr(building, "compile_library", compiles)
    return lambda: (traces.call_count, compiles.call_count)


def test_whatever_a_program_closes_over_is_in_its_key(work):
    makers = (INSIDE["closure"], INSIDE["default"], partial(partial, INSIDE["answer"]))
    programs = [*(make(value) for make in makers for value in (1, 2)), INSIDE["one"], INSIDE["two"]]
    for _ in range(2):
        assert [result(program) for program in programs] == [1, 2] * 4
        assert work() == (8, 2)


def test_values_that_differ_anywhere_are_described_differently():
    def values():
        long, looped = np.zeros(5000), []
        looped.append(looped)
        numbers = [
            None,
            0,
            0.0,
            -0.0,
            False,
            "0",
            b"0",
            np.float32(0),
            np.zeros(1),
            np.zeros((1, 1)),
        ]
        trees = [(0,), [0], ((0,),), {0}, {0: 0}, {"a": 0, "b": 1}, {"b": 1, "a": 0}, looped]
        objects = [State, State(), State(rates=np.ones(3)), k.Layer(long), k.SCALAR, k.DOUBLE]
        return [*numbers, *trees, *objects, long, long + (np.arange(5000) == 2500), k.dense, k.scan]

    first, second = ([repr(describe(value)) for value in values()] for _ in range(2))
    assert first == second and len(set(first)) == len(first)


def test_code_from_outside_the_package_is_never_taken_on_trust():
    class Posing(State):
        __module__ = "stillair.model.dynamics"

    for value in (result, Posing, Posing(), Path(), np.array([None]), iter([]), np.sin, object()):
        with pytest.raises(OpaqueError):
            describe(INSIDE["closure"]([State(position=value)]))


def test_an_outside_program_is_traced_each_time_unless_it_has_a_trace_key(work):
    def program():
        k.lane_output("y", 0.0).store(value)

    class Keyed:
        trace_key = property(lambda _: value)
        __call__ = staticmethod(program)

    for value in (1, 2, 1):
        assert result(program) == value
    assert work() == (3, 2)
    for value in (1, 2, 1):
        assert result(Keyed()) == value
    assert work() == (5, 2)


@pytest.mark.parametrize("name", CONTROLLERS)
def test_flights_that_differ_only_in_numbers_share_an_entry_of_the_index(name, monkeypatch):
    def key(**options):
        controller, scenario = ready(name, "quad-665g"), load_scenario(None, options)
        flight = rollout.Rollout(controller, scenario, controller.vehicle)
        return index.index_key(flight.program, None)

    monkeypatch.setattr(rollout, "build", lambda *_: Mock(target=k.SCALAR))
    calm = key()
    assert calm and calm == key(wind=7, turbulence=0.2, mass_scale=1.1, duration=9)
    assert key(sensors="gps") not in (None, calm)


def test_an_edit_elsewhere_in_the_package_traces_again_but_compiles_nothing(work, monkeypatch):
    result(INSIDE["one"])
    monkeypatch.setattr(index, "package_digest", lambda: "edited")
    assert (result(INSIDE["one"]), work()) == (1, (2, 1))


@pytest.mark.parametrize("name", ["indi", "dcrl"])
def test_vehicles_share_a_trace_which_is_the_one_that_their_own_numbers_give(name, work):
    first = ready(name, "crazyflie")
    second = replace(first, vehicle=replace(first.vehicle, mass=0.9 * first.vehicle.mass))
    shared = {k.fingerprint(partial(step_program, c.structure)) for c in (first, second)}
    assert work() == (1, 0)
    assert shared == {k.fingerprint(lambda c=c: step_program(c)) for c in (first, second)}


@pytest.mark.parametrize(
    "pattern", ["traces/*", "kernels/*.entry", "kernels/*" + building.LIBRARY_SUFFIX]
)
@pytest.mark.parametrize("damage", ["empty", "cut", "flip", "delete"])
def test_a_damaged_entry_is_made_again(pattern, damage, work, empty_cache, monkeypatch):
    def fresh_result():
        monkeypatch.setattr(building, "_functions", {})
        return result(INSIDE["closure"](2.5))

    assert (fresh_result(), fresh_result(), work()) == (2.5, 2.5, (1, 1))
    (path,) = empty_cache.glob(pattern)
    content = bytearray(path.read_bytes())
    content[-3] ^= 1
    path.unlink()  # A new file, since writing into a loaded library would crash this process.
    if damage != "delete":
        path.write_bytes({"empty": b"", "cut": content[:40], "flip": content}[damage])
    expected = (2, 1 if pattern == "traces/*" else 2)
    assert (fresh_result(), fresh_result(), work()) == (2.5, 2.5, expected)


def test_an_entry_cannot_pass_for_another(empty_cache):
    store_entry("section", "first", {"gain": [1.5]})
    shutil.copy(empty_cache / "section/first.entry", empty_cache / "section/second.entry")
    assert load_entry("section", "first") == {"gain": [1.5]}
    assert load_entry("section", "second") is None


PRINT_FINGERPRINT = """
import casadi as ca
from stillair import kernel as k
from stillair.model import rotation

def program():
    turn = ca.vertcat(k.normal("turn", 0, 2), ca.exp(k.lane_input("x", 0.0).load()))
    k.lane_output("y", ca.DM(4, 1)).store(rotation.from_rotation_vector(turn))

print(k.fingerprint(program))
"""


def test_a_fingerprint_follows_the_equations_and_nothing_else(tmp_path):
    package = tmp_path / "stillair"
    shutil.copytree(Path(stillair.__file__).parent, package)

    def after(file, old, new, **environment):
        text = (package / file).read_text()
        assert old in text
        (package / file).write_text(text.replace(old, new, 1))
        environment = os.environ | environment | {"PYTHONPATH": str(tmp_path)}
        return subprocess.check_output([sys.executable, "-c", PRINT_FINGERPRINT], env=environment)

    first = after("kernel/runtime.h", "/* ", "/* A remark.\n", PYTHONHASHSEED="1")
    elsewhere = {"STILLAIR_LANES": "4", "CC": "gcc", "OPENBLAS_CORETYPE": "Nehalem"}
    assert after("kernel/runtime.h", "A remark", "Another", **elsewhere) == first
    assert after("kernel/random.py", '"""', '# A remark.\n"""More. ', PYTHONHASHSEED="2") == first
    constant = after("kernel/random.py", "-2 * ca.log", "-2.001 * ca.log")
    elementary = after("kernel/elementary.py", "x < -87", "x < -86")
    runtime = after("kernel/runtime.h", "10, 26", "10, 25")
    assert len({first, constant, elementary, runtime}) == 4
