#include "record/sizing.h"

#include <sys/resource.h>

#include "base/clock.h"
#include "base/containers.h"
#include "base/log.h"
#include "capture/host.h"
#include "capture/nmi.h"

#define MEGABYTE (1UL << 20)
#define DEFAULT_MAX_OVERHEAD 10
#define DEFAULT_DRAIN_INTERVAL_NS (3 * NS_PER_SECOND)
#define DEFAULT_TABLE_BYTES (256 * MEGABYTE)
#define DEFAULT_BACKLOG_BYTES (64 * MEGABYTE)
#define COPY_BYTES_PER_CPU_SECOND (64 * MEGABYTE)
#define TYPICAL_COPY_BYTES (16UL << 10)
#define FEWEST_ENTRIES 4096UL
#define SMALL_ENTRIES 8192UL
#define AMPLE_ENTRIES (1UL << 15)
#define MOST_ENTRIES (1UL << 18)
#define MOST_SOURCES 16384UL
/* What to expect of an event that is not paced by time. */
#define UNPACED_EVENTS_PER_SECOND 10000UL
/* Of those with a stack not seen before. */
#define WAITS_PER_SECOND 4000UL
#define DESCRIPTORS_FOR_OTHER_USES 16

static uint64_t clamp(uint64_t value, uint64_t least, uint64_t most)
{
	return MIN(MAX(value, least), most);
}

static uint64_t rate_on_one_cpu(const struct event *event)
{
	if (event_is_clock(event))
		return NS_PER_SECOND / event->period;
	return event->frequency ? event->frequency : UNPACED_EVENTS_PER_SECOND;
}

static uint64_t samples_per_second(const struct record_options *options)
{
	uint64_t cpus = host_online_cpus(), rate = 0;

	if (options->scope.tids)
		cpus = MIN(cpus, arrlenu(options->scope.tids));
	if (options->scope.cpus)
		cpus = MIN(cpus, cpu_list_count(options->scope.cpus));
	if (options->mode != MODE_EVENT)
		return cpus * WAITS_PER_SECOND;
	for (size_t i = 0; i < options->event_count; i++)
		rate += rate_on_one_cpu(&options->events[i]);
	return cpus * rate;
}

/*
 * The half that is left when a drain is called for lasts half a second if every stack is new, and a
 * second where a sweep must fit too. On a large machine that would take hundreds of megabytes, so
 * there it lasts an eighth of a second. Where drains are rare and it takes little, the first half
 * lasts until the timed one.
 */
static uint32_t map_entries(const struct record_options *options)
{
	uint64_t rate = samples_per_second(options);
	uint64_t wanted = (options->mode == MODE_EVENT ? 2 : 4) * rate;
	uint64_t between_drains = rate * (options->drain_interval_ns / NS_PER_SECOND);

	wanted = MAX(wanted, MIN(2 * between_drains, SMALL_ENTRIES));
	return clamp(MAX(MIN(wanted, AMPLE_ENTRIES), rate / 2), FEWEST_ENTRIES, MOST_ENTRIES);
}

/* Each covers 2 MB. Those at the ends of mappings are used only in part. */
static uint32_t memory_regions(const struct record_options *options)
{
	uint64_t machine = sysconf(_SC_PHYS_PAGES) * getpagesize() / (2 * MEGABYTE);

	return clamp(machine + map_entries(options) / 2, FEWEST_ENTRIES, MOST_ENTRIES);
}

void record_options_settle(struct record_options *options)
{
	const struct event *in_nmi = NULL;

	for (size_t i = 0; i < options->event_count; i++) {
		event_settle_rate(&options->events[i], options->default_frequency);
		if (!in_nmi && event_can_come_in_nmi(&options->events[i]))
			in_nmi = &options->events[i];
	}
	if (in_nmi && host_nmi_faults_panic()) {
		log_warning("user stacks will have only their innermost frame: %s comes in an NMI, "
			    "where reading user memory can panic this KVM guest (CVE-2026-99178)\n"
			    "  -e " DEFAULT_EVENT " is safe. " NMI_FAULT_REMEDY,
			    in_nmi->name);
		options->method = WALK_BY_REGISTERS;
	} else if (kernel_user_reads_freeze(host_kernel_release())) {
		log_warning(
			"stacks will be walked by frame pointers only: reading user memory from BPF can freeze this kernel\n"
			"  Linux 6.1.36, 6.3.10 and later have the fix.");
		options->method = WALK_BY_KERNEL;
	}
	if (!options->max_overhead)
		options->max_overhead = DEFAULT_MAX_OVERHEAD;
	if (options->mode == MODE_MEMORY) {
		options->timeline = false;
		options->memory_regions = options->map_entries ?: memory_regions(options);
	}
	if (!options->map_entries)
		options->map_entries = map_entries(options);
	if (!options->drain_interval_ns)
		options->drain_interval_ns = DEFAULT_DRAIN_INTERVAL_NS;
	if (!options->table_bytes)
		options->table_bytes = DEFAULT_TABLE_BYTES;
	if (!options->backlog_bytes)
		options->backlog_bytes =
			DEFAULT_BACKLOG_BYTES * clamp(host_online_cpus() / 32, 1, 4);
}

