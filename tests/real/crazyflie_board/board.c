/* The hardware under the real firmware's flight code, on a desktop computer. One call of `tick` is
   one millisecond, in which FreeRTOS runs every task until all of them wait. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

#include "FreeRTOS.h"
#include "semphr.h"
#include "task.h"

#include "app.h"
#include "commander.h"
#include "estimator.h"
#include "filter.h"
#include "log.h"
#include "param.h"
#include "platform_defaults.h"
#include "stabilizer.h"

#define BATTERY 3.9f /* V */
#define STACK_BYTES (1 << 17)

/* The test reads and writes these by name. Units are SI, and a quaternion starts with w. */
float imu[6], pose[7], thrusts[4];

/* FreeRTOS keeps a task's top of stack first in its record. Here that holds its coroutine. */
extern ucontext_t ***volatile pxCurrentTCB;
static ucontext_t outside;
static bool inside;

StackType_t *pxPortInitialiseStack(StackType_t *top, TaskFunction_t task, void *argument) {
  ucontext_t *context = malloc(sizeof *context);
  getcontext(context);
  context->uc_stack = (stack_t){.ss_sp = malloc(STACK_BYTES), .ss_size = STACK_BYTES};
  makecontext(context, (void (*)(void))task, 0);
  *top = (StackType_t)context;
  return top;
}

void switch_task(void) {
  if (!inside) return;
  ucontext_t *from = **pxCurrentTCB;
  vTaskSwitchContext();
  if (from != **pxCurrentTCB) swapcontext(from, **pxCurrentTCB);
}

void vApplicationIdleHook(void) { swapcontext(**pxCurrentTCB, &outside); }

void vApplicationGetIdleTaskMemory(StaticTask_t **task, StackType_t **stack, uint32_t *size) {
  *task = malloc(sizeof **task);
  *stack = calloc(*size = 16, sizeof **stack);
}

void assertFail(char *claim, char *file, int line) {
  fprintf(stderr, "%s:%d: %s\n", file, line, claim);
  abort();
}

/* The IMU's driver: its units, its two low-pass filters, and its queue to the estimator. */
static SemaphoreHandle_t data_ready;
static sensorData_t sensors;
static lpf2pData filters[6];

void sensorsInit(void) {
  data_ready = xSemaphoreCreateBinary();
  for (int i = 0; i < 6; i++) lpf2pInit(&filters[i], 1000, i < 3 ? 30 : 80);
}
void sensorsWaitDataReady(void) { xSemaphoreTake(data_ready, portMAX_DELAY); }
void sensorsAcquire(sensorData_t *data) { *data = sensors; }

static void read_imu(void) {
  for (int i = 0; i < 3; i++) {
    sensors.acc.axis[i] = lpf2pApply(&filters[i], imu[i] / 9.81f);
    sensors.gyro.axis[i] = lpf2pApply(&filters[3 + i], imu[3 + i] * 57.29578f);
  }
  estimatorEnqueue(&(measurement_t){MeasurementTypeGyroscope, .data.gyroscope = {sensors.gyro}});
  estimatorEnqueue(&(measurement_t){MeasurementTypeAcceleration, .data.acceleration = {sensors.acc}});
  xSemaphoreGive(data_ready);
}

/* Motion capture, with the deviations that the firmware's localization service gives it. */
void send_pose(void) {
  estimatorEnqueuePose(&(poseMeasurement_t){
      .pos = {pose[0], pose[1], pose[2]}, .stdDevPos = 0.01f, .stdDevQuat = 4.5e-3f,
      .quat = {.w = pose[3], .x = pose[4], .y = pose[5], .z = pose[6]}});
}
void send_position(void) {
  estimatorEnqueuePosition(&(positionMeasurement_t){.pos = {pose[0], pose[1], pose[2]}, .stdDev = 0.01f});
}

/* Motors that follow the firmware's own fit of thrust to voltage. */
static uint16_t ratios[4];

float pmGetBatteryVoltage(void) { return BATTERY; }
uint16_t motorsGetRatio(uint32_t motor) { return ratios[motor]; }
void motorsSetRatio(uint32_t motor, uint16_t ratio) {
  const float v = BATTERY * ratio / UINT16_MAX;
  const float force = VMOTOR2THRUST0 + v * (VMOTOR2THRUST1 + v * (VMOTOR2THRUST2 + v * VMOTOR2THRUST3));
  ratios[motor] = ratio;
  thrusts[motor] = force > 0 ? force : 0;
}
void motorsStop(void) {
  for (int motor = 0; motor < 4; motor++) motorsSetRatio(motor, 0);
}

/* The linker gathers the tables of log variables and parameters, with zeros between groups. */
extern char first_log[], last_log[], first_param[], last_param[];

static char *find(char *at, char *end, size_t size, const char *group, const char *name) {
  for (bool in_group = false; at < end; at += *at ? size : sizeof(void *)) {
    const struct log_s *entry = (const struct log_s *)at; /* A parameter starts alike. */
    if (entry->type & LOG_GROUP) in_group = !strcmp(entry->name, group);
    else if (entry->type && in_group && !strcmp(entry->name, name)) return at;
  }
  abort();
}

logVarId_t logGetVarId(const char *group, const char *name) {
  return find(first_log, last_log, sizeof(struct log_s), group, name) - first_log;
}

float logGetFloat(logVarId_t id) {
  const struct log_s *entry = (const struct log_s *)(first_log + id);
  const logByFunction_t *function = entry->address;
  if (entry->type & LOG_BY_FUNCTION) return function->acquireUInt8(0, function->data);
  return entry->type == LOG_UINT8 ? *(uint8_t *)entry->address : *(float *)entry->address;
}

void set_parameter(const char *group, const char *name, int byte) {
  char *entry = find(first_param, last_param, sizeof(struct param_s), group, name);
  *(uint8_t *)((struct param_s *)entry)->address = byte;
}

static uint64_t milliseconds;

uint64_t usecTimestamp(void) { return 1000 * milliseconds; }

int crtpReceivePacketBlock(CRTPPort port, CRTPPacket *packet) { /* There is no radio. */
  for (;;) vTaskSuspend(NULL);
}

int boot(void) {
  extern void estimatorKalmanTaskInit(void);
  commanderInit();
  estimatorKalmanTaskInit();
  stabilizerInit(StateEstimatorTypeKalman);
  appInit();
  vTaskStartScheduler();
  return stabilizerTest();
}

void tick(void) {
  /* The IMU's clock drives the stabilizer loop, and drifts against the system's by 0.2% here. */
  if (++milliseconds % 500 == 0) xTaskIncrementTick();
  xTaskIncrementTick();
  read_imu();
  vTaskSwitchContext();
  inside = true;
  swapcontext(&outside, **pxCurrentTCB);
  inside = false;
}
