#include "agent/agent.h"

#include <errno.h>
#include <inttypes.h>
#include <malloc.h>
#include <signal.h>
#include <string.h>
#include <sys/eventfd.h>

#include "agent/metrics.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/stop_signals.h"
#include "profile/facts.h"
#include "record/recorder.h"

#define CHECK_INTERVAL_NS NS_PER_SECOND
#define CALM_CHECK_INTERVAL_NS (10 * NS_PER_SECOND)
/* Each drain finds cold caches, and writes the open window. A source is idle after 30 s. */
#define DRAIN_INTERVAL_NS (20 * NS_PER_SECOND)
/* Where the open window is so large that writing it would take more of the time, it waits. */
#define OPEN_WINDOW_TIME_PART 100
#define LONGEST_SPREAD_NS (10 * NS_PER_SECOND)
#define SHORTAGE_WARNING_INTERVAL_NS (3600 * NS_PER_SECOND)
#define OWN_MAPPING_BYTES (1 << 20)
#define SPARE_HEAP_BYTES (2 << 20)
/* Once it samples: above the buffers in which a window is written. */
#define REUSED_BLOCK_BYTES (5 << 20)
#define REUSED_HEAP_BYTES (16 << 20)
#define TRIM_INTERVAL_NS (600 * NS_PER_SECOND)

/* Code, kernel symbols and the maps of a small machine, which no limit shrinks. */
#define FIXED_BYTES (16ULL << 20)
/*
 * The rest in sixteenths. The backlog's share is there twice, and so is the window's: one is open
 * while another is pushed.
 */
#define TABLE_SHARE 6
#define NAME_SHARE 3
#define WINDOW_SHARE 2
#define BACKLOG_SHARE 1
#define UNWRITTEN_SHARE 1

struct agent {
	const struct agent_options *options;
	struct record_options record;
	struct recorder *recorder;
	struct pusher *pusher;
	bool scope_is_away;
	uint64_t scope_changed_ns;
	uint64_t window_end_ns;
	/* An eventfd, by which the symbolizer's thread says that the window is too large. */
	int growth_fd;

	/* The symbolizer's thread has these while the recorder exists. */
	struct store *store;
	struct metrics metrics;
	uint64_t next_warning_ns;
	uint64_t next_preview_ns;
	uint64_t next_trim_ns;

	_Atomic uint64_t windows_cut;
	_Atomic uint64_t windows_delivered;
	_Atomic uint64_t early_windows;
	_Atomic size_t heap_between_windows;
};

static size_t memory_share(const struct agent *agent, unsigned int sixteenths)
{
	return (agent->options->max_memory_bytes - FIXED_BYTES) / 16 * sixteenths;
}

/*
 * Left to itself, each thread's heap keeps the most that the thread ever held, such as the kernel's
 * types or a whole unwind table, and malloc_trim() does not take it back.
 */
static void keep_heap_small(void)
{
	mallopt(M_ARENA_MAX, 1);
	mallopt(M_MMAP_THRESHOLD, OWN_MAPPING_BYTES);
	mallopt(M_TRIM_THRESHOLD, SPARE_HEAP_BYTES);
}

static size_t reused_heap_bytes(const struct agent *agent)
{
	return MIN(REUSED_HEAP_BYTES, memory_share(agent, WINDOW_SHARE));
}

static void trim_heap(struct agent *agent)
{
	malloc_trim(0);
	agent->next_trim_ns = monotonic_ns() + TRIM_INTERVAL_NS;
}

/* A window needs what the last one has freed. Faulting that in anew costs more than filling it. */
static void reuse_heap(struct agent *agent)
{
	trim_heap(agent);
	mallopt(M_MMAP_THRESHOLD, MIN(REUSED_BLOCK_BYTES, reused_heap_bytes(agent)));
	mallopt(M_TRIM_THRESHOLD, reused_heap_bytes(agent));
}

static void note_push_health(struct agent *agent)
{
	agent->metrics.pushes = agent->pusher;
	if (agent->pusher)
		agent->metrics.push = pusher_health(agent->pusher);
}

static int publish_metrics(struct agent *agent)
{
	struct metrics *metrics = &agent->metrics;

	metrics->early_windows = agent->early_windows;
	metrics->store = store_health(agent->store);
	return agent->options->metrics_path ? metrics_write(metrics, agent->options->metrics_path) :
					      0;
}

