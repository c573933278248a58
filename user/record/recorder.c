#include "record/recorder.h"

#include <errno.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/containers.h"
#include "base/log.h"
#include "base/random.h"
#include "capture/cpu_events.h"
#include "record/copy_allowance.h"
#include "record/event_gaps.h"
#include "record/probe_files.h"
#include "record/runtime_finder.h"
#include "record/sizing.h"
#include "record/target.h"
#include "record/task_listing.h"
#include "record/unwind_thread.h"
#include "record/window_clock.h"

/* The first drains come sooner, so that a short run's files are read while it still runs. */
#define FIRST_DRAIN_NS (250 * NS_PER_MILLISECOND)
/* How often to look again while the other threads are behind. */
#define BEHIND_POLL_NS (20 * NS_PER_MILLISECOND)
#define LONGEST_COPY_POLL_NS (10 * NS_PER_MILLISECOND)
#define COPIES_HAVE_ENDED_NS (50 * NS_PER_MILLISECOND)
#define FIRST_WAITS_AT_A_TIME 4
#define PROCESSES_AT_A_TIME 64
#define PRIORITY_BOOST 15
#define WARM_UP_ROUND_NS (20 * NS_PER_MILLISECOND)
#define LONGEST_WARM_UP_NS (3 * NS_PER_SECOND)
/* A few copies show which tables are needed most. */
#define WARM_UP_COPY_DIVISOR 16
#define DISCOVERY_NS (200 * NS_PER_MILLISECOND)
/* Loading takes seconds on a slow machine. A file that stalls is given up much sooner. */
#define RUNTIME_PATIENCE_NS (30 * NS_PER_SECOND)

struct recorder {
	struct record_options options;
	struct target target;
	struct sampler *sampler;
	struct cpu_events *events;
	struct opener *opener;
	struct event_gaps gaps;
	struct sources *sources;
	struct symbolizer *symbolizer;
	struct unwind_thread *unwind_thread;
	struct runtime_finder *runtime_finder;

	bool has_first_waits;
	bool lists_processes;
	bool has_cgroup_clock;
	bool clock_is_narrowed;
	bool orders_tables;
	pid_t draining_thread;
	int usual_niceness;
	bool stopped;
	bool is_warming_up;
	uint64_t start_ns;
	uint64_t next_drain_ns;
	uint64_t planned_end_ns;
	uint64_t discovery_end_ns;
	struct window_clock window;
	uint64_t drained_taken;
	uint64_t drained_lost;
	uint64_t drained_bytes;
	struct copy_allowance copies;
	uint64_t last_copy_ns;
};

/* With --off-cpu the clock ticks only while a runtime may be starting: see on_discovery_tick(). */
static void begin_discovery(struct recorder *recorder)
{
	if (recorder->options.mode != MODE_OFF_CPU || recorder->stopped)
		return;
	recorder->discovery_end_ns = monotonic_ns() + DISCOVERY_NS;
	cpu_events_enable(recorder->events, true);
}

static void end_discovery(struct recorder *recorder, uint64_t now)
{
	if (recorder->options.mode == MODE_OFF_CPU && now >= recorder->discovery_end_ns)
		cpu_events_enable(recorder->events, false);
}

static void on_source(void *context, const struct source_record *record, size_t names_size)
{
	struct recorder *recorder = context;

	const struct source *source = sources_add(recorder->sources, record, names_size);

	if (runtime_finder_add_source(recorder->runtime_finder, source))
		begin_discovery(recorder);
	if (recorder->orders_tables ||
	    (source->kind == SOURCE_VDSO && recorder->options.method == WALK_BY_TABLES))
		unwind_thread_order_table(recorder->unwind_thread, source->id);
}

static void on_copy(void *context, struct stack_copy *copy)
{
	struct recorder *recorder = context;

	recorder->copies.spent += copy->cost;
	recorder->last_copy_ns = monotonic_ns();
	unwind_thread_add_copy(recorder->unwind_thread, copy);
}

/*
 * A runtime's stacks are deep, and copying them as it starts would pass the budget. So the files of
 * a command that names one also get their unwind tables now.
 */
