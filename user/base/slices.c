#include "base/slices.h"

#include "base/containers.h"
#include "base/queue.h"

struct progress {
	const struct sliced_work *work;
	size_t slices;
	size_t buffers;

	pthread_mutex_t lock;
	pthread_cond_t has_room, has_prepared;
	size_t taken, finished;
	bool is_prepared[SLICE_BUFFERS];
};

static struct slice slice_at(const struct progress *progress, size_t place)
{
	const struct sliced_work *work = progress->work;
	size_t first = place * work->slice_items;

	return (struct slice){ first, MIN(first + work->slice_items, work->items),
			       place % progress->buffers };
}

/* This and the next are called with the lock held, and return whether there was one to do. */
static bool prepare_next(struct progress *progress)
{
	if (progress->taken == progress->slices ||
	    (progress->work->finish && progress->taken - progress->finished == progress->buffers))
		return false;

	struct slice slice = slice_at(progress, progress->taken++);

	pthread_mutex_unlock(&progress->lock);
	progress->work->prepare(progress->work->context, slice);
	pthread_mutex_lock(&progress->lock);
	progress->is_prepared[slice.buffer] = true;
	pthread_cond_signal(&progress->has_prepared);
	return true;
}

static bool finish_next(struct progress *progress)
{
	struct slice slice = slice_at(progress, progress->finished);

	if (!TAKE_LEAVING(progress->is_prepared[slice.buffer], false))
		return false;
	pthread_mutex_unlock(&progress->lock);
	progress->work->finish(progress->work->context, slice);
	pthread_mutex_lock(&progress->lock);
	progress->finished++;
	/* A wakeup for each buffer would cost this thread, which has the most to do. */
	if (progress->taken - progress->finished <= progress->buffers / 2)
		pthread_cond_broadcast(&progress->has_room);
	return true;
}

static void *prepare_all(void *argument)
{
	struct progress *progress = argument;

	pthread_mutex_lock(&progress->lock);
	while (progress->taken < progress->slices) {
		if (!prepare_next(progress))
			pthread_cond_wait(&progress->has_room, &progress->lock);
	}
	pthread_mutex_unlock(&progress->lock);
	return NULL;
}

static void finish_all(struct progress *progress)
{
	pthread_mutex_lock(&progress->lock);
	while (progress->finished < progress->slices) {
		if (!finish_next(progress) && !prepare_next(progress))
			pthread_cond_wait(&progress->has_prepared, &progress->lock);
	}
	pthread_mutex_unlock(&progress->lock);
}

void slices_run(const struct sliced_work *work, size_t threads)
{
	struct progress progress = {
		.work = work,
		.slices = howmany(work->items, work->slice_items),
		.buffers = threads > 1 ? SLICE_BUFFERS : 1,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.has_room = PTHREAD_COND_INITIALIZER,
		.has_prepared = PTHREAD_COND_INITIALIZER,
	};
	AUTO_ARRFREE pthread_t *others = NULL;
	pthread_t thread;

	while (arrlenu(others) + 1 < MIN(threads, progress.slices) &&
	       thread_start_elsewhere("stacktally-part", prepare_all, &progress, &thread))
		arrput(others, thread);
	if (work->finish)
		finish_all(&progress);
	else
		prepare_all(&progress);
	array_for_each(other, others)
		pthread_join(*other, NULL);
}
