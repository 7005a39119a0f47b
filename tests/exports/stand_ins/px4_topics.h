// The fields of PX4's messages that the module and its stand-in use.
#pragma once
#include <stdint.h>

struct stamped { uint64_t timestamp, timestamp_sample; };
struct parameter_update_s : stamped {};
struct vehicle_angular_velocity_s : stamped { float xyz[3]; };
struct vehicle_acceleration_s : stamped { float xyz[3]; };
struct vehicle_thrust_setpoint_s : stamped { float xyz[3]; };
struct vehicle_torque_setpoint_s : stamped { float xyz[3]; };
struct vehicle_attitude_s : stamped { float q[4]; uint8_t quat_reset_counter; };
struct vehicle_land_detected_s : stamped { bool ground_contact, landed; };
struct actuator_armed_s : stamped { bool armed, lockdown, manual_lockdown, force_failsafe; };
struct actuator_motors_s : stamped { float control[12]; };
struct control_allocator_status_s : stamped { bool torque_setpoint_achieved, thrust_setpoint_achieved; float unallocated_torque[3]; };
struct trajectory_setpoint_s : stamped { float position[3], velocity[3], acceleration[3], jerk[3], yaw, yawspeed; };
struct vehicle_local_position_setpoint_s : stamped { float vx, vy, vz, acceleration[3], thrust[3]; };
struct manual_control_setpoint_s : stamped { bool valid; float roll, pitch, yaw, throttle, aux1, aux2, aux3, aux4, aux5, aux6; };
struct autotune_attitude_control_status_s : stamped { static constexpr uint8_t STATE_IDLE = 0; uint8_t state; };
struct takeoff_status_s : stamped {
	static constexpr uint8_t TAKEOFF_STATE_READY_FOR_TAKEOFF = 3, TAKEOFF_STATE_RAMPUP = 4, TAKEOFF_STATE_FLIGHT = 5;
	uint8_t takeoff_state;
};
struct vehicle_control_mode_s : stamped {
	bool flag_control_position_enabled, flag_control_velocity_enabled, flag_control_altitude_enabled,
	     flag_control_climb_rate_enabled, flag_control_attitude_enabled, flag_control_rates_enabled,
	     flag_control_allocation_enabled;
	uint8_t source_id;
	bool flag_control_manual_enabled;
};
struct vehicle_local_position_s : stamped {
	bool xy_valid, z_valid, v_xy_valid, v_z_valid;
	float x, y, z, vx, vy, vz;
	uint8_t xy_reset_counter, z_reset_counter, vxy_reset_counter, vz_reset_counter;
};
struct vehicle_status_s : stamped {
	static constexpr uint8_t ARMING_STATE_ARMED = 2, NAVIGATION_STATE_AUTO_LOITER = 4, HIL_STATE_ON = 1;
	static constexpr uint16_t FAILURE_ROLL = 1, FAILURE_PITCH = 2, FAILURE_EXT = 8, FAILURE_ARM_ESC = 16, FAILURE_MOTOR = 128;
	uint64_t armed_time;
	uint16_t failure_detector_status;
	uint8_t arming_state, nav_state, hil_state, system_id, component_id;
	bool failsafe;
};
struct vehicle_command_s : stamped {
	static constexpr uint32_t VEHICLE_CMD_SET_NAV_STATE = 100001;
	uint32_t command;
	float param1;
	uint8_t source_system, target_system, source_component, target_component;
};
struct arming_check_request_s : stamped { uint8_t request_id; };
struct arming_check_reply_s : stamped {
	uint8_t request_id, registration_id;
	bool can_arm_and_run, mode_req_angular_velocity, mode_req_attitude, mode_req_local_alt,
	     mode_req_local_position;
};
struct register_ext_component_request_s : stamped {
	static constexpr uint16_t LATEST_PX4_ROS2_API_VERSION = 1;
	uint64_t request_id;
	char name[25];
	uint16_t px4_ros2_api_version;
	bool register_arming_check, register_mode;
};
struct register_ext_component_reply_s : stamped { uint64_t request_id; bool success; int8_t arming_check_id, mode_id; };
struct unregister_ext_component_s : stamped { char name[25]; int8_t arming_check_id, mode_id, mode_executor_id; };
