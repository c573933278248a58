#include "record/count_samples.h"

#include "base/containers.h"
#include "record/named_stacks.h"
#include "record/thinning.h"
#include "record/window.h"

#define SLICE_COUNTS 128

/* The work on one batch. */
struct adding {
	struct sample_context *context;
	struct profile *profile;
	struct drain *drain;
	const struct named_chunks *named_chunks;
	bool has_waits;
	struct count_times times;
	struct waker_count *wakers;
	/* The name of inlined calls that cannot be named, or INTERNER_MISSING. */
	string_id unnamed_inlined;
	/* By count. */
	uint64_t *walks;
	struct ending_total endings[WALK_ENDINGS];
	struct portion late;
	struct named_stacks *buffers;

	/* Of the count at hand. */
	struct count_frames raw;
	bool is_branch;
	/* An stb_ds array, root first. */
	frame_id *stack;
};

/* A stack's entries up to its last JIT frame, as jit_stacks_hold() takes them. */
struct jit_part {
	__u64 *entries;
	uint32_t process;
};

static bool repeats_hidden_kernel(const struct adding *adding)
{
	const frame_id *end = adding->stack + arrlen(adding->stack);

	return arrlen(adding->stack) > 1 && end[-1] == end[-2] &&
	       !strcmp(profile_string(adding->profile,
				      profile_frame(adding->profile, end[-1])->name),
		       FRAME_NAME_KERNEL);
}

/* Moves the named frames so far to the end of @entries. */
static void move_stack(struct adding *adding, __u64 **entries)
{
	array_for_each(frame, adding->stack)
		arrput(*entries, *frame);
	arrclear(adding->stack);
}

static void count_incomplete(struct adding *adding, const struct count *count, const char *cause)
{
	window_count_cause(adding->profile, COUNT_INCOMPLETE, cause,
			   (struct portion){ count->samples, count->weight }, adding->has_waits);
}

static bool lacks_inlined_calls(const struct adding *adding)
{
	if (adding->unnamed_inlined == INTERNER_MISSING)
		return false;
	array_for_each(frame, adding->stack) {
		if (profile_frame(adding->profile, *frame)->name == adding->unnamed_inlined)
			return true;
	}
	return false;
}

static void append_frame(struct adding *adding, __u64 frame, uint32_t pid, struct jit_part *jit)
{
	size_t physical = arrlenu(adding->stack);

	if (frame_tag(frame) == FRAME_JIT) {
		move_stack(adding, &jit->entries);
		arrput(jit->entries, frame);
		return;
	}
	frame_chains_append(&adding->context->names.chains, frame, &adding->stack);
	/* An inlined call would look like a second branch. */
	if (adding->is_branch)
		arrsetlen(adding->stack, physical + 1);

	__u64 in_process = jit_stacks_frame_in_process(&adding->context->jit_stacks, frame, pid,
						       &jit->process);

	if (in_process) {
		move_stack(adding, &jit->entries);
		arrput(jit->entries, in_process | JIT_ENTRY_REPLACES_LAST);
	}
}

static void append_root(struct adding *adding, const char *root)
{
	if (root)
		arrput(adding->stack, profile_add_reserved_frame(adding->profile, root));
}

/* Appends @root, unless it is NULL, and the frames at hand, which are of process @pid. */
static void append_frames(struct adding *adding, const char *root, uint32_t pid,
			  struct jit_part *jit)
{
	const struct count_frames *raw = &adding->raw;

	append_root(adding, root || raw->depth ? root : FRAME_NAME_UNKNOWN);

	size_t left = adding->is_branch ?
			      raw->depth :
			      count_frames_append_chunks(raw, adding->named_chunks, &adding->stack);

	for (; left; left--) {
		if (!adding->is_branch)
			left = frame_chains_append_named(&adding->context->names.chains,
							 raw->frames, left, &adding->stack);
		if (!left)
			break;
		append_frame(adding, raw->frames[left - 1], pid, jit);
		if (left <= raw->kernel_depth && repeats_hidden_kernel(adding))
			(void)arrpop(adding->stack);
	}
}

/* It takes the place of the frames at hand. */
static void append_waker(struct adding *adding, const struct count *count, struct waker *waker,
			 struct jit_part *jit)
{
	struct frame_names *names = &adding->context->names;
	struct jit_part own = { .process = count->key.process };
	struct count_frames *raw = &adding->raw;

	count_frames_read(raw, adding->drain, &count->key);
	count_frames_drop_tracing(raw, names);
	waker_init(waker, names, &count->key, raw->frames, raw->kernel_depth, raw->depth);
	/* One that is cut short keeps no user frames. */
	if (waker->depth < raw->depth)
		raw->chunk_count = 0;
	raw->depth = waker->depth;
	arrput(adding->stack, profile_add_reserved_frame(adding->profile, FRAME_NAME_WOKEN_BY));
	append_frames(adding, waker->root, waker->pid, &own);
	if (own.entries && !jit->entries)
		jit->process = own.process;
	if (own.entries && jit->process != own.process)
		arrput(jit->entries, JIT_ENTRY_OF_PROCESS | own.process);
	array_for_each(entry, own.entries)
		arrput(jit->entries, *entry);
	arrfree(own.entries);
}

/* It has the frames at hand, unless @named has a depth. */
static void add_count(struct adding *adding, struct count *count, enum walk_ending ending,
		      struct stack named)
{
	struct sample_context *context = adding->context;
	const char *root = count->key.is_thinned ? FRAME_NAME_THINNED : walk_ending_root(ending);
	struct jit_part jit = { .process = count->key.process };
	struct waker waker = {};

