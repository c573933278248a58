#include "record/symbolizer.h"

#include <stdatomic.h>

#include "base/containers.h"
#include "base/queue.h"
#include "capture/host.h"
#include "profile/merge.h"
#include "record/count_times.h"
#include "record/first_wait_stacks.h"
#include "record/frame_names.h"
#include "record/jit_stacks.h"
#include "record/lock_names.h"
#include "record/memory_window.h"
#include "record/process_table.h"
#include "record/program_labels.h"
#include "record/thinning.h"
#include "record/wakers.h"
#include "record/window.h"

#define MOST_TRACING_FRAMES 6
#define KEPT_CODE_BYTES (4U << 20)

struct symbolizer {
	const struct record_options *options;
	struct profile_sink sink;
	struct runtime_finder *runtime_finder;
	struct queue batches;
	pthread_t thread;
	_Atomic uint64_t progress;
	size_t kernel_depth_limit;
	/* Its profile is the open window's. */
	struct frame_names names;
	struct jit_stacks jit_stacks;
	struct code_names codes;
	struct memory_windows memory;
	struct lock_names locks;
	struct process_table processes;
	/* Those of the batch at hand. */
	struct count_times times;
	struct waker_count *wakers;

	/* The count at hand: its kernel frames and then its user frames, innermost first. */
	__u64 frames[2 * MAX_USER_FRAMES];
	size_t depth;
	size_t kernel_depth;
	bool is_branch;
	frame_id *stack;
};

static void read_frames(struct symbolizer *symbolizer, struct drain *drain,
			const struct count_key *key)
{
	symbolizer->is_branch = key->event == symbolizer->options->event_count;
	symbolizer->kernel_depth =
		stack_set_read(&drain->stacks, key->kernel_stack, symbolizer->frames);
	symbolizer->depth = symbolizer->kernel_depth +
			    stack_set_read(&drain->stacks, key->user_stack,
					   symbolizer->frames + symbolizer->kernel_depth);
	/*
	 * The walk of user frames has already stepped back from return addresses into their calls.
	 */
	for (size_t i = 0; i < symbolizer->kernel_depth; i++)
		symbolizer->frames[i] =
			(symbolizer->frames[i] - (i > 0)) | (__u64)FRAME_KERNEL << FRAME_TAG_SHIFT;
}

static void name_frames(struct symbolizer *symbolizer, struct drain *drain)
{
	array_for_each(count, drain->counts) {
		read_frames(symbolizer, drain, &count->key);
		for (size_t i = 0; i < symbolizer->depth; i++) {
			if (frame_tag(symbolizer->frames[i]) != FRAME_JIT)
				frame_names_want(&symbolizer->names, symbolizer->frames[i]);
		}
	}
	frame_names_resolve(&symbolizer->names);
}

static bool repeats_hidden_kernel(const struct symbolizer *symbolizer)
{
	const frame_id *end = symbolizer->stack + arrlen(symbolizer->stack);
	const struct profile *profile = symbolizer->names.profile;

	return arrlen(symbolizer->stack) > 1 && end[-1] == end[-2] &&
	       !strcmp(profile_string(profile, profile_frame(profile, end[-1])->name),
		       FRAME_NAME_KERNEL);
}

/* Moves the named frames so far to the end of @entries. */
static void move_stack(struct symbolizer *symbolizer, __u64 **entries)
{
	array_for_each(frame, symbolizer->stack)
		arrput(*entries, *frame);
	arrclear(symbolizer->stack);
}

static void count_incomplete(struct symbolizer *symbolizer, const struct count *count,
			     const char *cause)
{
	window_count_cause(symbolizer->names.profile, COUNT_INCOMPLETE, cause,
			   (struct portion){ count->samples, count->weight },
			   mode_has_waits(symbolizer->options->mode));
}

static label_set_id add_labels(struct symbolizer *symbolizer, const struct count *count,
			       const struct waker *waker, string_id lock)
{
	struct profile *profile = symbolizer->names.profile;
	const struct source *cgroup = sources_find(symbolizer->names.sources, count->key.cgroup);
	AUTO_ARRFREE struct label *own = NULL;

	if (!program_labels_add(profile, &symbolizer->codes, count->key.labels, &own))
		count_incomplete(symbolizer, count, CAUSE_LABELS);
	if (symbolizer->options->min_waker_ns)
		waker_add_labels(waker, lock, profile, &own);
	if (symbolizer->options->mode == MODE_MEMORY)
		memory_window_add_labels(profile, &count->key, &own);
	else
		window_add_event_label(profile, symbolizer->options, &count->key, &own);
	return window_add_labels(profile, &count->key, cgroup,
				 mode_has_waits(symbolizer->options->mode), own);
}

