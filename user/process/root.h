/* The root directories of other processes, held open so that they outlast those processes. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "bpf/shared.h"

struct root {
	uint64_t key;
	int fd;
	/* A process that had this root when it was last checked. */
	pid_t keeper;
	size_t users;
	bool is_surveyed;
};

/* NULL if the processes that @record names are gone. */
struct root *root_create(const struct source_record *record);
void root_destroy(struct root *root);

bool root_is_in_use(const struct root *root);
