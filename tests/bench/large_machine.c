/*
 * Linked into stacktally, this stands in for the BPF program of a machine with 256 busy CPUs and
 * 5,000 processes. All the rest of the recorder is the real one, with the sizes for that machine.
 *
 * Each sample has a new stack of 50 frames in the files that $FILES lists, the first of them most
 * often. As in the kernel, it is counted if those have their tables, and is otherwise copied, while
 * the ring and the allowance have room. The totals go to standard output, as "name value" lines.
 *
 * With $BACKLOG_CPUS, such as "1,2", the drains are held back until the end. They are then
 * symbolized once on each of those numbers of CPUs, and no profile is written.
 */
#include <fcntl.h>
#include <math.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/timerfd.h>

#include "base/clock.h"
#include "base/containers.h"
#include "base/queue.h"
#include "capture/cpu_events.h"
#include "capture/kernel_table.h"
#include "record/symbolizer.h"

#define CPUS 256
#define PROCESSES 5000
#define PROGRAMS 200
#define FILES_PER_PROGRAM 4
#define SITES_PER_FILE 256
#define DEPTH 50
/* The outer frames come from few call paths, and the others are drawn anew. */
#define OUTER_DEPTH 32
#define PATHS_PER_PROGRAM 16
#define LARGEST_FRAME 256
#define COPIED_PAGES 4
/* Above those of the real BPF program. */
#define FIRST_ID 100000
/* These meet most frames, so that later ones seldom wait for the worker. */
#define COUNTS_BEFORE_BACKLOG 100000
#define POLL_NS NS_PER_MILLISECOND

/* The linker's --wrap sends calls of the function here, and offers the real one. */
#define WRAP(type, name, ...)                                   \
	type real_##name(__VA_ARGS__) __asm__("__real_" #name); \
	type fake_##name(__VA_ARGS__) __asm__("__wrap_" #name); \
	type fake_##name(__VA_ARGS__)

struct site {
	uint32_t offset, frame_size;
};

struct file {
	char *path;
	struct file_identity identity;
	uint64_t start;
	struct site sites[SITES_PER_FILE];
	/* Of a function without a caller, or 0. */
	uint32_t entry;
	bool is_announced;
	_Atomic uint64_t installed_ns;
};

struct drawn_sample {
	uint32_t process;
	struct file *files[FILES_PER_PROGRAM];
	/* Innermost first. */
	__u64 frames[DEPTH];
	uint32_t frame_sizes[DEPTH];
};

static struct {
	struct sampler *sampler;
	struct sampler_options options;
	struct sampler_listener listener;
	/* An stb_ds array. The first is the C library. */
	struct file *files;
	struct file *programs[PROGRAMS][FILES_PER_PROGRAM];
	int timer;
	uint64_t epoch_offset_ns;
	uint64_t enabled_ns, next_ns;
	uint64_t random;
	struct drain generation;
	struct recent_pages recent_pages;
	uint64_t allowance, copied_bytes, ring_bytes;
	uint64_t samples, copies, last_copy_ns;
} machine;

static uint64_t draw(uint64_t *state, uint64_t bound)
{
	return (hash_mix(0, ++*state) >> 32) % bound;
}

static bool choose_sites(struct file *file, const struct unwind_table *table)
{
	AUTO_ARRFREE struct site *sites = NULL;

	for (size_t i = 0; i < table->row_count; i++) {
		const struct unwind_rule *rule = &table->rules[table->rows[i].rule];

		if (rule->kind == UNWIND_ENTRY)
			file->entry = table->rows[i].offset;
		if (rule->kind == UNWIND_OFFSET && rule->base == UNWIND_SP && !rule->flags &&
		    rule->offset <= LARGEST_FRAME && rule->offset % CALL_ALIGNMENT == 0 &&
		    -MIN(rule->saved_bp, rule->saved_bx) < rule->offset)
			arrput(sites, ((struct site){ table->rows[i].offset, rule->offset }));
	}
	for (size_t i = 0; sites && i < SITES_PER_FILE; i++)
		file->sites[i] = sites[draw(&machine.random, arrlenu(sites))];
	return arrlen(sites) >= SITES_PER_FILE;
}