static void prepare_runtimes(struct recorder *recorder)
{
	const struct record_options *options = &recorder->options;
	uint64_t deadline_ns = monotonic_ns() + RUNTIME_PATIENCE_NS;

	recorder->orders_tables = options->scope.command_pid && options->command_runtimes.named &&
				  options->method == WALK_BY_TABLES;
	sampler_find_runtimes(recorder->sampler);
	recorder->orders_tables = false;
	while ((runtime_finder_is_busy(recorder->runtime_finder) ||
		unwind_thread_has_orders(recorder->unwind_thread)) &&
	       monotonic_ns() < deadline_ns)
		usleep(1000);
}

static void narrow_clock(struct recorder *recorder)
{
	if (recorder->has_cgroup_clock && !recorder->stopped)
		cpu_events_narrow_clock(recorder->events, recorder->target.cgroup_fd);
	recorder->clock_is_narrowed = true;
}

static void warm_up(struct recorder *recorder);

static int prepare(struct recorder *recorder, struct profile_sink sink)
{
	const struct record_options *options = &recorder->options;
	int error = target_init(&recorder->target, &options->scope) ?:
			    probe_files_open(&recorder->options, &recorder->target);

	if (error)
		return error;

	struct sampler_options sizes = record_sampler_options(options, recorder->target.kind);
	struct sampler_listener listener = { recorder, on_source, on_copy };
	struct cpu_events_options events = { options->events, options->event_count,
					     options->scope.cpus, options->sample_idle,
					     target_fixed_tasks(&recorder->target) };

	sizes.cgroup_clock = sizes.perf_events && options->event_count == 1 &&
			     event_is_clock(options->events) &&
			     target_has_own_cgroup(&recorder->target);
	recorder->has_cgroup_clock = sizes.cgroup_clock;
	/* It gets ready while the BPF program is verified. */
	recorder->opener = opener_create(&options->names);
	if ((error = sampler_create(&sizes, &listener, &recorder->sampler)) ||
	    (error = target_apply(&recorder->target, recorder->sampler)) ||
	    (error = cpu_events_create(&events, recorder->sampler, &recorder->events)))
		return error;
	recorder->has_first_waits = sizes.first_waits;
	recorder->lists_processes = sizes.processes && sizes.lists_processes;
	recorder->sources =
		sources_create(recorder->opener, sampler_own_root(recorder->sampler),
			       sizes.source_capacity, sampler_source_marks(recorder->sampler));
	recorder->runtime_finder = runtime_finder_create(recorder->sampler);
	recorder->symbolizer = symbolizer_create(options, recorder->sampler, recorder->sources,
						 recorder->runtime_finder, sink);
	recorder->unwind_thread = unwind_thread_create(recorder->sampler, recorder->sources,
						       recorder->symbolizer, options);
	prepare_runtimes(recorder);
	/* It takes the kernel a while, which a short command is spared. */
	if (!options->scope.command_pid)
		narrow_clock(recorder);
	if (record_needs_warm_up(options))
		warm_up(recorder);
	return cpu_events_attach_traced(recorder->events);
}

int recorder_create(const struct record_options *options, struct profile_sink sink,
		    struct recorder **result)
{
	struct recorder *recorder = xcalloc(1, sizeof(*recorder));

	recorder->options = *options;
	record_options_settle(&recorder->options);
	recorder->copies =
		(struct copy_allowance){ record_copy_rate(), recorder->options.backlog_bytes };

	int error = prepare(recorder, sink);

	if (error)
		recorder_destroy(recorder);
	else
		*result = recorder;
	return error;
}

void recorder_destroy(struct recorder *recorder)
{
	if (!recorder)
		return;
	cpu_events_destroy(recorder->events);
	unwind_thread_destroy(recorder->unwind_thread);
	/* Samples can land in our own BPF program, which has names only while it is loaded. */
	symbolizer_destroy(recorder->symbolizer);
	runtime_finder_destroy(recorder->runtime_finder);
	sampler_destroy(recorder->sampler);
	sources_destroy(recorder->sources);
	opener_destroy(recorder->opener);
	probe_files_close(&recorder->options);
	target_deinit(&recorder->target);
	free(recorder);
}

