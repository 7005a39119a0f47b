"""The exported module in a real PX4, beside that PX4 without it.

STILLAIR_PX4_MODULE names a simulator build of PX4 with a module exported for vehicles/quad.toml.
"""

import numpy as np
import pytest
from real_px4_support import AUX1, GUSTY, HIGH, KILL, LOW, in_px4, program

from stillair.links.sitl.parameters import set_parameters
from stillair.links.sitl.session import TURNS
from stillair.links.station import mavlink

SPOT = (8.0, 3.0, 6.0)  # m east, north and up
BREEZE = {"wind": 4, "turbulence": 0.2}
POSITION_MODE, OWN_MODE, TERMINATION = (3, 0), (4, 11), (10, 0)
FIX_NORTH, FIX_LOCKED = -11, -5  # in the packed `Sensed`
QUICK_RETURN = {"RTL_RETURN_ALT": 6, "RTL_DESCEND_ALT": 6}


@pytest.fixture
def stock():
    return program("STILLAIR_PX4", "a simulator build of PX4")


@pytest.fixture
def built():
    return program("STILLAIR_PX4_MODULE", "a simulator build of PX4 with the module")


def select(trial, mode):
    custom = mavlink.MAV_MODE_FLAG_CUSTOM_MODE_ENABLED
    trial.session.insist(5, "change mode", mavlink.MAV_CMD_DO_SET_MODE, custom, *mode)


def flip(trial):
    def stop_the_right_side(signals):
        signals[:] = [0, 1, 1, 0]

    trial.around_each_step(before=stop_the_right_side)
    trial.session.run(0.06)  # A faster roll would not stay past PX4's limit for its 0.3 s.
    trial.around_each_step(before=lambda signals: np.copyto(signals, 0.3, where=signals > 0))
    trial.session.run(0.8)
    trial.around_each_step()


def lose_gps(trial):
    trial.session.select_mode("hold")
    trial.around_each_step(after=lambda sensed: sensed.put(FIX_LOCKED, 0))


def lose_links(trial):
    for chore in ("heartbeat", "setpoint", "radio"):
        del trial.session.chores[chore]


def kill(trial):
    trial.channels[KILL] = HIGH
    trial.session.run(0.3)
    assert not trial.session.vehicle.signals.any()


def drain_battery(trial):
    set_parameters(trial.session, {"SIM_BAT_MIN_PCT": 6, "SIM_BAT_DRAIN": 20})


def reset_estimator(trial):
    trial.session.select_mode("hold")
    trial.around_each_step(after=lambda sensed: sensed.put(FIX_NORTH, sensed[FIX_NORTH] + 10))
    trial.session.run(20)
    trial.session.select_mode("land")


FAULTS = {
    flip: {"CBRK_FLIGHTTERM": 0},
    lose_gps: {},
    lose_links: {"NAV_DLL_ACT": 2, "COM_OBL_RC_ACT": 3},
    kill: {},
    drain_battery: {},
    reset_estimator: {},
}


def ending(launch, module, fault):
    """Return PX4's modes after a fault, whether it crashed, and the place where it ended."""
    air = {"wind": 1} if fault is lose_gps else BREEZE  # It drifts as it descends.
    with in_px4(launch, module, FAULTS[fault] | QUICK_RETURN, **air) as trial:
        session = trial.session
        trial.fly_to(*SPOT)
        session.run(2)
        assert trial.module_flies == module
        del trial.story[:-1]
        fault(trial)
        session.within(60, lambda: not session.station.armed or trial.story[-1][0] == TERMINATION)
        session.run(3)  # A terminated vehicle has yet to fall.
        assert not session.vehicle.signals.any()
        print(fault.__name__, module, trial.story, trial.position, [*session.station.texts][-8:])
        story = [mode for mode, armed in trial.story if armed]
        return story, bool(session.vehicle.truth("cause")[0]), trial.position.copy()


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_ends_as_under_px4s_own_controllers(stock, built, fault):
    *theirs, their_place = ending(stock, False, fault)
    *ours, our_place = ending(built, True, fault)
    assert ours == theirs
    if fault in (lose_links, drain_battery, reset_estimator):  # The others fall or drift.
        assert np.linalg.norm(our_place - their_place) < 2


def test_it_flies_again_after_a_stop_and_after_a_restart(built):
    with in_px4(built, True, **BREEZE) as trial:
        for command, flies in [("status", True), ("stop", False), ("start", True)]:
            trial.session.shell(f"stillair {command}")
            trial.session.run(3)
            trial.pilot.take_off()
            assert trial.module_flies == flies
            if flies:
                select(trial, OWN_MODE)  # It is the first external mode again.
                assert np.ptp(trial.record(3)["state.position"][-TURNS:], axis=0).max() < 0.1
            trial.pilot.land()
            assert not trial.session.vehicle.truth("cause")[0]
            trial.session.station.texts.clear()


