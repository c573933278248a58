#include "record/namer.h"

#include <stdatomic.h>

#include "base/containers.h"
#include "base/queue.h"
#include "capture/host.h"
#include "record/frame_names.h"
#include "record/jit_stacks.h"
#include "record/window.h"

#define MOST_TRACING_FRAMES 6
#define KEPT_CODE_BYTES (4U << 20)

struct namer {
	const struct record_options *options;
	struct profile_sink sink;
	struct queue batches;
	pthread_t thread;
	_Atomic uint64_t progress;
	size_t kernel_depth_limit;
	/* Its profile is the open window's. */
	struct frame_names names;
	struct jit_stacks jit_stacks;
	struct code_names codes;

	/* The count at hand: its kernel frames and then its user frames, innermost first. */
	__u64 frames[2 * MAX_USER_FRAMES];
	size_t depth;
	size_t kernel_depth;
	frame_id *stack;
};

static void read_frames(struct namer *namer, struct drain *drain, const struct count_key *key)
{
	namer->kernel_depth = stack_set_read(&drain->stacks, key->kernel_stack, namer->frames);
	namer->depth = namer->kernel_depth + stack_set_read(&drain->stacks, key->user_stack,
							    namer->frames + namer->kernel_depth);
	/*
	 * The walk of user frames has already stepped back from return addresses into their calls.
	 */
	for (size_t i = 0; i < namer->kernel_depth; i++)
		namer->frames[i] = (namer->frames[i] - (i > 0)) | (__u64)FRAME_KERNEL
									  << FRAME_TAG_SHIFT;
}

static void name_frames(struct namer *namer, struct drain *drain)
{
	array_for_each(count, drain->counts) {
		read_frames(namer, drain, &count->key);
		for (size_t i = 0; i < namer->depth; i++) {
			if (frame_tag(namer->frames[i]) != FRAME_JIT)
				frame_names_want(&namer->names, namer->frames[i]);
		}
	}
	frame_names_resolve(&namer->names, NULL);
}

static bool repeats_hidden_kernel(const struct namer *namer)
{
	const frame_id *end = namer->stack + arrlen(namer->stack);
	const struct profile *profile = namer->names.profile;

	return arrlen(namer->stack) > 1 && end[-1] == end[-2] &&
	       !strcmp(profile_string(profile, profile_frame(profile, end[-1])->name),
		       FRAME_NAME_KERNEL);
}

/* Moves the named frames so far to the end of @entries. */
static void move_stack(struct namer *namer, __u64 **entries)
{
	array_for_each(frame, namer->stack)
		arrput(*entries, *frame);
	arrclear(namer->stack);
}

static void add_count(struct namer *namer, const struct count *count, enum walk_ending ending)
{
	struct profile *profile = namer->names.profile;
	const struct source *cgroup = sources_find(namer->names.sources, count->key.cgroup);
	label_set_id labels =
		window_add_labels(profile, &count->key, cgroup, namer->options->mode != MODE_EVENT);
	const char *root = walk_ending_root(ending);
	AUTO_ARRFREE __u64 *with_jit = NULL;

	arrclear(namer->stack);
	if (root || !namer->depth)
		arrput(namer->stack,
		       profile_add_reserved_frame(profile, root ? root : FRAME_NAME_UNKNOWN));
	for (size_t i = namer->depth; i--;) {
		if (frame_tag(namer->frames[i]) == FRAME_JIT) {
			move_stack(namer, &with_jit);
			arrput(with_jit, namer->frames[i]);
			continue;
		}
		frame_names_append(&namer->names, namer->frames[i], &namer->stack);
		if (i < namer->kernel_depth && repeats_hidden_kernel(namer))
			(void)arrpop(namer->stack);
	}
	if (!with_jit) {
		window_add_sample(profile, namer->stack, labels, count->samples, count->weight);
		return;
	}
	move_stack(namer, &with_jit);
	jit_stacks_hold(&namer->jit_stacks, count->key.process, labels, with_jit, arrlenu(with_jit),
			count);
}

static bool is_tracing_frame(struct namer *namer, __u64 frame)
{
	static const char *const starts[] = { "bpf_trace_run", "__bpf_trace_",	"__traceiter_",
					      "perf_trace_",   "perf_syscall_", "perf_call_bpf_",
					      "trace_syscall_" };
	const struct profile *profile = namer->names.profile;

	arrclear(namer->stack);
	frame_names_append(&namer->names, frame, &namer->stack);

	const char *name = profile_string(profile, profile_frame(profile, namer->stack[0])->name);

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++) {
		if (!strncmp(name, starts[i], strlen(starts[i])))
			return true;
	}
	return false;
}

