#include "record/symbolizer.h"

#include <stdatomic.h>

#include "base/containers.h"
#include "base/queue.h"
#include "capture/host.h"
#include "profile/merge.h"
#include "record/count_frames.h"
#include "record/count_samples.h"
#include "record/first_wait_stacks.h"
#include "record/memory_window.h"
#include "record/process_table.h"
#include "record/window.h"

#define KEPT_CODE_BYTES (4U << 20)
#define MOST_WAITING_BYTES (2U << 20)
/* Fewer take a few milliseconds. */
#define FEWEST_SHARED_COUNTS 8192
/* Only one can add to the profile, and more than these would wait for it. */
#define MOST_THREADS 4

/* One whose frames are wanted, and not yet named. */
struct wanted_batch {
	struct batch *batch;
	struct named_chunks chunks;
};

struct symbolizer {
	const struct record_options *options;
	struct profile_sink sink;
	struct queue batches;
	pthread_t thread;
	_Atomic uint64_t progress;
	/* Another batch was waiting when the last one was done. */
	bool was_behind;
	struct sample_context samples;
	struct code_names codes;
	struct memory_windows memory;
	struct process_table processes;
};

/* Other cores are the profiled programs', so they are used only while batches wait. */
static size_t threads_for(struct symbolizer *symbolizer, const struct batch *batch)
{
	bool is_behind = symbolizer->was_behind || !queue_is_empty(&symbolizer->batches);

	return is_behind && arrlenu(batch->drain.counts) >= FEWEST_SHARED_COUNTS ?
		       usable_cpus(MOST_THREADS) :
		       1;
}

static void release_retired(struct symbolizer *symbolizer, struct batch *batch)
{
	array_for_each(source, batch->retired) {
		jit_stacks_forget(&symbolizer->samples.jit_stacks,
				  symbolizer->samples.names.profile, (*source)->id);
		worker_forget(symbolizer->samples.names.worker, (*source)->id);
		sources_release(symbolizer->samples.names.sources, *source);
	}
}

/* What is left to the window's end is done on a copy. */
static void preview(struct symbolizer *symbolizer)
{
	const struct profile *window = symbolizer->samples.names.profile;
	bool has_waits = mode_has_waits(symbolizer->options->mode);
	AUTO_PROFILE struct profile *copy = NULL;

	if (has_waits || jit_stacks_are_held(&symbolizer->samples.jit_stacks)) {
		copy = profile_create();
		profile_merge(copy, window);
		jit_stacks_preview(&symbolizer->samples.jit_stacks, window, copy);
		if (has_waits)
			copy = first_wait_stacks_complete(copy);
	}
	symbolizer->sink.preview(symbolizer->sink.context, copy ?: window);
}

static void add_batch(struct symbolizer *symbolizer, struct batch *batch,
		      struct named_chunks *named_chunks)
{
	struct frame_names *names = &symbolizer->samples.names;

	named_chunks_complete(named_chunks, &batch->drain, names);
	count_samples_add(&symbolizer->samples, batch, named_chunks,
			  threads_for(symbolizer, batch));
	named_chunks_deinit(named_chunks);
	jit_stacks_release(&symbolizer->samples.jit_stacks, names->profile, batch->ends_window);
	release_retired(symbolizer, batch);
	if (symbolizer->options->timeline)
		timeline_add_recorded(names->profile, batch_window(batch));
	names->profile->start_ns = batch->window_start_ns;
	names->profile->duration_ns = batch->window_duration_ns;
	process_table_add_drain(&symbolizer->processes, &batch->drain, names->profile);
	/* Writing the window can use its memory. */
	drain_deinit(&batch->drain);
	if (!batch->ends_window) {
		if (batch->swept && !batch->is_warm_up && symbolizer->sink.preview)
			preview(symbolizer);
		return;
	}
	frame_names_end_window(names);
	lock_names_deinit(&symbolizer->samples.locks);
	count_labels_deinit(&symbolizer->samples.labels);
	process_table_end_window(&symbolizer->processes);
	if (mode_has_waits(symbolizer->options->mode))
		names->profile = first_wait_stacks_complete(names->profile);
	if (symbolizer->options->mode == MODE_MEMORY)
		names->profile = memory_window_complete(&symbolizer->memory, names->profile);
	if (batch->is_warm_up)
		profile_destroy(TAKE(names->profile));
	else
		symbolizer->sink.deliver(symbolizer->sink.context, TAKE(names->profile));
}

