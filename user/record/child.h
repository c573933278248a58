/* The command that is profiled. It is forked before anything else is set up, and waits to exec. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "record/command_runtimes.h"

/* As env(1) has them. */
#define EXIT_OWN_FAILURE 125
#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127

struct child {
	/* 0 where there is none, or no longer. */
	pid_t pid;
	/* Readable once it has exited. */
	int pidfd;
	int channel;
	const char *name;
	struct command_runtimes runtimes;
	/* As a shell would report it. */
	int exit_status;
};

struct child_options {
	char *const *argv;
	/* A name or a uid; NULL to stay as we are. */
	const char *user;
	/* Sends its standard output to standard error, since ours carries the profile. */
	bool divert_output;
};

/* Words its own failure, as does child_exec(). */
int child_init(struct child *child, const struct child_options *options);

/* Ends a child that never got to exec. One that runs is left running. */
void child_deinit(struct child *child);

/* On failure the child has exited, and its status says why. An exec that blocks is left to go on.
 */
int child_exec(struct child *child);

/* Returns whether it exited within @timeout_ms. */
bool child_reap(struct child *child, int timeout_ms);
