#include "capture/cpu_events.h"

#include <errno.h>
#include <linux/netlink.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/containers.h"
#include "base/log.h"
#include "base/quantity.h"
#include "capture/host.h"
#include "capture/tracepoint.h"

#define ONLINE_PATH "/sys/devices/system/cpu/online"
#define KERNEL_UEVENT_GROUP 1
#define SHORTEST_SUSPEND_NS (100 * (int64_t)NS_PER_MILLISECOND)

struct open_event {
	const struct event *event;
	bool enabled;
	/* An stb_ds array, by CPU unless the event is traced. */
	struct attachment *attachments;
};

struct cpu_events {
	struct cpu_events_options options;
	struct sampler *sampler;
	int uevents;
	int64_t suspended_ns;
	struct open_event all[MAX_EVENTS];
};

#define for_each_event(open, events)                  \
	for (struct open_event *open = (events)->all; \
	     open < (events)->all + (events)->options.count; open++)

static int open_uevents(void)
{
	struct sockaddr_nl address = { .nl_family = AF_NETLINK, .nl_groups = KERNEL_UEVENT_GROUP };
	AUTO_CLOSE int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK,
				   NETLINK_KOBJECT_UEVENT);

	if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof(address))) {
		log_warning("a CPU that comes online later will not be sampled: no uevents: %s",
			    strerror(errno));
		return -1;
	}
	return TAKE_FD(fd);
}

/* An event dies with its CPU, and does not come back with it. */
static int reopen(struct cpu_events *events, struct open_event *open, int cpu)
{
	const struct cpu_events_options *options = &events->options;

	if (event_is_traced(open->event) || (options->cpus && !options->cpus->has[cpu]))
		return 0;
	while (arrlen(open->attachments) <= cpu)
		arrput(open->attachments, NO_ATTACHMENT);

	struct attachment *attachment = &open->attachments[cpu];

	attachment_deinit(attachment);

	int error = attachment_init(attachment, event_open(open->event, cpu, options->sample_idle),
				    sampler_program_fd(events->sampler, PROGRAM_OF_PERF_EVENTS),
				    open - events->all);

	if (error)
		return error == -ENODEV ? 0 : error;
	return open->enabled && ioctl(attachment->event, PERF_EVENT_IOC_ENABLE, 0) ? -errno : 0;
}

static int explain_failure(const struct event *event, int error)
{
	if (error != ENOENT && error != EOPNOTSUPP && error != EINVAL)
		return host_explain_refusal("open perf events", error);

	AUTO_FREE char *available = event_list_available();

	return log_failure(error,
			   "this machine cannot sample %s (a VM often has no hardware counters)\n"
			   "  Use -e " DEFAULT_EVENT ", the default. It has: %s.",
			   event->name, available);
}

static int read_online_cpus(struct cpu_list *online)
{
	AUTO_FREE char *text = host_read_line(ONLINE_PATH);

	if (!text || cpu_list_parse(text, online))
		return log_failure(ENOENT, "cannot read " ONLINE_PATH);
	return 0;
}

static int open_online_cpus(struct cpu_events *events)
{
	struct cpu_list online;
	int error = read_online_cpus(&online);

	for_each_event(open, events) {
		for (int cpu = 0; cpu < CPU_LIMIT && !error; cpu++) {
			if (online.has[cpu] && (error = reopen(events, open, cpu)))
				return explain_failure(open->event, -error);
		}
	}
	return error;
}

static int check_chosen_cpus(const struct cpu_list *chosen)
{
	struct cpu_list online;
	int error = read_online_cpus(&online);
	unsigned int offline = 0;

	if (error)
		return error;
	for (int cpu = 0; cpu < CPU_LIMIT; cpu++)
		offline += chosen->has[cpu] && !online.has[cpu];

	AUTO_FREE char *text = host_read_line(ONLINE_PATH);

	if (offline == cpu_list_count(chosen))
		return log_failure(ENODEV, "none of the CPUs in -C is online\n  These are: %s.",
				   text);
	if (offline)
		log_warning("some of the CPUs in -C are not online\n  These are: %s.", text);
	return 0;
}