static void add_file(const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	CLEANUP(unwind_table_deinit) struct unwind_table table = {};
	struct file file = {};
	struct stat status;

	if (fstat(fd, &status) || unwind_table_build_file(fd, &table) ||
	    !choose_sites(&file, &table))
		return;
	file.path = xstrdup(path);
	file.identity = (struct file_identity){ status.st_ino, status.st_size,
						status.st_mtim.tv_sec, status.st_mtim.tv_nsec };
	file.start = (uintptr_t)mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	arrput(machine.files, file);
}

/* By Zipf's law. */
static struct file *draw_file(void)
{
	double fraction = (double)draw(&machine.random, 1 << 20) / (1 << 20);

	return &machine.files[(size_t)pow(arrlen(machine.files), fraction)];
}

WRAP(int, sampler_create, const struct sampler_options *options,
     const struct sampler_listener *listener, struct sampler **result)
{
	const struct itimerspec period = { { 0, POLL_NS }, { 0, POLL_NS } };
	AUTO_FREE char *paths = xstrdup(getenv("FILES") ?: "");

	for (char *rest = paths; rest;)
		add_file(strsep(&rest, ":"));
	if (arrlen(machine.files) < 2 || !machine.files->entry)
		abort();
	for (size_t i = 0; i < PROGRAMS; i++) {
		for (size_t j = 0; j < FILES_PER_PROGRAM; j++)
			machine.programs[i][j] = j ? draw_file() : machine.files;
	}
	machine.options = *options;
	machine.listener = *listener;
	machine.timer = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
	timerfd_settime(machine.timer, 0, &period, NULL);
	machine.epoch_offset_ns = clock_read_ns(CLOCK_REALTIME) - monotonic_ns();

	int error = real_sampler_create(options, listener, result);

	machine.sampler = *result;
	return error;
}

static uint32_t id_of(const struct file *file)
{
	return FIRST_ID + (file - machine.files);
}

static __u64 frame_at(const struct file *file, uint32_t offset)
{
	return (__u64)FRAME_FILE << FRAME_TAG_SHIFT | (__u64)id_of(file) << 32 | offset;
}

static void announce(struct file *file)
{
	struct source_record record = {
		.key = id_of(file),
		.id = id_of(file),
		.kind = SOURCE_FILE,
		.tid = getpid(),
		.pid = getpid(),
		.root = sampler_own_root(machine.sampler),
		.start = file->start,
		.end = file->start + roundup(file->identity.size, getpagesize()),
		.identity = file->identity,
	};
	AUTO_FREE char *path = xstrdup(file->path);
	char *end = record.names;

	for (char *slash; (slash = strrchr(path, '/')); *slash = '\0')
		end = stpcpy(end, slash + 1) + 1;
	file->is_announced = true;
	machine.listener.on_source(machine.listener.context, &record, end - record.names);
}

static void draw_sample(struct drawn_sample *sample)
{
	sample->process = draw(&machine.random, PROCESSES);

	uint64_t program = sample->process % PROGRAMS;
	uint64_t path = (program * PATHS_PER_PROGRAM + draw(&machine.random, PATHS_PER_PROGRAM))
			<< 32;

	memcpy(sample->files, machine.programs[program], sizeof(sample->files));
	for (size_t i = 0; i < DEPTH - 1; i++) {
		const struct file *file =
			sample->files[(DEPTH - 1 - i) * FILES_PER_PROGRAM / DEPTH];
		uint64_t *state = i < DEPTH - OUTER_DEPTH ? &machine.random : &path;
		struct site site = file->sites[draw(state, SITES_PER_FILE)];

		sample->frames[i] = frame_at(file, site.offset);
		sample->frame_sizes[i] = site.frame_size;
	}
	sample->frames[DEPTH - 1] = frame_at(machine.files, machine.files->entry);
}