/* A stack taken at a tracepoint begins with the calls that led from there to our program. */
static void drop_tracing_frames(struct namer *namer)
{
	size_t dropped = MIN(namer->kernel_depth, MOST_TRACING_FRAMES);

	while (dropped && !is_tracing_frame(namer, namer->frames[dropped - 1]))
		dropped--;
	namer->kernel_depth -= dropped;
	namer->depth -= dropped;
	memmove(namer->frames, namer->frames + dropped, namer->depth * sizeof(*namer->frames));
}

static void add_counts(struct namer *namer, struct batch *batch)
{
	struct portion endings[WALK_ENDINGS] = {};

	array_for_each(count, batch->drain.counts) {
		enum walk_ending ending = count->key.ending;

		read_frames(namer, &batch->drain, &count->key);
		if (namer->kernel_depth >= namer->kernel_depth_limit)
			ending = WALK_KERNEL_TOO_DEEP;
		portion_add(&endings[ending], (struct portion){ count->samples, count->weight });
		if (count->key.state != STATE_RUNNING ||
		    namer->options->event.type == PERF_TYPE_TRACEPOINT)
			drop_tracing_frames(namer);
		if (count->samples)
			add_count(namer, count, ending);
	}
	window_add_counts(namer->names.profile, batch, endings, namer->options->mode != MODE_EVENT);
}

static void release_retired(struct namer *namer, struct batch *batch)
{
	array_for_each(source, batch->retired) {
		jit_stacks_forget(&namer->jit_stacks, namer->names.profile, (*source)->id);
		worker_forget(namer->names.worker, (*source)->id);
		sources_release(namer->names.sources, *source);
	}
}

static void add_batch(struct namer *namer, struct batch *batch)
{
	struct frame_names *names = &namer->names;

	if (!names->profile)
		names->profile = window_create(namer->options);
	code_names_add(&namer->codes, batch->drain.codes, arrlenu(batch->drain.codes));
	name_frames(namer, &batch->drain);
	code_names_trim(&namer->codes, KEPT_CODE_BYTES);
	add_counts(namer, batch);
	jit_stacks_release(&namer->jit_stacks, names->profile, batch->ends_window);
	release_retired(namer, batch);
	if (!batch->ends_window)
		return;
	names->profile->start_ns = batch->window_start_ns;
	names->profile->duration_ns = batch->window_duration_ns;
	frame_names_deinit(names);
	namer->sink.deliver(namer->sink.context, TAKE(names->profile));
}

static void *run(void *argument)
{
	struct namer *namer = argument;

	for (struct batch *batch; (batch = queue_pop(&namer->batches)); free(batch)) {
		add_batch(namer, batch);
		namer->progress += batch->bytes;
		drain_deinit(&batch->drain);
		arrfree(batch->retired);
	}
	return NULL;
}

struct namer *namer_create(const struct record_options *options, struct sources *sources,
			   struct profile_sink sink)
{
	struct namer *namer = xcalloc(1, sizeof(*namer));
	struct worker *worker = worker_create(&options->names);

	namer->options = options;
	namer->sink = sink;
	namer->kernel_depth_limit =
		MIN(host_sysctl("perf_event_max_stack", MAX_KERNEL_FRAMES), MAX_KERNEL_FRAMES);
	namer->names = (struct frame_names){ NULL, sources, worker, &namer->codes };
	namer->jit_stacks = (struct jit_stacks){ sources, worker };
	queue_init(&namer->batches);
	namer->thread = thread_start("stacktally-name", run, namer);
	return namer;
}

void namer_destroy(struct namer *namer)
{
	if (!namer)
		return;
	queue_close(&namer->batches);
	pthread_join(namer->thread, NULL);
	queue_deinit(&namer->batches);
	jit_stacks_deinit(&namer->jit_stacks);
	code_names_deinit(&namer->codes);
	frame_names_deinit(&namer->names);
	profile_destroy(namer->names.profile);
	worker_destroy(namer->names.worker);
	arrfree(namer->stack);
	free(namer);
}

void namer_add_batch(struct namer *namer, struct batch *batch)
{
	queue_push(&namer->batches, batch);
}

uint64_t namer_progress(const struct namer *namer)
{
	return namer->progress;
}
