/* Lets FreeRTOS run its tasks as coroutines of one thread. board.c holds the functions. */
#pragma once
#include <stdint.h>

typedef uintptr_t StackType_t;
typedef long BaseType_t;
typedef unsigned long UBaseType_t;
typedef uint32_t TickType_t;

void switch_task(void);

#define portBASE_TYPE long
#define portPOINTER_SIZE_TYPE uintptr_t
#define portMAX_DELAY 0xffffffffu
#define portSTACK_GROWTH (-1)
#define portBYTE_ALIGNMENT 8
#define portTICK_PERIOD_MS 1
#define portYIELD() switch_task()
#define portDISABLE_INTERRUPTS()
#define portENABLE_INTERRUPTS()
#define portENTER_CRITICAL()
#define portEXIT_CRITICAL()
#define portTASK_FUNCTION_PROTO(name, argument) void name(void *argument)
#define portTASK_FUNCTION(name, argument) void name(void *argument)

/* The firmware's tracing writes to the processor's debug port. */
#undef traceTASK_SWITCHED_IN
#undef traceQUEUE_SEND
#undef traceQUEUE_SEND_FAILED
#undef traceBLOCKING_ON_QUEUE_RECEIVE
#undef traceBLOCKING_ON_QUEUE_SEND
#undef traceTASK_INCREMENT_TICK