static void send(struct stack_copy **copy, const void *record)
{
	if (stack_copy_take_record(copy, &machine.recent_pages, record, 0))
		machine.listener.on_copy(machine.listener.context, *copy);
}

/* A frame's own bits serve as its address. */
static void send_copy(const struct drawn_sample *sample, uint64_t cost)
{
	static struct page_record pages[COPIED_PAGES];
	static struct walk walk = { { RECORD_COPY_BEGIN }, .depth = 1, WALK_COPIED, 1 };
	const uint64_t bottom = (uint64_t)(sample->process + 1) << 24;
	struct stack_copy *copy = NULL;

	walk.copy_id = machine.copies;
	walk.generation = machine.generation.generation;
	walk.frames[0] = sample->frames[0];
	walk.gaps[0] = (struct walk_gap){
		{ sample->frames[0], { [UNWIND_SP] = bottom }, .known = UNWIND_TRACKED }, .depth = 1
	};
	send(&copy, &walk);
	for (size_t i = 0; i < FILES_PER_PROGRAM; i++) {
		__u64 first = frame_at(sample->files[i], 0);

		send(&copy, &(struct range_record){ { RECORD_COPY_RANGE },
						    { first, first + UINT32_MAX, first } });
	}
	for (size_t i = 1, at = 0; i < DEPTH; i++) {
		at += sample->frame_sizes[i - 1];
		pages[(at - 8) / STACK_PAGE_SIZE].words[(at - 8) % STACK_PAGE_SIZE / 8] =
			sample->frames[i] + 1;
	}
	for (size_t i = 0; i < COPIED_PAGES; i++) {
		pages[i].header.type = RECORD_COPY_PAGE;
		pages[i].address = bottom + i * STACK_PAGE_SIZE;
		send(&copy, &pages[i]);
	}
	send(&copy, &(struct copy_end_record){ { RECORD_COPY_END }, cost });
}

static enum walk_ending walk_sample(const struct drawn_sample *sample, uint64_t ns, __u64 *stack)
{
	const uint64_t cost = COPIED_PAGES * sizeof(struct page_record);
	bool has_tables = true;

	for (size_t i = 0; i < FILES_PER_PROGRAM; i++) {
		if (!sample->files[i]->is_announced)
			announce(sample->files[i]);
		has_tables &= sample->files[i]->installed_ns - 1 < ns;
	}
	if (has_tables || machine.copied_bytes >= machine.allowance ||
	    machine.ring_bytes >= machine.options.ring_size / 4 * 3) {
		*stack = stack_set_add(&machine.generation.stacks, sample->frames,
				       has_tables ? DEPTH : 1);
		return has_tables ? WALK_WHOLE : WALK_COPY_REFUSED;
	}
	*stack = ++machine.copies;
	send_copy(sample, cost);
	machine.copied_bytes += cost;
	machine.ring_bytes += cost;
	machine.last_copy_ns = ns;
	return WALK_COPIED;
}

static size_t entries_used(void)
{
	return MAX(arrlenu(machine.generation.counts), arrlenu(machine.generation.stacks.chunks));
}

static void take_sample(uint64_t ns)
{
	struct drain *generation = &machine.generation;
	struct count count = { .samples = 1, .weight = machine.options.events[0].interval_ns };
	struct drawn_sample sample;

	machine.samples++;
	generation->taken++;
	if (entries_used() >= machine.options.capacity) {
		generation->lost++;
		return;
	}
	draw_sample(&sample);
	count.key = (struct count_key){ .comm = "busy",
					.pid = sample.process + 1,
					.tid = sample.process + 1 };
	count.key.ending = walk_sample(&sample, ns, &count.key.user_stack);
	if (machine.options.timeline)
		arrput(generation->times,
		       ((struct count_time){ ns + machine.epoch_offset_ns, count.weight,
					     arrlenu(generation->counts), 1 }));
	arrput(generation->counts, count);
}

