/*
 * Debug files from debuginfod servers. Each is fetched by an unprivileged process of its own, so
 * the one that parses files never has the network.
 */
#pragma once

#include <stdbool.h>

/* Zeroed, it has fetched nothing. */
struct debuginfod {
	/* An stb_ds string map from build id to a descriptor or a negative errno. */
	struct debuginfod_result {
		char *key;
		int value;
	} * results;
	/* Once the servers have kept us waiting in vain, they are not asked again. */
	bool given_up;
};

/* Returns a descriptor, for the caller to close, or a negative errno. */
int debuginfod_fetch(struct debuginfod *debuginfod, const char *urls, const char *build_id);
void debuginfod_deinit(struct debuginfod *debuginfod);

/* The fetching process. Returns its exit status. */
int debuginfod_serve(const char *build_id);
