/* What to record, and how. */
#pragma once

#include "base/cpu_list.h"
#include "capture/event.h"
#include "capture/sampler.h"
#include "record/command_runtimes.h"
#include "worker/worker.h"

/* At most one of the first four is set. With none, and no command, it is the whole machine. */
struct scope {
	/* stb_ds arrays. */
	pid_t *pids;
	pid_t *tids;
	const char *cgroup;
	const char *container;
	/* @pids bring the descendants that they already have, and not only later ones. */
	bool whole_trees;
	/* A child that waits to exec: it and its descendants. */
	pid_t command_pid;
	/* Narrows any scope. NULL for all. */
	struct cpu_list *cpus;
};

enum record_mode {
	MODE_EVENT,
	MODE_OFF_CPU,
	/* CPU time and time off the CPU together. */
	MODE_WALL,
	/* Resident memory. The events are the two kinds of page fault. */
	MODE_MEMORY,
};

static inline bool mode_has_waits(enum record_mode mode)
{
	return mode == MODE_OFF_CPU || mode == MODE_WALL;
}

/* Whatever these point to must outlive the recorder. */
struct record_options {
	struct scope scope;
	enum record_mode mode;
	uint64_t min_block_ns;
	/* The shortest wait that is given its waker, or 0 for none. */
	uint64_t min_waker_ns;
	/* At least one, and with waits no more. */
	struct event events[MAX_EVENTS];
	size_t event_count;
	/* For an event with no rate of its own. */
	uint64_t default_frequency;
	enum walk_method method;
	bool sample_idle;
	/* Whether samples keep their times. */
	bool timeline;
	/* Whether processes keep their command lines. */
	bool arguments;
	/* The command's name, for the profile; may be NULL. */
	const char *program;
	struct command_runtimes command_runtimes;
	struct worker_options names;

	/* For these five, 0 stands for the default. The first is in percent of each CPU. */
	double max_overhead;
	uint64_t drain_interval_ns;
	uint32_t map_entries;
	size_t table_bytes;
	/* Stack copies, and again drained maps, that wait to be worked on. */
	size_t backlog_bytes;
	/* Follows from the others: see record_options_settle(). 0 without --memory. */
	uint32_t memory_regions;
};
