/*
 * The iterator reads other processes' memory, so it can wait for a page of a stalled file or for a
 * stuck mmap lock. A worker runs it. Killing that worker fails the read that it is stuck in, and
 * the next worker goes on from the following thread.
 */
#include "record/task_listing.h"

#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "worker/helper.h"
#include "worker/worker.h"

/* The first stall may be a slow disk's. After it, the rest of that process is likely to follow. */
#define FIRST_PATIENCE_NS NS_PER_SECOND
#define LATER_PATIENCE_NS (100 * NS_PER_MILLISECOND)
#define MOST_STALLS 16

void task_listing_run(const struct task_listing *listing, int iterator)
{
	AUTO_CLOSE int threads = iterator;
	struct worker *worker = worker_create(&(struct worker_options){});
	int result = threads, stalls = 0;

	while (threads >= 0) {
		result = worker_iterate(worker, threads, listing->tasks_at_a_time,
					stalls ? LATER_PATIENCE_NS : FIRST_PATIENCE_NS);
		listing->between(listing->context);
		if (result && (result != -ESTALLED || ++stalls == MOST_STALLS))
			break;
	}
	worker_destroy(worker);
	if (result == -ESTALLED)
		log_warning("some %s are left out: listing them is stuck on "
			    "a process whose memory cannot be read",
			    listing->subject);
	else if (result != -ENODATA)
		log_warning("%s are left out: cannot list them: %s", listing->subject,
			    strerror(-result));
	else if (stalls)
		log_debug("%d threads' memory could not be read in time", stalls);
}
