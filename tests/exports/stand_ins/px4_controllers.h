// A cascade with integrators where PX4 has them, its allocator, and its land detector. Part of px4.cpp.
// They fly on the true state, so that a test can spoil the module's alone.

constexpr float G = 9.81f, MIN_THRUST = 0.12f, RAMP_TIME = 2;
float landed[1] = {1}, collective[1], allocated[4];
static float wanted_thrust[3], wanted_yaw;  // normalised in the world frame, and rad

static float clip(float value, float limit) { return fmaxf(-limit, fminf(value, limit)); }
static float or_zero(float value) { return isfinite(value) ? value : 0; }
static float heading() { return 2 * atan2f(attitude[3], attitude[0]); }

static void detect_landing(float dt)
{
	LISTEN(vehicle_thrust_setpoint, vehicle_thrust_setpoint);
	LISTEN(vehicle_control_mode, vehicle_control_mode);
	LISTEN(trajectory_setpoint, trajectory_setpoint);
	vehicle_thrust_setpoint.update(), vehicle_control_mode.update(), trajectory_setpoint.update();
	static float resting_time;
	collective[0] = -vehicle_thrust_setpoint.get().xyz[2];
	const bool descends = !vehicle_control_mode.get().flag_control_climb_rate_enabled || trajectory_setpoint.get().velocity[2] >= 0.275f;
	const bool rests = collective[0] < 0.3f && fabsf(velocity[2] + velocity_error[2]) < 0.25f && (descends || landed[0]);
	resting_time = !is_armed[0] ? position[2] >= 0 : rests ? resting_time + dt : 0;
	vehicle_land_detected_s land{ {}, resting_time > 0.33f, resting_time >= 1};
	landed[0] = land.landed;
	PUBLISH(vehicle_land_detected, land);
}

static void control_position(float dt)
{
	LISTEN(vehicle_control_mode, vehicle_control_mode);
	LISTEN(trajectory_setpoint, trajectory_setpoint);
	LISTEN(vehicle_land_detected, vehicle_land_detected);
	vehicle_control_mode.update(), trajectory_setpoint.update(), vehicle_land_detected.update();
	const trajectory_setpoint_s &setpoint = trajectory_setpoint.get();
	const bool enabled = vehicle_control_mode.get().flag_control_velocity_enabled;
	static float integral[3], ramp = 1;  // The take-off's progress.

	if (!is_armed[0] || (landed[0] && ramp >= 1)) { ramp = 0; }
	const bool wants_take_off = setpoint.position[2] < position[2] - 0.1f || setpoint.velocity[2] < 0;
	if (is_armed[0]) { ramp = !enabled || (ramp == 0 && !landed[0]) ? 1 : ramp + (ramp > 0 || wants_take_off) * dt / RAMP_TIME; }
	takeoff_status_s takeoff{ {}, uint8_t(takeoff.TAKEOFF_STATE_READY_FOR_TAKEOFF + (ramp > 0) + (ramp >= 1))};
	PUBLISH(takeoff_status, takeoff);

	const bool idle = ramp == 0 || (ramp >= 1 && vehicle_land_detected.get().ground_contact);
	if (!enabled || idle) { memset(integral, 0, sizeof(integral)); }
	if (!enabled) { return; }

	vehicle_local_position_setpoint_s demand{};
	float *speeds[] = {&demand.vx, &demand.vy, &demand.vz}, *acceleration = demand.acceleration;

	for (int i = 0; i < 3; i++) {
		const float gap = or_zero(setpoint.position[i] - position[i] - position_error[i]);
		*speeds[i] = clip(or_zero(setpoint.velocity[i]) + gap, i < 2 ? 12 : 3);
		if (i == 2 && ramp < 1) { *speeds[i] = fmaxf(*speeds[i], G / 4 - ramp * (G / 4 + 1.5f)); }
		const float error = *speeds[i] - velocity[i];
		acceleration[i] = clip(or_zero(setpoint.acceleration[i]) + (i < 2 ? 1.8f : 4) * error + integral[i], i < 2 && ramp < 1 ? 1.5f : G);
		integral[i] = clip(integral[i] + (i < 2 ? 0.4f : 2) * error * dt, G);
	}

	const float lift = idle ? 1e-3f : fmaxf(*param_find("MPC_THR_HOVER") * (1 - acceleration[2] / G), MIN_THRUST);
	for (int i = 0; i < 3; i++) { demand.thrust[i] = wanted_thrust[i] = i < 2 ? lift * acceleration[i] / G : -lift; }
	wanted_yaw = isfinite(setpoint.yaw) ? setpoint.yaw : heading();
	PUBLISH(vehicle_local_position_setpoint, demand);
}

