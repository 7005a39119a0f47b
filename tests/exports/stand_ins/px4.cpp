// PX4 around the module: north-east-down, forward-right-down, its work queues, sensors and outputs.
#include "px4.h"

#define UP (-1)
#define MOTORS {{1, 1, 1}, {-1, -1, 1}, {1, -1, -1}, {-1, 1, -1}}
#include "plant.h"

#define PUBLISH(name, message) do { \
		static uORB::Publication<name##_s> publication{ORB_ID(name)}; \
		message.timestamp = hrt_absolute_time(); \
		publication.publish(message); \
	} while (0)
#define LISTEN(type, name) static uORB::SubscriptionData<type##_s> name{ORB_ID(name)}

float wiring[4] = {0, 1, 2, 3};  // the plant's rotor at each of PX4's motors

#include "px4_commander.h"
#include "px4_controllers.h"

float thrust_curve[3];
float sends_goal[1], goal[3], goal_velocity[3], goal_yaw[2], has_sticks[1], sticks[4], aux2[1], autotunes[1];
float gyro_error[1], accel_error[1], resets[1], position_invalid[1];
float silent[4];  // gyro, accelerometer, attitude, position
float commands[4], builtin_flies[1];
float output_count[1];  // A simulator in lockstep waits for each.
char last_warning[128];

extern "C" int stillair_main(int argc, const char *argv[]);

hrt_abstime hrt_absolute_time() { return 10000000 + 1000 * (hrt_abstime)milliseconds[0]; }

float *param_find(const char *name)
{
	static struct Parameter { char name[17]; float value; } parameters[64] = {
		{"IMU_GYRO_RATEMAX", 400}, {"IMU_ACCEL_CUTOFF", 30}, {"MPC_THR_HOVER", 0.68f}, {"MPC_XY_VEL_P_ACC", 1.8f},
		{"MPC_Z_VEL_P_ACC", 4}, {"MPC_XY_VEL_MAX", 12}, {"MPC_Z_VEL_MAX_UP", 3}, {"MPC_Z_VEL_MAX_DN", 1.5f},
		{"LNDMC_Z_VEL_MAX", 0.25f},
	};
	Parameter *parameter = parameters;
	while (parameter->name[0] && strcmp(parameter->name, name)) { parameter++; }
	strcpy(parameter->name, name);
	return &parameter->value;
}

extern "C" void set_parameter(const char *name, float value)
{
	*param_find(name) = value;
	parameter_update_s update{};
	PUBLISH(parameter_update, update);
}

Topic *topic_named(const char *name)
{
	static Topic topics[40];
	Topic *topic = topics;
	while (topic->name && strcmp(topic->name, name)) { topic++; }
	topic->name = name;
	const bool queued = name == strstr(name, "register_ext") || !strcmp(name, "arming_check_reply") || !strcmp(name, "vehicle_command");
	topic->queue_length = queued ? 4 : 1;
	return topic;
}

static void drive_motors()
{
	LISTEN(actuator_motors, actuator_motors);
	if (!actuator_motors.update()) { return; }

	output_count[0]++;
	builtin_flies[0] = !memcmp(actuator_motors.get().control, allocated, sizeof(allocated));

	for (int i = 0; i < 4; i++) {
		const float value = actuator_motors.get().control[i], f = *param_find("THR_MDL_FAC");
		const float signal = f > 0 ? (sqrtf((1 - f) * (1 - f) + 4 * f * value) - (1 - f)) / (2 * f) : value;
		const float thrust = thrust_curve[0] + signal * (thrust_curve[1] + signal * thrust_curve[2]);
		commands[(int)wiring[i]] = value >= 0 ? thrust : 0;  // NaN or below 0 stops it.
	}
}

static Task rate_controller{ORB_ID(vehicle_angular_velocity), control_attitude};
static Task allocator{ORB_ID(vehicle_torque_setpoint), allocate};
static Task output_driver{ORB_ID(actuator_motors), drive_motors};

static int command(const char *verb)
{
	const char *words[] = {"stillair", verb};
	return stillair_main(2, words);
}

extern "C" int boot() { return command("start") == PX4_OK; }
extern "C" int stop() { return command("stop") == PX4_OK; }
extern "C" void restart_allocator() { allocator.trigger.unregisterCallback(), allocator.trigger.registerCallback(); }

static void publish_sensors(int step)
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
	// The control period is no multiple of the gyro's.
	if (step % 3 == 0 && !silent[0]) { PUBLISH(vehicle_angular_velocity, gyro); }
	if (step % 5 == 0 && !silent[1]) { PUBLISH(vehicle_acceleration, felt); }
	if (step % 4 == 0 && !silent[2]) { PUBLISH(vehicle_attitude, turned); }
	if (step % 8 == 0 && !silent[3]) { PUBLISH(vehicle_local_position, local); }
}

// Without a goal from the test, PX4's own modes hold the place where they began.
static void publish_wishes()
{
	static trajectory_setpoint_s setpoint;
	static bool holding;
	const bool holds = !sends_goal[0] && nav_state[0] < EXTERNAL_MODE;

	if (!(holds && holding && is_armed[0])) {
		memcpy(setpoint.position, holds ? position : goal, sizeof(goal));
		for (int i = 0; i < 3; i++) { setpoint.velocity[i] = holds ? 0 : goal_velocity[i]; }
		setpoint.yaw = holds ? heading() : goal_yaw[0], setpoint.yawspeed = holds ? 0 : goal_yaw[1];
	}

	holding = holds;
	if (holds || sends_goal[0]) { PUBLISH(trajectory_setpoint, setpoint); }

	manual_control_setpoint_s manual{};
	manual.valid = has_sticks[0], manual.aux2 = aux2[0];
	manual.roll = sticks[0], manual.pitch = sticks[1], manual.yaw = sticks[2], manual.throttle = sticks[3];
	PUBLISH(manual_control_setpoint, manual);
	autotune_attitude_control_status_s autotune{ {}, 2};
	if (autotunes[0]) { PUBLISH(autotune_attitude_control_status, autotune); }
}

static void run_work_queues()
{
	for (px4::WorkItem *item = px4::WorkItem::first; item; item = item->next) {
		if (hrt_absolute_time() >= item->due) { item->due = UINT64_MAX, item->ScheduleNow(); }
	}

	while (true) {
		px4::WorkItem *chosen = nullptr;

		for (px4::WorkItem *item = px4::WorkItem::first; item; item = item->next) {
			if (item->ticket && (!chosen || item->queue < chosen->queue || (item->queue == chosen->queue && item->ticket < chosen->ticket))) {
				chosen = item;
			}
		}

		if (!chosen) { return; }
		chosen->ticket = 0;
		chosen->Run();
	}
}

extern "C" void tick()
{
	const int step = milliseconds[0];
	if (step % 10 == 0) { run_commander(step); }
	if (step % 20 == 0) { publish_wishes(); }
	if (step % 8 == 0) { detect_landing(0.008f), control_position(0.008f); }
	publish_sensors(step);
	run_work_queues();
	if (!is_armed[0] || killed[0] || terminated[0]) { memset(commands, 0, sizeof(commands)); }
	// A disarmed vehicle stays where the test puts it.
	advance(is_armed[0] ? commands : nullptr);
}