static void allow_copies(struct recorder *recorder, uint64_t now)
{
	uint64_t progress = unwind_thread_progress(recorder->unwind_thread);

	sampler_allow_copies(recorder->sampler,
			     copy_allowance_renew(&recorder->copies, progress, now));
}

static void end_window(struct recorder *recorder, struct batch *batch)
{
	batch->ends_window = true;
	batch->window_start_ns = recorder->window.start_realtime_ns;
	batch->window_duration_ns = window_clock_restart(&recorder->window);
}

static void drain(struct recorder *recorder, struct batch request)
{
	struct batch *batch = xmemdup(&request, sizeof(request));

	sampler_drain(recorder->sampler, &batch->drain);
	if (batch->ends_window) {
		sampler_set_epoch_offset(recorder->sampler,
					 window_clock_epoch_offset_ns(&recorder->window));
	} else {
		batch->window_start_ns = recorder->window.start_realtime_ns;
		batch->window_duration_ns = monotonic_ns() - recorder->window.start_ns;
	}
	event_gaps_take(&recorder->gaps, batch->gaps_ns);
	if (recorder->is_warming_up)
		batch_drop_samples(batch);
	batch->bytes = arrlenu(batch->drain.counts) * sizeof(struct count) +
		       arrlenu(batch->drain.stacks.chunks) * sizeof(struct stack_chunk) +
		       arrlenu(batch->drain.times) * sizeof(struct count_time) +
		       arrlenu(batch->drain.codes) + batch->drain.process_bytes;
	recorder->drained_bytes += batch->bytes;
	recorder->drained_taken += batch->drain.taken;
	recorder->drained_lost += batch->drain.lost;
	unwind_thread_add_batch(recorder->unwind_thread, batch);
}

/* Counted back from a window's end, or the last timed drain could come just before it. */
static uint64_t drain_pause_ns(const struct recorder *recorder, uint64_t now)
{
	uint64_t pause = recorder->options.drain_interval_ns, elapsed = now - recorder->start_ns;

	if (recorder->planned_end_ns <= now + pause)
		return MIN(elapsed, pause);

	uint64_t in_step = (recorder->planned_end_ns - now - 1) % pause + 1;

	return elapsed < pause / 2 ? MIN(elapsed, in_step) : in_step;
}

/* A drain that also counts the waits that go on or the pages held, and lets go of sources. */
static void drain_fully(struct recorder *recorder, bool ends_window)
{
	enum sweep_kind sweep = ends_window ? SWEEP_ENDS_WINDOW : SWEEP_WITHIN_WINDOW;
	struct batch batch = { .swept = true };
	uint64_t now = monotonic_ns();

	while (recorder->options.mode != MODE_EVENT &&
	       !sampler_sweep(recorder->sampler, recorder->stopped ? SWEEP_ENDS_RECORDING : sweep))
		drain(recorder, (struct batch){});
	end_discovery(recorder, now);
	if (!recorder->clock_is_narrowed)
		narrow_clock(recorder);
	cpu_events_follow_suspend(recorder->events);
	batch.retired = sources_retire(recorder->sources, now);
	array_for_each(source, batch.retired) {
		if ((*source)->key)
			sampler_retire_source(recorder->sampler, (*source)->key, (*source)->id);
		runtime_finder_retire_source(recorder->runtime_finder, *source);
	}
	if (ends_window)
		end_window(recorder, &batch);
	drain(recorder, batch);
	recorder->next_drain_ns = now + drain_pause_ns(recorder, now);
}

/* Lets the unwind thread keep up, so that no copy is refused. */
static void take_listed(void *context)
{
	struct recorder *recorder = context;

	sampler_consume(recorder->sampler);
	cpu_events_review_clocks(recorder->events);
	if (sampler_is_half_full(recorder->sampler))
		drain(recorder, (struct batch){});
	while (recorder->copies.spent - unwind_thread_progress(recorder->unwind_thread) >
	       recorder->options.backlog_bytes / 2)
		usleep(1000);
}

