// Arming, modes, external components and the failure detector. Part of px4.cpp.

enum { MANUAL_MODE = 0, POSITION_MODE = 2, TERMINATION = 13, EXTERNAL_MODE = 23 };

// The test's wishes, and what came of them.
float armed[1], nav_state[1] = {POSITION_MODE}, killed[1], refuses_hold[1], motor_failed[1];
float is_armed[1], registered[1], terminated[1];

// An arming check. That of a mode counts for that mode alone.
static struct Component {
	bool present, healthy;
	int8_t mode_id;
	hrt_abstime answered;
	vehicle_control_mode_s config;
} components[8];

static Component *component_of(int mode_id)
{
	for (Component &component : components) {
		if (component.present && component.mode_id == mode_id) { return &component; }
	}
	return nullptr;
}

static vehicle_control_mode_s usual_controllers(bool position)
{
	return { {}, position, position, position, position, true, true, true, 0};
}

// New ones come first, so a name that is still registered takes the next mode.
static void manage_components()
{
	LISTEN(register_ext_component_request, register_ext_component_request);
	LISTEN(unregister_ext_component, unregister_ext_component);
	LISTEN(vehicle_control_mode, config_control_setpoints);

	while (register_ext_component_request.update()) {
		const auto &request = register_ext_component_request.get();
		register_ext_component_reply_s reply{};
		reply.request_id = request.request_id;
		reply.mode_id = request.register_mode ? EXTERNAL_MODE + (component_of(EXTERNAL_MODE) != nullptr) : -1;
		while (components[reply.arming_check_id].present) { reply.arming_check_id++; }
		reply.success = request.register_arming_check && !is_armed[0];
		components[reply.arming_check_id] = {reply.success, false, reply.mode_id, hrt_absolute_time(), usual_controllers(true)};
		PUBLISH(register_ext_component_reply, reply);
	}

	if (unregister_ext_component.update()) {
		Component &component = components[unregister_ext_component.get().arming_check_id];
		component.present &= component.mode_id != unregister_ext_component.get().mode_id;
	}

	if (config_control_setpoints.update() && component_of(config_control_setpoints.get().source_id)) {
		component_of(config_control_setpoints.get().source_id)->config = config_control_setpoints.get();
	}

	registered[0] = 0;
	for (const Component &component : components) { registered[0] += component.present; }
}

static bool checks_pass(int mode_id)
{
	const Component *component = component_of(mode_id);
	return component ? component->healthy && hrt_absolute_time() < component->answered + 900000 : mode_id < EXTERNAL_MODE;
}

static void run_checks(int step)
{
	LISTEN(arming_check_reply, arming_check_reply);
	arming_check_request_s request{};
	if (step % 300 == 0) { PUBLISH(arming_check_request, request); }

	while (arming_check_reply.update()) {
		Component &component = components[arming_check_reply.get().registration_id];
		component.healthy = arming_check_reply.get().can_arm_and_run;
		component.answered = hrt_absolute_time();
	}
}

// It looks at the attitude only while PX4's attitude controller is on.
static uint16_t detect_failures(const vehicle_control_mode_s &mode)
{
	static int tilted_steps;
	const float upright = 1 - 2 * (attitude[1] * attitude[1] + attitude[2] * attitude[2]);
	tilted_steps = mode.flag_control_attitude_enabled && upright < 0.5f ? tilted_steps + 1 : 0;
	return (tilted_steps > 30) * vehicle_status_s::FAILURE_ROLL + (motor_failed[0] > 0) * vehicle_status_s::FAILURE_MOTOR;
}

static void run_commander(int step)
{
	LISTEN(vehicle_command, vehicle_command);
	static vehicle_status_s status;
	manage_components();
	run_checks(step);

	is_armed[0] = armed[0] && (is_armed[0] || (checks_pass(-1) && checks_pass(nav_state[0])));
	if (vehicle_command.update() && vehicle_command.get().command == vehicle_command_s::VEHICLE_CMD_SET_NAV_STATE
	    && !refuses_hold[0]) { nav_state[0] = vehicle_command.get().param1; }
	if (is_armed[0] && !checks_pass(nav_state[0])) { nav_state[0] = POSITION_MODE; }

	const Component *external = component_of(nav_state[0]);
	vehicle_control_mode_s mode = external ? external->config : usual_controllers(nav_state[0] != MANUAL_MODE);
	status.failure_detector_status = detect_failures(mode);
	terminated[0] = terminated[0] || (status.failure_detector_status & vehicle_status_s::FAILURE_ROLL);
	if (terminated[0]) { nav_state[0] = TERMINATION, mode = {}; }
	PUBLISH(vehicle_control_mode, mode);

	actuator_armed_s outputs{ {}, is_armed[0] > 0, false, killed[0] > 0, terminated[0] > 0};
	PUBLISH(actuator_armed, outputs);
	if (!is_armed[0]) { status.armed_time = hrt_absolute_time(); }
	status.arming_state = is_armed[0] ? vehicle_status_s::ARMING_STATE_ARMED : 1;
	status.nav_state = nav_state[0];
	PUBLISH(vehicle_status, status);
}
