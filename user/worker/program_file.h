/* Finding the very program that was recorded, for what needs more of it than a profile holds. */
#pragma once

#include "base/load_segment.h"
#include "worker/worker.h"

struct program_query {
	const char *path, *build_id;
	/* Of a process that ran it, maybe in a container. */
	int64_t pid;
	/* Of any of its code. */
	uint64_t offset;
};

/* Set .file.fd to -1, and leave the rest zero. */
struct program_file {
	struct worker_file file;
	struct load_segment *layout;
};

/*
 * Looks at its path and in the folders of @options, which must be @worker's. Returns NULL, or else
 * what stood in the way, for the caller to free.
 */
char *program_file_find(struct program_file *program, struct worker *worker,
			const struct worker_options *options, const struct program_query *query);
void program_file_deinit(struct program_file *program);
