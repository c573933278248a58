#include "record/finisher.h"

#include <stdatomic.h>

#include "base/clock.h"
#include "base/containers.h"
#include "base/queue.h"
#include "record/known_stacks.h"
#include "record/tables.h"

/* Publishing blocks, so it waits for a quiet moment, but no longer than this. */
#define PUBLISH_DELAY_NS (50 * NS_PER_MILLISECOND)

/* One of the two is set. */
struct job {
	struct stack_copy *copy;
	struct batch *batch;
};

struct finisher {
	struct queue jobs;
	pthread_t thread;
	struct tables *tables;
	struct namer *namer;
	const struct record_options *options;
	struct sources *sources;
	struct known_stacks known;
	/* Retired sources that a wait may still refer to, and when the last sweep was completed. */
	struct source **lingering;
	uint64_t swept_ns;
	_Atomic uint64_t progress;
};

static struct unwind_rule find_no_rule(UNUSED void *context, UNUSED __u32 source,
				       UNUSED __u32 offset)
{
	return (struct unwind_rule){};
}

static void finish_copy(struct finisher *finisher, struct stack_copy *copy)
{
	rule_finder *find_rule =
		finisher->options->method == WALK_BY_TABLES ? tables_find_rule : find_no_rule;

	known_stacks_add_copy(&finisher->known, copy,
			      stack_copy_finish(copy, find_rule, finisher->tables));
	finisher->progress += copy->cost - copy->shared_bytes;
	stack_copy_destroy(copy);
}

/* A wait keeps the ids that it began with, so a source is let go only once a sweep shows no use. */
static void hold_back_used_sources(struct finisher *finisher, struct batch *batch)
{
	AUTO_ARRFREE struct source **candidates = TAKE(finisher->lingering);

	array_for_each(source, batch->retired)
		arrput(candidates, *source);
	arrclear(batch->retired);
	array_for_each(source, candidates) {
		if ((*source)->last_used_ns > finisher->swept_ns)
			arrput(finisher->lingering, *source);
		else
			arrput(batch->retired, *source);
	}
	finisher->swept_ns = monotonic_ns();
}

static void complete_batch(struct finisher *finisher, struct batch *batch)
{
	bool has_waits = finisher->options->mode != MODE_EVENT;

	known_stacks_complete(&finisher->known, batch, has_waits);
	batch_touch_sources(batch, finisher->sources);
	array_for_each(source, batch->retired)
		tables_drop(finisher->tables, (*source)->id);
	if (has_waits && batch->swept)
		hold_back_used_sources(finisher, batch);
	batch->tables_refused = tables_take_refusals(finisher->tables);
	namer_add_batch(finisher->namer, batch);
}

static void *run(void *argument)
{
	struct finisher *finisher = argument;

	for (struct job *job; (job = queue_pop(&finisher->jobs)); free(job)) {
		if (job->copy)
			finish_copy(finisher, job->copy);
		else
			complete_batch(finisher, job->batch);

		uint64_t waited = tables_unpublished_ns(finisher->tables);

		if (waited && !queue_is_closed(&finisher->jobs) &&
		    (waited > PUBLISH_DELAY_NS || queue_is_empty(&finisher->jobs)))
			tables_publish(finisher->tables);
	}
	return NULL;
}

struct finisher *finisher_create(struct sampler *sampler, struct sources *sources,
				 struct namer *namer, const struct record_options *options)
{
	struct finisher *finisher = xcalloc(1, sizeof(*finisher));

	queue_init(&finisher->jobs);
	finisher->tables = tables_create(sampler, sources, options->table_bytes);
	finisher->options = options;
	finisher->sources = sources;
	finisher->namer = namer;
	finisher->thread = thread_start("stacktally-walk", run, finisher);
	return finisher;
}

void finisher_destroy(struct finisher *finisher)
{
	if (!finisher)
		return;
	queue_close(&finisher->jobs);
	pthread_join(finisher->thread, NULL);
	queue_deinit(&finisher->jobs);
	tables_destroy(finisher->tables);
	known_stacks_deinit(&finisher->known);
	arrfree(finisher->lingering);
	free(finisher);
}

void finisher_add_copy(struct finisher *finisher, struct stack_copy *copy)
{
	finisher->progress += copy->shared_bytes;
	queue_push(&finisher->jobs, xmemdup(&(struct job){ .copy = copy }, sizeof(struct job)));
}

void finisher_add_batch(struct finisher *finisher, struct batch *batch)
{
	queue_push(&finisher->jobs, xmemdup(&(struct job){ .batch = batch }, sizeof(struct job)));
}

uint64_t finisher_progress(const struct finisher *finisher)
{
	return finisher->progress;
}
