#include "record/finisher.h"

#include <stdatomic.h>

#include "base/clock.h"
#include "base/containers.h"
#include "base/queue.h"
#include "record/tables.h"

/* Publishing blocks, so it waits for a quiet moment, but no longer than this. */
#define PUBLISH_DELAY_NS (50 * NS_PER_MILLISECOND)

/* One of the two is set. */
struct job {
	struct stack_copy *copy;
	struct batch *batch;
};

struct finished_walk {
	/* The copy's id. */
	__u64 key;
	__u64 stack;
	enum walk_ending ending;
};

/* What one generation's copies came to. */
struct finished_walks {
	struct finished_walk *by_copy;
	struct stack_set stacks;
};

struct finisher {
	struct queue jobs;
	pthread_t thread;
	struct tables *tables;
	struct namer *namer;
	struct finished_walks finished[GENERATIONS];
	_Atomic uint64_t progress;
};

static void finish_copy(struct finisher *finisher, struct stack_copy *copy)
{
	struct finished_walks *finished = &finisher->finished[copy->generation];
	struct finished_walk walk = { .key = copy->id };

	walk.ending = stack_copy_finish(copy, tables_find_rule, finisher->tables);
	walk.stack = stack_set_add(&finished->stacks, copy->frames, arrlenu(copy->frames));
	hmputs(finished->by_copy, walk);
	finisher->progress += copy->cost;
	stack_copy_destroy(copy);
}

static void complete_batch(struct finisher *finisher, struct batch *batch)
{
	struct finished_walks *finished = &finisher->finished[batch->drain.generation];

	array_for_each(count, batch->drain.counts) {
		if (count->key.ending != WALK_COPIED)
			continue;

		const struct finished_walk *walk =
			hmgetp_null(finished->by_copy, count->key.user_stack);

		count->key.user_stack = walk ? walk->stack : 0;
		count->key.ending = walk ? walk->ending : WALK_COPY_REFUSED;
		batch->walked_from_copy += count->samples;
	}
	stack_set_add_chunks(&batch->drain.stacks, finished->stacks.chunks,
			     arrlenu(finished->stacks.chunks));
	hmfree(finished->by_copy);
	stack_set_deinit(&finished->stacks);

	array_for_each(source, batch->retired)
		tables_drop(finisher->tables, (*source)->id);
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
				 struct namer *namer, size_t table_bytes)
{
	struct finisher *finisher = xcalloc(1, sizeof(*finisher));

	queue_init(&finisher->jobs);
	finisher->tables = tables_create(sampler, sources, table_bytes);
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
	for (int i = 0; i < GENERATIONS; i++) {
		hmfree(finisher->finished[i].by_copy);
		stack_set_deinit(&finisher->finished[i].stacks);
	}
	free(finisher);
}

void finisher_add_copy(struct finisher *finisher, struct stack_copy *copy)
{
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
