/*
 * The walk's loop for a task other than the current one, in a program that may sleep. A turn that
 * misses memory is undone, and taken again once that memory is fetched.
 */
#pragma once

#include "bpf/walk.h"
#include "vmlinux/vmlinux.h"

#define FOREIGN_BYTES (512 << 10)
#define LARGEST_SPAN_BYTES (MAX_CODE_LINES_BYTES + STACK_PAGE_SIZE)

struct foreign_store {
	/* All that a turn which reads memory can change, as it was before the turn. */
	struct walk_cursor cursor;
	struct runtime_state runtimes[RUNTIME_KINDS];
	struct runtime_cursors runtime_cursors;
	__u32 depth;
	__u32 runtime_depth;

	__u8 spans[FOREIGN_BYTES];
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct foreign_store));
} foreign_stores SEC(".maps");

struct foreign_walk {
	struct scratch *scratch;
	struct task_struct *task;
};

#define COPY_FIELD(to, from) bpf_probe_read_kernel(&(to), sizeof(to), &(from))

VERIFIED_ONCE int save_turn(struct scratch *scratch)
{
	struct foreign_store *store = array_at(&foreign_stores, 0);

	if (!scratch || !store)
		return 0;
	COPY_FIELD(store->cursor, scratch->cursor);
	COPY_FIELD(store->runtimes, scratch->runtime.states);
	COPY_FIELD(store->runtime_cursors, scratch->runtime.cursors);
	store->depth = scratch->walk.depth;
	store->runtime_depth = scratch->runtime.stack.depth;
	return 0;
}

static __always_inline void drop_spans(struct foreign_memory *memory)
{
	memory->visit++;
	memory->used = 0;
}

/* Also makes room for what the turn missed. */
VERIFIED_ONCE int undo_turn(struct scratch *scratch)
{
	const struct foreign_store *store = array_at(&foreign_stores, 0);

	if (!scratch || !store)
		return 0;
	COPY_FIELD(scratch->cursor, store->cursor);
	COPY_FIELD(scratch->runtime.states, store->runtimes);
	COPY_FIELD(scratch->runtime.cursors, store->runtime_cursors);
	scratch->walk.depth = store->depth;
	scratch->runtime.stack.depth = store->runtime_depth;
	/* Or a runtime that the turn adopted would not be noticed again. */
	scratch->range.end = scratch->range.start;
	if (scratch->foreign.used > FOREIGN_BYTES - LARGEST_SPAN_BYTES ||
	    !find_span(&scratch->foreign, scratch->foreign.missing_start))
		drop_spans(&scratch->foreign);
	return 0;
}

/* The span that was missed is now at the end of the store, if it @was_read. */
VERIFIED_ONCE int add_span(struct foreign_memory *memory, int was_read)
{
	struct foreign_store *store = array_at(&foreign_stores, 0);
	struct foreign_span *span = memory ? find_span(memory, memory->missing_start) : NULL;

	if (!store || !span)
		return 0;
	*span = (struct foreign_span){ memory->visit, memory->missing_start, memory->missing_end };
	if (was_read) {
		span->copy = (__u64)store->spans + memory->used % FOREIGN_BYTES;
		memory->used += memory->missing_end - memory->missing_start;
	}
	memory->missing_end = 0;
	return 0;
}

static __always_inline bool fetch_missing(const struct foreign_walk *foreign)
{
	const struct foreign_memory *memory = &foreign->scratch->foreign;
	struct foreign_store *store = array_at(&foreign_stores, 0);
	__u64 used = memory->used, size = memory->missing_end - memory->missing_start;

	OPAQUE(size);
	return store && size <= LARGEST_SPAN_BYTES && used <= FOREIGN_BYTES - LARGEST_SPAN_BYTES &&
	       !bpf_copy_from_user_task(store->spans + used, size, (void *)memory->missing_start,
					foreign->task, 0);
}

static long take_foreign_turn(__u32 index, struct foreign_walk *foreign)
{
	struct scratch *scratch = foreign->scratch;

	save_turn(scratch);

	bool is_done = walk_turn(scratch);

	if (!misses_memory(scratch))
		return is_done ? 1 : 0;
	undo_turn(scratch);
	add_span(&scratch->foreign, fetch_missing(foreign));
	return 0;
}

/* As walk_stack(). */
static __always_inline void walk_foreign_stack(struct scratch *scratch, struct task_struct *task)
{
	struct foreign_walk foreign = { scratch, task };

	drop_spans(&scratch->foreign);
	scratch->foreign.missing_end = 0;
	scratch->key.ending = WALK_UNREADABLE;
	bpf_loop(WALK_TURN_LIMIT, take_foreign_turn, &foreign, 0);
}