// Runs a function whenever a topic is published.
struct Task : px4::WorkItem {
	Task(Topic *topic, void (*function)()) : WorkItem("", px4::wq_configurations::rate_ctrl), trigger(this, topic), run(function)
	{
		trigger.registerCallback();
	}
	void Run() override { run(); }
	uORB::SubscriptionCallbackWorkItem trigger;
	void (*run)();
};

static void control_attitude()
{
	LISTEN(vehicle_control_mode, vehicle_control_mode);
	LISTEN(control_allocator_status, control_allocator_status);
	vehicle_control_mode.update(), control_allocator_status.update();
	if (!vehicle_control_mode.get().flag_control_rates_enabled) { return; }

	static float integral[3];
	float body[3];
	rotate(body, wanted_thrust, -1);
	const float size = sqrtf(body[0] * body[0] + body[1] * body[1] + body[2] * body[2]) + 1e-6f;
	const float turn = remainderf(wanted_yaw - heading(), 4 * M_PI_2_F);
	const float wanted_rates[3] = {6.5f * body[1] / size, -6.5f * body[0] / size, clip(2.8f * turn, 1)};
	vehicle_torque_setpoint_s torque{};
	torque.timestamp_sample = hrt_absolute_time();

	for (int i = 0; i < 3; i++) {
		const float error = wanted_rates[i] - rates[i];
		const auto &status = control_allocator_status.get();
		const bool saturated = !status.torque_setpoint_achieved && status.unallocated_torque[i] * error > 0;
		torque.xyz[i] = (i < 2 ? 0.15f : 0.2f) * error + integral[i];
		integral[i] = landed[0] ? 0 : clip(integral[i] + !saturated * 0.2f * error * 0.003f, 0.3f);
	}

	vehicle_thrust_setpoint_s thrust{ {}, {0, 0, -size}};
	PUBLISH(vehicle_thrust_setpoint, thrust);
	PUBLISH(vehicle_torque_setpoint, torque);
}

static void allocate()
{
	LISTEN(vehicle_control_mode, vehicle_control_mode);
	LISTEN(vehicle_torque_setpoint, vehicle_torque_setpoint);
	LISTEN(vehicle_thrust_setpoint, vehicle_thrust_setpoint);
	vehicle_control_mode.update(), vehicle_torque_setpoint.update(), vehicle_thrust_setpoint.update();
	const float *torque = vehicle_torque_setpoint.get().xyz, lift = -vehicle_thrust_setpoint.get().xyz[2];
	static const float rotors[4][3] = MOTORS;
	actuator_motors_s motors{};
	motors.timestamp_sample = vehicle_torque_setpoint.get().timestamp_sample;

	for (int i = 0; i < 4; i++) {
		const float *rotor = rotors[(int)wiring[i]];
		const float share = 0.707f * (rotor[0] * torque[1] - rotor[1] * torque[0]) + rotor[2] * torque[2];
		allocated[i] = motors.control[i] = fminf(lift + clip(share, lift), 1);
	}

	if (vehicle_control_mode.get().flag_control_allocation_enabled) { PUBLISH(actuator_motors, motors); }
	control_allocator_status_s status{ {}, true, true, {}};
	PUBLISH(control_allocator_status, status);
}
