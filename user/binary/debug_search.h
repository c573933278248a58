/* The places where debug files are kept. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum debug_place {
	DEBUG_PLACE_PROCESS_ROOT,
	DEBUG_PLACE_HOST,
	/* The path is a build id. */
	DEBUG_PLACE_SERVER,
	/* That of the process whose JIT code is being named. It needs no path. */
	DEBUG_PLACE_JITDUMP,
};

struct debug_search {
	/* Returns a descriptor, or a negative number. */
	int (*open)(enum debug_place place, const char *path);
	/* On the host. */
	const char *const *dirs;
	size_t dir_count;
};

struct debug_query {
	/* The file that refers to the one sought. */
	const char *referrer;
	/* What it calls that file, or NULL. */
	const char *link;
	/* In hexadecimal, or "". */
	const char *build_id;
	/* Must check that the candidate is the right file. Returns true to end the search. */
	bool (*consider)(void *context, int fd, const char *path);
	void *context;
};

/* Tries the process's root, the host, the user's directories, and last the servers. */
void debug_search_run(const struct debug_search *search, const struct debug_query *query);
