#include "record/unwind_thread.h"

#include <stdatomic.h>

#include "base/clock.h"
#include "base/containers.h"
#include "base/queue.h"
#include "record/known_stacks.h"
#include "record/tables.h"

/* Publishing blocks, so it waits for a quiet moment, but no longer than this. */
#define PUBLISH_DELAY_NS (50 * NS_PER_MILLISECOND)

/* At most one is set. With none, it is the last but for tables. */
struct job {
	struct stack_copy *copy;
	struct batch *batch;
	uint32_t order;
	struct built_table *built;
};

/* What belongs to one batch. The batch itself comes last. */
struct batch_work {
	struct stack_memory copied;
	size_t waiters;
	struct batch *batch;
};

/* For a table. One without a copy stands for an order, whose source no batch may retire yet. */
struct waiter {
	struct stack_copy *copy;
	struct batch_work *work;
};

struct unwind_thread {
	struct queue jobs;
	pthread_t thread;
	struct tables *tables;
	struct symbolizer *symbolizer;
	const struct record_options *options;
	struct sources *sources;
	struct known_stacks known;
	/* An stb_ds array for each source whose table is being built. */
	struct {
		uint32_t key;
		struct waiter *value;
	} * waiters;
	struct batch_work *open[GENERATIONS];
	uint32_t next_generation;
	/* An stb_ds array of those whose batches have come, oldest first. */
	struct batch_work **drained;
	/* Retired sources that a wait may still refer to, and when the last sweep was completed. */
	struct source **lingering;
	uint64_t swept_ns;
	size_t orders_met;
	_Atomic uint64_t progress;
	_Atomic size_t tables_ordered;
	_Atomic bool is_closing;
};

static void add_job(struct unwind_thread *unwind_thread, struct job job)
{
	queue_push(&unwind_thread->jobs, xmemdup(&job, sizeof(job)));
}

static void receive_table(void *context, struct built_table *built)
{
	add_job(context, (struct job){ .built = built });
}

static const struct packed_table *find_table(void *tables, __u32 source)
{
	return tables_find(tables, source);
}

static void await_table(struct unwind_thread *unwind_thread, uint32_t source, struct waiter waiter)
{
	struct waiter *waiters = hmget(unwind_thread->waiters, source);

	arrput(waiters, waiter);
	hmput(unwind_thread->waiters, source, waiters);
	waiter.work->waiters++;
	tables_order(unwind_thread->tables, source);
}

static void finish_copy(struct unwind_thread *unwind_thread, struct stack_copy *copy,
			struct batch_work *work)
{
	uint32_t missing = 0;
	enum walk_ending ending =
		stack_copy_finish(copy, find_table, unwind_thread->tables, &missing);

	if (missing) {
		await_table(unwind_thread, missing, (struct waiter){ copy, work });
		return;
	}
	stack_memory_add_copy(&work->copied, copy, ending);
	unwind_thread->progress += copy->cost - copy->shared_bytes;
	stack_copy_destroy(copy);
}

static void take_order(struct unwind_thread *unwind_thread, uint32_t source)
{
	struct waiter order = { NULL, unwind_thread->open[unwind_thread->next_generation] };

	if (tables_find(unwind_thread->tables, source))
		unwind_thread->orders_met++;
	else
		await_table(unwind_thread, source, order);
}

static void take_table(struct unwind_thread *unwind_thread, struct built_table *built)
{
	AUTO_ARRFREE struct waiter *waiters = hmget(unwind_thread->waiters, built->source);

	(void)hmdel(unwind_thread->waiters, built->source);
	tables_add(unwind_thread->tables, built);
	array_for_each(waiter, waiters) {
		waiter->work->waiters--;
		if (waiter->copy)
			finish_copy(unwind_thread, waiter->copy, waiter->work);
		else
			unwind_thread->orders_met++;
	}
}

static void take_batch(struct unwind_thread *unwind_thread, struct batch *batch)
{
	struct batch_work **open = &unwind_thread->open[batch->drain.generation];

	(*open)->batch = batch;
	arrput(unwind_thread->drained, *open);
	*open = xcalloc(1, sizeof(**open));
	unwind_thread->next_generation = !batch->drain.generation;
}

static void batch_work_destroy(struct batch_work *work)
{
	stack_memory_deinit(&work->copied);
	free(work);
}

/* A wait or a page keeps the ids that it began with, so a source goes once a sweep shows no use. */
static void hold_back_used_sources(struct unwind_thread *unwind_thread, struct batch *batch)
{
	AUTO_ARRFREE struct source **candidates = TAKE(unwind_thread->lingering);

	array_for_each(source, batch->retired)
		arrput(candidates, *source);
	arrclear(batch->retired);
	array_for_each(source, candidates) {
		if ((*source)->last_used_ns > unwind_thread->swept_ns)
			arrput(unwind_thread->lingering, *source);
		else
			arrput(batch->retired, *source);
	}
	unwind_thread->swept_ns = monotonic_ns();
}

