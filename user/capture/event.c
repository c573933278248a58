#include "capture/event.h"

#include <errno.h>
#include <inttypes.h>
#include <sched.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "capture/host.h"
#include "capture/interrupt_cost.h"

/* The kernel's timer fires no sooner, whatever the period says. */
#define SHORTEST_CLOCK_PERIOD_NS 10000
/* No machine is troubled by this, so it is not worth the time to measure. */
#define HARMLESS_HZ 2000
/* The budget comes on top of it. */
#define MOST_INTERRUPT_PERCENT 25

#define SOFTWARE(config) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##config
#define HARDWARE(config) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##config
#define CACHE(cache, operation, result)                                       \
	PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_##cache |                     \
				    PERF_COUNT_HW_CACHE_OP_##operation << 8 | \
				    PERF_COUNT_HW_CACHE_RESULT_##result << 16

static const struct known_event {
	const char *name;
	uint32_t type;
	uint64_t config;
	const char *alias;
} known_events[] = {
	/* For all tasks on a CPU, the task clock is the CPU clock. */
	{ "cpu-clock", SOFTWARE(CPU_CLOCK), "task-clock" },
	{ "page-faults", SOFTWARE(PAGE_FAULTS), "faults" },
	{ "minor-faults", SOFTWARE(PAGE_FAULTS_MIN) },
	{ "major-faults", SOFTWARE(PAGE_FAULTS_MAJ) },
	{ "context-switches", SOFTWARE(CONTEXT_SWITCHES), "cs" },
	{ "cpu-migrations", SOFTWARE(CPU_MIGRATIONS), "migrations" },
	{ "cgroup-switches", SOFTWARE(CGROUP_SWITCHES) },
	{ "alignment-faults", SOFTWARE(ALIGNMENT_FAULTS) },
	{ "emulation-faults", SOFTWARE(EMULATION_FAULTS) },
	{ "cycles", HARDWARE(CPU_CYCLES), "cpu-cycles" },
	{ "instructions", HARDWARE(INSTRUCTIONS) },
	{ "cache-references", HARDWARE(CACHE_REFERENCES) },
	{ "cache-misses", HARDWARE(CACHE_MISSES) },
	/* Not under perf's other name, since "branches" is the sample type of taken branches. */
	{ "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS), "branches" },
	{ "branch-misses", HARDWARE(BRANCH_MISSES) },
	{ "bus-cycles", HARDWARE(BUS_CYCLES) },
	{ "ref-cycles", HARDWARE(REF_CPU_CYCLES) },
	{ "stalled-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND), "idle-cycles-frontend" },
	{ "stalled-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND), "idle-cycles-backend" },
	{ "L1-dcache-loads", CACHE(L1D, READ, ACCESS) },
	{ "L1-dcache-load-misses", CACHE(L1D, READ, MISS) },
	{ "L1-dcache-stores", CACHE(L1D, WRITE, ACCESS) },
	{ "L1-icache-load-misses", CACHE(L1I, READ, MISS) },
	{ "LLC-loads", CACHE(LL, READ, ACCESS) },
	{ "LLC-load-misses", CACHE(LL, READ, MISS) },
	{ "LLC-stores", CACHE(LL, WRITE, ACCESS) },
	{ "LLC-store-misses", CACHE(LL, WRITE, MISS) },
	{ "dTLB-loads", CACHE(DTLB, READ, ACCESS) },
	{ "dTLB-load-misses", CACHE(DTLB, READ, MISS) },
	{ "dTLB-store-misses", CACHE(DTLB, WRITE, MISS) },
	{ "iTLB-loads", CACHE(ITLB, READ, ACCESS) },
	{ "iTLB-load-misses", CACHE(ITLB, READ, MISS) },
};

static const struct known_event *find_known(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(known_events); i++) {
		const struct known_event *known = &known_events[i];

		if (!strcasecmp(name, known->name) ||
		    (known->alias && !strcasecmp(name, known->alias)))
			return known;
	}
	return NULL;
}

static bool is_tracepoint_name(const char *word)
{
	return *word &&
	       !word[strspn(word,
			    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-")];
}

int event_parse(const char *name, struct event *event)
{
	AUTO_FREE char *copy = xstrdup(name);
	char *modes = copy;
	const struct known_event *known = find_known(strsep(&modes, ":"));

	if (!known && modes && is_tracepoint_name(copy) && is_tracepoint_name(modes) &&
	    modes[strspn(modes, "uk")]) {
		*event = (struct event){ name, PERF_TYPE_TRACEPOINT, .frequency = event->frequency,
					 .period = event->period };
		return 0;
	}
	if (!known || (modes && (!*modes || modes[strspn(modes, "uk")])))
		return -EINVAL;
	event->name = known->name;
	event->type = known->type;
	event->config = known->config;
	event->exclude_user = modes && !strchr(modes, 'u');
	event->exclude_kernel = modes && !strchr(modes, 'k');
	return 0;
}

size_t event_name_length(const char *list)
{
	return strcspn(list, ",");
}

const char *event_modes(const struct event *event)
{
	return event->exclude_kernel ? ":u" : event->exclude_user ? ":k" : "";
}

enum event_program event_program(const struct event *event)
{
	return event->type == PERF_TYPE_TRACEPOINT ? PROGRAM_OF_TRACEPOINTS :
						     PROGRAM_OF_PERF_EVENTS;
}

bool event_is_clock(const struct event *event)
{
	return event->type == PERF_TYPE_SOFTWARE && event->config == PERF_COUNT_SW_CPU_CLOCK;
}

bool event_comes_one_by_one(const struct event *event)
{
	return event_is_traced(event) ||
	       (event->type == PERF_TYPE_SOFTWARE && !event_is_clock(event));
}

uint64_t event_counted_period(const struct event *event)
{
	return event_comes_one_by_one(event) ? event->period : 0;
}

uint64_t event_interval_ns(const struct event *event)
{
	if (event->frequency)
		return NS_PER_SECOND / event->frequency;
	return event_is_clock(event) ? event->period : 0;
}

/* The highest rate up to @wanted at which @event may interrupt a CPU. Says why it is lower. */
static uint64_t bearable_rate(const struct event *event, uint64_t wanted)
{
	uint64_t limit = host_sysctl("perf_event_max_sample_rate", 100000);

	if (event_is_clock(event))
		limit = MIN(limit, NS_PER_SECOND / SHORTEST_CLOCK_PERIOD_NS);

	uint64_t rate = MIN(wanted, limit);
	uint64_t cost =
		rate > HARMLESS_HZ && !event_comes_one_by_one(event) ? interrupt_cost_ns() : 0;
	uint64_t allowance = NS_PER_SECOND / 100 * MOST_INTERRUPT_PERCENT;

	if (rate * cost > allowance) {
		rate = MAX(allowance / cost, 1);
		log_warning("sampling at %" PRIu64 " Hz, not %" PRIu64
			    ": an interrupt takes %.1f µs here, so that is %d%% of each CPU",
			    rate, wanted, (double)cost / NS_PER_MICROSECOND,
			    MOST_INTERRUPT_PERCENT);
	} else if (rate < wanted) {
		log_warning("sampling at %" PRIu64 " Hz, not %" PRIu64
			    ": that is the most that kernel.perf_event_max_sample_rate allows",
			    rate, wanted);
	}
	return rate;
}

void event_settle_rate(struct event *event, uint64_t default_frequency)
{
	bool is_clock = event_is_clock(event);

	if (!event->frequency && !event->period) {
		/* These are rare enough to take one by one, which makes their totals exact. */
		if (event_comes_one_by_one(event))
			event->period = 1;
		else
			event->frequency = default_frequency;
	}

	uint64_t rate =
		is_clock && event->period ? NS_PER_SECOND / event->period : event->frequency;
	uint64_t limit = bearable_rate(event, rate);

	if (limit < rate) {
		event->frequency = limit;
		event->period = 0;
	}
	if (is_clock && event->frequency) {
		event->period = NS_PER_SECOND / event->frequency;
		event->frequency = 0;
	}
}

int event_open(const struct event *event, int cpu, bool sample_idle)
{
	uint64_t period = event_counted_period(event) ? 1 : event->period;
	struct perf_event_attr attributes = {
		.type = event->type,
		.size = sizeof(attributes),
		.config = event->config,
		.sample_period = event->frequency ? event->frequency : period,
		.freq = event->frequency != 0,
		.disabled = true,
		.exclude_user = event->exclude_user,
		.exclude_kernel = event->exclude_kernel,
		/* Some PMUs refuse this. The BPF program leaves out the idle task in any case. */
		.exclude_idle = event_is_clock(event) && !sample_idle,
	};
	int fd = syscall(SYS_perf_event_open, &attributes, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

char *event_list_available(void)
{
	char *list;
	size_t size;
	FILE *stream = open_memstream(&list, &size);

	if (!stream)
		out_of_memory();
	for (size_t i = 0; i < ARRAY_SIZE(known_events); i++) {
		const struct known_event *known = &known_events[i];
		struct event event = { known->name, known->type, known->config, .period = 1000000 };
		AUTO_CLOSE int fd = known->type == PERF_TYPE_SOFTWARE ?
					    -1 :
					    event_open(&event, sched_getcpu(), false);

		if (known->type == PERF_TYPE_SOFTWARE || fd >= 0)
			fprintf(stream, "%s%s", i ? ", " : "", known->name);
	}
	fclose(stream);
	return list;
}
