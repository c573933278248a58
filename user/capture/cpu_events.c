#include "capture/cpu_events.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>

#include "base/clock.h"
#include "base/containers.h"
#include "base/log.h"
#include "capture/cgroup_clock.h"
#include "capture/host.h"
#include "capture/hotplug.h"
#include "capture/probe.h"
#include "capture/tracepoint.h"

#define SHORTEST_SUSPEND_NS (100 * (int64_t)NS_PER_MILLISECOND)
#define CLOCK_REVIEW_NS (500 * NS_PER_MILLISECOND)

struct open_event {
	const struct event *event;
	bool enabled;
	/* An stb_ds array, by CPU unless the event is traced. */
	struct attachment *attachments;
};

struct cpu_events {
	struct cpu_events_options options;
	struct sampler *sampler;
	bool uprobes_are_narrow;
	int uevents;
	int64_t suspended_ns;
	struct open_event all[MAX_EVENTS];
	/* An stb_ds array by CPU, of those that can stand in for the first event. */
	struct cgroup_clock *cgroup_clocks;
	int cgroup_fd;
	uint64_t next_review_ns;
};

#define for_each_event(open, events)                  \
	for (struct open_event *open = (events)->all; \
	     open < (events)->all + (events)->options.count; open++)

static int enable_on_cpu(struct cpu_events *events, struct open_event *open, int cpu, bool enabled)
{
	const struct cgroup_clock *clock =
		cpu < arrlen(events->cgroup_clocks) ? &events->cgroup_clocks[cpu] : NULL;
	int fd = clock && cgroup_clock_is_in_use(clock) ? clock->timer.event :
							  open->attachments[cpu].event;

	if (fd >= 0 && ioctl(fd, enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0))
		return -errno;
	return 0;
}

static void use_cgroup_clock(struct cpu_events *events, int cpu, bool in_use)
{
	if (in_use == cgroup_clock_is_in_use(&events->cgroup_clocks[cpu]))
		return;
	enable_on_cpu(events, events->all, cpu, false);
	cgroup_clock_set_in_use(&events->cgroup_clocks[cpu], in_use);
	enable_on_cpu(events, events->all, cpu, events->all->enabled);
	log_debug("CPU %d has the clock of %s", cpu, in_use ? "the cgroup" : "all tasks");
}

/* Where it cannot be opened, as with the perf_event controller in cgroup v1, the other serves. */
static void reopen_cgroup_clock(struct cpu_events *events, int cpu)
{
	while (arrlen(events->cgroup_clocks) <= cpu)
		arrput(events->cgroup_clocks, (struct cgroup_clock){});
	use_cgroup_clock(events, cpu, false);
	cgroup_clock_deinit(&events->cgroup_clocks[cpu]);
	if (events->cgroup_fd < 0 || events->all->attachments[cpu].event < 0)
		return;

	int error = cgroup_clock_init(&events->cgroup_clocks[cpu], events->all->event,
				      events->cgroup_fd, cpu, events->sampler);

	if (error)
		log_debug("CPU %d has no clock of the cgroup: %s", cpu, strerror(-error));
	else
		use_cgroup_clock(events, cpu, true);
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
	if (events->cgroup_fd >= 0)
		reopen_cgroup_clock(events, cpu);
	return open->enabled ? enable_on_cpu(events, open, cpu, true) : 0;
}

static bool means_unsupported(int error)
{
	return error == ENOENT || error == EOPNOTSUPP || error == EINVAL;
}

static int explain_failure(const struct event *event, int error)
{
	if (!means_unsupported(error))
		return host_explain_refusal("open perf events", error);
	if (event->branch_filter)
		return log_failure(
			error,
			"this machine cannot record those branches with %s\n"
			"  That takes a CPU with branch records (LBR or BRBE), which a VM seldom has. "
			"`report -b` can count calls from stacks.",
			event->name);

	AUTO_FREE char *available = event_list_available();

	return log_failure(error,
			   "this machine cannot sample %s (%s)\n"
			   "  Use -e " DEFAULT_EVENT ", the default. It has: %s.",
			   event->name,
			   event->type >= PERF_TYPE_MAX || strstr(available, "cycles") ?
				   "no PMU of these CPUs takes samples of it" :
				   "a VM often has no hardware counters",
			   available);
}

