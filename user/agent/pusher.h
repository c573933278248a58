/* The thread that sends windows from the disk to a server, oldest first. Nothing waits for it. */
#pragma once

#include "agent/push_client.h"
#include "store/window_file.h"

struct pusher;

struct push_health {
	/* Of requests. */
	uint64_t failures;
	/* Of windows. */
	uint64_t pushed;
	uint64_t refused;
	uint64_t expired;
	uint64_t waiting;
};

/* A window is sent after a random delay of up to @spread_ns. Words its own failure. */
int pusher_create(const struct push_options *options, const char *directory, uint64_t spread_ns,
		  struct pusher **result);

/*
 * Gives what waits one more try of a few seconds, and a request that has gone out by then longer
 * for its answer. Only the two below may follow.
 */
void pusher_stop(struct pusher *pusher);
struct push_health pusher_health(const struct pusher *pusher);
void pusher_destroy(struct pusher *pusher);

/* Its mark, as the store made it, notes the requests that are done and goes with the last. */
void pusher_add(struct pusher *pusher, const struct window_file *window);
