/* Sizes, loads and attaches the BPF program. */
#include <bpf/bpf.h>
#include <errno.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>

#include "base/clock.h"
#include "base/containers.h"
#include "base/log.h"
#include "capture/host.h"
#include "capture/sampler_state.h"

#define FEWEST_WAITS 32768
#define TIMES_PER_COUNT 2
/* Room for 4,600 records, or for 500 with arguments. */
#define PROCESS_RING_BYTES (256 << 10)
#define ARGUMENTS_RING_BYTES (2 << 20)

static int print_libbpf(UNUSED enum libbpf_print_level level, const char *format, va_list arguments)
{
	if (level == LIBBPF_DEBUG || !log_enabled(LOG_LEVEL_DEBUG))
		return 0;
	return vfprintf(stderr, format, arguments);
}

static uint64_t jiffy_ns(void)
{
	struct timespec resolution;

	clock_getres(CLOCK_MONOTONIC_COARSE, &resolution);
	return resolution.tv_nsec;
}

static void configure(struct sampler *sampler, const struct sampler_options *options)
{
	struct settings *settings = &sampler->settings;
	typeof(sampler->bpf->maps) *maps = &sampler->bpf->maps;

	*settings = (struct settings){
		.scope = options->scope,
		.method = options->method,
		.capacity = options->capacity,
		.index_slots = 1,
		.source_capacity = options->source_capacity,
		.ring_size = options->ring_size,
		.sample_idle = options->sample_idle,
		.waits = options->waits,
		.first_waits = options->first_waits,
		.processes = options->processes,
		.arguments = options->arguments,
		.runtimes = options->runtimes,
		.min_block_ns = options->min_block_ns,
		.min_waker_ns = options->min_waker_ns,
		.has_cgroup_clock = options->cgroup_clock,
		.has_probes = options->probes,
		.has_branches = options->branches,
		.event_count = options->event_count,
		.event_mask = options->event_count > 1 ? MAX_EVENTS - 1 : 0,
		.jiffy_ns = jiffy_ns(),
		.budget_share = options->max_overhead / 100 * (1 << BUDGET_SHARE_SHIFT) /
				options->event_count,
		.page_size = getpagesize(),
		.has_prev_state = options->waits && host_passes_prev_state(),
	};
	memcpy(settings->events, options->events, sizeof(settings->events));
	lanes_configure(sampler, options);
	while (settings->index_slots < 2 * settings->capacity)
		settings->index_slots *= 2;
	/* A drain is due at half, by when every lane may have begun a block. */
	if (options->timeline)
		settings->time_blocks = TIMES_PER_COUNT * settings->capacity / TIME_BLOCK_ENTRIES +
					2 * bpf_map__max_entries(maps->scratches);
	memory_tables_configure(sampler, options->memory_capacity);
	sampler->bpf->rodata->settings = *settings;

	bpf_map__set_max_entries(maps->budgets, sampler->budget_count);
	bpf_map__set_max_entries(maps->branch_records, options->branches ? sampler->cpu_count : 1);
	bpf_map__set_max_entries(maps->chunks, GENERATIONS * settings->capacity);
	bpf_map__set_max_entries(maps->counts, GENERATIONS * settings->capacity);
	bpf_map__set_max_entries(maps->chunk_index, GENERATIONS * settings->index_slots);
	bpf_map__set_max_entries(maps->count_index, GENERATIONS * settings->index_slots);
	bpf_map__set_max_entries(maps->time_log,
				 MAX(GENERATIONS * settings->time_blocks * TIME_BLOCK_ENTRIES, 1));
	bpf_map__set_max_entries(maps->scope_bits,
				 scope_marks_tasks(settings->scope) ? PID_LIMIT / 64 : 1);
	/* Every lane can pass the test for room at the same moment. */
	bpf_map__set_max_entries(maps->sources, settings->source_capacity + sampler->lane_count);
	bpf_map__set_max_entries(maps->unwind_tables, settings->method == WALK_BY_TABLES ?
							      settings->source_capacity :
							      1);
	bpf_map__set_max_entries(maps->foreign_spans,
				 options->first_waits ? 1 << FOREIGN_SPAN_BITS : 1);
	bpf_map__set_autocreate(maps->foreign_stores, options->first_waits);
	bpf_map__set_max_entries(maps->ring, settings->ring_size);
	bpf_map__set_max_entries(maps->process_ring, options->arguments ? ARGUMENTS_RING_BYTES :
						     options->processes ? PROCESS_RING_BYTES :
									  getpagesize());
	bpf_map__set_max_entries(maps->waits,
				 options->waits ? MAX(FEWEST_WAITS, settings->capacity) : 1);
	bpf_map__set_max_entries(maps->timeouts,
				 options->min_waker_ns ? bpf_map__max_entries(maps->waits) : 1);
}

