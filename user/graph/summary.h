/* The few things to look at in a selection: what ran, where the time goes, and what waits. */
#pragma once

#include "graph/diagnosis.h"
#include "graph/periods.h"

#define AUTO_SUMMARY CLEANUP(summary_destroy_indirect)

#define SUMMARY_MOST_PLACES 8

/* Where a running sample fell. */
enum summary_layer {
	LAYER_PROGRAM,
	LAYER_LIBRARY,
	LAYER_RUNTIME,
	LAYER_KERNEL,
	LAYER_COUNT,
};

/* One command or container. */
struct summary_group {
	const struct display_name *name;
	struct tally tally;
	uint32_t processes;
};

/* Some of a place's weight, by what the place was running. */
struct summary_part {
	/* NULL for the place's own code. It may be an activity, such as "page faults". */
	const struct display_name *name;
	/* Where most of it is code without names below @name, that code's file; else NULL. */
	const struct display_name *unnamed_in;
	bool mostly_kernel;
	struct tally tally;
};

struct summary_path {
	/* An stb_ds array, innermost first. */
	const struct display_name **callers;
	struct tally tally;
};

enum place_kind {
	/* A function, with the libraries and unnamed code that it calls. */
	PLACE_FUNCTION,
	/* A function, with callees that are each too small to be a place. */
	PLACE_SUBTREE,
	/* Work of the runtime or the kernel that no function of the program asked for. */
	PLACE_ACTIVITY,
	/* A file in which nothing worth showing has a name. */
	PLACE_FILE,
};

/* No sample is in two places. The arrays are stb_ds's, heaviest first. */
struct summary_place {
	enum place_kind kind;
	const struct display_name *name;
	/* For a wait, the call that blocked; else NULL. */
	const struct display_name *blocking_call;
	struct tally tally;
	/* Most of the wait is in functions that are named for taking a lock. */
	bool waits_for_lock;
	/* The line with most weight; "" and 0 where unknown. */
	const char *file;
	uint32_t line;
	/* The command with most weight, or NULL. */
	const struct display_name *command;
	uint32_t threads;
	struct summary_path *paths;
	/* By what the place called, and by the innermost named function. */
	struct summary_part *calls, *leaves;
	/* The one of these that is nearly all of the place and is better known, or NULL. */
	const struct summary_part *lead;
};

enum section_kind {
	/* All samples, in a profile without thread states. */
	SECTION_RUNNING,
	/* Waits in the middle of work. */
	SECTION_BLOCKED,
	/* Waits for work to come, or for another thread or process to end. */
	SECTION_IDLE,
	/* Waits for a CPU, which are no fault of the code that they stop. It has no places. */
	SECTION_RUNNABLE,
	SECTION_COUNT,
};

struct summary_section {
	struct tally tally;
	/* An stb_ds array, heaviest first. */
	struct summary_place *places;
};

/* The waits of one function on one lock, and who ended them. */
struct summary_wakeup {
	/* @lock is NULL where it waited on no futex. */
	const struct display_name *waiter, *lock;
	struct tally tally;
	bool is_idle;
	/* An stb_ds array of the waking functions, heaviest first. Empty if the wait goes on. */
	struct summary_part *wakers;
};

struct summary {
	const struct selection *selection;
	/* Whether SECTION_RUNNING weighs CPU time, and whether waits were recorded. */
	bool has_cpu_time, has_waits;
	/* stb_ds arrays, heaviest first. Empty where no sample has the label. */
	struct summary_group *commands, *containers;
	uint32_t processes;
	/* They add up to SECTION_RUNNING. */
	struct tally layers[LAYER_COUNT];
	struct summary_section sections[SECTION_COUNT];
	/* An stb_ds array, empty in a profile without wakers. */
	struct summary_wakeup *wakeups;
	/* An stb_ds array of the period that stands out most, if any does. */
	struct period *periods;
	/* Of the whole profile, whatever the filter. */
	struct diagnosis diagnosis;
};

/* Borrows @selection. */
struct summary *summary_create(const struct selection *selection);
void summary_destroy(struct summary *summary);

/* Whether one command has so nearly all the weight that naming it says nothing. */
bool summary_has_one_command(const struct summary *summary);

/* CPU time over wall time; 0 where either is unknown. */
double summary_cores(const struct summary *summary);

static inline void summary_destroy_indirect(struct summary **summary)
{
	summary_destroy(*summary);
}
