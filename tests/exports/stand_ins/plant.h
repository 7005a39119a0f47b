/* A quad X on rigid ground, in an autopilot's own frames. It shares no code with stillair.
   Before this text: UP is +1 where z points up and -1 where it points down, and MOTORS lists each
   motor's x and y sign and the sign of its torque about z, all in the autopilot's body frame. */

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The test reads and writes these by name. */
float airframe[7]; /* mass, inertia, half the distance between rotors, torque ratio, motor lag */
float position[3], velocity[3], attitude[4] = {1}, rates[3], thrusts[4], push[3];
float position_error[3], velocity_error[3], heading_error[1]; /* of the estimate */
/* m/s upward by which the next impact leaves the estimated climb wrong. The height drifts with it. */
float impact_bias[1];
float milliseconds[1];

static float accel[3], accel_slope[3], climb_bias;

static void multiply(float out[4], const float p[4], const float q[4]) {
  const float r[4] = {p[0] * q[0] - p[1] * q[1] - p[2] * q[2] - p[3] * q[3],
                      p[0] * q[1] + p[1] * q[0] + p[2] * q[3] - p[3] * q[2],
                      p[0] * q[2] + p[2] * q[0] + p[3] * q[1] - p[1] * q[3],
                      p[0] * q[3] + p[3] * q[0] + p[1] * q[2] - p[2] * q[1]};
  const float size = sqrtf(r[0] * r[0] + r[1] * r[1] + r[2] * r[2] + r[3] * r[3]);
  for (int i = 0; i < 4; i++) out[i] = r[i] / size;
}

/* From body to world if `way` is 1, and back if it is -1. */
static void rotate(float out[3], const float v[3], float way) {
  const float w = way * attitude[0], *u = attitude + 1;
  const float along = u[0] * v[0] + u[1] * v[1] + u[2] * v[2];
  for (int i = 0, j = 1, k = 2; i < 3; i++, j = (j + 1) % 3, k = (k + 1) % 3)
    out[i] = (2 * w * w - 1) * v[i] + 2 * along * u[i] + 2 * w * (u[j] * v[k] - u[k] * v[j]);
}

static float noise(float size) { return size * (2.0f * (float)rand() / (float)RAND_MAX - 1); }

static void estimated_attitude(float out[4]) {
  const float turn[4] = {cosf(heading_error[0] / 2), noise(1e-4f), 0, sinf(heading_error[0] / 2)};
  multiply(out, turn, attitude);
}

/* Return whether it rests on the ground. A harder touch is a bounce, and upsets the estimator. */
static int meet_ground(float dt) {
  const float hard = 0.1f, restitution = 0.35f, recovery_time = 5; /* m/s, 1 and s */
  const float sink = -UP * velocity[2];
  const int touches = UP * position[2] <= 0 && sink >= 0;
  float change = -dt / recovery_time * climb_bias;
  if (touches && sink > hard) {
    velocity[2] *= -restitution;
    change += UP * impact_bias[0];
    impact_bias[0] = 0;
  }
  climb_bias += change;
  velocity_error[2] += change;
  position_error[2] += dt * climb_bias;
  return touches && sink <= hard;
}

/* Fly a millisecond on thrust commands [N]. Null stands for a perfect built-in controller. */
static void advance(const float *commands) {
  static const float motors[4][3] = MOTORS;
  const float dt = 1e-3f, mass = airframe[0], *inertia = airframe + 1;
  float lift[3] = {0}, torque[3] = {0}, felt[3], world[3], before[3];
  if (milliseconds[0]++ == 0) {
    srand(1);
    accel[2] = UP * 9.81f;
  }
  for (int i = 0; i < 4; i++) {
    thrusts[i] += dt / airframe[6] * ((commands ? commands[i] : mass * 9.81f / 4) - thrusts[i]);
    lift[2] += UP * thrusts[i];
    torque[0] += airframe[4] * motors[i][1] * UP * thrusts[i];
    torque[1] -= airframe[4] * motors[i][0] * UP * thrusts[i];
    torque[2] += airframe[5] * motors[i][2] * thrusts[i];
  }
  rotate(world, lift, 1);
  memcpy(before, velocity, sizeof before);
  for (int i = 0, j = 1, k = 2; i < 3; i++, j = (j + 1) % 3, k = (k + 1) % 3) {
    velocity[i] += dt * (world[i] / mass + push[i] - 0.2f * velocity[i] - (i == 2) * UP * 9.81f);
    rates[i] += dt * (torque[i] + (inertia[j] - inertia[k]) * rates[j] * rates[k]) / inertia[i];
  }
  const int still = !commands || meet_ground(dt);
  for (int i = 0; i < 3; i++) {
    if (still) velocity[i] = rates[i] = 0;
    position[i] += dt * velocity[i];
    world[i] = (velocity[i] - before[i]) / dt + (i == 2) * UP * 9.81f;
  }
  const float turn[4] = {1, dt / 2 * rates[0], dt / 2 * rates[1], dt / 2 * rates[2]};
  multiply(attitude, attitude, turn);

  const float cutoff = 2 * 3.14159f * 30; /* Both autopilots' second-order filter. */
  rotate(felt, world, -1);
  for (int i = 0; i < 3; i++) {
    accel_slope[i] += dt * cutoff * (cutoff * (felt[i] - accel[i]) - 1.414f * accel_slope[i]);
    accel[i] += dt * accel_slope[i];
  }
}