static struct wanted_batch want_frames(struct symbolizer *symbolizer, struct batch *batch)
{
	struct frame_names *names = &symbolizer->samples.names;

	if (!names->profile)
		names->profile = window_create(symbolizer->options);
	code_names_add(&symbolizer->codes, batch->drain.codes, arrlenu(batch->drain.codes));
	return (struct wanted_batch){ batch, count_frames_want(&batch->drain, names,
							       threads_for(symbolizer, batch)) };
}

static void add_batches(struct symbolizer *symbolizer, struct wanted_batch *all)
{
	frame_names_resolve(&symbolizer->samples.names);
	code_names_trim(&symbolizer->codes, KEPT_CODE_BYTES);
	array_for_each(wanted, all) {
		AUTO_FREE struct batch *batch = wanted->batch;

		add_batch(symbolizer, batch, &wanted->chunks);
		symbolizer->progress += batch->bytes;
		arrfree(batch->retired);
	}
	if (symbolizer->samples.names.profile && symbolizer->sink.note_growth)
		symbolizer->sink.note_growth(symbolizer->sink.context);
}

/* Each request for names finds cold caches, so the agent's small drains wait for its timed one. */
static void *run(void *argument)
{
	struct symbolizer *symbolizer = argument;
	size_t most_bytes = MIN(MOST_WAITING_BYTES, symbolizer->options->backlog_bytes / 4);
	AUTO_ARRFREE struct wanted_batch *waiting = NULL;
	size_t bytes = 0;

	for (struct batch *batch; (batch = queue_pop(&symbolizer->batches));) {
		arrput(waiting, want_frames(symbolizer, batch));
		bytes += batch->bytes;
		if (!symbolizer->sink.preview || batch->swept || bytes >= most_bytes) {
			add_batches(symbolizer, waiting);
			arrclear(waiting);
			bytes = 0;
		}
		symbolizer->was_behind = !queue_is_empty(&symbolizer->batches);
	}
	return NULL;
}

struct symbolizer *symbolizer_create(const struct record_options *options, struct sampler *sampler,
				     struct sources *sources, struct runtime_finder *runtime_finder,
				     struct profile_sink sink)
{
	struct symbolizer *symbolizer = xcalloc(1, sizeof(*symbolizer));
	struct worker *worker = worker_create(&options->names);

	symbolizer->options = options;
	symbolizer->sink = sink;
	symbolizer->samples = (struct sample_context){
		.options = options,
		.runtime_finder = runtime_finder,
		.kernel_depth_limit = MIN(host_sysctl("perf_event_max_stack", MAX_KERNEL_FRAMES),
					  MAX_KERNEL_FRAMES),
		.names = { NULL, sources, worker, &symbolizer->codes, sampler },
		.jit_stacks = { sources, worker, TIMELINE_BUDGET },
		.labels = { options, &symbolizer->samples.names },
	};
	queue_init(&symbolizer->batches);
	symbolizer->thread = thread_start("stacktally-name", run, symbolizer);
	return symbolizer;
}

void symbolizer_destroy(struct symbolizer *symbolizer)
{
	if (!symbolizer)
		return;
	queue_close(&symbolizer->batches);
	pthread_join(symbolizer->thread, NULL);
	queue_deinit(&symbolizer->batches);
	jit_stacks_deinit(&symbolizer->samples.jit_stacks);
	process_table_deinit(&symbolizer->processes);
	code_names_deinit(&symbolizer->codes);
	memory_windows_deinit(&symbolizer->memory);
	lock_names_deinit(&symbolizer->samples.locks);
	count_labels_deinit(&symbolizer->samples.labels);
	frame_names_deinit(&symbolizer->samples.names);
	profile_destroy(symbolizer->samples.names.profile);
	worker_destroy(symbolizer->samples.names.worker);
	free(symbolizer);
}

void symbolizer_add_batch(struct symbolizer *symbolizer, struct batch *batch)
{
	queue_push(&symbolizer->batches, batch);
}

uint64_t symbolizer_progress(const struct symbolizer *symbolizer)
{
	return symbolizer->progress;
}
