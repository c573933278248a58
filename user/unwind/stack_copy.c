#include "unwind/stack_copy.h"

#include <string.h>

#include "base/containers.h"
#include "bpf/weave.h"

/* The finished walk, as it grows. */
struct finishing {
	struct stack_copy *copy;
	table_finder *find_table;
	void *context;
	/* The source whose table stopped it, or 0. */
	__u32 missing;
	struct unwind_state state;
	/* An stb_ds array, and the stack_mark() of each. */
	__u64 *frames;
	__u32 marks[MAX_USER_FRAMES + 1];
};

static struct stack_copy *begin_copy(const struct walk *walk)
{
	struct stack_copy *copy = xcalloc(1, sizeof(*copy));

	copy->id = walk->copy_id;
	copy->generation = walk->generation;
	copy->ending = walk->ending;
	for (__u32 i = 0; i < walk->gap_count; i++)
		arrput(copy->gaps, walk->gaps[i]);
	for (__u32 i = 0; i < walk->depth; i++)
		arrput(copy->frames, walk->frames[i]);
	return copy;
}

static void add_page(struct stack_copy *copy, struct recent_pages *recent,
		     const struct page_record *record)
{
	bool is_new;
	struct stack_page *page =
		recent_pages_share(recent, record->address, record->words, &is_new);

	arrput(copy->pages, page);
	if (!is_new)
		copy->shared_bytes += sizeof(page->bytes);
}

bool stack_copy_take_record(struct stack_copy **copy, struct recent_pages *recent,
			    const void *record, size_t size)
{
	switch (((const struct record_header *)record)->type) {
	case RECORD_COPY_BEGIN:
		stack_copy_destroy(*copy);
		*copy = begin_copy(record);
		return false;
	case RECORD_COPY_RANGE:
		arrput((*copy)->ranges, ((const struct range_record *)record)->range);
		return false;
	case RECORD_COPY_PAGE:
		add_page(*copy, recent, record);
		return false;
	case RECORD_COPY_RUNTIME:
		/* weave_step() looks at the frame after the last. */
		(*copy)->interpreted = xcalloc(1, size + sizeof(struct runtime_frame));
		memcpy((*copy)->interpreted, record, size);
		return false;
	default:
		(*copy)->cost = ((const struct copy_end_record *)record)->cost;
		return true;
	}
}

void stack_copy_destroy(struct stack_copy *copy)
{
	if (!copy)
		return;
	array_for_each(page, copy->pages)
		stack_page_release(*page);
	arrfree(copy->pages);
	arrfree(copy->ranges);
	arrfree(copy->frames);
	arrfree(copy->gaps);
	free(copy->interpreted);
	free(copy);
}

static bool read_copy(void *memory, __u64 address, __u64 *value)
{
	const struct stack_copy *copy = memory;

	array_for_each(page, copy->pages) {
		__u64 offset = address - (*page)->address;

		if (offset <= STACK_PAGE_SIZE - sizeof(*value)) {
			memcpy(value, (*page)->bytes + offset, sizeof(*value));
			return true;
		}
	}
	return false;
}

/* 0 where @address is not in code. */
static __u64 frame_at(const struct stack_copy *copy, __u64 address)
{
	array_for_each(range, copy->ranges) {
		if (range_holds(range, address))
			return range->first_frame + (address - range->start);
	}
	return 0;
}

static bool add_frame(struct finishing *walk, __u64 frame, __u32 mark)
{
	if (arrlen(walk->frames) >= MAX_USER_FRAMES)
		return false;
	walk->marks[arrlen(walk->frames)] = mark;
	arrput(walk->frames, frame);
	return true;
}

static enum walk_ending take_frame(struct finishing *walk, __u64 frame)
{
	struct unwind_rule rule = {};

	if (!frame)
		return unwind_stray_ending(&walk->state);
	if (frame_tag(frame) == FRAME_FILE && !frame_source(frame))
		return WALK_TOO_MANY_FILES;
	if (frame_tag(frame) == FRAME_FILE) {
		const struct packed_table *table =
			walk->find_table(walk->context, frame_source(frame));

		if (!table) {
			walk->missing = frame_source(frame);
			return WALK_COPIED;
		}
		rule = packed_table_find(table, frame);
	}
	if (!add_frame(walk, frame + unwind_naming_shift(&walk->state, &rule),
		       stack_mark(&walk->state)))
		return WALK_TOO_DEEP;
	return unwind_step(&walk->state, &rule, read_copy, walk->copy);
}

