// PX4 around the module: north-east-down, forward-right-down, its quad X, commander and motor model.
#include "px4.h"

#define UP (-1)
#define MOTORS {{1, 1, 1}, {-1, -1, 1}, {1, -1, -1}, {-1, 1, -1}}
#include "plant.h"

constexpr uint8_t POSITION_MODE = 2, EXTERNAL_MODE = 23;

float thrust_curve[3], model_factor[1], armed[1], nav_state[1] = {POSITION_MODE};
float sends_goal[1], goal[3], goal_velocity[3], goal_yaw[2], has_sticks[1], sticks[4];
float gyro_error[1], accel_error[1], resets[1], position_invalid[1], refuses_hold[1];
float gyro_rate[1] = {400};
float silent[4];  // gyro, accelerometer, attitude, position
float commands[4], builtin_flies[1], collective[1], registered[1];

px4::ScheduledWorkItem *px4::ScheduledWorkItem::instance;
extern "C" int stillair_main(int argc, const char *argv[]);

hrt_abstime hrt_absolute_time() { return 10000000 + 1000 * (hrt_abstime)milliseconds[0]; }

const float *param_find(const char *name)
{
	static const float cutoff = 30;
	if (!strcmp(name, "IMU_GYRO_RATEMAX")) { return gyro_rate; }
	return !strcmp(name, "THR_MDL_FAC") ? model_factor : !strcmp(name, "IMU_ACCEL_CUTOFF") ? &cutoff : nullptr;
}

Topic *topic_named(const char *name)
{
	static Topic topics[32];
	Topic *topic = topics;
	while (topic->name && strcmp(topic->name, name)) { topic++; }
	topic->name = name;
	return topic;
}

