/* The BPF program and its maps. All calls come from one thread, unless one says otherwise. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/cpu_list.h"
#include "capture/stack_set.h"
#include "unwind/stack_copy.h"

struct sampler;

struct sampler_options {
	enum scope_kind scope;
	enum walk_method method;
	bool sample_idle;
	/* Whether the one event is a clock that may run for the scope's cgroup alone. */
	bool cgroup_clock;
	/* NULL for all. */
	const struct cpu_list *cpus;
	/* What makes samples: perf events, tracepoints, probes, and time off the CPU. */
	bool perf_events;
	bool tracepoint;
	bool probes;
	bool branches;
	bool waits;
	bool first_waits;
	bool timeline;
	/* Whether drains tell of processes, and of their arguments. */
	bool processes;
	bool arguments;
	/* Whether those that were there before are wanted too. */
	bool lists_processes;
	/* Whether sampler_find_runtimes() is to do anything. */
	bool finds_runtimes;
	/* A bit for each runtime_kind whose steps are loaded from the start. */
	uint32_t runtimes;
	struct event_settings events[MAX_EVENTS];
	size_t event_count;
	uint64_t min_block_ns;
	uint64_t min_waker_ns;
	/* In percent of each CPU. */
	double max_overhead;
	/* Chunks, and counts, that a generation holds. */
	uint32_t capacity;
	uint32_t source_capacity;
	/* Regions of 2 MB in which --memory can follow pages, or 0 without it. */
	uint32_t memory_capacity;
	/* A power of two. */
	uint32_t ring_size;
};

struct sampler_listener {
	void *context;
	/* @names_size is how much of @record->names there is. */
	void (*on_source)(void *context, const struct source_record *record, size_t names_size);
	/* Takes over @copy. */
	void (*on_copy)(void *context, struct stack_copy *copy);
};

struct process_news {
	struct process_record record;
	/* NULL where it is not known. */
	char *command_line;
};

/* All that one generation gathered. Each sample taken is in @counts or is lost. */
struct drain {
	uint32_t generation;
	uint64_t taken;
	uint64_t lost;
	uint64_t short_waits;
	uint64_t short_wait_ns;
	/* The samples that it gives as missed are among @taken and @lost. */
	struct budget_totals overhead;
	/* So are these, which came before their CPU had working memory. */
	uint64_t missed_on_new_cpus;
	uint64_t missed_execs;
	struct memory_losses memory_losses;
	/* An stb_ds array. A key may stand in it more than once. */
	struct count *counts;
	/* An stb_ds array, in no order, and the samples whose times had no room in it. */
	struct count_time *times;
	uint64_t lost_times;
	struct stack_set stacks;
	/* An stb_ds array of the code announced since the last drain, for code_names_add(). */
	char *codes;
	/* An stb_ds array, in order, and about how much memory it holds. */
	struct process_news *processes;
	size_t process_bytes;
	uint64_t missed_process_changes;
	/* Added to one of the kernel's times, it gives the time since the epoch. */
	uint64_t epoch_offset_ns;
};

/* Words its own failure. */
int sampler_create(const struct sampler_options *options, const struct sampler_listener *listener,
		   struct sampler **result);
void sampler_destroy(struct sampler *sampler);

/* The program to attach to events of this @kind. */
int sampler_program_fd(const struct sampler *sampler, enum event_program kind);
/* What source records call the recorder's own root directory. */
uint64_t sampler_own_root(const struct sampler *sampler);
/* Any thread may write to these. */
struct source_marks *sampler_source_marks(struct sampler *sampler);

/* Before sampler_start(), but for the command: see bpf/bystanders.h. */
void sampler_add_task(struct sampler *sampler, pid_t id);
void sampler_add_task_at_exec(struct sampler *sampler, pid_t pid);
/* Replaces the cgroup in scope. */
int sampler_set_cgroup(struct sampler *sampler, int cgroup_fd);

/* Gives working memory to CPUs that have come online. Drains do so too. */
void sampler_follow_cpus(struct sampler *sampler);

/* Chooses which uprobes count: those that are tied to a process, or those that are not. */
void sampler_use_narrow_uprobes(struct sampler *sampler, bool narrow);
/* Whether a process in scope has started another while the narrow ones counted. */
bool sampler_scope_has_grown(const struct sampler *sampler);

/* Lets the programs on tracepoints take samples. */
void sampler_start(struct sampler *sampler, int64_t epoch_offset_ns);
/* Samples' times are those of the monotonic clock plus this, from now on. */
void sampler_set_epoch_offset(struct sampler *sampler, int64_t epoch_offset_ns);
void sampler_stop(struct sampler *sampler);

/*
 * Returns a descriptor or a negative errno. Each byte read from it has begun the wait of one more
 * thread that was off the CPU at the start, and has copied its stack.
 */
int sampler_open_first_waits(struct sampler *sampler);
/* Until this, a thread that wakes before it was listed is counted without a stack. */
void sampler_end_first_waits(struct sampler *sampler);

/* As sampler_open_first_waits(), but each byte has told the next drain of one process. */
int sampler_open_processes(struct sampler *sampler);

/*
 * Counts what outlasts a drain: the waits that go on, or the pages that are held, which have weight
 * only at a window's end. Returns false where it needs a drain and another call.
 */
bool sampler_sweep(struct sampler *sampler, enum sweep_kind kind);
/* Whether the pages of processes that are gone take much room. */
bool sampler_needs_sweep(const struct sampler *sampler);

/* Readable when sampler_consume() has something to tell the listener, or a drain is due. */
int sampler_poll_fd(const struct sampler *sampler);
void sampler_consume(struct sampler *sampler);

/* While the caller @polls, copies wake it only as the ring fills. */
void sampler_set_polled(struct sampler *sampler, bool polls);

/* The program stops copying stacks when the costs of all its copies reach @total_cost. */
void sampler_allow_copies(struct sampler *sampler, uint64_t total_cost);

/* Samples after the next drain no longer use @id. */
void sampler_retire_source(struct sampler *sampler, uint64_t key, uint32_t id);

/* Tells the listener of the files in scope that could hold a runtime. */
void sampler_find_runtimes(struct sampler *sampler);

/*
 * Adds a runtime's steps to the walk, unless it has them. That takes about as long as
 * sampler_create(), during which sampling goes on. All calls come from one thread, of any choice.
 */
int sampler_load_runtime(struct sampler *sampler, enum runtime_kind kind);

/* These two may come from any thread. Removing what was not added does nothing. */
int sampler_add_runtime(struct sampler *sampler, uint32_t source, const struct runtime *runtime);
void sampler_remove_runtime(struct sampler *sampler, uint32_t source);

bool sampler_is_half_full(const struct sampler *sampler);
/* Since the last drain. */
void sampler_progress(const struct sampler *sampler, uint64_t *taken, uint64_t *lost);

/* Switches generations. The listener first hears of every source and copy that @drain uses. */
void sampler_drain(struct sampler *sampler, struct drain *drain);
void drain_deinit(struct drain *drain);
/* The lost samples that never reached the maps. */
uint64_t drain_missed(const struct drain *drain);

/* The largest debt of any CPU where counting @event has passed its budget since the last call. */
uint64_t sampler_overflowing_debt_ns(struct sampler *sampler, size_t event);