static void complete_batch(struct unwind_thread *unwind_thread, struct batch_work *work)
{
	struct batch *batch = work->batch;
	bool has_sweeps = unwind_thread->options->mode != MODE_EVENT;

	known_stacks_complete(&unwind_thread->known, &work->copied, batch, has_sweeps);
	tables_correct_endings(unwind_thread->tables, &batch->drain);
	batch_touch_sources(batch, unwind_thread->sources);
	array_for_each(source, batch->retired)
		tables_drop(unwind_thread->tables, (*source)->id);
	if (has_sweeps && batch->swept)
		hold_back_used_sources(unwind_thread, batch);
	batch->tables_refused = tables_take_refusals(unwind_thread->tables);
	symbolizer_add_batch(unwind_thread->symbolizer, batch);
}

static void complete_batches(struct unwind_thread *unwind_thread)
{
	while (arrlen(unwind_thread->drained) && !unwind_thread->drained[0]->waiters) {
		complete_batch(unwind_thread, unwind_thread->drained[0]);
		batch_work_destroy(unwind_thread->drained[0]);
		arrdel(unwind_thread->drained, 0);
	}
}

static void publish_if_due(struct unwind_thread *unwind_thread)
{
	uint64_t waited = tables_unpublished_ns(unwind_thread->tables);

	if (waited && !unwind_thread->is_closing &&
	    (waited > PUBLISH_DELAY_NS || queue_is_empty(&unwind_thread->jobs)))
		tables_publish(unwind_thread->tables);
}

static void *run(void *argument)
{
	struct unwind_thread *unwind_thread = argument;

	for (bool more_may_come = true; more_may_come || hmlen(unwind_thread->waiters);) {
		AUTO_FREE struct job *job = queue_pop(&unwind_thread->jobs);
		AUTO_FREE struct built_table *built = job->built;

		if (job->copy)
			finish_copy(unwind_thread, job->copy,
				    unwind_thread->open[job->copy->generation]);
		else if (job->batch)
			take_batch(unwind_thread, job->batch);
		else if (job->order)
			take_order(unwind_thread, job->order);
		else if (built)
			take_table(unwind_thread, built);
		else
			more_may_come = false;
		complete_batches(unwind_thread);
		publish_if_due(unwind_thread);
		unwind_thread->tables_ordered -= TAKE_LEAVING(unwind_thread->orders_met, 0);
	}
	return NULL;
}

struct unwind_thread *unwind_thread_create(struct sampler *sampler, struct sources *sources,
					   struct symbolizer *symbolizer,
					   const struct record_options *options)
{
	struct unwind_thread *unwind_thread = xcalloc(1, sizeof(*unwind_thread));

	queue_init(&unwind_thread->jobs);
	unwind_thread->tables =
		tables_create(sampler, sources, options, receive_table, unwind_thread);
	unwind_thread->options = options;
	unwind_thread->sources = sources;
	unwind_thread->symbolizer = symbolizer;
	for (int i = 0; i < GENERATIONS; i++)
		unwind_thread->open[i] = xcalloc(1, sizeof(struct batch_work));
	unwind_thread->thread = thread_start("stacktally-walk", run, unwind_thread);
	return unwind_thread;
}

void unwind_thread_destroy(struct unwind_thread *unwind_thread)
{
	if (!unwind_thread)
		return;
	unwind_thread->is_closing = true;
	add_job(unwind_thread, (struct job){});
	pthread_join(unwind_thread->thread, NULL);
	tables_destroy(unwind_thread->tables);
	queue_deinit(&unwind_thread->jobs);
	known_stacks_deinit(&unwind_thread->known);
	for (int i = 0; i < GENERATIONS; i++)
		batch_work_destroy(unwind_thread->open[i]);
	hmfree(unwind_thread->waiters);
	arrfree(unwind_thread->drained);
	arrfree(unwind_thread->lingering);
	free(unwind_thread);
}

void unwind_thread_add_copy(struct unwind_thread *unwind_thread, struct stack_copy *copy)
{
	unwind_thread->progress += copy->shared_bytes;
	add_job(unwind_thread, (struct job){ .copy = copy });
}

void unwind_thread_add_batch(struct unwind_thread *unwind_thread, struct batch *batch)
{
	add_job(unwind_thread, (struct job){ .batch = batch });
}

void unwind_thread_order_table(struct unwind_thread *unwind_thread, uint32_t source)
{
	unwind_thread->tables_ordered++;
	add_job(unwind_thread, (struct job){ .order = source });
}

bool unwind_thread_has_orders(const struct unwind_thread *unwind_thread)
{
	return unwind_thread->tables_ordered;
}

uint64_t unwind_thread_progress(const struct unwind_thread *unwind_thread)
{
	return unwind_thread->progress;
}