#define PUBLISH(name, message) \
	(message.timestamp = hrt_absolute_time(), uORB::Publication<name##_s> {ORB_ID(name)}.publish(message))
#define LISTEN(type, name) static uORB::SubscriptionData<type##_s> name{ORB_ID(name)}

static int command(const char *verb)
{
	const char *words[] = {"stillair", verb};
	return stillair_main(2, words);
}

extern "C" int boot() { return command("start") == PX4_OK; }
extern "C" int stop() { return command("stop") == PX4_OK; }

static bool publish_sensors(int step)
{
	vehicle_angular_velocity_s gyro{};
	vehicle_acceleration_s felt{};
	vehicle_attitude_s turned{};
	vehicle_local_position_s local{};
	float *places[] = {&local.x, &local.y, &local.z}, *speeds[] = {&local.vx, &local.vy, &local.vz};

	for (int i = 0; i < 3; i++) {
		gyro.xyz[i] = rates[i] + gyro_error[0];
		felt.xyz[i] = accel[i] + accel_error[0];
		*places[i] = position[i] + position_error[i];
		*speeds[i] = velocity[i] + velocity_error[i];
	}

	estimated_attitude(turned.q);
	turned.quat_reset_counter = local.xy_reset_counter = local.vxy_reset_counter = resets[0];
	local.xy_valid = local.z_valid = local.v_xy_valid = local.v_z_valid = !position_invalid[0];
	const bool gyro_due = step % 3 == 0 && !silent[0];  // The control period is no multiple of it.
	if (gyro_due) { PUBLISH(vehicle_angular_velocity, gyro); }
	if (step % 5 == 0 && !silent[1]) { PUBLISH(vehicle_acceleration, felt); }
	if (step % 4 == 0 && !silent[2]) { PUBLISH(vehicle_attitude, turned); }
	if (step % 8 == 0 && !silent[3]) { PUBLISH(vehicle_local_position, local); }
	return gyro_due;
}

static void publish_wishes()
{
	trajectory_setpoint_s setpoint{};
	memcpy(setpoint.position, goal, sizeof(goal));
	memcpy(setpoint.velocity, goal_velocity, sizeof(goal_velocity));
	setpoint.yaw = goal_yaw[0], setpoint.yawspeed = goal_yaw[1];
	if (sends_goal[0]) { PUBLISH(trajectory_setpoint, setpoint); }

	manual_control_setpoint_s manual{};
	manual.valid = has_sticks[0];
	manual.roll = sticks[0], manual.pitch = sticks[1], manual.yaw = sticks[2], manual.throttle = sticks[3];
	PUBLISH(manual_control_setpoint, manual);
}

static void run_commander(int step)
{
	LISTEN(register_ext_component_request, register_ext_component_request);
	LISTEN(unregister_ext_component, unregister_ext_component);
	LISTEN(vehicle_control_mode, config_control_setpoints);
	LISTEN(arming_check_reply, arming_check_reply);
	LISTEN(vehicle_command, vehicle_command);
	static vehicle_status_s status;

	if (register_ext_component_request.update()) {
		const auto &request = register_ext_component_request.get();
		register_ext_component_reply_s reply{};
		reply.request_id = request.request_id, reply.mode_id = EXTERNAL_MODE, reply.arming_check_id = 5;
		registered[0] = reply.success = request.register_mode && request.register_arming_check && !armed[0];
		PUBLISH(register_ext_component_reply, reply);
	}

	if (unregister_ext_component.update() && unregister_ext_component.get().mode_id == EXTERNAL_MODE) { registered[0] = 0; }

	arming_check_request_s check{};
	if (step % 300 == 0) { PUBLISH(arming_check_request, check); }
	arming_check_reply.update();
	const auto &health = arming_check_reply.get();
	const bool healthy = health.can_arm_and_run && health.registration_id == 5 && hrt_absolute_time() < health.timestamp + 900000;
	if (nav_state[0] == EXTERNAL_MODE && !healthy) { nav_state[0] = POSITION_MODE; }

	if (vehicle_command.update() && vehicle_command.get().command == vehicle_command_s::VEHICLE_CMD_SET_NAV_STATE
	    && !refuses_hold[0]) { nav_state[0] = vehicle_command.get().param1; }

	config_control_setpoints.update();
	vehicle_control_mode_s mode = config_control_setpoints.get();
	if (mode.source_id != nav_state[0]) { mode.flag_control_allocation_enabled = true; }
	builtin_flies[0] = mode.flag_control_allocation_enabled;
	PUBLISH(vehicle_control_mode, mode);

	if (!armed[0]) { status.armed_time = hrt_absolute_time(); }
	status.arming_state = armed[0] ? vehicle_status_s::ARMING_STATE_ARMED : 1;
	status.nav_state = nav_state[0];
	PUBLISH(vehicle_status, status);
	vehicle_land_detected_s land{};
	land.landed = position[2] >= 0;
	PUBLISH(vehicle_land_detected, land);
}

extern "C" void tick()
{
	LISTEN(actuator_motors, actuator_motors);
	LISTEN(vehicle_thrust_setpoint, vehicle_thrust_setpoint);
	const int step = milliseconds[0];
	if (step % 10 == 0) { run_commander(step); }
	if (step % 20 == 0) { publish_wishes(); }
	const bool woken = publish_sensors(step);
	px4::ScheduledWorkItem *module = px4::ScheduledWorkItem::instance;
	if (module && ((woken && module->follows_gyro) || hrt_absolute_time() >= module->due)) { module->Run(); }

	actuator_motors.update();
	vehicle_thrust_setpoint.update();
	collective[0] = -vehicle_thrust_setpoint.get().xyz[2];
	const bool published = hrt_absolute_time() < actuator_motors.get().timestamp + 20000;

	for (int i = 0; i < 4; i++) {
		const float value = actuator_motors.get().control[i], f = model_factor[0];
		const float signal = f > 0 ? (sqrtf((1 - f) * (1 - f) + 4 * f * value) - (1 - f)) / (2 * f) : value;
		const float thrust = thrust_curve[0] + signal * (thrust_curve[1] + signal * thrust_curve[2]);
		commands[i] = armed[0] && published && value >= 0 ? thrust : 0;  // NaN or below 0 stops it.
	}

	// A motor keeps the built-in controller's last command until the module's first.
	static bool started;
	started = !builtin_flies[0] && (started || published);
	advance(!started && position[2] < 0 ? nullptr : commands);
}
