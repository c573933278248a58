#include "capture/cgroup_clock.h"

#include <errno.h>
#include <sys/ioctl.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/random.h"
#include "capture/sampler_state.h"

#define SWITCHES_AT_A_TIME 1024
/* Switches that cost about what one timer interrupt does. */
#define SWITCHES_PER_INTERRUPT 8
/* So many a second cost next to nothing, however low the rate is. */
#define HARMLESS_SWITCHES 2000
#define CALM_NS NS_PER_SECOND
/* The timer goes on at this pace for as long as the recorder gets no CPU. */
#define SHORTEST_FIRST_PERIOD_NS (250 * NS_PER_MICROSECOND)

static const struct event cgroup_switches = { .type = PERF_TYPE_SOFTWARE,
					      .config = PERF_COUNT_SW_CGROUP_SWITCHES };

/*
 * The period that is under way at the end has no sample. So the first is shorter by as much on
 * average, or a scope that runs briefly on many CPUs would lose half a sample on each.
 */
static uint64_t draw_first_period(uint64_t period_ns)
{
	if (period_ns < 2 * SHORTEST_FIRST_PERIOD_NS)
		return 0;
	return SHORTEST_FIRST_PERIOD_NS + random_up_to(period_ns - 2 * SHORTEST_FIRST_PERIOD_NS);
}

static uint64_t storm_ns(uint64_t period_ns)
{
	return SWITCHES_AT_A_TIME *
	       MIN(period_ns / SWITCHES_PER_INTERRUPT, NS_PER_SECOND / HARMLESS_SWITCHES);
}

int cgroup_clock_init(struct cgroup_clock *clock, const struct event *event, int cgroup_fd, int cpu,
		      struct sampler *sampler)
{
	uint64_t first_ns = draw_first_period(event->period);

	*clock = (struct cgroup_clock){ NO_ATTACHMENT, NO_ATTACHMENT, &sampler->budgets[cpu],
					event->period, first_ns };
	clock->budget->cgroup_clock =
		(struct cgroup_clock_state){ .due_ns = first_ns,
					     .storm_ns = storm_ns(event->period) };

	int error = attachment_init(
		&clock->timer,
		event_open_with_period(event, cpu, first_ns ?: event->period, cgroup_fd),
		sampler_program_fd(sampler, PROGRAM_OF_PERF_EVENTS), 0);

	if (!error)
		error = attachment_init(
			&clock->switches,
			event_open_with_period(&cgroup_switches, cpu, SWITCHES_AT_A_TIME, -1),
			bpf_program__fd(sampler->bpf->progs.on_cgroup_switches), 0);
	if (!error && ioctl(clock->switches.event, PERF_EVENT_IOC_ENABLE, 0))
		error = -errno;
	if (error)
		cgroup_clock_deinit(clock);
	return error;
}

void cgroup_clock_deinit(struct cgroup_clock *clock)
{
	if (!clock->budget)
		return;
	attachment_deinit(&clock->timer);
	attachment_deinit(&clock->switches);
	cgroup_clock_set_in_use(clock, false);
	*clock = (struct cgroup_clock){};
}

bool cgroup_clock_review(struct cgroup_clock *clock, uint64_t now)
{
	if (!clock->budget)
		return false;

	volatile struct cgroup_clock_state *state = &clock->budget->cgroup_clock;
	uint64_t storms = state->storms;

	/* This also begins a new period, which is why it waits for the end of one. */
	if (clock->first_period_ns && state->has_fired &&
	    !ioctl(clock->timer.event, PERF_EVENT_IOC_PERIOD, &clock->period_ns))
		state->first_period_ns = clock->first_period_ns = 0;
	if (TAKE_LEAVING(clock->storms, storms) != storms)
		clock->avoid_until_ns = now + CALM_NS;
	return now >= clock->avoid_until_ns;
}

bool cgroup_clock_is_in_use(const struct cgroup_clock *clock)
{
	return clock->budget && clock->budget->cgroup_clock.is_in_use;
}

void cgroup_clock_set_in_use(struct cgroup_clock *clock, bool in_use)
{
	clock->budget->cgroup_clock.is_in_use = in_use;
	clock->budget->cgroup_clock.first_period_ns = in_use ? clock->first_period_ns : 0;
	/* The time between the samples of two timers says nothing of skipped ones. */
	clock->budget->last.tid = 0;
}

bool cgroup_clocks_need_review(struct sampler *sampler)
{
	return __atomic_exchange_n(&sampler->control->clocks_need_review, false, __ATOMIC_SEQ_CST);
}

bool cgroup_clocks_miss_scope(const struct sampler *sampler)
{
	return __atomic_load_n(&sampler->control->scope_left_cgroup, __ATOMIC_RELAXED);
}
