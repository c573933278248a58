/* The directory that an agent writes to, and its retention. It belongs to one thread at a time. */
#pragma once

#include "profile/profile.h"
#include "store/window_file.h"

struct store;

/* What these point to must outlive the store. */
struct store_options {
	const char *directory;
	uint64_t keep_ns;
	uint64_t max_bytes;
	/* For windows that wait in memory while the disk refuses them. */
	size_t waiting_bytes;
	/*
	 * If set, each window is marked as unpushed until someone removes its mark, and is told
	 * here once it is on disk. So are, at the start, those that still have a mark.
	 */
	void (*announce)(void *context, const struct window_file *window);
	void *context;
};

struct store_health {
	uint64_t written;
	uint64_t deleted;
	uint64_t write_failures;
	/* Windows that never reached the disk. */
	uint64_t dropped;
	uint64_t waiting;
	uint64_t bytes;
	uint64_t samples_written;
	uint64_t samples_dropped;
	/* Of the last window that was written; 0 before the first. */
	int64_t last_end_ms;
};

/*
 * Creates the directory if need be, and keeps other agents out of it. A window that the last agent
 * left open becomes a finished one. Words its own failure.
 */
int store_create(const struct store_options *options, struct store **result);
void store_destroy(struct store *store);

/* Writes @profile, after any that wait, and deletes what is past retention. Logs what fails. */
void store_add(struct store *store, const struct profile *profile, uint64_t samples);

/* Replaces the open window with @profile, until store_add() has the whole of it. */
void store_update_open(struct store *store, const struct profile *profile);

/* Gives up the windows that still wait for the disk, and counts them. Returns how many. */
size_t store_drop_waiting(struct store *store);

struct store_health store_health(const struct store *store);

/* The path of a window's mark, for the caller to free. */
char *store_mark_path(const char *directory, const struct window_file *window);
/* Whether a window or a mark is there. */
bool store_has(const char *path);
