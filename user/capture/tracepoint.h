/* The kernel's tracepoints, by their names in tracefs. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "capture/attachment.h"

bool tracepoints_exist(const char *const *names, size_t count);

/* @name is "group:name". The program runs from now on, on all CPUs. Words its failure. */
int tracepoint_attach(const char *name, int program_fd, uint64_t cookie,
		      struct attachment *attachment);