/* How long the machine has slept since it booted. */
static int64_t suspended_ns(void)
{
	return clock_read_ns(CLOCK_BOOTTIME) - monotonic_ns();
}

static int attach_traced(struct cpu_events *events, struct open_event *open)
{
	int program_fd = sampler_program_fd(events->sampler, event_program(open->event));

	arrput(open->attachments, NO_ATTACHMENT);
	return tracepoint_attach(open->event->name, program_fd, open - events->all,
				 open->attachments);
}

static void detach(struct open_event *open)
{
	array_for_each(attachment, open->attachments)
		attachment_deinit(attachment);
	arrfree(open->attachments);
}

static int open_events(struct cpu_events *events)
{
	int error = events->options.cpus ? check_chosen_cpus(events->options.cpus) : 0;

	for_each_event(open, events) {
		open->event = &events->options.events[open - events->all];
		if (error)
			return error;
		if (event_is_traced(open->event))
			error = attach_traced(events, open);
		/* First, so that no CPU comes online unseen in between. */
		else if (events->uevents < 0)
			events->uevents = open_uevents();
	}
	events->suspended_ns = suspended_ns();
	return error ?: open_online_cpus(events);
}

int cpu_events_create(const struct cpu_events_options *options, struct sampler *sampler,
		      struct cpu_events **result)
{
	struct cpu_events *events = xcalloc(1, sizeof(*events));

	*events = (struct cpu_events){ *options, sampler, .uevents = -1 };

	int error = open_events(events);

	if (error)
		cpu_events_destroy(events);
	else
		*result = events;
	return error;
}

void cpu_events_destroy(struct cpu_events *events)
{
	if (!events)
		return;
	for_each_event(open, events)
		detach(open);
	close_indirect(&events->uevents);
	free(events);
}

static void enable(struct open_event *open, bool enabled)
{
	open->enabled = enabled;
	array_for_each(attachment, open->attachments) {
		if (attachment->event >= 0)
			ioctl(attachment->event,
			      enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
	}
}

void cpu_events_enable(struct cpu_events *events, bool enabled)
{
	for_each_event(open, events) {
		if (!event_is_traced(open->event))
			enable(open, enabled);
	}
}

int cpu_events_switch(struct cpu_events *events, size_t event, bool on)
{
	struct open_event *open = &events->all[event];

	if (!event_is_traced(open->event)) {
		enable(open, on);
		return 0;
	}
	detach(open);
	return on ? attach_traced(events, open) : 0;
}

int cpu_events_poll_fd(const struct cpu_events *events)
{
	return events->uevents;
}

/* The CPU that @message says had @action done to it, or -1. */
static int changed_cpu(const char *message, const char *action)
{
	AUTO_FREE char *start = xasprintf("%s@/devices/system/cpu/cpu", action);
	uint64_t cpu;

	if (strncmp(message, start, strlen(start)) != 0 ||
	    parse_integer(message + strlen(start), 0, CPU_LIMIT - 1, &cpu))
		return -1;
	return cpu;
}

static void follow_uevent(struct cpu_events *events, const char *message)
{
	int gone = changed_cpu(message, "offline"), added = changed_cpu(message, "online");
	int error = 0;

	for_each_event(open, events) {
		if (added >= 0)
			error = reopen(events, open, added) ?: error;
	}
	if (gone >= 0)
		log_info("CPU %d went offline", gone);
	else if (error)
		log_warning("CPU %d came online, but cannot be sampled: %s", added,
			    strerror(-error));
	else if (added >= 0)
		log_info("CPU %d came online", added);
}

void cpu_events_follow_hotplug(struct cpu_events *events)
{
	for (;;) {
		char message[128] = {};

		if (recv(events->uevents, message, sizeof(message) - 1, 0) >= 0)
			follow_uevent(events, message);
		else if (errno == ENOBUFS)
			open_online_cpus(events);
		else
			return;
	}
}

void cpu_events_follow_suspend(struct cpu_events *events)
{
	int64_t before = TAKE_LEAVING(events->suspended_ns, suspended_ns());

	if (events->suspended_ns - before > SHORTEST_SUSPEND_NS)
		open_online_cpus(events);
}
