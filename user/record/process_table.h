/*
 * The processes in scope that are alive. A window gets those that it has samples of, their
 * ancestors, and up to a limit all others that started, ran a program or ended in it.
 */
#pragma once

#include "capture/sampler.h"
#include "profile/profile.h"

/* Begins zeroed. */
struct process_table {
	/* An stb_ds map by pid. */
	struct living_process *living;
	/* How many it had when it last looked for those whose end it missed. */
	size_t checked_size;
	uint64_t drains;
	/* In the drain at hand. */
	uint64_t omitted;

	/* Of the open window. */
	uint64_t windows;
	size_t unsampled;
	size_t command_line_bytes;
};

void process_table_deinit(struct process_table *table);

/* Takes the command lines out of @drain. */
void process_table_add_drain(struct process_table *table, struct drain *drain,
			     struct profile *window);
void process_table_end_window(struct process_table *table);
