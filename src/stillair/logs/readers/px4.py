"""PX4's topics, from the releases with fixed mixers to those with control allocation."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from stillair.base.errors import InputError
from stillair.logs.flight_log import (
    USUAL_LOOP_RATE,
    Fields,
    Recording,
    Timed,
    gather,
    last_airborne,
    stack,
    steps,
)
from stillair.logs.parameter_history import Parameters
from stillair.logs.readers.px4_frames import px4_frame
from stillair.logs.readers.px4_motors import motor_signals, thrust_model
from stillair.logs.readers.ulog import Contents, array, read_topics, sample_time
from stillair.model import frames

TOPICS = (
    "actuator_controls_0",
    "actuator_motors",
    "actuator_outputs",
    "autotune_attitude_control_status",
    "battery_status",
    "esc_status",
    "sensor_combined",
    "sensor_selection",
    "trajectory_setpoint",
    "vehicle_attitude",
    "vehicle_attitude_setpoint",
    "vehicle_gps_position",
    "vehicle_imu_status",
    "vehicle_land_detected",
    "vehicle_local_position",
    "vehicle_local_position_setpoint",
    "vehicle_rates_setpoint",
    "vehicle_thrust_setpoint",
    "vehicle_torque_setpoint",
)
ROTORS_BY_TYPE = {2: 4, 13: 6, 14: 8}  # by MAV_TYPE
OTHER_TYPES = {
    **{1: "a fixed wing", 3: "a helicopter", 4: "a helicopter", 7: "an airship", 10: "a rover"},
    **{11: "a boat", 12: "a submarine", 15: "a tricopter"},
    **dict.fromkeys(range(19, 26), "a VTOL aircraft"),
    **{29: "a copter with 12 rotors", 35: "a copter with 10 rotors"},
}
TWELVE_ROTORS = 24001  # this SYS_AUTOSTART has the MAV_TYPE of a hexacopter
RESET_COUNTERS = [f"{name}_reset_counter" for name in ("xy", "z", "vxy", "vz", "heading", "quat")]
USUAL_INTEGRATION_RATE = 200  # Hz, of the IMU
AUTOTUNE_HOLD = 0.1  # s that each of its rate setpoints lasts


def _require_multirotor(path: Path, parameters: Parameters) -> None:
    kind = int(parameters.get("MAV_TYPE", 0))
    if kind in OTHER_TYPES:
        other = f"{OTHER_TYPES[kind]} (MAV_TYPE {kind})"
    elif parameters.get("SYS_AUTOSTART") == TWELVE_ROTORS:
        other = "a copter with 12 rotors"
    else:
        return
    raise InputError(
        f"{path}: the log of {other}; stillair models multirotors with 4 to 8 rotors only"
    )


def _world_vector(fields: Fields, names: tuple[str, ...], *flags: str) -> Timed:
    values = stack(fields, *names)
    if values is not None:
        for flag in fields.keys() & flags:
            values[fields[flag] == 0] = np.nan
    return sample_time(fields), frames.world_from_ned(values)


def _body_vector(fields: Fields, values: np.ndarray | None) -> Timed:
    return sample_time(fields), frames.body_from_frd(values)


def _attitude(fields: Fields, name: str) -> Timed:
    return sample_time(fields), frames.attitude_from_ned(array(fields, name, 4))


def _feed_forward(path: Fields) -> dict[str, Timed]:
    """Read what the flight mode asks for. NaN stands for no feed-forward on that axis."""
    velocity = array(path, "velocity", 3)
    found = {
        "feed_velocity": stack(path, "vx", "vy", "vz") if velocity is None else velocity,
        "feed_acceleration": array(path, "acceleration", 3),
    }
    return {
        name: (sample_time(path), frames.world_from_ned(np.nan_to_num(values)))
        for name, values in found.items()
        if values is not None
    }


def _demands(log: Contents) -> dict[str, Timed]:
    """Read the mixer's inputs, at the times of the gyroscope's samples that they answer."""
    torque, thrust = log.first("vehicle_torque_setpoint"), log.first("vehicle_thrust_setpoint")
    if "xyz[0]" in torque and "xyz[2]" in thrust:
        return {
            "torque_demand": _body_vector(torque, array(torque, "xyz", 3)),
            "thrust_demand": (sample_time(thrust), -thrust["xyz[2]"]),
        }
    controls = log.first("actuator_controls_0")
    return {
        "torque_demand": _body_vector(controls, array(controls, "control", 3)),
        "thrust_demand": (sample_time(controls), controls.get("control[3]")),
    }


def _excitation(autotune: Fields) -> Timed:
    time, rates = _body_vector(autotune, array(autotune, "rate_sp", 3))
    if time is None or rates is None or not rates.any():
        return None, None
    return time + AUTOTUNE_HOLD / 2, np.column_stack([np.zeros(len(time)), rates])


def _resets(*topics: Fields) -> tuple[float, ...]:
    times = {
        time
        for fields in topics
        for name in fields.keys() & RESET_COUNTERS
        for time in steps(fields["timestamp"] / 1e6, fields[name])
    }
    return tuple(sorted(times))


def _clipping(imu: Fields) -> tuple[float, ...]:
    if "accelerometer_clipping" not in imu:
        return ()
    return tuple((imu["timestamp"][imu["accelerometer_clipping"] > 0] / 1e6).tolist())


def _gyro_delay(imu: Fields) -> float:
    """Return the age [s] of the logged rates: they are means that bear the time of their end."""
    spans = imu.get("gyro_integral_dt", np.zeros(1))  # microseconds, or seconds in early releases
    return float(np.clip(np.nan_to_num(np.median(spans)) / 2e6, 0, 0.01))


def _gps(gps: Fields) -> dict[str, Timed]:
    accuracy = gps.get("eph")
    if accuracy is not None:
        accuracy = np.where(gps.get("fix_type", np.array(3)) >= 3, accuracy, np.nan)
    time = sample_time(gps)
    return {"gps_accuracy": (time, accuracy), "satellites": (time, gps.get("satellites_used"))}


def _battery(instances: list[Fields]) -> dict[str, Timed]:
    """Read the first battery that is connected. An unknown voltage is 0, and a current -1."""
    for battery in instances:
        connected = (battery.get("voltage_v", np.zeros(1)) > 0) & (battery.get("connected", 1) != 0)
        if connected.any():
            time, current = sample_time(battery), battery.get("current_a", np.zeros(1))
            found = {"voltage": (time, np.where(connected, battery["voltage_v"], np.nan))}
            if np.any(current > 0):
                found["current"] = time, np.where(connected & (current >= 0), current, np.nan)
            return dict(found)
    return {}


def _vibration(log: Contents, parameters: Parameters) -> Timed:
    """Read the metric of the accelerometer that was selected last."""
    instances = log.topics.get("vehicle_imu_status", [{}])
    selected = log.first("sensor_selection").get("accel_device_id", [None])[-1]
    status = next((x for x in instances if selected in x.get("accel_device_id", ())), instances[0])
    metric = status.get("accel_vibration_metric")
    if metric is not None and "gyro_coning_vibration" in status and (log.release or ()) < (1, 13):
        # Before 1.13 it compares the velocities gained in successive periods of integration.
        metric = metric * parameters.get("IMU_INTEG_RATE", USUAL_INTEGRATION_RATE)
    return sample_time(status), metric


def read_px4(path: Path, advance: Callable[[int], None]) -> Recording:
    """Read a ULog file. `advance` takes the number of bytes just read."""
    log = read_topics(path, TOPICS, advance)
    imu, attitude = log.first("sensor_combined"), log.first("vehicle_attitude")
    local, target = (
        log.first("vehicle_local_position"),
        log.first("vehicle_local_position_setpoint"),
    )
    land, rates = log.first("vehicle_land_detected"), log.first("vehicle_rates_setpoint")
    landed = sample_time(land), land.get("landed")
    parameters = log.parameters.at(last_airborne(landed))
    _require_multirotor(path, parameters)
    frame = px4_frame(parameters, log.release)
    count = frame.count or ROTORS_BY_TYPE.get(int(parameters.get("MAV_TYPE", 0)), 0)
    signals = gather(
        accel=_body_vector(imu, array(imu, "accelerometer_m_s2", 3)),
        rates=_body_vector(imu, array(imu, "gyro_rad", 3)),
        attitude=_attitude(attitude, "q"),
        position=_world_vector(local, ("x", "y", "z"), "xy_valid", "z_valid"),
        velocity=_world_vector(local, ("vx", "vy", "vz"), "v_xy_valid", "v_z_valid"),
        **motor_signals(log, count, parameters),
        reference=_world_vector(target, ("x", "y", "z")),
        reference_velocity=_world_vector(target, ("vx", "vy", "vz")),
        attitude_setpoint=_attitude(log.first("vehicle_attitude_setpoint"), "q_d"),
        rate_setpoint=_body_vector(rates, stack(rates, "roll", "pitch", "yaw")),
        **_feed_forward(log.first("trajectory_setpoint")),
        **_demands(log),
        excitation=_excitation(log.first("autotune_attitude_control_status")),
        **_gps(log.first("vehicle_gps_position")),
        **_battery(log.topics.get("battery_status", [])),
        vibration=_vibration(log, parameters),
        landed=landed,
    )
    return Recording(
        "ulog",
        signals,
        firmware="PX4 {}.{}.{}".format(*log.release) if log.release else "PX4",
        layout=frame.layout,
        nominal_layout=frame.nominal,
        arm=frame.arm,
        parameters=log.parameters,
        hold=1 / max(parameters.get("IMU_GYRO_RATEMAX") or USUAL_LOOP_RATE, 1),
        thrust_model=thrust_model(parameters),
        gyro_delay=_gyro_delay(imu),
        clipping=_clipping(imu),
        resets=_resets(local, attitude),
        problems=log.problems,
    )