static void warn_of_shortage(struct agent *agent, const struct profile *window, uint64_t lost)
{
	uint64_t cut_short = profile_count(window, COUNT_TRUNCATED CAUSE_COPY_REFUSED);

	if ((!lost && !cut_short) || monotonic_ns() < agent->next_warning_ns)
		return;
	agent->next_warning_ns = monotonic_ns() + SHORTAGE_WARNING_INTERVAL_NS;
	log_warning("for lack of room, a window lost %" PRIu64 " samples and has %" PRIu64
		    " truncated\n  `stacktally info %s` says what would help.",
		    lost, cut_short, agent->options->directory);
}

static void deliver(void *context, struct profile *window)
{
	struct agent *agent = context;
	const struct quality *total = &agent->metrics.samples, before = *total;

	/* Before this window joins the queue, or one would always seem to wait. */
	note_push_health(agent);
	metrics_add_window(&agent->metrics, window);
	store_add(agent->store, window, total->recorded.samples - before.recorded.samples);
	warn_of_shortage(agent, window, total->lost - before.lost);
	profile_destroy(window);
	if (monotonic_ns() >= agent->next_trim_ns ||
	    mallinfo2().fordblks > reused_heap_bytes(agent))
		trim_heap(agent);
	publish_metrics(agent);
	agent->heap_between_windows = heap_in_use();
	agent->next_preview_ns = 0;
	agent->windows_delivered++;
}

static void preview(void *context, const struct profile *window)
{
	struct agent *agent = context;
	uint64_t now = monotonic_ns(), used_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);

	if (now + DRAIN_INTERVAL_NS < agent->next_preview_ns)
		return;
	store_update_open(agent->store, window);
	used_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - used_ns;
	agent->next_preview_ns = now + OPEN_WINDOW_TIME_PART * used_ns;
}

/* The open window is what makes the heap grow. */
static bool window_is_too_large(const struct agent *agent)
{
	return agent->windows_delivered == agent->windows_cut &&
	       heap_in_use() > agent->heap_between_windows + memory_share(agent, WINDOW_SHARE);
}

static void note_growth(void *context)
{
	const struct agent *agent = context;

	if (window_is_too_large(agent))
		eventfd_write(agent->growth_fd, 1);
}

static void announce(void *context, const struct window_file *window)
{
	pusher_add(context, window);
}

/* Windows end on the clock's round times, so that 03:10 to 03:11 is one on every host. */
static uint64_t next_window_end_ns(const struct agent *agent)
{
	uint64_t length = agent->options->window_ns;
	uint64_t left = length - clock_read_ns(CLOCK_REALTIME) % length;

	return monotonic_ns() + left;
}

/* Returns whether there is, or may again be, something to sample. */
static bool follow_scope(struct agent *agent)
{
	const struct scope *scope = &agent->record.scope;
	const char *name = scope->container ?: scope->cgroup;

	if (!recorder_scope_has_ended(agent->recorder))
		return true;
	if (!name) {
		log_info("all that was to be sampled has ended");
		return false;
	}
	if (!agent->scope_is_away)
		log_info("%s is gone; waiting for it to return", name);
	agent->scope_is_away = !recorder_follow_restart(agent->recorder);
	if (!agent->scope_is_away)
		log_info("%s is back", name);
	return true;
}

/* Returns false at a signal. Each wakeup finds cold caches, so it has none that it can spare. */
static bool await_change(struct agent *agent, int signals)
{
	enum {
		STOP,
		GROWTH,
		SCOPE,
	};
	struct pollfd fds[] = {
		[STOP] = { signals, POLLIN }, [GROWTH] = { agent->growth_fd, POLLIN }, [SCOPE] = {}
	};
	bool is_watched = recorder_watch_scope(agent->recorder, &fds[SCOPE]);
	uint64_t now = monotonic_ns();
	/* The kernel puts off news of a cgroup that follows other news, and drops it at removal. */
	bool is_calm = is_watched && now - agent->scope_changed_ns >= CHECK_INTERVAL_NS;
	uint64_t check_ns = now + (is_calm ? CALM_CHECK_INTERVAL_NS : CHECK_INTERVAL_NS);

	recorder_wait(agent->recorder, MIN(check_ns, agent->window_end_ns), fds, ARRAY_SIZE(fds));
	if (!is_watched || fds[SCOPE].revents)
		agent->scope_changed_ns = monotonic_ns();
	return !fds[STOP].revents;
}

