/* The agent's own health, in the text format of node_exporter's textfile collector. */
#pragma once

#include "agent/pusher.h"
#include "profile/quality.h"
#include "store/store.h"

/* All since the start. */
struct metrics {
	struct quality samples;
	uint64_t overhead_ns;
	uint64_t gap_ns;
	uint64_t tables_refused;
	uint64_t early_windows;
	struct store_health store;
	bool pushes;
	struct push_health push;
};

void metrics_add_window(struct metrics *metrics, const struct profile *window);

/* Replaces the file in one step. Words its own failure. */
int metrics_write(const struct metrics *metrics, const char *path);
