// Stands in for every header of PX4 that the module includes.
#pragma once
#include <stdio.h>
#include <string.h>

#include "px4_topics.h"

#define MODULE_NAME "stillair"
#define __EXPORT
#define PX4_OK 0
#define PX4_ERROR (-1)
#define PX4_ISFINITE(number) __builtin_isfinite(number)
#define M_PI_2_F 1.57079632f
#define PX4_INFO(...) ((void)0)
#define PX4_WARN(...) ((void)0)
#define PX4_ERR(...) ((void)0)
#define PRINT_MODULE_DESCRIPTION(...)
#define PRINT_MODULE_USAGE_NAME(...)
#define PRINT_MODULE_USAGE_COMMAND(...)
#define PRINT_MODULE_USAGE_DEFAULT_COMMANDS()

typedef void *orb_advert_t;
extern char last_warning[128];
#define mavlink_log_info(...) ((void)0)
#define mavlink_log_critical(pub, ...) snprintf(last_warning, sizeof(last_warning), __VA_ARGS__)

typedef uint64_t hrt_abstime;
hrt_abstime hrt_absolute_time();
float *param_find(const char *name);
template<class Number> void param_get(const float *parameter, Number *value) { *value = (Number)*parameter; }

namespace px4
{
template<class T> struct atomic {
	T value;
	T load() const { return value; }
	void store(T other) { value = other; }
};

enum class wq_configurations { rate_ctrl, nav_and_controllers };  // by falling priority

// Items of one queue run in the order in which they were scheduled.
struct WorkItem {
	WorkItem(const char *, wq_configurations queue_) : queue(queue_), next(first) { first = this; }
	virtual ~WorkItem()
	{
		WorkItem **link = &first;
		while (*link != this) { link = &(*link)->next; }
		*link = next;
	}
	virtual void Run() = 0;
	void ScheduleNow() { if (!ticket) { ticket = ++tickets; } }
	wq_configurations queue;
	WorkItem *next;
	uint64_t ticket = 0;
	hrt_abstime due = UINT64_MAX;
	static inline WorkItem *first;
	static inline uint64_t tickets;
};

struct ScheduledWorkItem : WorkItem {
	using WorkItem::WorkItem;
	void ScheduleDelayed(uint32_t delay) { due = hrt_absolute_time() + delay; }
	void ScheduleClear() { due = UINT64_MAX; }
};
}

struct Topic {
	const char *name;
	unsigned queue_length, generation, size;
	bool advertised;  // Nobody hears a topic that is not, whoever publishes it.
	char messages[4][256];
	px4::WorkItem *listeners[8];  // in the order in which they registered
};
Topic *topic_named(const char *name);
#define ORB_ID(name) topic_named(#name)

namespace uORB
{
template<class T> class Publication
{
public:
	Publication(Topic *topic) : _topic(topic) {}
	~Publication() { if (_handle && _topic->queue_length == 1) { _topic->advertised = false; } }
	void publish(const T &message)
	{
		static_assert(sizeof(T) <= sizeof(_topic->messages[0]));
		if (!_handle) { (_handle = _topic)->advertised = true; }
		memcpy(_topic->messages[_topic->generation++ % _topic->queue_length], &message, _topic->size = sizeof(T));
		for (px4::WorkItem *item : _topic->listeners) { if (item) { item->ScheduleNow(); } }
	}
protected:
	Topic *_topic, *_handle = nullptr;
};

struct Subscription {
	Subscription(Topic *source) : topic(source), seen(source->generation - (source->generation > 0)) {}
	bool updated() const { return topic->advertised && seen != topic->generation; }
	bool update(void *message) { return updated() && copy(message); }
	bool copy(void *message)
	{
		if (!topic->advertised) { return false; }
		if (topic->generation - seen > topic->queue_length) { seen = topic->generation - topic->queue_length; }
		seen += seen != topic->generation;
		memcpy(message, topic->messages[(seen - 1) % topic->queue_length], topic->size);
		return true;
	}
	Topic *topic;
	unsigned seen;
};

template<class T> struct SubscriptionData : Subscription {
	SubscriptionData(Topic *source) : Subscription(source) { update(); }
	bool update() { return Subscription::update(&data); }
	const T &get() const { return data; }
	T data{};
};

struct SubscriptionCallbackWorkItem : Subscription {
	SubscriptionCallbackWorkItem(px4::WorkItem *work, Topic *source) : Subscription(source), item(work) {}
	void registerCallback()
	{
		px4::WorkItem **slot = topic->listeners;
		while (*slot && *slot != item) { slot++; }
		*slot = item;
	}
	void unregisterCallback()
	{
		px4::WorkItem **kept = topic->listeners;
		for (px4::WorkItem *&slot : topic->listeners) {
			px4::WorkItem *other = slot;
			slot = nullptr;
			if (other && other != item) { *kept++ = other; }
		}
	}
	px4::WorkItem *item;
};
}

template<class T> struct ModuleBase {
	static int main(int argc, char *argv[])
	{
		if (strcmp(argv[1], "start") == 0) { return _object.load() ? PX4_ERROR : T::task_spawn(argc - 1, argv + 1); }
		_object.load()->stopping = true;
		return PX4_OK;
	}
	virtual int print_status() { return 0; }
	bool should_exit() const { return stopping; }
	static void exit_and_cleanup() { delete _object.load(); _object.store(nullptr); }
	static inline px4::atomic<T *> _object;
	static inline int _task_id;
	static constexpr int task_id_is_work_queue = -2;
	bool stopping = false;
};