static void find_first_waits(struct recorder *recorder)
{
	struct task_listing listing = { "threads that already wait", FIRST_WAITS_AT_A_TIME,
					take_listed, recorder };

	sampler_allow_copies(recorder->sampler, UINT64_MAX);
	task_listing_run(&listing, sampler_open_first_waits(recorder->sampler));
	sampler_end_first_waits(recorder->sampler);
	recorder->copies.allowed += recorder->copies.spent;
}

static void list_processes(struct recorder *recorder)
{
	struct task_listing listing = { "processes' starts and parents", PROCESSES_AT_A_TIME,
					take_listed, recorder };

	task_listing_run(&listing, sampler_open_processes(recorder->sampler));
}

static void start_sampling(struct recorder *recorder)
{
	recorder->window = window_clock_now();
	recorder->start_ns = recorder->window.start_ns;
	recorder->next_drain_ns = recorder->start_ns + FIRST_DRAIN_NS;
	allow_copies(recorder, recorder->start_ns);
	sampler_start(recorder->sampler, window_clock_epoch_offset_ns(&recorder->window));
	cpu_events_enable(recorder->events, true);
}

/* Samples until the tables that most samples need are in, and keeps only those tables. */
static void warm_up(struct recorder *recorder)
{
	struct copy_allowance *copies = &recorder->copies;
	struct copy_allowance before;

	recorder->is_warming_up = true;
	copies->bytes_per_second /= WARM_UP_COPY_DIVISOR;
	start_sampling(recorder);
	do {
		before = *copies;
		recorder_wait(recorder, monotonic_ns() + WARM_UP_ROUND_NS, NULL, 0);
		sampler_consume(recorder->sampler);
	} while (!copy_allowance_was_ample(copies, &before, WARM_UP_ROUND_NS) &&
		 monotonic_ns() - recorder->start_ns < LONGEST_WARM_UP_NS);
	recorder_stop(recorder);
	log_debug("warmed up for %.3f s",
		  (double)(monotonic_ns() - recorder->start_ns) / NS_PER_SECOND);
	copies->bytes_per_second = record_copy_rate();
	copies->renewed_ns = 0;
	recorder->gaps = (struct event_gaps){};
	recorder->is_warming_up = recorder->stopped = false;
}

void recorder_start(struct recorder *recorder)
{
	start_sampling(recorder);
	if (recorder->has_first_waits)
		find_first_waits(recorder);
	if (recorder->lists_processes)
		list_processes(recorder);
}

/* While it is, the maps are left to fill, and the kernel counts what does not fit. */
static bool symbolizer_is_behind(const struct recorder *recorder)
{
	return recorder->drained_bytes - symbolizer_progress(recorder->symbolizer) >
	       recorder->options.backlog_bytes;
}

/*
 * Woken by each copy, our threads would run at the same point of every period, and could take all
 * the samples of a thread whose CPU they borrow. So while copies come, they are fetched at random.
 */
static uint64_t plan_copy_poll(struct recorder *recorder)
{
	uint64_t now = monotonic_ns();
	bool copies_come = now - recorder->last_copy_ns < COPIES_HAVE_ENDED_NS;

	sampler_set_polled(recorder->sampler, copies_come);
	return copies_come ? now + random_up_to(LONGEST_COPY_POLL_NS) : UINT64_MAX;
}

/* Returns when it next has something to do. */
static uint64_t do_due_work(struct recorder *recorder)
{
	sampler_consume(recorder->sampler);
	cpu_events_review_clocks(recorder->events);

	uint64_t now = monotonic_ns();

	allow_copies(recorder, now);
	if (symbolizer_is_behind(recorder))
		return now + BEHIND_POLL_NS;
	if (now >= recorder->next_drain_ns || sources_are_crowded(recorder->sources) ||
	    sampler_needs_sweep(recorder->sampler))
		drain_fully(recorder, false);
	else if (sampler_is_half_full(recorder->sampler))
		drain(recorder, (struct batch){});
	/* A drain may have swallowed the news that the other generation is filling. */
	if (sampler_is_half_full(recorder->sampler))
		return now;
	if (copy_allowance_is_low(&recorder->copies))
		return now + BEHIND_POLL_NS;
	return MIN(recorder->next_drain_ns, cpu_events_next_review_ns(recorder->events));
}

