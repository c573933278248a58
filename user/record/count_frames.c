#include "record/count_frames.h"

#include <stdatomic.h>

#include "base/containers.h"
#include "base/slices.h"

#define MOST_TRACING_FRAMES 6
#define CHUNKS_AHEAD 2
#define SLICE_CHUNKS 1024

struct named_chunk {
	/* A run in its slice's frames, which is empty unless all frames of the chunk had names. */
	uint32_t first;
	uint32_t size;
	uint8_t depth;
	/* How many of its frames are left without a name. */
	uint8_t left;
	atomic_bool is_wanted_as_user_frames;
	atomic_bool is_wanted_as_kernel_stack;
};

/* What the threads of count_frames_want() share. */
struct wanting {
	struct named_chunks *named;
	struct drain *drain;
	const struct frame_chains *chains;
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

/* Returns whether it was set. Two threads may both see it unset, and both do what follows. */
static bool set_mark(atomic_bool *mark)
{
	if (atomic_load_explicit(mark, memory_order_relaxed))
		return true;
	atomic_store_explicit(mark, true, memory_order_relaxed);
	return false;
}

static void mark_stacks(struct named_chunk *by_place, struct stack_set *stacks,
			const struct count_key *key)
{
	const struct stack_chunk *chunk;

	if (key->kernel_stack && (chunk = stack_set_find(stacks, key->kernel_stack)))
		set_mark(&by_place[chunk - stacks->chunks].is_wanted_as_kernel_stack);
	for (__u64 id = key->user_stack; id && (chunk = stack_set_find(stacks, id));
	     id = chunk->parent) {
		if (set_mark(&by_place[chunk - stacks->chunks].is_wanted_as_user_frames))
			return;
	}
}

static void mark_counts(const struct wanting *wanting, struct slice slice)
{
	struct drain *drain = wanting->drain;

	for (size_t i = slice.first; i < MIN(slice.end, arrlenu(drain->counts)); i++) {
		count_frames_prefetch(drain, &drain->counts[i]);
		mark_stacks(wanting->named->by_place, &drain->stacks, &drain->counts[i].key);
	}
}

static void name_chunk(struct named_chunks *named, const struct drain *drain, size_t place,
		       const struct frame_chains *chains)
{
	const struct stack_chunk *chunk = &drain->stacks.chunks[place];
	struct named_chunk *own = &named->by_place[place];
	frame_id **frames = &named->frames[place / SLICE_CHUNKS];

	own->first = arrlenu(*frames);
	own->depth = chunk_depth(chunk);
	own->left = frame_chains_append_named(chains, chunk->frames, own->depth, frames);
	if (!own->left)
		own->size = arrlenu(*frames) - own->first;
}

/* In the order of memory, so that the look-ups of later chunks can be begun early. */
static void name_chunks(const struct wanting *wanting, struct slice slice)
{
	const struct stack_chunk *chunks = wanting->drain->stacks.chunks;
	size_t end = MIN(slice.end, arrlenu(chunks));

	for (size_t i = slice.first; i < end; i++) {
		if (i + CHUNKS_AHEAD < end)
			frame_chains_prefetch(wanting->chains, chunks[i + CHUNKS_AHEAD].frames,
					      CHUNK_FRAMES);
		name_chunk(wanting->named, wanting->drain, i, wanting->chains);
	}
}

/* The few chunks that get no mark are looked up too, so that neither job waits for the other. */
static void mark_and_name(void *context, struct slice slice)
{
	mark_counts(context, slice);
	name_chunks(context, slice);
}

static void want_the_rest(struct named_chunks *named, struct drain *drain,
			  struct frame_chains *chains)
{
	__u64 frames[MAX_USER_FRAMES];

	array_for_each(chunk, drain->stacks.chunks) {
		size_t place = chunk - drain->stacks.chunks;
		const struct named_chunk *own = &named->by_place[place];

		if (own->is_wanted_as_kernel_stack)
			frame_chains_want(chains, frames,
					  read_kernel_stack(drain, chunk->id, frames));
		if (own->is_wanted_as_user_frames && own->left) {
			frame_chains_want(chains, chunk->frames, own->left);
			arrput(named->waiting, place);
		}
	}
}

struct named_chunks count_frames_want(struct drain *drain, struct frame_names *names,
				      size_t threads)
{
	size_t chunks = arrlenu(drain->stacks.chunks);
	struct named_chunks named = { xcalloc_resident(chunks, sizeof(*named.by_place)) };
	struct wanting wanting = { &named, drain, &names->chains };

	for (size_t i = 0; i < chunks; i += SLICE_CHUNKS)
		arrput(named.frames, NULL);
	/* The first look-up completes the index. */
	stack_set_find(&drain->stacks, 0);
	slices_run(&(struct sliced_work){ MAX(arrlenu(drain->counts), chunks), SLICE_CHUNKS,
					  mark_and_name, .context = &wanting },
		   threads);
	want_the_rest(&named, drain, &names->chains);
	return named;
}

void named_chunks_complete(struct named_chunks *named, const struct drain *drain,
			   struct frame_names *names)
{
	array_for_each(place, named->waiting)
		name_chunk(named, drain, *place, &names->chains);
}

void named_chunks_deinit(struct named_chunks *named)
{
	arrfree(named->waiting);
	free(named->by_place);
	array_for_each(frames, named->frames)
		arrfree(*frames);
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
		memcpy(arraddnptr(*stack, chunk->size),
		       named->frames[frames->chunks[i] / SLICE_CHUNKS] + chunk->first,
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
