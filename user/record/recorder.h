/*
 * One recording. The caller's thread drains the kernel's maps, inside recorder_wait(); other
 * threads find interpreters, finish walks and name frames. A recording is cut into windows, each a
 * whole profile.
 */
#pragma once

#include <poll.h>

#include "record/symbolizer.h"

#define RECORDER_WAIT_FDS 4

struct recorder;

struct recorder_progress {
	uint64_t elapsed_ns;
	uint64_t taken;
	uint64_t lost;
};

/* Gets everything ready without sampling yet. Words its own failure. */
int recorder_create(const struct record_options *options, struct profile_sink sink,
		    struct recorder **result);

/* Delivers the windows that were cut, and drops the rest. */
void recorder_destroy(struct recorder *recorder);

void recorder_start(struct recorder *recorder);

/*
 * Works until the monotonic clock reaches @deadline_ns, or until one of @fds, of which there are at
 * most RECORDER_WAIT_FDS, is ready. Returns whether one is, with their revents set.
 */
bool recorder_wait(struct recorder *recorder, uint64_t deadline_ns, struct pollfd *fds,
		   size_t count);

/* Says when the window after the next start or cut will end, so that drains keep step with it. */
void recorder_plan_window(struct recorder *recorder, uint64_t end_ns);

/* Ends the window and begins the next at the same instant. The sink gets its profile later. */
void recorder_cut(struct recorder *recorder);

/* Stops sampling and ends the last window. */
void recorder_stop(struct recorder *recorder);

/* Since the start. */
struct recorder_progress recorder_progress(const struct recorder *recorder);

/* Whether all that -p, -t, --cgroup or --container named is gone. */
bool recorder_scope_has_ended(const struct recorder *recorder);

/*
 * Whether the scope cannot end before @change is ready, whose descriptor may be -1. Otherwise only
 * asking again shows its end.
 */
bool recorder_watch_scope(struct recorder *recorder, struct pollfd *change);

/* Once the scope has ended: looks for a new cgroup or container of its name, and moves to it. */
bool recorder_follow_restart(struct recorder *recorder);
