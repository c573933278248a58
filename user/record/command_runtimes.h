/*
 * Guesses which runtimes a command will start, so that they are ready before its first sample. A
 * wrong guess only takes time, and a runtime that is missed is loaded when it is met.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct command_runtimes {
	/* A bit for each runtime_kind that the command line names. */
	uint32_t named;
	/* Whether files that may hold a runtime are now mapped, for the recorder to find. */
	bool are_mapped;
};

/* For the child that is about to exec @argv. It maps those files as code, and reads none of it. */
struct command_runtimes command_runtimes_map(char *const *argv);