/* A hybrid CPU has kinds of cores, each with a PMU and events of its own. */
static int open_on_cpus(struct cpu_events *events, struct open_event *open,
			const struct cpu_list *online)
{
	struct cpu_list lacking = {};
	bool is_open = false;
	int refusal = 0;

	for (int cpu = 0; cpu < CPU_LIMIT; cpu++) {
		int error = online->has[cpu] ? -reopen(events, open, cpu) : 0;

		if (error && !(event_is_hardware(open->event) && means_unsupported(error)))
			return explain_failure(open->event, error);
		lacking.has[cpu] = error;
		refusal = error ?: refusal;
	}
	if (!refusal)
		return 0;
	array_for_each(attachment, open->attachments)
		is_open |= attachment->event >= 0;
	if (!is_open)
		return explain_failure(open->event, refusal);

	AUTO_FREE char *cpus = cpu_list_format(&lacking);

	log_warning("%s is not sampled on CPU%s %s, whose kind of core lacks it\n"
		    "  What runs there is left out. `taskset` keeps a program on the others.",
		    open->event->name, cpu_list_count(&lacking) > 1 ? "s" : "", cpus);
	return 0;
}

static int open_online_cpus(struct cpu_events *events)
{
	struct cpu_list online;
	int error = hotplug_read_online(&online);

	for_each_event(open, events)
		error = error ?: open_on_cpus(events, open, &online);
	return error;
}

/* How long the machine has slept since it booted. */
static int64_t suspended_ns(void)
{
	return clock_read_ns(CLOCK_BOOTTIME) - monotonic_ns();
}

static int attach_traced(struct cpu_events *events, struct open_event *open)
{
	int program_fd = sampler_program_fd(events->sampler, event_program(open->event));
	size_t number = open - events->all;
	int error = 0;

	if (!open->event->probe) {
		arrput(open->attachments, NO_ATTACHMENT);
		return tracepoint_attach(open->event->name, program_fd, number, open->attachments);
	}
	if (!events->uprobes_are_narrow || !event_is_uprobe(open->event))
		return probe_attach(open->event, number, 0, program_fd, &open->attachments);
	array_for_each(task, events->options.tasks)
		error = error ?:
				probe_attach(open->event, number, *task, program_fd,
					     &open->attachments);
	return error;
}

static void detach(struct attachment **attachments)
{
	array_for_each(attachment, *attachments)
		attachment_deinit(attachment);
	arrfree(*attachments);
}

int cpu_events_attach_traced(struct cpu_events *events)
{
	size_t sites = 0;
	int error = 0;

	for_each_event(open, events)
		sites += open->event->file ? open->event->file->finding.site_count : 0;
	sites *= arrlenu(events->options.tasks);
	events->uprobes_are_narrow = sites && sites <= MOST_PROBE_SITES;
	sampler_use_narrow_uprobes(events->sampler, events->uprobes_are_narrow);
	for_each_event(open, events) {
		if (!error && event_is_traced(open->event))
			error = attach_traced(events, open);
	}
	return error;
}

/* A child cannot inherit a uprobe. The wide ones go in first, so that the parents miss no hit. */
void cpu_events_follow_forks(struct cpu_events *events)
{
	struct attachment *narrow[MAX_EVENTS] = {};

	if (!events->uprobes_are_narrow || !sampler_scope_has_grown(events->sampler))
		return;
	events->uprobes_are_narrow = false;
	for_each_event(open, events) {
		if (event_is_uprobe(open->event) && open->attachments) {
			narrow[open - events->all] = TAKE(open->attachments);
			attach_traced(events, open);
		}
	}
	sampler_use_narrow_uprobes(events->sampler, false);
	log_warning(
		"a probed process has started another, whose first calls may be missing\n"
		"  The probes now trap in every process that runs those files. -t keeps them narrow.");
	for (size_t i = 0; i < MAX_EVENTS; i++)
		detach(&narrow[i]);
}

/* Takes over @cgroup_fd. With -1, every CPU goes back to the clock of all tasks. */
static void replace_cgroup(struct cpu_events *events, int cgroup_fd)
{
	close_indirect(&events->cgroup_fd);
	events->cgroup_fd = cgroup_fd;
	for (int cpu = 0; cpu < arrlen(events->all->attachments); cpu++)
		reopen_cgroup_clock(events, cpu);
}