/* The samples that fell due since the last call have shared the ring. */
static void catch_up(void)
{
	uint64_t now = monotonic_ns();

	machine.ring_bytes = 0;
	for (; machine.next_ns && machine.next_ns < now;
	     machine.next_ns += machine.options.events[0].interval_ns / CPUS)
		take_sample(machine.next_ns);
}

WRAP(void, cpu_events_enable, struct cpu_events *events, bool enabled)
{
	catch_up();
	machine.next_ns = enabled ? machine.next_ns ?: monotonic_ns() : 0;
	machine.enabled_ns = machine.enabled_ns ?: machine.next_ns;
	real_cpu_events_enable(events, enabled);
}

WRAP(int, sampler_poll_fd, UNUSED const struct sampler *sampler)
{
	return machine.timer;
}

WRAP(void, sampler_consume, struct sampler *sampler)
{
	uint64_t ticks;

	real_sampler_consume(sampler);
	if (read(machine.timer, &ticks, sizeof(ticks)) > 0)
		catch_up();
}

WRAP(bool, sampler_is_half_full, UNUSED const struct sampler *sampler)
{
	return entries_used() > machine.options.capacity / 2;
}

/* The real generation is empty: the scope is a process that sleeps. */
WRAP(void, sampler_drain, struct sampler *sampler, struct drain *drain)
{
	real_sampler_drain(sampler, drain);

	struct drain fed = TAKE_LEAVING(machine.generation, (struct drain){ !drain->generation });

	drain->taken = fed.taken;
	drain->lost = fed.lost;
	drain->counts = TAKE(fed.counts);
	drain->times = TAKE(fed.times);
	drain->stacks.chunks = TAKE(fed.stacks.chunks);
	drain_deinit(&fed);
}

WRAP(void, sampler_allow_copies, UNUSED struct sampler *sampler, uint64_t total_cost)
{
	machine.allowance = total_cost;
}

/* The programs see a table at once. What takes time is the grace period after that. */
WRAP(void, sampler_install_tables, struct sampler *sampler, uint32_t *sources, int *fds,
     uint32_t count)
{
	for (uint32_t i = 0; i < count; i++) {
		if (sources[i] >= FIRST_ID)
			machine.files[sources[i] - FIRST_ID].installed_ns = monotonic_ns();
	}
	real_sampler_install_tables(sampler, sources, fds, count);
}

static struct {
	/* An stb_ds array. */
	struct batch **batches;
	_Atomic uint64_t held_bytes;
	uint64_t given_bytes;
	pthread_t symbolizer;
} backlog;

WRAP(void, symbolizer_add_batch, struct symbolizer *symbolizer, struct batch *batch)
{
	if (!getenv("BACKLOG_CPUS")) {
		real_symbolizer_add_batch(symbolizer, batch);
		return;
	}
	backlog.held_bytes += batch->bytes;
	arrput(backlog.batches, batch);
}

WRAP(uint64_t, symbolizer_progress, const struct symbolizer *symbolizer)
{
	return real_symbolizer_progress(symbolizer) + backlog.held_bytes;
}

static void give_cpus(pthread_t thread, int count)
{
	cpu_set_t cpus;

	sched_getaffinity(0, sizeof(cpus), &cpus);
	for (int cpu = 0; CPU_COUNT(&cpus) > count; cpu++)
		CPU_CLR(cpu, &cpus);
	pthread_setaffinity_np(thread, sizeof(cpus), &cpus);
}

static struct batch *copy_batch(const struct batch *from)
{
	struct batch batch = { .bytes = from->bytes + 1,
			       .window_start_ns = from->window_start_ns,
			       .window_duration_ns = from->window_duration_ns };

	array_for_each(count, from->drain.counts)
		arrput(batch.drain.counts, *count);
	array_for_each(time, from->drain.times)
		arrput(batch.drain.times, *time);
	stack_set_add_chunks(&batch.drain.stacks, from->drain.stacks.chunks,
			     arrlenu(from->drain.stacks.chunks));
	/* The unwind thread leaves them indexed. */
	stack_set_find(&batch.drain.stacks, 0);
	return xmemdup(&batch, sizeof(batch));
}

