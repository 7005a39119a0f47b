"""The topics and parameters of a flight of `px4`, at the rates of a board's default logging."""

import numpy as np

from stillair.base.outputs import Output
from stillair.control.controllers.stock.px4.allocator import motor_command
from stillair.control.controllers.stock.twin import Twin
from stillair.model import frames
from stillair.model.throttle import signal_for
from stillair.model.vehicle import GRAVITY
from stillair.report.ulog.file import Topic, ulog_bytes
from stillair.studies.flight import STATE_COLUMNS, Flight

VERSION = (1, 16)  # of PX4, unless the controller was named by a file that says
BOOT_TIME = 1000.0  # s on the log's clock at time 0, which leaves room for a crash in the lead-in
GPS_ACCURACY = {"gps": 0.8, "rtk": 0.02}  # m, as such receivers report it
RATES = {  # Hz
    "sensor_combined": 250,
    "vehicle_attitude": 20,
    "vehicle_attitude_setpoint": 20,
    "vehicle_rates_setpoint": 50,
    "vehicle_thrust_setpoint": 50,
    "vehicle_torque_setpoint": 50,
    "trajectory_setpoint": 5,
}
USUAL_RATE = 10  # Hz, of the other topics

Fields = dict[str, np.ndarray]


def _named(names: str, rows: np.ndarray) -> Fields:
    return dict(zip(names.split(), rows.T, strict=True))


def _ned(rows: np.ndarray) -> np.ndarray:
    return np.asarray(frames.world_from_ned(rows))  # The change of frames is its own inverse.


def _frd(rows: np.ndarray) -> np.ndarray:
    return np.asarray(frames.body_from_frd(rows))


def _attitude(flight: Flight, columns: list[str]) -> np.ndarray:
    return np.column_stack([flight.samples[name] for name in columns]) @ frames.ATTITUDE_FROM_NED


def _imu(flight: Flight) -> Fields:
    """Work out what an IMU without noise reads."""
    samples = flight.samples
    attitude = np.column_stack([samples[name] for name in STATE_COLUMNS["attitude"]])
    force = (
        np.gradient(flight.vector("v").astype(float), samples["t"], axis=0) + np.r_[0, 0, GRAVITY]
    )
    accel = frames.as_rotation(attitude).apply(force, inverse=True)
    return {"gyro_rad": _frd(flight.vector("w")), "accelerometer_m_s2": _frd(accel)}


def _motors(flight: Flight, step: int) -> np.ndarray:
    """Turn every `step`th row of thrusts back into PX4's commands."""
    ready = flight.entrant.first
    names = [f"thrust_{i + 1}" for i in range(len(ready.vehicle.rotor))]
    thrusts = np.column_stack([flight.samples[name][::step] for name in names]).astype(float)
    signals = np.asarray(signal_for(ready.vehicle.thrust_curve, thrusts))
    return motor_command(signals, ready.settings["THR_MDL_FAC"])


def _fields(flight: Flight) -> dict[str, Fields]:
    """Give each topic's fields at every control step, but for the motors'."""
    samples, vector = flight.samples, flight.vector
    known = "estimated_" if flight.scenario.has_estimator else ""
    target, thrust = _ned(vector("ref_")), samples["estimated_thrust_setpoint"]
    wanted = [f"estimated_attitude_setpoint_{i + 1}" for i in range(4)]
    topics = {
        "sensor_combined": _imu(flight),
        "vehicle_attitude": {
            "q": _attitude(flight, [known + x for x in STATE_COLUMNS["attitude"]])
        },
        "vehicle_local_position": _named("x y z", _ned(vector(known)))
        | _named("vx vy vz", _ned(vector(f"{known}v"))),
        "trajectory_setpoint": {
            "position": target,
            "velocity": _ned(vector("ref_v")),
            "acceleration": _ned(vector("ref_a")),
        },
        "vehicle_local_position_setpoint": _named("x y z", target)
        | _named("vx vy vz", _ned(vector("estimated_velocity_setpoint_"))),
        "vehicle_attitude_setpoint": {"q_d": _attitude(flight, wanted)},
        "vehicle_rates_setpoint": _named(
            "roll pitch yaw", _frd(vector("estimated_rate_setpoint_"))
        ),
        "vehicle_thrust_setpoint": {"xyz": np.outer(thrust, [0, 0, -1])},
        "vehicle_torque_setpoint": {"xyz": _frd(vector("estimated_torque_setpoint_"))},
    }
    if accuracy := GPS_ACCURACY.get(flight.scenario.sensors):
        topics["vehicle_gps_position"] = {"eph": np.full(len(thrust), accuracy)}
    return topics


def _topics(flight: Flight) -> dict[str, Topic]:
    time, rate = BOOT_TIME + flight.samples["t"], flight.entrant.first.rate
    topics = {}
    for name, fields in _fields(flight).items():
        step = max(round(rate / RATES.get(name, USUAL_RATE)), 1)
        topics[name] = Topic(time[::step], {key: rows[::step] for key, rows in fields.items()})
    step = max(round(rate / USUAL_RATE), 1)
    return topics | {"actuator_motors": Topic(time[::step], {"control": _motors(flight, step)})}


def _parameters(flight: Flight, twin: Twin) -> dict[str, float]:
    """Return the controller's settings, and the frame as PX4's control allocation describes it."""
    ready = flight.entrant.first
    vehicle, parameters = ready.vehicle, twin.as_parameters(ready.settings)
    parameters |= {"IMU_GYRO_RATEMAX": ready.rate, "CA_ROTOR_COUNT": len(vehicle.rotor)}
    for i, rotor in enumerate(vehicle.rotor):
        forward, left, _ = rotor.position
        moment = vehicle.torque_ratio * (1 if rotor.spin == "ccw" else -1)
        place = {"PX": forward, "PY": -left, "KM": moment}
        parameters |= {f"CA_ROTOR{i}_{key}": float(value) for key, value in place.items()}
    return parameters


def write_flight_log(flight: Flight, output: Output) -> None:
    """Write a flight of `px4` as a ULog file."""
    twin = flight.entrant.first.law
    assert isinstance(twin, Twin)
    version = twin.setup.version or VERSION
    output.write(ulog_bytes(_topics(flight), _parameters(flight, twin), version, output.command))