def test_px4_does_not_arm_on_another_frame(built):
    with in_px4(built, True, {"CA_ROTOR2_KM": 0.05}) as trial:
        session, arm = trial.session, (mavlink.MAV_CMD_COMPONENT_ARM_DISARM, 1)
        session.select_mode("hold")
        session.run(10)
        assert not session.tries(*arm)
        assert "stillair cannot fly: motor 3 spins the wrong way" in session.station.texts
        set_parameters(session, {"CA_ROTOR2_KM": -0.05})
        session.run(1)
        assert session.tries(*arm)


def test_the_switch_gives_it_back_without_a_jolt(built):
    """It then turns no faster than before, and strays no further than PX4 does in those gusts."""

    def peaks(seconds):
        record = trial.record(seconds)
        offsets, rates = record["state.position"] - SPOT, record["state.rates"]
        return [np.linalg.norm(rows, axis=1).max() for rows in (offsets, rates)]

    with in_px4(built, True, {"STILLAIR_AUX": 1}, **GUSTY, seed=11) as trial:
        trial.fly_to(*SPOT)
        rounds = []
        for _ in range(4):
            trial.channels[AUX1] = HIGH
            trial.session.run(3)
            before = peaks(12)
            assert trial.module_flies
            trial.channels[AUX1] = LOW
            rounds.append([before, peaks(4), peaks(12)])
            assert not trial.module_flies
    before, switched, later = np.max(rounds, axis=0)
    print("m and rad/s before, in the 4 s after, and later:", before, switched, later)
    assert switched[0] < 1.25 * later[0] and switched[1] < max(before[1], later[1])


def test_sticks_fly_it_in_position_mode_and_in_its_own(built):
    with in_px4(built, True, **BREEZE) as trial:
        trial.fly_to(*SPOT)
        for mode in (POSITION_MODE, OWN_MODE):
            select(trial, mode)
            trial.session.chores.pop("setpoint", None)
            trial.session.run(1)
            start = trial.position.copy()
            trial.channels[2] = 1750
            trial.session.run(2)
            trial.channels[2] = 1500
            rest = trial.record(6)["state.position"][-TURNS:]
            assert trial.module_flies and np.ptp(rest, axis=0).max() < 0.1
            assert rest[-1, 0] - start[0] > 1 and abs(rest[-1, 2] - start[2]) < 0.2
        trial.channels[3] = LOW
        trial.session.until(20, lambda: not trial.session.station.armed, "land and disarm")
        trial.channels[3] = 1500
        trial.session.insist(5, "arm", mavlink.MAV_CMD_COMPONENT_ARM_DISARM, 1)
        trial.session.run(2)
        trial.channels[3] = HIGH
        trial.session.run(3)
        trial.channels[3] = 1500
        assert trial.record(2)["state.position"][-1, 2] > 2 and trial.module_flies
        assert not trial.session.vehicle.truth("cause")[0]


def test_a_nudge_of_a_stick_in_gusts_sends_it_nowhere_else(built):
    """The nose points east, and the wind blows from the north."""
    with in_px4(built, True, **GUSTY, wind_from=0, seed=12) as trial:
        trial.fly_to(*SPOT)
        select(trial, POSITION_MODE)
        trial.session.chores.pop("setpoint", None)
        sideways = []
        for stick in (1580, 1420) * 3:
            trial.session.run(3)
            north = trial.position[1]
            trial.channels[2] = stick
            trial.session.run(0.5)
            trial.channels[2] = 1500
            sideways.append(np.abs(trial.record(3)["state.position"][:, 1] - north).max())
        assert trial.module_flies
    print("m sideways:", np.round(sideways, 2))
    assert max(sideways) < 0.3


def test_twenty_landings_on_rigid_ground_idle_within_3_s(built):
    with in_px4(built, True, {"MIS_TAKEOFF_ALT": 2.2, "COM_DISARM_LAND": 0.5}, **GUSTY) as trial:
        session, delays = trial.session, []
        signals, since_touch = session.vehicle.signals, session.vehicle.truth("since_touch")
        for _ in range(20):
            trial.pilot.take_off()
            session.select_mode("land")
            session.until(20, lambda: since_touch[0] < 1 / TURNS or signals.max() < 0.05, "land")
            assert since_touch[0] < 1 / TURNS and trial.module_flies
            touched = session.vehicle.time
            session.until(10, lambda: signals.max() < 0.05, "idle")
            delays.append(session.vehicle.time - touched)
            session.until(10, lambda: not session.station.armed, "disarm")
            # Not the crash's cause, since a gust may slide it fast during PX4's take-off ramp.
            assert np.hypot(*session.vehicle.truth("state.attitude")[1:3]) < 0.05
    print("seconds from the first touch to idle:", np.round(delays, 2))
    assert max(delays) < 3
