#include "record/count_frames.h"

#include "base/containers.h"

#define MOST_TRACING_FRAMES 6
#define CHUNKS_AHEAD 2

struct named_chunk {
	/* A run in named_chunks.frames, which is empty unless all frames of the chunk had names. */
	uint32_t first;
	uint32_t size;
	uint8_t depth;
	bool is_wanted_as_user_frames;
	bool is_wanted_as_kernel_stack;
};

static size_t chunk_depth(const struct stack_chunk *chunk)
{
	size_t depth = CHUNK_FRAMES;

	while (depth && !chunk->frames[depth - 1])
		depth--;
	return depth;
}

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
	const struct stack_chunk *chunk;

	frames->depth = frames->kernel_depth =
		read_kernel_stack(drain, key->kernel_stack, frames->frames);
	frames->chunk_count = 0;
	for (__u64 id = key->user_stack; id && frames->chunk_count < ARRAY_SIZE(frames->chunks) &&
					 (chunk = stack_set_find(&drain->stacks, id));
	     id = chunk->parent) {
		memcpy(frames->frames + frames->depth, chunk->frames, sizeof(chunk->frames));
		frames->depth += chunk_depth(chunk);
		frames->chunks[frames->chunk_count++] = chunk - drain->stacks.chunks;
	}
}

void count_frames_prefetch(struct drain *drain, const struct count *count)
{
	size_t first = count - drain->counts;

	if (first % PREFETCHED_STACKS)
		return;

	__u64 ids[PREFETCHED_STACKS] = {};

	for (size_t i = 0; i < MIN(arrlenu(drain->counts) - first, PREFETCHED_STACKS); i++)
		ids[i] = count[i].key.user_stack;
	stack_set_prefetch(&drain->stacks, ids);
}

static void want_kernel_stack(struct named_chunks *named, struct drain *drain, __u64 id,
			      struct frame_names *names)
{
	const struct stack_chunk *chunk = id ? stack_set_find(&drain->stacks, id) : NULL;
	__u64 frames[MAX_USER_FRAMES];

	if (chunk &&
	    !TAKE_LEAVING(named->by_place[chunk - drain->stacks.chunks].is_wanted_as_kernel_stack,
			  true))
		frame_chains_want(&names->chains, frames, read_kernel_stack(drain, id, frames));
}

/* Returns how many of its frames are left without a name. */
static size_t name_chunk(struct named_chunks *named, struct named_chunk *own,
			 const struct stack_chunk *chunk, struct frame_names *names)
{
	own->first = arrlenu(named->frames);
	own->depth = chunk_depth(chunk);

	size_t left = frame_chains_append_named(&names->chains, chunk->frames, own->depth,
						&named->frames);

	if (!left)
		own->size = arrlenu(named->frames) - own->first;
	return left;
}

static void mark_user_stack(struct named_chunks *named, struct drain *drain, __u64 id)
{
	for (const struct stack_chunk *chunk; id && (chunk = stack_set_find(&drain->stacks, id));
	     id = chunk->parent) {
		struct named_chunk *own = &named->by_place[chunk - drain->stacks.chunks];

		if (TAKE_LEAVING(own->is_wanted_as_user_frames, true))
			return;
	}
}

/* In the order of memory, so that the look-ups of later chunks can be begun early. */
static void want_user_frames(struct named_chunks *named, const struct stack_chunk *chunks,
			     struct frame_names *names)
{
	for (size_t i = 0; i < arrlenu(chunks); i++) {
		if (i + CHUNKS_AHEAD < arrlenu(chunks))
			frame_chains_prefetch(&names->chains, chunks[i + CHUNKS_AHEAD].frames,
					      CHUNK_FRAMES);
		if (!named->by_place[i].is_wanted_as_user_frames)
			continue;

		size_t left = name_chunk(named, &named->by_place[i], &chunks[i], names);

		if (left) {
			frame_chains_want(&names->chains, chunks[i].frames, left);
			arrput(named->waiting, i);
		}
	}
}

struct named_chunks count_frames_want(struct drain *drain, struct frame_names *names)
{
	struct named_chunks named = { xcalloc(arrlenu(drain->stacks.chunks),
					      sizeof(*named.by_place)) };

	array_for_each(count, drain->counts) {
		count_frames_prefetch(drain, count);
		want_kernel_stack(&named, drain, count->key.kernel_stack, names);
		mark_user_stack(&named, drain, count->key.user_stack);
	}
	want_user_frames(&named, drain->stacks.chunks, names);
	return named;
}

void named_chunks_complete(struct named_chunks *named, const struct drain *drain,
			   struct frame_names *names)
{
	array_for_each(place, named->waiting)
		name_chunk(named, &named->by_place[*place], &drain->stacks.chunks[*place], names);
}

void named_chunks_deinit(struct named_chunks *named)
{
	arrfree(named->waiting);
	free(named->by_place);
	arrfree(named->frames);
}

size_t count_frames_append_chunks(const struct count_frames *frames,
				  const struct named_chunks *named, frame_id **stack)
{
	size_t left = frames->depth;

	for (size_t i = frames->chunk_count; i--;) {
		const struct named_chunk *chunk = &named->by_place[frames->chunks[i]];

		if (!chunk->size)
			break;
		memcpy(arraddnptr(*stack, chunk->size), named->frames + chunk->first,
		       chunk->size * sizeof(**stack));
		left -= chunk->depth;
	}
	return left;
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
