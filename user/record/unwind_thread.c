#include "record/unwind_thread.h"

#include <stdatomic.h>

#include "base/clock.h"
#include "base/containers.h"
#include "base/queue.h"
#include "record/known_stacks.h"
#include "record/tables.h"

/* Publishing blocks, so it waits for a quiet moment, but no longer than this. */
#define PUBLISH_DELAY_NS (50 * NS_PER_MILLISECOND)

/* One of the three is set. */
struct job {
	struct stack_copy *copy;
	struct batch *batch;
	uint32_t table;
};

struct unwind_thread {
	struct queue jobs;
	pthread_t thread;
	struct tables *tables;
	struct symbolizer *symbolizer;
	const struct record_options *options;
	struct sources *sources;
	struct known_stacks known;
	/* Retired sources that a wait may still refer to, and when the last sweep was completed. */
	struct source **lingering;
	uint64_t swept_ns;
	_Atomic uint64_t progress;
	_Atomic size_t tables_ordered;
};

static void finish_copy(struct unwind_thread *unwind_thread, struct stack_copy *copy)
{
	known_stacks_add_copy(&unwind_thread->known, copy,
			      stack_copy_finish(copy, tables_find_rule, unwind_thread->tables));
	unwind_thread->progress += copy->cost - copy->shared_bytes;
	stack_copy_destroy(copy);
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

static void complete_batch(struct unwind_thread *unwind_thread, struct batch *batch)
{
	bool has_sweeps = unwind_thread->options->mode != MODE_EVENT;

	known_stacks_complete(&unwind_thread->known, batch, has_sweeps);
	tables_correct_endings(unwind_thread->tables, &batch->drain);
	batch_touch_sources(batch, unwind_thread->sources);
	array_for_each(source, batch->retired)
		tables_drop(unwind_thread->tables, (*source)->id);
	if (has_sweeps && batch->swept)
		hold_back_used_sources(unwind_thread, batch);
	batch->tables_refused = tables_take_refusals(unwind_thread->tables);
	symbolizer_add_batch(unwind_thread->symbolizer, batch);
}

static void *run(void *argument)
{
	struct unwind_thread *unwind_thread = argument;

	for (struct job *job; (job = queue_pop(&unwind_thread->jobs)); free(job)) {
		if (job->copy)
			finish_copy(unwind_thread, job->copy);
		else if (job->batch)
			complete_batch(unwind_thread, job->batch);
		else
			tables_find_rule(unwind_thread->tables, job->table, 0);

		uint64_t waited = tables_unpublished_ns(unwind_thread->tables);

		if (waited && !queue_is_closed(&unwind_thread->jobs) &&
		    (waited > PUBLISH_DELAY_NS || queue_is_empty(&unwind_thread->jobs)))
			tables_publish(unwind_thread->tables);
		unwind_thread->tables_ordered -= job->table != 0;
	}
	return NULL;
}

struct unwind_thread *unwind_thread_create(struct sampler *sampler, struct sources *sources,
					   struct symbolizer *symbolizer,
					   const struct record_options *options)
{
	struct unwind_thread *unwind_thread = xcalloc(1, sizeof(*unwind_thread));

	queue_init(&unwind_thread->jobs);
	unwind_thread->tables = tables_create(sampler, sources, options);
	unwind_thread->options = options;
	unwind_thread->sources = sources;
	unwind_thread->symbolizer = symbolizer;
	unwind_thread->thread = thread_start("stacktally-walk", run, unwind_thread);
	return unwind_thread;
}

void unwind_thread_destroy(struct unwind_thread *unwind_thread)
{
	if (!unwind_thread)
		return;
	queue_close(&unwind_thread->jobs);
	pthread_join(unwind_thread->thread, NULL);
	queue_deinit(&unwind_thread->jobs);
	tables_destroy(unwind_thread->tables);
	known_stacks_deinit(&unwind_thread->known);
	arrfree(unwind_thread->lingering);
	free(unwind_thread);
}

void unwind_thread_add_copy(struct unwind_thread *unwind_thread, struct stack_copy *copy)
{
	unwind_thread->progress += copy->shared_bytes;
	queue_push(&unwind_thread->jobs,
		   xmemdup(&(struct job){ .copy = copy }, sizeof(struct job)));
}

void unwind_thread_add_batch(struct unwind_thread *unwind_thread, struct batch *batch)
{
	queue_push(&unwind_thread->jobs,
		   xmemdup(&(struct job){ .batch = batch }, sizeof(struct job)));
}

void unwind_thread_order_table(struct unwind_thread *unwind_thread, uint32_t source)
{
	unwind_thread->tables_ordered++;
	queue_push(&unwind_thread->jobs,
		   xmemdup(&(struct job){ .table = source }, sizeof(struct job)));
}

bool unwind_thread_has_orders(const struct unwind_thread *unwind_thread)
{
	return unwind_thread->tables_ordered;
}

uint64_t unwind_thread_progress(const struct unwind_thread *unwind_thread)
{
	return unwind_thread->progress;
}