static void exclude_cpus(struct sampler *sampler, const struct cpu_list *cpus)
{
	for (size_t lane = 0; cpus && lane < sampler->cpu_count; lane++)
		sampler->lanes[lane].excluded = !cpus->has[lane];
}

static size_t array_size(const struct bpf_map *map)
{
	return (size_t)bpf_map__max_entries(map) * bpf_map__value_size(map);
}

static void *map_array(const struct bpf_map *map)
{
	void *memory = mmap(NULL, array_size(map), PROT_READ | PROT_WRITE, MAP_SHARED,
			    bpf_map__fd(map), 0);

	if (memory == MAP_FAILED)
		out_of_memory();
	return memory;
}

static void map_arrays(struct sampler *sampler)
{
	typeof(sampler->bpf->maps) *maps = &sampler->bpf->maps;

	sampler->control = &sampler->bpf->bss->control;
	sampler->lanes = map_array(maps->lanes);
	sampler->budgets = map_array(maps->budgets);
	sampler->chunks = map_array(maps->chunks);
	sampler->chunk_index = map_array(maps->chunk_index);
	sampler->counts = map_array(maps->counts);
	sampler->count_index = map_array(maps->count_index);
	sampler->time_log = map_array(maps->time_log);
	sampler->scope_bits = map_array(maps->scope_bits);
}

static void unmap_arrays(struct sampler *sampler)
{
	typeof(sampler->bpf->maps) *maps = &sampler->bpf->maps;

	munmap(sampler->lanes, array_size(maps->lanes));
	munmap(sampler->budgets, array_size(maps->budgets));
	munmap(sampler->chunks, array_size(maps->chunks));
	munmap(sampler->chunk_index, array_size(maps->chunk_index));
	munmap(sampler->counts, array_size(maps->counts));
	munmap(sampler->count_index, array_size(maps->count_index));
	munmap(sampler->time_log, array_size(maps->time_log));
	munmap(sampler->scope_bits, array_size(maps->scope_bits));
}

static int calibrate(struct sampler *sampler)
{
	/* The program and the C library lie far apart in the tree. */
	const __u64 code[] = { (uintptr_t)calibrate, (uintptr_t)getpid };

	for (size_t i = 0; i < ARRAY_SIZE(code); i++) {
		int found = program_run(sampler->bpf->progs.calibrate, code[i]);

		if (found < 0)
			return host_explain_refusal("run the BPF program", -found);
		if (!found)
			return log_failure(
				ENOTSUP,
				"this kernel keeps memory mappings in a form that this release cannot read\n"
				"  Look for a newer stacktally.");
	}
	return 0;
}

static int load(struct sampler *sampler, const struct sampler_options *options)
{
	int error = object_write_kernel_types(sampler) ?: sampler_bpf__load(sampler->bpf);

	if (error)
		return host_explain_refusal("load the BPF program", -error);
	/* libbpf has freed megabytes. */
	malloc_trim(0);
	map_arrays(sampler);
	exclude_cpus(sampler, options->cpus);
	for (size_t i = 0; i < sampler->budget_count; i++)
		sampler->budgets[i].event = i % options->event_count;
	error = calibrate(sampler);
	if (error)
		return error;
	sampler->ring = ring_buffer__new(bpf_map__fd(sampler->bpf->maps.ring), sampler_read_record,
					 sampler, NULL);
	if (!sampler->ring ||
	    ring_buffer__add(sampler->ring, bpf_map__fd(sampler->bpf->maps.process_ring),
			     sampler_read_process_record, sampler) ||
	    programs_attach(sampler->bpf))
		return host_explain_refusal("attach the BPF program", errno);
	return memory_tables_attach(sampler);
}

int sampler_create(const struct sampler_options *options, const struct sampler_listener *listener,
		   struct sampler **result)
{
	libbpf_set_print(print_libbpf);

	int cpus = libbpf_num_possible_cpus();

	if (cpus < 0)
		return host_explain_refusal("count the CPUs in /sys", -cpus);

	struct sampler *sampler = xcalloc(1, sizeof(*sampler));

	sampler->listener = *listener;
	sampler->cpu_count = cpus;
	sampler->budget_count = (size_t)cpus * options->event_count;
	sampler->seen_runs_ns = xcalloc(sampler->budget_count, sizeof(uint64_t));
	sampler->options = *options;
	sampler->kernel_types = memfd_create("kernel types", MFD_CLOEXEC);
	sampler->walkers = sampler->bpf = object_open(sampler, options->runtimes);
	pthread_mutex_init(&sampler->walkers_lock, NULL);
	configure(sampler, options);
	programs_choose(sampler->bpf, options);

