// Stands in for every header of PX4 that the module includes.
#pragma once
#include <string.h>

#include "px4_topics.h"

#define MODULE_NAME "stillair"
#define __EXPORT
#define PX4_OK 0
#define PX4_ERROR (-1)
#define M_PI_2_F 1.57079632f
#define PX4_INFO(...) ((void)0)
#define PX4_WARN(...) ((void)0)
#define PX4_ERR(...) ((void)0)
#define PRINT_MODULE_DESCRIPTION(...)
#define PRINT_MODULE_USAGE_NAME(...)
#define PRINT_MODULE_USAGE_COMMAND(...)
#define PRINT_MODULE_USAGE_DEFAULT_COMMANDS()

typedef uint64_t hrt_abstime;
hrt_abstime hrt_absolute_time();
const float *param_find(const char *name);
inline void param_get(const float *parameter, float *value) { *value = *parameter; }

inline void param_get(const float *parameter, int32_t *value) { *value = (int32_t)*parameter; }

struct Topic { const char *name; unsigned generation, size; char latest[512]; };
Topic *topic_named(const char *name);
#define ORB_ID(name) topic_named(#name)

namespace px4
{
enum class wq_configurations { nav_and_controllers };

struct ScheduledWorkItem {
	ScheduledWorkItem(const char *, wq_configurations) { instance = this; }
	virtual ~ScheduledWorkItem() { instance = nullptr; }
	virtual void Run() = 0;
	void ScheduleDelayed(uint32_t delay) { due = hrt_absolute_time() + delay; }
	void ScheduleNow() { due = 0; }
	void ScheduleClear() { due = UINT64_MAX; }
	hrt_abstime due = UINT64_MAX;
	bool follows_gyro = false;
	static ScheduledWorkItem *instance;
};
}

namespace uORB
{
template<class T> struct Publication {
	Topic *topic;
	void publish(const T &message) { topic->generation++; memcpy(topic->latest, &message, topic->size = sizeof(T)); }
};

struct Subscription {
	Subscription(Topic *source) : topic(source) {}
	bool update(void *message)
	{
		if (seen == topic->generation) { return false; }
		seen = topic->generation;
		memcpy(message, topic->latest, topic->size);
		return true;
	}
	Topic *topic;
	unsigned seen = 0;
};

template<class T> struct SubscriptionData : Subscription {
	SubscriptionData(Topic *source) : Subscription(source) { update(); }
	bool update() { return Subscription::update(&data); }
	const T &get() const { return data; }
	T data{};
};

struct SubscriptionCallbackWorkItem : Subscription {
	SubscriptionCallbackWorkItem(px4::ScheduledWorkItem *work, Topic *source) : Subscription(source), item(work) {}
	void registerCallback() { item->follows_gyro = true; }
	void unregisterCallback() { item->follows_gyro = false; }
	px4::ScheduledWorkItem *item;
};
}

template<class T> struct ModuleBase {
	static int main(int argc, char *argv[])
	{
		if (strcmp(argv[1], "start") == 0) { return T::task_spawn(argc - 1, argv + 1); }
		_object.value->stopping = true;
		return PX4_OK;
	}
	bool should_exit() const { return stopping; }
	static void exit_and_cleanup() { delete _object.value; }
	struct Slot { T *value; void store(T *object) { value = object; } };
	static Slot _object;
	static int _task_id;
	static constexpr int task_id_is_work_queue = -2;
	bool stopping = false;
};
template<class T> typename ModuleBase<T>::Slot ModuleBase<T>::_object;
template<class T> int ModuleBase<T>::_task_id;
