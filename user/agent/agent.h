/* A recording without end, cut into windows that are kept on disk and may be pushed. */
#pragma once

#include "agent/pusher.h"
#include "record/options.h"

#define AGENT_LEAST_MEMORY (32ULL << 20)

struct agent_options {
	const char *directory;
	uint64_t window_ns;
	uint64_t keep_ns;
	uint64_t max_disk_bytes;
	uint64_t max_memory_bytes;
	/* These two are off where the path or the URL is NULL. */
	const char *metrics_path;
	struct push_options push;
};

/*
 * Runs until a stop signal, or until the processes or threads of the scope are gone. Words its own
 * failure, which is to start, or to get the last windows onto the disk.
 */
int agent_run(const struct agent_options *options, const struct record_options *record);
