/* The kernel's tracepoints, by their names in tracefs. */
#pragma once

#include "capture/attachment.h"

/* @name is "group:name". The program runs from now on, on all CPUs. Words its failure. */
int tracepoint_attach(const char *name, int program_fd, uint64_t cookie,
		      struct attachment *attachment);