/* The thread that drains does little, but on a crowded machine the ring would fill as it waits. */
static void raise_priority(struct recorder *recorder)
{
	if (recorder->draining_thread)
		return;
	recorder->draining_thread = gettid();
	recorder->usual_niceness = getpriority(PRIO_PROCESS, 0);
	if (setpriority(PRIO_PROCESS, 0, recorder->usual_niceness - PRIORITY_BOOST))
		log_debug("cannot raise the recorder's priority: %m");
}

bool recorder_wait(struct recorder *recorder, uint64_t deadline_ns, struct pollfd *fds,
		   size_t count)
{
	enum {
		RING,
		HOTPLUG,
		OWN_FDS
	};
	struct pollfd all[OWN_FDS + RECORDER_WAIT_FDS] = {
		[RING] = { sampler_poll_fd(recorder->sampler), POLLIN },
		[HOTPLUG] = { cpu_events_poll_fd(recorder->events), POLLIN },
	};
	bool ready = false;

	raise_priority(recorder);
	for (size_t i = 0; i < count; i++)
		all[OWN_FDS + i] = (struct pollfd){ fds[i].fd, fds[i].events };
	do {
		uint64_t work_ns = do_due_work(recorder);
		uint64_t check_ns = event_gaps_check(&recorder->gaps, &recorder->options,
						     recorder->sampler, recorder->events);
		uint64_t poll_ns = plan_copy_poll(recorder);
		uint64_t until = MIN(MIN(work_ns, check_ns), MIN(poll_ns, deadline_ns));
		uint64_t now = monotonic_ns();
		uint64_t wait = until > now ? until - now : 0;

		ppoll(all, OWN_FDS + count,
		      &(struct timespec){ wait / NS_PER_SECOND, wait % NS_PER_SECOND }, NULL);
		cpu_events_follow_forks(recorder->events);
		if (all[HOTPLUG].revents) {
			sampler_follow_cpus(recorder->sampler);
			cpu_events_follow_hotplug(recorder->events);
		}
		for (size_t i = 0; i < count; i++) {
			fds[i].revents = all[OWN_FDS + i].revents;
			ready |= fds[i].revents != 0;
		}
	} while (!ready && monotonic_ns() < deadline_ns);
	return ready;
}

void recorder_plan_window(struct recorder *recorder, uint64_t end_ns)
{
	recorder->planned_end_ns = end_ns;
}

void recorder_cut(struct recorder *recorder)
{
	drain_fully(recorder, true);
}

void recorder_stop(struct recorder *recorder)
{
	cpu_events_enable(recorder->events, false);
	sampler_stop(recorder->sampler);
	recorder->stopped = true;
	recorder_cut(recorder);
	if (recorder->draining_thread)
		setpriority(PRIO_PROCESS, TAKE_LEAVING(recorder->draining_thread, 0),
			    recorder->usual_niceness);
}

struct recorder_progress recorder_progress(const struct recorder *recorder)
{
	struct recorder_progress progress = { monotonic_ns() - recorder->start_ns };

	sampler_progress(recorder->sampler, &progress.taken, &progress.lost);
	progress.taken += recorder->drained_taken;
	progress.lost += recorder->drained_lost;
	return progress;
}

bool recorder_scope_has_ended(const struct recorder *recorder)
{
	return target_has_ended(&recorder->target);
}

bool recorder_watch_scope(struct recorder *recorder, struct pollfd *change)
{
	return target_watch(&recorder->target, change);
}

bool recorder_follow_restart(struct recorder *recorder)
{
	if (!target_follow_restart(&recorder->target, recorder->sampler))
		return false;
	narrow_clock(recorder);
	return true;
}
