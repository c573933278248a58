#include "capture/cpu_events.h"

#include <errno.h>
#include <linux/netlink.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/quantity.h"
#include "capture/host.h"
#include "capture/tracepoint.h"

#define ONLINE_PATH "/sys/devices/system/cpu/online"
#define KERNEL_UEVENT_GROUP 1
#define SHORTEST_SUSPEND_NS (100 * (int64_t)NS_PER_MILLISECOND)

struct cpu_events {
	struct event event;
	const struct cpu_list *cpus;
	bool sample_idle;
	bool enabled;
	int program_fd;
	int uevents;
	int tracepoint;
	int64_t suspended_ns;
	int fds[CPU_LIMIT];
};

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
static int reopen(struct cpu_events *events, int cpu)
{
	if (events->cpus && !events->cpus->has[cpu])
		return 0;
	close_indirect(&events->fds[cpu]);
	events->fds[cpu] = -1;

	AUTO_CLOSE int fd = event_open(&events->event, cpu, events->sample_idle);

	if (fd < 0)
		return fd == -ENODEV ? 0 : fd;
	if (ioctl(fd, PERF_EVENT_IOC_SET_BPF, events->program_fd) ||
	    (events->enabled && ioctl(fd, PERF_EVENT_IOC_ENABLE, 0)))
		return -errno;
	events->fds[cpu] = TAKE_FD(fd);
	return 0;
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

	for (int cpu = 0; cpu < CPU_LIMIT && !error; cpu++) {
		if (online.has[cpu] && (error = reopen(events, cpu)))
			return explain_failure(&events->event, -error);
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

static int open_event(struct cpu_events *events, const struct event *event)
{
	int error = events->cpus ? check_chosen_cpus(events->cpus) : 0;

	if (error)
		return error;
	events->event = *event;
	/* A program on a tracepoint runs on all CPUs, whichever event it is attached through. */
	if (event->type == PERF_TYPE_TRACEPOINT) {
		events->tracepoint = tracepoint_attach(event->name, events->program_fd);
		return MIN(events->tracepoint, 0);
	}
	/* First, so that no CPU comes online unseen in between. */
	events->uevents = open_uevents();
	events->suspended_ns = suspended_ns();
	return open_online_cpus(events);
}

int cpu_events_create(const struct event *event, const struct cpu_list *cpus, bool sample_idle,
		      int program_fd, struct cpu_events **result)
{
	struct cpu_events *events = xcalloc(1, sizeof(*events));

	events->cpus = cpus;
	events->sample_idle = sample_idle;
	events->program_fd = program_fd;
	events->uevents = events->tracepoint = -1;
	memset(events->fds, -1, sizeof(events->fds));

	int error = open_event(events, event);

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
	for (int cpu = 0; cpu < CPU_LIMIT; cpu++)
		close_indirect(&events->fds[cpu]);
	close_indirect(&events->uevents);
	close_indirect(&events->tracepoint);
	free(events);
}

void cpu_events_enable(struct cpu_events *events, bool enabled)
{
	events->enabled = enabled;
	for (int cpu = 0; cpu < CPU_LIMIT; cpu++) {
		if (events->fds[cpu] >= 0)
			ioctl(events->fds[cpu],
			      enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
	}
}

int cpu_events_switch(struct cpu_events *events, bool on)
{
	cpu_events_enable(events, on);
	if (events->event.type != PERF_TYPE_TRACEPOINT)
		return 0;
	close_indirect(&events->tracepoint);
	events->tracepoint = on ? tracepoint_attach(events->event.name, events->program_fd) : -1;
	return on ? MIN(events->tracepoint, 0) : 0;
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
	int error = added < 0 ? 0 : reopen(events, added);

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

	if (events->event.type != PERF_TYPE_TRACEPOINT &&
	    events->suspended_ns - before > SHORTEST_SUSPEND_NS)
		open_online_cpus(events);
}