	int error = load(sampler, options);

	if (error)
		sampler_destroy(sampler);
	else
		*result = sampler;
	return error;
}

void sampler_destroy(struct sampler *sampler)
{
	if (!sampler)
		return;
	memory_tables_detach(sampler);
	ring_buffer__free(sampler->ring);
	if (sampler->control)
		unmap_arrays(sampler);
	if (sampler->walkers != sampler->bpf)
		sampler_bpf__destroy(sampler->walkers);
	sampler_bpf__destroy(sampler->bpf);
	for (size_t i = 0; i < sampler->lane_count; i++)
		stack_copy_destroy(sampler->copies[i]);
	close_indirect(&sampler->kernel_types);
	free(sampler->copies);
	free(sampler->seen_runs_ns);
	recent_pages_deinit(&sampler->recent_pages);
	arrfree(sampler->codes);
	process_news_free(sampler->processes);
	free(sampler);
}

uint64_t sampler_own_root(const struct sampler *sampler)
{
	return sampler->control->root;
}

struct source_marks *sampler_source_marks(struct sampler *sampler)
{
	return &sampler->control->marks;
}

void sampler_add_task(struct sampler *sampler, pid_t id)
{
	__atomic_fetch_or(&sampler->scope_bits[id % PID_LIMIT / 64], 1ULL << (id % 64),
			  __ATOMIC_RELAXED);
}

void sampler_add_task_at_exec(struct sampler *sampler, pid_t pid)
{
	sampler->control->launched_pid = pid;
}

int sampler_set_cgroup(struct sampler *sampler, int cgroup_fd)
{
	struct stat status;

	if (fstat(cgroup_fd, &status) ||
	    bpf_map_update_elem(bpf_map__fd(sampler->bpf->maps.scope_cgroup), &(__u32){ 0 },
				&cgroup_fd, BPF_ANY))
		return host_explain_refusal("watch the cgroup", errno);
	sampler->control->cgroup_id = status.st_ino;
	return 0;
}

void sampler_use_narrow_uprobes(struct sampler *sampler, bool narrow)
{
	__atomic_store_n(&sampler->control->uprobes_are_narrow, narrow, __ATOMIC_RELAXED);
}

bool sampler_scope_has_grown(const struct sampler *sampler)
{
	return __atomic_load_n(&sampler->control->scope_has_grown, __ATOMIC_RELAXED);
}

void sampler_start(struct sampler *sampler, int64_t epoch_offset_ns)
{
	uint64_t before_ns = monotonic_ns();

	sampler_set_epoch_offset(sampler, epoch_offset_ns);
	program_run(sampler->bpf->progs.start, 0);

	uint64_t after_ns = monotonic_ns(), kernel_ns = sampler->control->start_ns;

	sampler->namespace_offset_ns = MIN(MAX(kernel_ns, before_ns), after_ns) - kernel_ns;
	sampler_set_epoch_offset(sampler, epoch_offset_ns);
}

void sampler_set_epoch_offset(struct sampler *sampler, int64_t epoch_offset_ns)
{
	__atomic_store_n(&sampler->control->epoch_offset_ns,
			 sampler->namespace_offset_ns + epoch_offset_ns, __ATOMIC_RELAXED);
}

void sampler_stop(struct sampler *sampler)
{
	__atomic_store_n(&sampler->control->sampling, false, __ATOMIC_SEQ_CST);
}

void sampler_end_first_waits(struct sampler *sampler)
{
	__atomic_store_n(&sampler->control->listing, false, __ATOMIC_RELAXED);
}

bool sampler_sweep(struct sampler *sampler, enum sweep_kind kind)
{
	return program_run(sampler->bpf->progs.sweep, kind) != 0;
}

void sampler_allow_copies(struct sampler *sampler, uint64_t total_cost)
{
	__atomic_store_n(&sampler->control->copy_allowance, total_cost, __ATOMIC_RELAXED);
}

void sampler_retire_source(struct sampler *sampler, uint64_t key, uint32_t id)
{
	int map = bpf_map__fd(sampler->bpf->maps.sources);
	struct known_source current;

	/* The key may be another id's, where a source was announced twice. */
	if (!bpf_map_lookup_elem(map, &key, &current) && current.id == id)
		bpf_map_delete_elem(map, &key);
	__atomic_fetch_add(&sampler->control->sources_retired, 1, __ATOMIC_RELAXED);
}
