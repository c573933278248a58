/* A helper process: this program again, running one of its hidden commands. */
#pragma once

#include <sys/types.h>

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

/* Kills the process, if there is one, and waits for it. */
void helper_stop(struct helper *helper);
