/* The Crazyflie's 1 kHz loop around the app: z up, degrees, g, and motors M1 to M4 clockwise. */
#include <ucontext.h>

#include "crazyflie.h"

#define UP 1
#define MOTORS {{1, -1, -1}, {-1, -1, 1}, {-1, 1, -1}, {1, 1, 1}}
#include "plant.h"
#include "crazyflie_kalman.h"

float modes[4], goal[3], goal_velocity[3], goal_yaw[2], in_body_frame[1], stick_thrust[1];
float goal_acceleration[3], goal_jerk[3], pid_selected[1];
float estimate_frozen[1], gyro_error[1], app_starved[1], without_position[1];
float commands[4], builtin_flies[1], pid_resets[1];

static ucontext_t loop, app;
static bool notified;
static float last_thrust_time = -1e6f;

int stateEstimatorGetType(void) {
  return without_position[0] ? StateEstimatorTypeComplementary : StateEstimatorTypeKalman;
}
int controllerGetType(void) { return pid_selected[0] ? ControllerTypePID : ControllerTypeOot; }

logVarId_t logGetVarId(const char *group, const char *name) {
  static const char *const names[] = {"varX", "varY", "varPX", "varPY"};
  for (logVarId_t id = 0; id < 4; id++)
    if (!strcmp(group, "kalman") && !strcmp(name, names[id])) return id;
  return 0xffff;
}
bool logVarIdIsValid(logVarId_t id) { return id != 0xffff; }
float logGetFloat(logVarId_t id) {
  return id < 2 ? (on_optical_flow[0] ? 100 : kalman[id].xx) : kalman[id - 2].vv;
}

bool supervisorIsFlying(void) { return milliseconds[0] - last_thrust_time < 2000; }
void controllerPidInit(void) {}
void attitudeControllerResetAllPID(float roll, float pitch, float yaw) { pid_resets[0]++; }
bool controllerPidTest(void) { return true; }
void controllerPid(control_t *control, const setpoint_t *setpoint, const sensorData_t *sensors,
                   const state_t *state, uint32_t step) {
  control->controlMode = controlModeLegacy;
}
TaskHandle_t xTaskGetCurrentTaskHandle(void) { return &app; }
uint32_t xTaskGetTickCount(void) { return (uint32_t)milliseconds[0]; }
void xTaskNotifyGive(TaskHandle_t task) { notified = task == &app; }
void ulTaskNotifyTake(int clear, uint32_t ticks) { swapcontext(&app, &loop); }

int boot(void) {
  static char stack[1 << 16];
  getcontext(&app);
  app.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
  makecontext(&app, appMain, 0);
  controllerOutOfTreeInit();
  const bool passed = controllerOutOfTreeTest();
  swapcontext(&loop, &app);
  return passed;
}

static vector_t vector(const float v[3]) { return (vector_t){v[0], v[1], v[2]}; }

void tick(void) {
  static state_t state;
  static control_t control;
  const uint32_t step = xTaskGetTickCount();
  static bool was_pid;
  if (step % 10 == 0 && !estimate_frozen[0]) { /* The Kalman filter's 100 Hz. */
    float q[4], place[3], speed[3];
    estimated_attitude(q);
    estimate(place, speed, supervisorIsFlying() && !builtin_flies[0]);
    state = (state_t){{q[1], q[2], q[3], q[0]}, vector(place), vector(speed)};
  }
  const float degrees = 57.29578f;
  const sensorData_t sensors = {{accel[0] / 9.81f, accel[1] / 9.81f, accel[2] / 9.81f},
                                {degrees * rates[0] + gyro_error[0], degrees * rates[1], degrees * rates[2]}};
  const setpoint_t setpoint = {
      .timestamp = step, .attitude.yaw = goal_yaw[0], .attitudeRate.yaw = goal_yaw[1],
      .thrust = stick_thrust[0], .position = vector(goal), .velocity = vector(goal_velocity),
      .acceleration = vector(goal_acceleration), .jerk = vector(goal_jerk),
      .velocity_body = in_body_frame[0], .mode = {modes[0], modes[1], modes[2], modes[3]}};
  if (was_pid && !pid_selected[0]) controllerOutOfTreeInit();
  was_pid = pid_selected[0];
  (was_pid ? controllerPid : controllerOutOfTree)(&control, &setpoint, &sensors, &state, step);
  if (notified && !app_starved[0]) {
    notified = false;
    swapcontext(&loop, &app);
  }

  builtin_flies[0] = control.controlMode == controlModeLegacy;
  for (int i = 0; i < 4; i++) {
    const float force = floorf(65535 * fminf(control.normalizedForces[i], 1)) / 65535 * THRUST_MAX;
    commands[i] = force >= THRUST_MIN ? force : 0; /* Less stops the motor. */
    if (commands[i] > 0 || builtin_flies[0]) last_thrust_time = milliseconds[0];
  }
  advance(builtin_flies[0] ? NULL : commands);
}
