/* Hands user space what it needs to finish a walk that met a file with no table yet. */
#pragma once

#include "bpf/sources.h"

#define COPY_PAGE_LIMIT ((128 << 10) / STACK_PAGE_SIZE)
#define VMA_VISIT_LIMIT 32768

static __always_inline void send_part(struct scratch *scratch, void *record, __u64 size)
{
	scratch->copy_cost += size;
	scratch->copy_failed |= bpf_ringbuf_output(&ring, record, size, BPF_RB_NO_WAKEUP) != 0;
}

VERIFIED_ONCE int copy_range_step(struct scratch *scratch)
{
	if (!scratch)
		return 1;

	int result = locate_code(scratch, scratch->copy_address);

	/* Looking at a VMA takes about as long as copying this much. */
	scratch->copy_cost += 128;
	if (result != LOCATE_NOT_CODE) {
		struct range_record record = { { RECORD_COPY_RANGE, scratch->walk.header.lane },
					       scratch->range };

		send_part(scratch, &record, sizeof(record));
		if (frame_tag(record.range.first_frame) == FRAME_JIT && !scratch->key.process)
			scratch->key.process = process_source(scratch);
	}
	scratch->copy_address = scratch->vmas.end;
	return scratch->copy_failed || scratch->copy_address == LAST_ADDRESS;
}
DEFINE_LOOP(copy_range_step)

/* The record for the next page of the stack, or NULL when there is no more. */
static __always_inline struct page_record *reserve_page(struct scratch *scratch)
{
	if (scratch->copy_address >= scratch->copy_top)
		return NULL;

	struct page_record *page = bpf_ringbuf_reserve(&ring, sizeof(*page), 0);

	if (!page) {
		scratch->copy_failed = true;
		return NULL;
	}
	page->header = (struct record_header){ RECORD_COPY_PAGE, scratch->walk.header.lane };
	page->address = scratch->copy_address;
	scratch->copy_address += STACK_PAGE_SIZE;
	scratch->copy_cost += sizeof(*page);
	return page;
}

/* A page that cannot be read was never touched, and holds no frame. */
static __always_inline void submit_page(struct page_record *page, long read_error)
{
	if (read_error)
		bpf_ringbuf_discard(page, BPF_RB_NO_WAKEUP);
	else
		bpf_ringbuf_submit(page, BPF_RB_NO_WAKEUP);
}

VERIFIED_ONCE int copy_page_step(struct scratch *scratch)
{
	struct page_record *page = scratch ? reserve_page(scratch) : NULL;

	if (!page)
		return 1;
	submit_page(page,
		    bpf_probe_read_user(page->bytes, sizeof(page->bytes), (void *)page->address));
	return 0;
}
DEFINE_LOOP(copy_page_step)

static __always_inline void choose_pages(struct scratch *scratch)
{
	const struct unwind_state *state = &scratch->walk.state;
	__u64 sp = state->registers[UNWIND_SP];

	/* The pointer may be below a stack that is about to grow. */
	scratch->copy_top = vma_find(&scratch->vmas, sp) ? scratch->vmas.end : LAST_ADDRESS;
	if (sp <= state->start_stack && state->start_stack < scratch->copy_top)
		scratch->copy_top = state->start_stack;
	scratch->copy_address = (sp - RED_ZONE_BYTES) & -(__u64)STACK_PAGE_SIZE;
}

static __always_inline void copy_runtime_stack(struct scratch *scratch)
{
	struct runtime_stack *stack = &scratch->runtime.stack;
	__u64 depth = stack->depth;

	OPAQUE(depth);
	if (!depth || depth > MAX_USER_FRAMES)
		return;
	stack->header = (struct record_header){ RECORD_COPY_RUNTIME, scratch->walk.header.lane };
	send_part(scratch, stack,
		  offsetof(struct runtime_stack, frames) + depth * sizeof(*stack->frames));
}

static __always_inline bool may_copy(void)
{
	return control.copied_bytes < control.copy_allowance && ring_has_spare_room();
}

VERIFIED_ONCE int begin_copy(struct scratch *scratch)
{
	if (!scratch || !may_copy())
		return false;

	struct walk *walk = &scratch->walk;
	__u64 depth = walk->depth;

	OPAQUE(depth);
	if (depth > MAX_USER_FRAMES)
		return false;
	scratch->copy_cost = 0;
	scratch->copy_failed = false;
	walk->header.type = RECORD_COPY_BEGIN;
	walk->copy_id = __sync_fetch_and_add(&control.copies, 1);
	send_part(scratch, walk, offsetof(struct walk, frames) + depth * sizeof(__u64));
	choose_pages(scratch);
	return !scratch->copy_failed;
}

VERIFIED_ONCE int end_copy(struct scratch *scratch)
{
	if (!scratch)
		return false;
	copy_runtime_stack(scratch);
	scratch->copy_address = 0;
	copy_range_step_loop(scratch, VMA_VISIT_LIMIT);

	struct copy_end_record end = { { RECORD_COPY_END, scratch->walk.header.lane },
				       scratch->copy_cost };

	if (scratch->copy_failed ||
	    bpf_ringbuf_output(&ring, &end, sizeof(end), BPF_RB_FORCE_WAKEUP))
		return false;
	__sync_fetch_and_add(&control.copied_bytes, end.cost);
	return true;
}

static __always_inline bool copy_stack(struct scratch *scratch)
{
	if (!begin_copy(scratch))
		return false;
	copy_page_step_loop(scratch, COPY_PAGE_LIMIT);
	return end_copy(scratch);
}