static void symbolize(struct symbolizer *symbolizer, struct batch **batches, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		backlog.given_bytes += batches[i]->bytes;
		real_symbolizer_add_batch(symbolizer, batches[i]);
	}
	while (real_symbolizer_progress(symbolizer) < backlog.given_bytes)
		usleep(POLL_NS / 1000);
}

/* Each turn has a window of its own, in which all stacks are new. */
static void time_backlog(struct symbolizer *symbolizer, size_t turn)
{
	const struct batch end = { .bytes = 1, .is_warm_up = true, .ends_window = true };
	AUTO_ARRFREE struct batch **timed = NULL;
	size_t before = 0, counts = 0;

	array_for_each(held, backlog.batches) {
		struct batch *batch = copy_batch(*held);

		if (before < COUNTS_BEFORE_BACKLOG) {
			before += arrlenu(batch->drain.counts);
			symbolize(symbolizer, &batch, 1);
		} else {
			counts += arrlenu(batch->drain.counts);
			arrput(timed, batch);
		}
	}

	uint64_t start_ns = monotonic_ns(), cpu_ns = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID);

	symbolize(symbolizer, timed, arrlenu(timed));
	printf("rate.%zu %lu\ncpu-rate.%zu %lu\n", turn,
	       (uint64_t)(counts * NS_PER_SECOND / (monotonic_ns() - start_ns)), turn,
	       (uint64_t)(counts * NS_PER_SECOND /
			  (clock_read_ns(CLOCK_PROCESS_CPUTIME_ID) - cpu_ns)));
	symbolize(symbolizer, &(struct batch *){ xmemdup(&end, sizeof(end)) }, 1);
}

WRAP(void, symbolizer_destroy, struct symbolizer *symbolizer)
{
	AUTO_FREE char *turns = xstrdup(getenv("BACKLOG_CPUS") ?: "");
	size_t turn = 0;

	for (char *rest = turns; backlog.batches && rest; turn++) {
		give_cpus(backlog.symbolizer, strtol(strsep(&rest, ","), NULL, 10));
		time_backlog(symbolizer, turn);
	}
	real_symbolizer_destroy(symbolizer);
	if (backlog.batches)
		exit(EXIT_SUCCESS);
}

WRAP(long, sysconf, int name)
{
	return name == _SC_NPROCESSORS_ONLN ? CPUS : real_sysconf(name);
}

struct thread {
	const char *name;
	void *(*run)(void *argument);
	void *argument;
};

static void *run_timed(void *argument)
{
	AUTO_FREE struct thread *thread = argument;
	void *result = thread->run(thread->argument);

	printf("%s %f\n", thread->name,
	       (double)clock_read_ns(CLOCK_THREAD_CPUTIME_ID) / NS_PER_SECOND);
	return result;
}

WRAP(pthread_t, thread_start, const char *name, void *(*run)(void *argument), void *argument)
{
	struct thread thread = { name, run, argument };
	pthread_t started = real_thread_start(name, run_timed, xmemdup(&thread, sizeof(thread)));

	if (!strcmp(name, "stacktally-name"))
		backlog.symbolizer = started;
	return started;
}

/* Only the symbolizer starts these, so their time is added to its own. */
WRAP(bool, thread_start_elsewhere, const char *name, void *(*run)(void *argument), void *argument,
     pthread_t *started)
{
	struct thread thread = { "stacktally-name", run, argument };

	return real_thread_start_elsewhere(name, run_timed, xmemdup(&thread, sizeof(thread)),
					   started);
}

WRAP(void, sampler_destroy, struct sampler *sampler)
{
	size_t files = 0;

	array_for_each(file, machine.files)
		files += file->is_announced;
	printf("files %zu\nsamples %lu\ncopies %lu\ncopying %f\n", files, machine.samples,
	       machine.copies, (double)(machine.last_copy_ns - machine.enabled_ns) / NS_PER_SECOND);
	real_sampler_destroy(sampler);
}