static bool lacks_inlined_calls(const struct symbolizer *symbolizer)
{
	const struct profile *profile = symbolizer->names.profile;
	string_id name =
		interner_find(&profile->strings, FRAME_NAME_INLINED, strlen(FRAME_NAME_INLINED));

	for (size_t i = 0; name != INTERNER_MISSING && i < arrlenu(symbolizer->stack); i++) {
		if (profile_frame(profile, symbolizer->stack[i])->name == name)
			return true;
	}
	return false;
}

static bool is_tracing_frame(struct symbolizer *symbolizer, __u64 frame)
{
	static const char *const starts[] = { "bpf_trace_run", "__bpf_trace_",	"__traceiter_",
					      "perf_trace_",   "perf_syscall_", "perf_call_bpf_",
					      "trace_syscall_" };
	const char *name = frame_names_function(&symbolizer->names, frame);

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++) {
		if (!strncmp(name, starts[i], strlen(starts[i])))
			return true;
	}
	return false;
}

/* A stack taken at a tracepoint begins with the calls that led from there to our program. */
static void drop_tracing_frames(struct symbolizer *symbolizer)
{
	size_t dropped = MIN(symbolizer->kernel_depth, MOST_TRACING_FRAMES);

	while (dropped && !is_tracing_frame(symbolizer, symbolizer->frames[dropped - 1]))
		dropped--;
	symbolizer->kernel_depth -= dropped;
	symbolizer->depth -= dropped;
	memmove(symbolizer->frames, symbolizer->frames + dropped,
		symbolizer->depth * sizeof(*symbolizer->frames));
}

/* A stack's entries up to its last JIT frame, as jit_stacks_hold() takes them. */
struct jit_part {
	__u64 *entries;
	uint32_t process;
};

/* Appends @root, unless it is NULL, and the frames at hand, which are of process @pid. */
static void append_frames(struct symbolizer *symbolizer, const char *root, uint32_t pid,
			  struct jit_part *jit)
{
	struct profile *profile = symbolizer->names.profile;

	if (root || !symbolizer->depth)
		arrput(symbolizer->stack,
		       profile_add_reserved_frame(profile, root ? root : FRAME_NAME_UNKNOWN));
	for (size_t i = symbolizer->depth; i--;) {
		if (frame_tag(symbolizer->frames[i]) == FRAME_JIT) {
			move_stack(symbolizer, &jit->entries);
			arrput(jit->entries, symbolizer->frames[i]);
			continue;
		}

		size_t physical = arrlenu(symbolizer->stack);

		frame_names_append(&symbolizer->names, symbolizer->frames[i], &symbolizer->stack);
		/* An inlined call would look like a second branch. */
		if (symbolizer->is_branch)
			arrsetlen(symbolizer->stack, physical + 1);

		__u64 in_process = jit_stacks_frame_in_process(
			&symbolizer->jit_stacks, symbolizer->frames[i], pid, &jit->process);

		if (in_process) {
			move_stack(symbolizer, &jit->entries);
			arrput(jit->entries, in_process | JIT_ENTRY_REPLACES_LAST);
		}
		if (i < symbolizer->kernel_depth && repeats_hidden_kernel(symbolizer))
			(void)arrpop(symbolizer->stack);
	}
}

/* It takes the place of the frames at hand. */
static void append_waker(struct symbolizer *symbolizer, struct drain *drain,
			 const struct count *count, struct waker *waker, struct jit_part *jit)
{
	struct jit_part own = { .process = count->key.process };

	read_frames(symbolizer, drain, &count->key);
	drop_tracing_frames(symbolizer);
	waker_init(waker, &symbolizer->names, &count->key, symbolizer->frames,
		   symbolizer->kernel_depth, symbolizer->depth);
	symbolizer->depth = waker->depth;
	arrput(symbolizer->stack,
	       profile_add_reserved_frame(symbolizer->names.profile, FRAME_NAME_WOKEN_BY));
	append_frames(symbolizer, waker->root, waker->pid, &own);
	if (own.entries && !jit->entries)
		jit->process = own.process;
	if (own.entries && jit->process != own.process)
		arrput(jit->entries, JIT_ENTRY_OF_PROCESS | own.process);
	array_for_each(entry, own.entries)
		arrput(jit->entries, *entry);
	arrfree(own.entries);
}

