/* The firmware's estimate of position and velocity, as one small Kalman filter for each axis. It
   has the real one's tuning and its blind spot: in flight it feels no force across the shafts.
   Fixes come at 50 Hz. Of plant.h's errors, that of position moves the origin, and a change in that
   of velocity knocks the filter. */

/* With optical flow there are no fixes. Both errors are then simply added to the truth. */
float on_optical_flow[1], fixes_lost[1];

static struct { float x, v, xx, xv, vv, knock; } kalman[3];

/* Call this every 10 ms. */
static void estimate(float place[3], float speed[3], bool flying) {
  static int calls;
  static float last_velocity[3];
  const float dt = 0.01f, fix_variance = 1e-4f;
  float world[3], body[3];
  for (int i = 0; i < 3; i++) {
    world[i] = (velocity[i] - last_velocity[i]) / dt + (i == 2) * 9.81f;
    last_velocity[i] = velocity[i];
  }
  rotate(body, world, -1);
  if (flying) body[0] = body[1] = 0;
  rotate(world, body, 1);

  for (int i = 0; i < 3; i++) {
    __typeof__(&kalman[0]) k = &kalman[i];
    const float acceleration = world[i] - (i == 2) * 9.81f;
    k->x += dt * (k->v + dt / 2 * acceleration);
    k->v += dt * acceleration + velocity_error[i] - k->knock;
    k->knock = velocity_error[i];
    k->xx += dt * (2 * k->xv + dt * k->vv);
    k->xv += dt * k->vv;
    k->vv += dt * (i == 2 ? 1e-3f : 3e-4f);
    if (calls == 0) *k = (__typeof__(*k)){position[i], velocity[i], 1e-5f, 2.4e-5f, 1.2e-4f, k->knock};
    if (calls % 2 && !fixes_lost[0]) {
      const float spread = k->xx + fix_variance, innovation = position[i] - k->x;
      k->x += k->xx / spread * innovation;
      k->v += k->xv / spread * innovation;
      k->vv -= k->xv * k->xv / spread;
      k->xv *= fix_variance / spread;
      k->xx *= fix_variance / spread;
    }
    place[i] = position_error[i] + (on_optical_flow[0] ? position[i] : k->x);
    speed[i] = on_optical_flow[0] ? velocity[i] + velocity_error[i] : k->v;
  }
  calls++;
}
