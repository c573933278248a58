/*
 * Names containers in a process that can be abandoned, since their engines' state may lie on a
 * filesystem that stalls. That process finds and reads the files, and has a worker parse them.
 */
#pragma once

#include <stdint.h>

#include "container/container.h"
#include "worker/helper.h"

/* Zeroed, it is ready. It belongs to one thread. */
struct describer {
	struct helper helper;
	/* Until when to leave the engines of a user, or of the system, alone. */
	struct {
		uid_t key;
		uint64_t value;
	} * stalled;
};

/* As container_describe() or container_describe_exactly(). On a stall, with ids for names. */
void describer_describe(struct describer *describer, const char *cgroup_path, bool exactly,
			struct container *container);

/* Ends the process until it is next needed. */
void describer_pause(struct describer *describer);
void describer_deinit(struct describer *describer);

/* The process itself. Returns the exit status. */
int describer_serve(void);
