/* The inside of a sampler, for the files of this folder. */
#pragma once

#include "capture/attachment.h"
#include "capture/sampler.h"

#include <pthread.h>
#include <sampler.skel.h>

#define CODE_BYTES_PER_DRAIN (8U << 20)
#define PROCESS_BYTES_PER_DRAIN (8U << 20)

struct sampler {
	struct sampler_bpf *bpf;
	/* @bpf, or the later object whose programs walk stacks over the same maps. */
	struct sampler_bpf *walkers;
	pthread_mutex_t walkers_lock;
	/* A file in memory, for libbpf: see kernel_types.h. */
	int kernel_types;
	struct sampler_options options;
	struct settings settings;
	struct sampler_listener listener;
	struct ring_buffer *ring;
	size_t cpu_count;
	size_t lane_count;
	/* Those for CPUs, with the ones added later. */
	size_t scratch_count;
	/* That of a CPU and an event is at CPU * settings.event_count + event. */
	size_t budget_count;
	/* For each lane, the copy whose records are arriving. */
	struct stack_copy **copies;
	struct recent_pages recent_pages;
	/* For the next drain. */
	char *codes;
	struct process_news *processes;
	size_t process_bytes;
	/* As of the last drain. */
	struct budget_totals drained_totals;
	uint64_t missed_execs;
	uint64_t events_without_scratch;
	struct memory_losses drained_memory_losses;
	/* An stb_ds array. */
	struct attachment *memory_tracepoints;
	/* Our monotonic clock less the kernel's: 0 outside a time namespace. */
	int64_t namespace_offset_ns;
	/* For each budget, when a program had last run at the last look at its debt. */
	uint64_t *seen_runs_ns;

	/* The maps' own memory. */
	struct control *control;
	struct lane *lanes;
	struct budget *budgets;
	struct stack_chunk *chunks;
	__u64 *chunk_index;
	struct count *counts;
	__u64 *count_index;
	struct count_time *time_log;
	__u64 *scope_bits;
};

/* Adds what the programs have cost and missed since the last drain. */
void sampler_take_overhead(struct sampler *sampler, struct drain *drain);

/* How often the kernel has not run @program, because it or another was running on the CPU. */
uint64_t program_recursion_misses(const struct bpf_program *program);

void lanes_configure(struct sampler *sampler, const struct sampler_options *options);

/* With a @capacity of 0, the tables are not created. */
void memory_tables_configure(struct sampler *sampler, uint32_t capacity);
/* Those that walk no stacks. */
void memory_tables_choose_programs(struct sampler_bpf *bpf);
/* Words its failure. */
int memory_tables_attach(struct sampler *sampler);
void memory_tables_detach(struct sampler *sampler);
void memory_tables_take_losses(struct sampler *sampler, struct drain *drain);

/* The ring buffer's callback. @context is the sampler. */
int sampler_read_record(void *context, void *data, size_t size);

/* The same for the ring of processes. */
int sampler_read_process_record(void *context, void *data, size_t size);
void sampler_take_processes(struct sampler *sampler, struct drain *drain);
void process_news_free(struct process_news *news);

static inline bool scope_marks_tasks(enum scope_kind scope)
{
	return scope == SCOPE_PROCESSES || scope == SCOPE_THREADS;
}

/* With the steps of these @runtimes, and no program chosen yet. */
struct sampler_bpf *object_open(const struct sampler *sampler, uint64_t runtimes);
/* Comes before the first load. */
int object_write_kernel_types(const struct sampler *sampler);

void walkers_choose(struct sampler_bpf *bpf, const struct sampler_options *options);
/* Has the attached programs pass their events to those of @bpf. */
int walkers_install(struct sampler_bpf *bpf);

void programs_choose(struct sampler_bpf *bpf, const struct sampler_options *options);
int programs_attach(struct sampler_bpf *bpf);
/* Returns its result or a negative errno. */
int program_run(const struct bpf_program *program, __u64 argument);