/* For a source the opener holds a file and a root, and retired ones may not be closed yet. */
static uint32_t source_capacity(void)
{
	struct rlimit limit;

	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);

	uint64_t spare = limit.rlim_max - MIN(limit.rlim_max, DESCRIPTORS_FOR_OTHER_USES);

	return clamp(spare / 2, 8, clamp(1024 * host_online_cpus(), 4096, MOST_SOURCES));
}

/* Room for what arrives while the recorder waits a tenth of a second for a CPU. */
static uint32_t ring_size(const struct record_options *options)
{
	uint64_t wanted = samples_per_second(options) * TYPICAL_COPY_BYTES / 10;
	uint32_t size = (options->mode == MODE_EVENT && wanted < MEGABYTE ? 2 : 4) * MEGABYTE;

	if (options->method != WALK_BY_TABLES && options->mode == MODE_EVENT)
		return MEGABYTE / 2;
	while (size < MIN(wanted, clamp(4 * host_online_cpus(), 8, 64) * MEGABYTE))
		size *= 2;
	return size;
}

static enum missed_by missed_by(const struct event *event)
{
	/* A clock also fires on the side that is left out. */
	if (event_is_clock(event))
		return event->exclude_user || event->exclude_kernel ? MISSED_BY_NOTHING :
								      MISSED_BY_CLOCK;
	/* The kernel changes the period of such an event between two samples. */
	if (event->type == PERF_TYPE_SOFTWARE && event->frequency)
		return MISSED_BY_NOTHING;
	return MISSED_BY_COUNT;
}

static void describe_events(const struct record_options *options, struct sampler_options *sampler)
{
	for (size_t i = 0; i < options->event_count; i++) {
		const struct event *event = &options->events[i];
		enum event_program program = event_program(event);

		sampler->perf_events |=
			program == PROGRAM_OF_PERF_EVENTS && options->mode != MODE_OFF_CPU;
		sampler->tracepoint |= program == PROGRAM_OF_TRACEPOINTS;
		sampler->probes |= program == PROGRAM_OF_PROBES;
		sampler->branches |= event->branch_filter != 0;
		sampler->events[sampler->event_count++] = (struct event_settings){
			.counted_period = event_counted_period(event),
			.interval_ns = event_interval_ns(event),
			.missed_by = missed_by(event),
			.is_clock = event_is_clock(event),
			.is_at_entry = event->probe == PROBE_FUNCTION,
			.has_branches = event->branch_filter != 0,
		};
	}
}

struct sampler_options record_sampler_options(const struct record_options *options,
					      enum scope_kind scope)
{
	struct sampler_options sampler = {
		.scope = scope,
		.method = options->method,
		.sample_idle = options->sample_idle,
		.cpus = options->scope.cpus,
		.waits = mode_has_waits(options->mode),
		.first_waits = mode_has_waits(options->mode) && !options->scope.command_pid,
		.timeline = options->timeline,
		.processes = options->timeline || options->arguments,
		.arguments = options->arguments,
		.lists_processes = !options->scope.command_pid,
		.finds_runtimes =
			!options->scope.command_pid || options->command_runtimes.are_mapped,
		.runtimes = options->command_runtimes.named,
		.min_block_ns = options->min_block_ns,
		.min_waker_ns = options->min_waker_ns,
		.max_overhead = options->max_overhead,
		.capacity = options->map_entries,
		.source_capacity = source_capacity(),
		.memory_capacity = options->memory_regions,
		.ring_size = ring_size(options),
	};

	describe_events(options, &sampler);
	/* The two kinds of fault share a budget. */
	if (options->mode == MODE_MEMORY)
		sampler.event_count = 1;
	return sampler;
}

uint64_t record_copy_rate(void)
{
	return COPY_BYTES_PER_CPU_SECOND * MIN(host_online_cpus(), 16);
}

/* The first tables take about half a second. A command has nothing to sample beforehand. */
bool record_needs_warm_up(const struct record_options *options)
{
	uint64_t demand = samples_per_second(options) * TYPICAL_COPY_BYTES;

	if (options->method != WALK_BY_TABLES || options->mode != MODE_EVENT ||
	    options->scope.command_pid)
		return false;
	for (size_t i = 0; i < options->event_count; i++) {
		if (event_is_traced(&options->events[i]) ||
		    !(event_is_clock(&options->events[i]) || options->events[i].frequency))
			return false;
	}
	return demand > record_copy_rate() || demand / 2 > options->backlog_bytes;
}