void cpu_events_narrow_clock(struct cpu_events *events, int cgroup_fd)
{
	bool misses_scope = cgroup_clocks_miss_scope(events->sampler);

	replace_cgroup(events, misses_scope ? -1 : fcntl(cgroup_fd, F_DUPFD_CLOEXEC, 0));
}

void cpu_events_review_clocks(struct cpu_events *events)
{
	uint64_t now = monotonic_ns();

	if (events->cgroup_fd < 0 ||
	    (!cgroup_clocks_need_review(events->sampler) && now < events->next_review_ns))
		return;
	events->next_review_ns = now + CLOCK_REVIEW_NS;

	bool misses_scope = cgroup_clocks_miss_scope(events->sampler);

	for (int cpu = 0; cpu < arrlen(events->cgroup_clocks); cpu++)
		use_cgroup_clock(events, cpu,
				 !misses_scope &&
					 cgroup_clock_review(&events->cgroup_clocks[cpu], now));
	if (!misses_scope)
		return;
	log_info("a sampled process has changed its cgroup, and may lack samples of that moment");
	replace_cgroup(events, -1);
}

/* Nothing announces that a storm of switches is over. */
uint64_t cpu_events_next_review_ns(const struct cpu_events *events)
{
	array_for_each(clock, events->cgroup_clocks) {
		if (events->cgroup_fd >= 0 && clock->budget && !cgroup_clock_is_in_use(clock))
			return events->next_review_ns;
	}
	return UINT64_MAX;
}

static int open_events(struct cpu_events *events)
{
	bool has_untraced = false;

	for_each_event(open, events) {
		open->event = &events->options.events[open - events->all];
		has_untraced |= !event_is_traced(open->event);
	}

	int error = events->options.cpus ? hotplug_check_chosen(events->options.cpus) : 0;

	if (error || !has_untraced)
		return error;
	/* First, so that no CPU comes online unseen in between. */
	events->uevents = hotplug_open();
	events->suspended_ns = suspended_ns();
	return open_online_cpus(events);
}

int cpu_events_create(const struct cpu_events_options *options, struct sampler *sampler,
		      struct cpu_events **result)
{
	struct cpu_events *events = xcalloc(1, sizeof(*events));

	*events = (struct cpu_events){ *options, sampler, .uevents = -1, .cgroup_fd = -1 };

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
	array_for_each(clock, events->cgroup_clocks)
		cgroup_clock_deinit(clock);
	arrfree(events->cgroup_clocks);
	close_indirect(&events->cgroup_fd);
	for_each_event(open, events)
		detach(&open->attachments);
	close_indirect(&events->uevents);
	free(events);
}

static void enable(struct cpu_events *events, struct open_event *open, bool enabled)
{
	open->enabled = enabled;
	for (int cpu = 0; cpu < arrlen(open->attachments); cpu++)
		enable_on_cpu(events, open, cpu, enabled);
}

void cpu_events_enable(struct cpu_events *events, bool enabled)
{
	for_each_event(open, events) {
		if (!event_is_traced(open->event))
			enable(events, open, enabled);
	}
}

int cpu_events_switch(struct cpu_events *events, size_t event, bool on)
{
	struct open_event *open = &events->all[event];

	if (!event_is_traced(open->event)) {
		enable(events, open, on);
		return 0;
	}
	detach(&open->attachments);
	return on ? attach_traced(events, open) : 0;
}

int cpu_events_poll_fd(const struct cpu_events *events)
{
	return events->uevents;
}

static void follow_news(struct cpu_events *events, struct hotplug_news news)
{
	int error = 0;

	for_each_event(open, events) {
		if (news.online >= 0)
			error = reopen(events, open, news.online) ?: error;
	}
	if (news.offline >= 0)
		log_info("CPU %d went offline", news.offline);
	else if (error)
		log_warning("CPU %d came online, but cannot be sampled: %s", news.online,
			    strerror(-error));
	else if (news.online >= 0)
		log_info("CPU %d came online", news.online);
}

void cpu_events_follow_hotplug(struct cpu_events *events)
{
	for (;;) {
		struct hotplug_news news;
		int error = hotplug_receive(events->uevents, &news);

		if (!error)
			follow_news(events, news);
		else if (error == -ENOBUFS)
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
