/* Lists the threads or processes that are there when a recording starts. */
#pragma once

struct task_listing {
	/* In warnings, such as "threads that already wait". */
	const char *subject;
	int tasks_at_a_time;
	/* Called after that many, to take what they sent through a ring. */
	void (*between)(void *context);
	void *context;
};

/* Runs a task @iterator to its end, and closes it. It may be a negative errno. */
void task_listing_run(const struct task_listing *listing, int iterator);
