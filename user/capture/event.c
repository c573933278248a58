#include "capture/event.h"

#include <errno.h>
#include <inttypes.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "capture/host.h"
#include "capture/interrupt_cost.h"
#include "capture/perf_event.h"

/* The kernel's timer fires no sooner, whatever the period says. */
#define SHORTEST_CLOCK_PERIOD_NS 10000
/* No machine is troubled by this, so it is not worth the time to measure. */
#define HARMLESS_HZ 2000
/* The budget comes on top of it. */
#define MOST_INTERRUPT_PERCENT 25

enum event_program event_program(const struct event *event)
{
	if (event->probe)
		return PROGRAM_OF_PROBES;
	return event->type == PERF_TYPE_TRACEPOINT ? PROGRAM_OF_TRACEPOINTS :
						     PROGRAM_OF_PERF_EVENTS;
}

bool event_is_hardware(const struct event *event)
{
	return !event_is_traced(event) && event->type != PERF_TYPE_SOFTWARE;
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
	uint64_t allowance = NS_PER_SECOND / 100 * MOST_INTERRUPT_PERCENT;
	bool may_harm = rate > HARMLESS_HZ && !event_comes_one_by_one(event);
	uint64_t cost = may_harm ? interrupt_cost_ns(allowance / rate) : 0;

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

static int open_event(const struct event *event, int cpu, uint64_t period, int cgroup_fd,
		      bool sample_idle)
{
	struct perf_event_attr attributes = {
		.type = event->type,
		.config = event->config,
		.config1 = event->config1,
		.config2 = event->config2,
		.sample_type = event->branch_filter ? PERF_SAMPLE_BRANCH_STACK : 0,
		.branch_sample_type = event->branch_filter,
		.sample_period = event->frequency ? event->frequency : period,
		.freq = event->frequency != 0,
		.disabled = true,
		.exclude_user = event->exclude_user,
		.exclude_kernel = event->exclude_kernel,
		/* Some PMUs refuse this. The BPF program leaves out the idle task in any case. */
		.exclude_idle = event_is_clock(event) && !sample_idle,
	};

	return perf_event_open(attributes, cgroup_fd, cpu,
			       cgroup_fd < 0 ? 0 : PERF_FLAG_PID_CGROUP);
}

int event_open(const struct event *event, int cpu, bool sample_idle)
{
	return open_event(event, cpu, event_counted_period(event) ? 1 : event->period, -1,
			  sample_idle);
}

int event_open_with_period(const struct event *event, int cpu, uint64_t period, int cgroup_fd)
{
	return open_event(event, cpu, period, cgroup_fd, false);
}
