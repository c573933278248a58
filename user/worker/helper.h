/* A helper process: this program again, running one of its hidden commands. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/clock.h"

/* The failure of a call that blocked for too long on someone else's filesystem or process. */
#define ESTALLED EINPROGRESS
#define HELPER_PATIENCE_NS (3 * NS_PER_SECOND)

struct message;
struct worker_options;

/* Zeroed, it is not running. */
struct helper {
	pid_t pid;
	int socket;
	int lifeline;
};

/*
 * The process gets @arguments and @environment, both ended by NULL, and nothing else of ours: no
 * descriptor, terminal or signal. It ends when this process does, whichever thread started it.
 */
int helper_start(struct helper *helper, const char *command, const char *const *arguments,
		 const char *const *environment);

/* The same, with the debug directories as arguments and no environment. */
int helper_start_with_debug_dirs(struct helper *helper, const char *command,
				 const struct worker_options *options);

/*
 * Waits until its socket is readable. Fails with -ETIMEDOUT at the monotonic @deadline_ns, and with
 * -ESTALLED once the process and its children have been blocked for @patience_ns. Being stopped or
 * waiting for a CPU does not count.
 */
int helper_await(const struct helper *helper, uint64_t patience_ns, uint64_t deadline_ns);

/* Kills the process, if there is one. One that is stuck in the kernel is left, and reaped later. */
void helper_stop(struct helper *helper);

typedef struct message helper_function(const void *context);

/*
 * Runs @function in a fork, so as to give up on a stall. Returns the value of its @answer, which
 * may hold a path, or a negative errno.
 */
int helper_call(helper_function *function, const void *context, struct message *answer);

/* Returns 0 if @path is a folder, or a negative errno, such as -ESTALLED. */
int helper_check_folder(const char *path);

/* Whether so many were left that what stalled them should not be tried again. */
bool helper_too_many_are_stuck(void);
