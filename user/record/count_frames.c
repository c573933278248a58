#include "record/count_frames.h"

#include "base/containers.h"

#define MOST_TRACING_FRAMES 6
#define PREFETCHED_COUNTS 32

/* What has been wanted of a chunk. */
enum {
	WANTED_AS_USER_FRAMES = 1 << 0,
	WANTED_AS_KERNEL_STACK = 1 << 1,
};

/* The walk of user frames has already stepped back from return addresses into their calls. */
static size_t read_kernel_stack(struct drain *drain, __u64 id, __u64 *frames)
{
	size_t depth = stack_set_read(&drain->stacks, id, frames);

	for (size_t i = 0; i < depth; i++)
		frames[i] = (frames[i] - (i > 0)) | (__u64)FRAME_KERNEL << FRAME_TAG_SHIFT;
	return depth;
}

void count_frames_read(struct count_frames *frames, struct drain *drain,
		       const struct count_key *key)
{
	frames->kernel_depth = read_kernel_stack(drain, key->kernel_stack, frames->frames);
	frames->depth =
		frames->kernel_depth + stack_set_read(&drain->stacks, key->user_stack,
						      frames->frames + frames->kernel_depth);
}

void count_frames_prefetch(struct drain *drain, const struct count *count)
{
	size_t first = count - drain->counts;
	size_t size = MIN(arrlenu(drain->counts) - first, PREFETCHED_COUNTS);
	__u64 ids[PREFETCHED_COUNTS];

	if (first % PREFETCHED_COUNTS)
		return;
	for (size_t i = 0; i < size; i++)
		ids[i] = count[i].key.user_stack;
	stack_set_prefetch(&drain->stacks, ids, size);
}

/* The chunk with @id, unless it has @mark among its @marks already. Then it gets that. */
static const struct stack_chunk *take_unmarked(struct drain *drain, __u64 id, uint8_t *marks,
					       uint8_t mark)
{
	const struct stack_chunk *chunk = id ? stack_set_find(&drain->stacks, id) : NULL;

	if (!chunk || marks[chunk - drain->stacks.chunks] & mark)
		return NULL;
	marks[chunk - drain->stacks.chunks] |= mark;
	return chunk;
}

void count_frames_resolve(struct drain *drain, struct frame_names *names)
{
	AUTO_FREE uint8_t *marks = xcalloc(arrlenu(drain->stacks.chunks), sizeof(*marks));
	__u64 frames[MAX_USER_FRAMES];

	array_for_each(count, drain->counts) {
		const struct stack_chunk *chunk;
		__u64 id = count->key.kernel_stack;

		count_frames_prefetch(drain, count);
		if (take_unmarked(drain, id, marks, WANTED_AS_KERNEL_STACK))
			frame_names_want(names, frames, read_kernel_stack(drain, id, frames));
		for (id = count->key.user_stack;
		     (chunk = take_unmarked(drain, id, marks, WANTED_AS_USER_FRAMES));
		     id = chunk->parent)
			frame_names_want(names, chunk->frames, CHUNK_FRAMES);
	}
	frame_names_resolve(names);
}

static bool is_tracing_frame(const struct frame_names *names, __u64 frame)
{
	static const char *const starts[] = { "bpf_trace_run", "__bpf_trace_",	"__traceiter_",
					      "perf_trace_",   "perf_syscall_", "perf_call_bpf_",
					      "trace_syscall_" };
	const char *name = frame_names_function(names, frame);

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++) {
		if (!strncmp(name, starts[i], strlen(starts[i])))
			return true;
	}
	return false;
}

void count_frames_drop_tracing(struct count_frames *frames, const struct frame_names *names)
{
	size_t dropped = MIN(frames->kernel_depth, MOST_TRACING_FRAMES);

	while (dropped && !is_tracing_frame(names, frames->frames[dropped - 1]))
		dropped--;
	frames->kernel_depth -= dropped;
	frames->depth -= dropped;
	memmove(frames->frames, frames->frames + dropped, frames->depth * sizeof(*frames->frames));
}
