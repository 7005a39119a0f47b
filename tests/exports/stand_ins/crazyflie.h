/* Stands in for every header of the Crazyflie firmware that the app includes. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

#define CONFIG_ENABLE_THRUST_BAT_COMPENSATED
#define THRUST_MIN 0.012817578f
#define THRUST_MAX 0.12f
#define STABILIZER_NR_OF_MOTORS 4
#define DEBUG_PRINT(...) ((void)0)
#define LOG_GROUP_START(name)
#define LOG_ADD(type, name, address) int logged_##name(void) { return *(address); }
#define LOG_ADD_BY_FUNCTION(type, name, address) \
  int logged_##name(void) { return (address)->acquireUInt8(0, (address)->data); }
#define LOG_GROUP_STOP(name)

typedef uint32_t stabilizerStep_t;
typedef struct { float x, y, z; } vector_t;
typedef struct { float x, y, z, w; } quaternion_t;
typedef struct { float roll, pitch, yaw; } attitude_t;
typedef enum { modeDisable, modeAbs, modeVelocity } stab_mode_t;
typedef struct { stab_mode_t x, y, z, yaw, quat; } setpoint_mode_t;
typedef struct { vector_t acc, gyro; } sensorData_t;
typedef struct { quaternion_t attitudeQuaternion; vector_t position, velocity; struct { float roll, pitch, yaw; } attitude; } state_t;
typedef struct {
  uint32_t timestamp;
  attitude_t attitude, attitudeRate;
  quaternion_t attitudeQuaternion;
  float thrust;
  vector_t position, velocity, acceleration, jerk;
  bool velocity_body;
  setpoint_mode_t mode;
} setpoint_t;
typedef struct {
  float normalizedForces[4];
  enum { controlModeLegacy, controlModeForceTorque, controlModeForce } controlMode;
} control_t;

typedef uint16_t logVarId_t;
typedef struct { uint8_t (*acquireUInt8)(uint32_t, void *); void *data; } logByFunction_t;
logVarId_t logGetVarId(const char *group, const char *name);
bool logVarIdIsValid(logVarId_t id);
float logGetFloat(logVarId_t id);

enum { ControllerTypePID = 1, ControllerTypeOot = 6 };
int controllerGetType(void);
enum { StateEstimatorTypeComplementary = 1, StateEstimatorTypeKalman };
int stateEstimatorGetType(void);
bool supervisorIsFlying(void);
void controllerPidInit(void);
void attitudeControllerResetAllPID(float roll, float pitch, float yaw);
bool controllerPidTest(void);
void controllerPid(control_t *, const setpoint_t *, const sensorData_t *, const state_t *, uint32_t);
void controllerOutOfTreeInit(void);
bool controllerOutOfTreeTest(void);
void controllerOutOfTree(control_t *, const setpoint_t *, const sensorData_t *, const state_t *, uint32_t);
void appMain(void);

typedef void *TaskHandle_t;
#define pdTRUE 1
#define portMAX_DELAY 0xffffffffu
TaskHandle_t xTaskGetCurrentTaskHandle(void);
uint32_t xTaskGetTickCount(void);
void ulTaskNotifyTake(int clear, uint32_t ticks);
void xTaskNotifyGive(TaskHandle_t task);