static void add_count(struct symbolizer *symbolizer, struct drain *drain, struct count *count,
		      enum walk_ending ending)
{
	struct profile *profile = symbolizer->names.profile;
	const char *root = count->key.is_thinned ? FRAME_NAME_THINNED : walk_ending_root(ending);
	struct jit_part jit = { .process = count->key.process };
	struct waker waker = {};

	arrclear(symbolizer->stack);
	append_frames(symbolizer, root, count->key.pid, &jit);

	string_id lock =
		lock_names_find(&symbolizer->locks, &symbolizer->names, &count->key,
				(struct stack){ symbolizer->stack, arrlenu(symbolizer->stack) });

	if (count->key.wakeup.waker) {
		const struct count *of_waker = waker_counts_find(&symbolizer->wakers, &count->key);

		append_waker(symbolizer, drain, of_waker, &waker, &jit);
		count->first_ns = count->first_ns ?: of_waker->first_ns;
		count->last_ns = count->last_ns ?: of_waker->last_ns;
		if (of_waker->key.wakeup.waker == WAKER_LOST)
			count_incomplete(symbolizer, count, CAUSE_MAPS_FULL);
	}

	label_set_id labels = add_labels(symbolizer, count, &waker, lock);
	AUTO_ARRFREE __u64 *with_jit = jit.entries;

	if (lacks_inlined_calls(symbolizer))
		count_incomplete(symbolizer, count, CAUSE_GO_LAYOUT);
	if (!with_jit) {
		jit_stacks_note_process(&symbolizer->jit_stacks, jit.process);
		count_times_add(&symbolizer->times, count, profile,
				window_add_sample(profile, symbolizer->stack, labels,
						  count->samples, count->weight));
		return;
	}
	move_stack(symbolizer, &with_jit);
	jit_stacks_hold(&symbolizer->jit_stacks, jit.process, labels, with_jit, arrlenu(with_jit),
			count, &symbolizer->times);
}

static void add_counts(struct symbolizer *symbolizer, struct batch *batch)
{
	bool with_time = mode_has_waits(symbolizer->options->mode);
	struct portion late = {};
	struct ending_total endings[WALK_ENDINGS] = {};
	AUTO_FREE uint64_t *walks = thinning_spread(&batch->drain);

	symbolizer->times = count_times_index(batch);
	symbolizer->wakers = waker_counts_index(&batch->drain);
	array_for_each(count, batch->drain.counts) {
		enum walk_ending ending = count->key.ending;

		read_frames(symbolizer, &batch->drain, &count->key);
		if (symbolizer->is_branch) {
			count->samples = 0;
			add_count(symbolizer, &batch->drain, count, WALK_WHOLE);
			continue;
		}
		if (symbolizer->kernel_depth >= symbolizer->kernel_depth_limit)
			ending = WALK_KERNEL_TOO_DEEP;
		if (runtime_finder_came_late(symbolizer->runtime_finder, &count->key,
					     symbolizer->frames, symbolizer->depth))
			portion_add(&late, (struct portion){ count->samples, count->weight });
		portion_add(&endings[ending].all,
			    (struct portion){ count->samples, count->weight });
		endings[ending].walks += walks[count - batch->drain.counts];
		if (count->key.state != STATE_RUNNING ||
		    symbolizer->options->events[count->key.event].type == PERF_TYPE_TRACEPOINT)
			drop_tracing_frames(symbolizer);
		if (count->samples)
			add_count(symbolizer, &batch->drain, count, ending);
	}
	count_times_deinit(&symbolizer->times);
	hmfree(symbolizer->wakers);
	window_count_cause(symbolizer->names.profile, COUNT_INCOMPLETE, CAUSE_RUNTIME_LATE, late,
			   with_time);
	window_add_counts(symbolizer->names.profile, batch, endings, with_time);
}