static void plan_window(struct agent *agent)
{
	agent->window_end_ns = next_window_end_ns(agent);
	recorder_plan_window(agent->recorder, agent->window_end_ns);
}

static void sample_until_stopped(struct agent *agent, int signals)
{
	plan_window(agent);
	while (await_change(agent, signals) && follow_scope(agent)) {
		bool is_due = monotonic_ns() >= agent->window_end_ns;
		bool has_grown = !eventfd_read(agent->growth_fd, &(eventfd_t){ 0 });

		/* The one that has grown may have ended since. */
		if (!is_due && !(has_grown && window_is_too_large(agent)))
			continue;
		agent->early_windows += !is_due;
		agent->windows_cut++;
		if (is_due)
			plan_window(agent);
		recorder_cut(agent->recorder);
	}
}

static int open_outputs(struct agent *agent)
{
	const struct agent_options *options = agent->options;
	uint64_t spread_ns = MIN(options->window_ns / 4, LONGEST_SPREAD_NS);
	int error = 0;

	if (options->push.url)
		error = pusher_create(&options->push, options->directory, spread_ns,
				      &agent->pusher);

	struct store_options store = {
		.directory = options->directory,
		.keep_ns = options->keep_ns,
		.max_bytes = options->max_disk_bytes,
		.waiting_bytes = memory_share(agent, UNWRITTEN_SHARE),
		.announce = agent->pusher ? announce : NULL,
		.context = agent->pusher,
	};

	if (error || (error = store_create(&store, &agent->store)))
		return error;
	note_push_health(agent);
	error = publish_metrics(agent);
	/* Only a fault that will not pass keeps it from starting. */
	return error == -ENOSPC || error == -EDQUOT ? 0 : error;
}

static int create_recorder(struct agent *agent)
{
	struct record_options *record = &agent->record;

	record->table_bytes = record->table_bytes ?: memory_share(agent, TABLE_SHARE);
	record->drain_interval_ns = DRAIN_INTERVAL_NS;
	record->backlog_bytes = memory_share(agent, BACKLOG_SHARE);
	record->names.cache_bytes = memory_share(agent, NAME_SHARE);
	return recorder_create(record,
			       (struct profile_sink){ deliver, agent, preview, note_growth },
			       &agent->recorder);
}

static int finish(struct agent *agent)
{
	recorder_stop(agent->recorder);
	recorder_destroy(agent->recorder);
	if (agent->pusher)
		pusher_stop(agent->pusher);

	size_t unwritten = store_drop_waiting(agent->store);

	note_push_health(agent);
	publish_metrics(agent);

	const struct metrics *metrics = &agent->metrics;
	const struct store_health *store = &metrics->store;

	log_info("stopped after %" PRIu64 " windows with %" PRIu64 " samples; %" PRIu64 " lost",
		 store->written, store->samples_written,
		 metrics->samples.lost + store->samples_dropped);
	if (store->dropped)
		log_warning("%" PRIu64 " of the lost samples were in %" PRIu64
			    " window%s that could not be written to %s",
			    store->samples_dropped, store->dropped, store->dropped == 1 ? "" : "s",
			    agent->options->directory);
	if (metrics->push.waiting)
		log_info("windows left to push at the next start: %" PRIu64, metrics->push.waiting);
	return unwritten ? -EIO : 0;
}

int agent_run(const struct agent_options *options, const struct record_options *record)
{
	struct agent agent = { options, *record };
	AUTO_CLOSE int signals = stop_signals_open();
	AUTO_CLOSE int growth_fd = agent.growth_fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);

	if (growth_fd < 0)
		return log_failure(errno, "cannot create an eventfd: %s", strerror(errno));
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	keep_heap_small();

	int error = open_outputs(&agent) ?: create_recorder(&agent);

	if (!error) {
		reuse_heap(&agent);
		agent.heap_between_windows = heap_in_use();
		recorder_start(agent.recorder);
		log_info("sampling into %s, a window every %g s", options->directory,
			 (double)options->window_ns / NS_PER_SECOND);
		sample_until_stopped(&agent, signals);
		error = finish(&agent);
	}
	pusher_destroy(agent.pusher);
	store_destroy(agent.store);
	return error;
}