/* An interpreter's step through its JIT code reads the process, which a copy cannot stand for. */
static bool needs_runtime(const struct finishing *walk, __u64 frame, enum walk_ending ending)
{
	return walk->copy->interpreted && frame_tag(frame) == FRAME_JIT &&
	       (ending == WALK_NO_FRAME_POINTER || ending == WALK_BAD_FRAME ||
		walk->copy->interpreted->jit_shares_frame);
}

/* Returns WALK_GOES_ON if it has come to where a runtime took the walk up again. */
static enum walk_ending fill_gap(struct finishing *walk, const struct walk_gap *gap)
{
	walk->state = gap->state;
	for (__u64 frame = walk->copy->frames[gap->depth - 1];;) {
		__u64 record_end = unwind_chain_start(&walk->state) + 2 * sizeof(__u64);
		enum walk_ending ending = take_frame(walk, frame);

		if (ending == WALK_WHOLE && gap->resumed_at)
			return WALK_BAD_FRAME;
		if (ending == WALK_UNREADABLE || needs_runtime(walk, frame, ending))
			return WALK_COPY_TOO_SHORT;
		if (ending != WALK_GOES_ON)
			return ending;
		frame = frame_at(walk->copy, unwind_address(&walk->state));
		if (!gap->resumed_at)
			continue;

		__u64 reached = unwind_stack_pointer(&walk->state);

		if (reached == gap->resumed_at || frame_tag(frame) == FRAME_JIT)
			return WALK_GOES_ON;
		/*
		 * The runtime followed a frame record, which need not be at the top of its frame,
		 * or else it took a stale frame for a live one.
		 */
		if (reached > gap->resumed_at)
			return record_end == gap->resumed_at ? WALK_GOES_ON : WALK_BAD_FRAME;
	}
}

/* Takes over frames that the BPF program has walked. */
static bool add_walked(struct finishing *walk, size_t first, size_t end)
{
	const struct stack_copy *copy = walk->copy;

	for (size_t i = first; i < end; i++) {
		if (!add_frame(walk, copy->frames[i],
			       copy->interpreted ? copy->interpreted->marks[i] : 0))
			return false;
	}
	return true;
}

static enum walk_ending fill_gaps(struct finishing *walk)
{
	const struct stack_copy *copy = walk->copy;
	enum walk_ending ending = copy->ending == WALK_WHOLE || copy->ending == WALK_COPIED ?
					  WALK_WHOLE :
					  copy->ending;
	size_t taken = 0;

	array_for_each(gap, copy->gaps) {
		if (!add_walked(walk, taken, gap->depth - 1))
			return WALK_TOO_DEEP;

		enum walk_ending filled = fill_gap(walk, gap);

		if (walk->missing)
			return WALK_COPIED;
		if (ending == WALK_WHOLE && filled != WALK_GOES_ON)
			ending = filled;
		taken = gap->depth;
	}
	return add_walked(walk, taken, arrlenu(copy->frames)) ? ending : WALK_TOO_DEEP;
}

static enum walk_ending add_interpreted(struct finishing *walk, enum walk_ending ending)
{
	struct stack_copy *copy = walk->copy;
	__u32 *marks = copy->interpreted->marks;
	size_t depth = arrlenu(walk->frames);
	struct weave weave = { depth, walk_may_be_short(&walk->state, ending) };

	walk->marks[depth] = arrlast(copy->gaps).resumed_at ? marks[arrlenu(copy->frames)] :
							      stack_mark(&walk->state);
	memcpy(marks, walk->marks, (depth + 1) * sizeof(*marks));
	arrsetlen(copy->frames, MAX_USER_FRAMES);
	while (weave_step(&weave, copy->interpreted, walk->frames, copy->frames))
		;
	arrsetlen(copy->frames, weave.depth);
	return weave_ending(&weave, ending);
}

enum walk_ending stack_copy_finish(struct stack_copy *copy, table_finder *find_table, void *context,
				   __u32 *missing)
{
	struct finishing walk = { copy, find_table, context };
	enum walk_ending ending = fill_gaps(&walk);

	if (walk.missing)
		*missing = walk.missing;
	else if (copy->interpreted)
		ending = add_interpreted(&walk, ending);
	else
		walk.frames = TAKE_LEAVING(copy->frames, walk.frames);
	arrfree(walk.frames);
	return ending;
}
