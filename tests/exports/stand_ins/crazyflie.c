/* The Crazyflie's 1 kHz loop around the app: z up, degrees, g, and motors M1 to M4 clockwise. */
#include <ucontext.h>

#include "crazyflie.h"

#define UP 1
#define MOTORS {{1, -1, -1}, {-1, -1, 1}, {-1, 1, -1}, {1, 1, 1}}
#include "plant.h"

float modes[4], goal[3], goal_velocity[3], goal_yaw[2], in_body_frame[1], stick_thrust[1];
float estimate_frozen[1], gyro_error[1], app_starved[1], without_position[1];
float commands[4], builtin_flies[1], pid_resets[1];

static ucontext_t loop, app;
static bool notified;
static float last_thrust_time = -1e6f;

int stateEstimatorGetType(void) {
  return without_position[0] ? StateEstimatorTypeComplementary : StateEstimatorTypeKalman;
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

static vector_t sum(const float a[3], const float b[3]) {
  return (vector_t){a[0] + b[0], a[1] + b[1], a[2] + b[2]};
}

void tick(void) {
  static state_t state;
  static control_t control;
  const uint32_t step = xTaskGetTickCount();
  if (step % 10 == 0 && !estimate_frozen[0]) { /* The Kalman filter's 100 Hz. */
    float q[4];
    estimated_attitude(q);
    state = (state_t){{q[1], q[2], q[3], q[0]}, sum(position, position_error), sum(velocity, velocity_error)};
  }
  const float degrees = 57.29578f;
  const sensorData_t sensors = {{accel[0] / 9.81f, accel[1] / 9.81f, accel[2] / 9.81f},
                                {degrees * rates[0] + gyro_error[0], degrees * rates[1], degrees * rates[2]}};
  const setpoint_t setpoint = {
      .timestamp = step, .attitude.yaw = goal_yaw[0], .attitudeRate.yaw = goal_yaw[1],
      .thrust = stick_thrust[0], .position = {goal[0], goal[1], goal[2]},
      .velocity = {goal_velocity[0], goal_velocity[1], goal_velocity[2]},
      .velocity_body = in_body_frame[0], .mode = {modes[0], modes[1], modes[2], modes[3]}};
  controllerOutOfTree(&control, &setpoint, &sensors, &state, step);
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
