/* The thread that sends windows from the disk to Pyroscope, oldest first. Nothing waits for it. */
#pragma once

#include "agent/series.h"
#include "store/window_file.h"

struct pusher;

/* What these point to must outlive the pusher. All but the first may be NULL. */
struct push_options {
	const char *url;
	const char *ca_path;
	const char *credentials_path;
	const char *tenant;
	/* An stb_ds array. */
	struct series_label *labels;
};

struct push_health {
	/* Of requests. */
	uint64_t failures;
	/* Of windows. */
	uint64_t pushed;
	uint64_t refused;
	uint64_t expired;
	uint64_t waiting;
};

/* Looks at the options alone, and words what is wrong with them. */
int push_options_check(const struct push_options *options);

/* A window is sent after a random delay of up to @spread_ns. Words its own failure. */
int pusher_create(const struct push_options *options, const char *directory, uint64_t spread_ns,
		  struct pusher **result);

/* Gives what waits one more try of a few seconds. Only the two below may follow. */
void pusher_stop(struct pusher *pusher);
struct push_health pusher_health(const struct pusher *pusher);
void pusher_destroy(struct pusher *pusher);

/* Its mark, as the store made it, holds the number of requests done and goes with the last. */
void pusher_add(struct pusher *pusher, const struct window_file *window);