static void release_retired(struct symbolizer *symbolizer, struct batch *batch)
{
	array_for_each(source, batch->retired) {
		jit_stacks_forget(&symbolizer->jit_stacks, symbolizer->names.profile,
				  (*source)->id);
		worker_forget(symbolizer->names.worker, (*source)->id);
		sources_release(symbolizer->names.sources, *source);
	}
}

/* What is left to the window's end is done on a copy. */
static void preview(struct symbolizer *symbolizer)
{
	const struct profile *window = symbolizer->names.profile;
	bool has_waits = mode_has_waits(symbolizer->options->mode);
	AUTO_PROFILE struct profile *copy = NULL;

	if (has_waits || jit_stacks_are_held(&symbolizer->jit_stacks)) {
		copy = profile_create();
		profile_merge(copy, window);
		jit_stacks_preview(&symbolizer->jit_stacks, window, copy);
		if (has_waits)
			copy = first_wait_stacks_complete(copy);
	}
	symbolizer->sink.preview(symbolizer->sink.context, copy ?: window);
}

static void add_batch(struct symbolizer *symbolizer, struct batch *batch)
{
	struct frame_names *names = &symbolizer->names;

	if (!names->profile)
		names->profile = window_create(symbolizer->options);
	code_names_add(&symbolizer->codes, batch->drain.codes, arrlenu(batch->drain.codes));
	name_frames(symbolizer, &batch->drain);
	code_names_trim(&symbolizer->codes, KEPT_CODE_BYTES);
	add_counts(symbolizer, batch);
	jit_stacks_release(&symbolizer->jit_stacks, names->profile, batch->ends_window);
	release_retired(symbolizer, batch);
	if (symbolizer->options->timeline)
		timeline_add_recorded(names->profile, batch_window(batch));
	names->profile->start_ns = batch->window_start_ns;
	names->profile->duration_ns = batch->window_duration_ns;
	process_table_add_drain(&symbolizer->processes, &batch->drain, names->profile);
	if (!batch->ends_window) {
		if (batch->swept && symbolizer->sink.preview)
			preview(symbolizer);
		return;
	}
	frame_names_deinit(names);
	lock_names_deinit(&symbolizer->locks);
	process_table_end_window(&symbolizer->processes);
	if (mode_has_waits(symbolizer->options->mode))
		names->profile = first_wait_stacks_complete(names->profile);
	if (symbolizer->options->mode == MODE_MEMORY)
		names->profile = memory_window_complete(&symbolizer->memory, names->profile);
	symbolizer->sink.deliver(symbolizer->sink.context, TAKE(names->profile));
}

static void *run(void *argument)
{
	struct symbolizer *symbolizer = argument;

	for (struct batch *batch; (batch = queue_pop(&symbolizer->batches)); free(batch)) {
		add_batch(symbolizer, batch);
		symbolizer->progress += batch->bytes;
		drain_deinit(&batch->drain);
		arrfree(batch->retired);
	}
	return NULL;
}

struct symbolizer *symbolizer_create(const struct record_options *options, struct sources *sources,
				     struct runtime_finder *runtime_finder,
				     struct profile_sink sink)
{
	struct symbolizer *symbolizer = xcalloc(1, sizeof(*symbolizer));
	struct worker *worker = worker_create(&options->names);

	symbolizer->options = options;
	symbolizer->sink = sink;
	symbolizer->runtime_finder = runtime_finder;
	symbolizer->kernel_depth_limit =
		MIN(host_sysctl("perf_event_max_stack", MAX_KERNEL_FRAMES), MAX_KERNEL_FRAMES);
	symbolizer->names = (struct frame_names){ NULL, sources, worker, &symbolizer->codes };
	symbolizer->jit_stacks = (struct jit_stacks){ sources, worker, TIMELINE_BUDGET };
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
	jit_stacks_deinit(&symbolizer->jit_stacks);
	process_table_deinit(&symbolizer->processes);
	code_names_deinit(&symbolizer->codes);
	memory_windows_deinit(&symbolizer->memory);
	lock_names_deinit(&symbolizer->locks);
	frame_names_deinit(&symbolizer->names);
	profile_destroy(symbolizer->names.profile);
	worker_destroy(symbolizer->names.worker);
	arrfree(symbolizer->stack);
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