	arrclear(adding->stack);
	if (named.depth) {
		append_root(adding, root);
		memcpy(arraddnptr(adding->stack, named.depth), named.frames,
		       named.depth * sizeof(*named.frames));
	} else {
		append_frames(adding, root, count->key.pid, &jit);
	}

	string_id lock = lock_names_find(&context->locks, &context->names, &count->key,
					 (struct stack){ adding->stack, arrlenu(adding->stack) });

	if (count->key.wakeup.waker) {
		const struct count *of_waker = waker_counts_find(&adding->wakers, &count->key);

		append_waker(adding, of_waker, &waker, &jit);
		count->first_ns = count->first_ns ?: of_waker->first_ns;
		count->last_ns = count->last_ns ?: of_waker->last_ns;
		if (of_waker->key.wakeup.waker == WAKER_LOST)
			count_incomplete(adding, count, CAUSE_MAPS_FULL);
	}

	struct found_labels labels = count_labels_find(&context->labels, &count->key, &waker, lock);
	AUTO_ARRFREE __u64 *with_jit = jit.entries;

	if (labels.are_incomplete)
		count_incomplete(adding, count, CAUSE_LABELS);
	if (lacks_inlined_calls(adding))
		count_incomplete(adding, count, CAUSE_GO_LAYOUT);
	if (!with_jit) {
		jit_stacks_note_process(&context->jit_stacks, jit.process);
		count_times_add(&adding->times, count, adding->profile,
				window_add_sample(adding->profile, adding->stack, labels.id,
						  count->samples, count->weight));
		return;
	}
	move_stack(adding, &with_jit);
	jit_stacks_hold(&context->jit_stacks, jit.process, labels.id, with_jit, arrlenu(with_jit),
			count, &adding->times);
}

/* Adds @count to the totals, and returns how its stack ended. */
static enum walk_ending total_count(struct adding *adding, const struct count *count,
				    size_t kernel_depth, bool runtime_came_late)
{
	const struct portion size = { count->samples, count->weight };
	enum walk_ending ending = count->key.ending;

	if (kernel_depth >= adding->context->kernel_depth_limit)
		ending = WALK_KERNEL_TOO_DEEP;
	if (runtime_came_late)
		portion_add(&adding->late, size);
	portion_add(&adding->endings[ending].all, size);
	adding->endings[ending].walks += adding->walks[count - adding->drain->counts];
	return ending;
}

static void read_and_add_count(struct adding *adding, struct count *count)
{
	struct sample_context *context = adding->context;
	struct count_frames *raw = &adding->raw;

	count_frames_prefetch(adding->drain, count);
	count_frames_read(raw, adding->drain, &count->key);
	adding->is_branch = count->key.event == context->options->event_count;
	if (adding->is_branch) {
		count->samples = 0;
		add_count(adding, count, WALK_WHOLE, (struct stack){});
		return;
	}

	bool came_late = runtime_finder_came_late(context->runtime_finder, &count->key, raw->frames,
						  raw->depth);
	enum walk_ending ending = total_count(adding, count, raw->kernel_depth, came_late);

	if (count_is_traced(context->options, &count->key))
		count_frames_drop_tracing(raw, &context->names);
	if (count->samples)
		add_count(adding, count, ending, (struct stack){});
}

static void name_slice(void *context, struct slice slice)
{
	const struct adding *adding = context;

	named_stacks_make(&adding->buffers[slice.buffer], adding->context, adding->drain,
			  adding->named_chunks, slice);
}

static void add_slice(void *context, struct slice slice)
{
	struct adding *adding = context;
	const struct named_stacks *named = &adding->buffers[slice.buffer];

	array_for_each(stack, named->by_count) {
		if (stack->depth)
			interner_prefetch(&adding->profile->stacks, named->frames + stack->first,
					  stack->depth * sizeof(*named->frames));
	}
	array_for_each(stack, named->by_count) {
		struct count *count =
			&adding->drain->counts[slice.first + (stack - named->by_count)];

		if (!stack->depth) {
			read_and_add_count(adding, count);
			continue;
		}

		enum walk_ending ending =
			total_count(adding, count, stack->kernel_depth, stack->runtime_came_late);

		if (count->samples)
			add_count(adding, count, ending,
				  (struct stack){ named->frames + stack->first, stack->depth });
	}
}

void count_samples_add(struct sample_context *context, struct batch *batch,
		       const struct named_chunks *named_chunks, size_t threads)
{
	struct profile *profile = context->names.profile;
	AUTO_FREE uint64_t *walks = thinning_spread(&batch->drain);
	struct named_stacks buffers[SLICE_BUFFERS] = {};
	struct adding adding = {
		.context = context,
		.profile = profile,
		.drain = &batch->drain,
		.named_chunks = named_chunks,
		.has_waits = mode_has_waits(context->options->mode),
		.times = count_times_index(batch),
		.wakers = waker_counts_index(&batch->drain),
		.unnamed_inlined = interner_find(&profile->strings, FRAME_NAME_INLINED,
						 strlen(FRAME_NAME_INLINED)),
		.walks = walks,
		.buffers = buffers,
	};

	slices_run(&(struct sliced_work){ arrlenu(batch->drain.counts), SLICE_COUNTS, name_slice,
					  add_slice, &adding },
		   threads);
	window_count_cause(profile, COUNT_INCOMPLETE, CAUSE_RUNTIME_LATE, adding.late,
			   adding.has_waits);
	window_add_counts(profile, batch, adding.endings, adding.has_waits);
	for (size_t i = 0; i < SLICE_BUFFERS; i++)
		named_stacks_deinit(&buffers[i]);
	count_times_deinit(&adding.times);
	hmfree(adding.wakers);
	arrfree(adding.stack);
}
