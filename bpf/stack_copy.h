/* Hands user space what it needs to finish a walk that met a file with no table yet. */
#pragma once

#include "bpf/copied_stacks.h"

/* Bounds the time in the interrupt. The copy ends before the page that passes it. */
#define COPY_LOOKUP_LIMIT 1024
/* Looking up a VMA takes about as long as copying this much. */
#define LOOKUP_COST 128
#define LOWEST_USER_ADDRESS 4096
#define USER_ADDRESS_SPAN (1ULL << 56)
#define WORDS_AT_A_TIME 16

static __always_inline void send_part(struct scratch *scratch, void *record, __u64 size)
{
	scratch->copy.cost += size;
	scratch->copy.failed |= bpf_ringbuf_output(&ring, record, size, BPF_RB_NO_WAKEUP) != 0;
}

/* The next word that may point to code. Most are small numbers, or point into the stack itself. */
static __always_inline __u64 next_pointer(struct copy_cursor *copy)
{
	__u64 index = copy->next_word, found = 0, stack_size = copy->span.top - copy->span.bottom;

	for (__u32 i = 0; i < WORDS_AT_A_TIME && index < PAGE_WORDS; i++) {
		__u64 word = copy->page.words[index++];

		if (word - LOWEST_USER_ADDRESS < USER_ADDRESS_SPAN &&
		    word - copy->span.bottom >= stack_size) {
			found = word;
			break;
		}
	}
	copy->next_word = index;
	return found;
}

/* Returns an enum memory_kind. */
VERIFIED_ONCE int recall_memory(const struct copy_cursor *copy, __u64 address)
{
	for (__u32 i = 0; copy && i < SEEN_SPANS; i++) {
		if (address - copy->seen[i].start < copy->seen[i].size)
			return copy->seen[i].kind;
	}
	return MEMORY_NOT_SEEN;
}

/*
 * Any word may be a return address, so the code that it points into is sent too. Sending all of a
 * process's mappings instead would take milliseconds where it has tens of thousands.
 */
static __always_inline enum memory_kind look_up_memory(struct scratch *scratch, __u64 address)
{
	struct copy_cursor *copy = &scratch->copy;
	enum memory_kind kind = MEMORY_CODE;

	if (locate_code(scratch, address) == LOCATE_NOT_CODE) {
		kind = scratch->vmas.vma ? MEMORY_DATA : MEMORY_UNMAPPED;
	} else {
		copy->range =
			(struct range_record){ { RECORD_COPY_RANGE, scratch->walk.header.lane },
					       scratch->range };
		send_part(scratch, &copy->range, sizeof(copy->range));
		if (frame_tag(scratch->range.first_frame) == FRAME_JIT && !scratch->key.process)
			scratch->key.process = process_source(scratch);
	}

	__u32 slot = copy->lookups++ % SEEN_SPANS;

	copy->seen[slot].start = scratch->vmas.start;
	copy->seen[slot].size = scratch->vmas.end - scratch->vmas.start;
	copy->seen[slot].kind = kind;
	copy->cost += LOOKUP_COST;
	return kind;
}

/* Returns whether to go on. */
static __always_inline bool scan_word(struct scratch *scratch)
{
	struct copy_cursor *copy = &scratch->copy;
	__u64 word = next_pointer(copy);

	if (!word)
		return true;

	__u64 address = unwind_plain_address(&scratch->cursor.state, word);
	enum memory_kind kind = recall_memory(copy, address);

	if (kind == MEMORY_NOT_SEEN)
		kind = look_up_memory(scratch, address);
	if (kind == MEMORY_CODE)
		note_code_word(copy);
	else if (word == UCONTEXT_MARK_VALUE)
		plan_interrupted_stack(scratch, scanned_address(copy));
	else if (kind == MEMORY_DATA)
		plan_other_stacks(scratch, word);
	if (misses_memory(scratch))
		copy->next_word--;
	return !copy->failed && copy->lookups <= COPY_LOOKUP_LIMIT;
}

static __always_inline int chain_step(struct scratch *scratch)
{
	struct copy_cursor *copy = &scratch->copy;
	__u64 offset = copy->chain - copy->page.address;

	if (offset >= STACK_PAGE_SIZE)
		return 1;
	copy->chain = copy->page.words[offset / sizeof(__u64) % PAGE_WORDS];
	copy->has_chain = true;
	return 0;
}
DEFINE_LOOP(chain_step)

static __always_inline void take_next_span(struct copy_cursor *copy)
{
	if (copy->next_span >= copy->span_count)
		plan_ways_back(copy);
	if (copy->next_span >= copy->span_count)
		return;
	copy->span = copy->spans[copy->next_span++ % COPY_SPANS];
	copy->next_page = copy->span.bottom;
}

/* Sends the page that has been scanned. Returns whether there is another to read into its place. */
static __always_inline bool turn_page(struct scratch *scratch)
{
	struct copy_cursor *copy = &scratch->copy;

	if (copy->page.address && copy->page_is_read) {
		send_part(scratch, &copy->page, sizeof(copy->page));
		chain_step_loop(scratch, PAGE_WORDS / 2);
	}
	copy->last_word = copy->page.words[PAGE_WORDS - 1];
	if (copy->next_page >= copy->span.top)
		take_next_span(copy);
	copy->page.address = copy->next_page;
	copy->next_page += STACK_PAGE_SIZE;
	return !copy->failed && copy->page.address < copy->span.top;
}

VERIFIED_ONCE int read_page(struct scratch *scratch)
{
	if (!scratch)
		return PHASE_DONE;

	struct page_record *page = &scratch->copy.page;

	scratch->copy.page_is_read =
		read_user(scratch, page->words, STACK_PAGE_SIZE, page->address);
	scratch->copy.next_word = 0;
	return PHASE_SCAN_PAGE;
}

VERIFIED_ONCE int scan_page(struct scratch *scratch)
{
	if (!scratch)
		return PHASE_DONE;
	/* A page that cannot be read was never touched, and holds no frame. */
	if (scratch->copy.page_is_read && scratch->copy.next_word < PAGE_WORDS)
		return scan_word(scratch) ? PHASE_SCAN_PAGE : PHASE_END_COPY;
	return turn_page(scratch) ? PHASE_READ_PAGE : PHASE_END_COPY;
}

/* They are scanned first, as the end of a page that is not sent. */
static __always_inline void load_registers(struct copy_cursor *copy,
					   const struct unwind_state *state)
{
	const __u32 first = PAGE_WORDS - UNWIND_REGISTERS;

	copy->chain = unwind_chain_start(state);
	copy->has_chain = FRAME_POINTER_IS_USUAL;
	copy->page.address = 0;
	copy->page_is_read = true;
	copy->next_word = first;
	for (__u32 i = 0; i < UNWIND_REGISTERS; i++)
		copy->page.words[first + i] = state->registers[i];
}

static __always_inline void copy_runtime_stack(struct scratch *scratch)
{
	struct runtime_stack *stack = &scratch->runtime.stack;
	__u64 depth = stack->depth;

	OPAQUE(depth);
	if (!settings.runtimes || !depth || depth > MAX_USER_FRAMES)
		return;
	stack->header = (struct record_header){ RECORD_COPY_RUNTIME, scratch->walk.header.lane };
	send_part(scratch, stack,
		  offsetof(struct runtime_stack, frames) + depth * sizeof(*stack->frames));
}

static __always_inline bool may_copy(void)
{
	return control.copied_bytes < control.copy_allowance && ring_has_spare_room();
}

/* Keeps the frames before the first gap. */
static __always_inline enum walk_phase refuse_copy(struct scratch *scratch)
{
	scratch->walk.depth = scratch->walk.gaps[0].depth;
	scratch->walk.gap_count = 0;
	scratch->walk.ending = WALK_COPY_REFUSED;
	return PHASE_FINISH;
}

VERIFIED_ONCE int begin_copy(struct scratch *scratch)
{
	if (!scratch)
		return PHASE_DONE;

	struct walk *walk = &scratch->walk;
	__u64 depth = walk->depth;

	OPAQUE(depth);
	if (depth > MAX_USER_FRAMES || !may_copy())
		return refuse_copy(scratch);
	__builtin_memset(&scratch->copy, 0, offsetof(struct copy_cursor, page));
	scratch->copy.page.header = (struct record_header){ RECORD_COPY_PAGE, walk->header.lane };
	plan_first_stack(scratch, &walk->gaps[0].state);
	walk->header.type = RECORD_COPY_BEGIN;
	walk->copy_id = __sync_fetch_and_add(&control.copies, 1);
	send_part(scratch, walk, offsetof(struct walk, frames) + depth * sizeof(__u64));
	take_next_span(&scratch->copy);
	load_registers(&scratch->copy, &walk->gaps[0].state);
	return scratch->copy.failed ? refuse_copy(scratch) : PHASE_SCAN_PAGE;
}

VERIFIED_ONCE int end_copy(struct scratch *scratch)
{
	if (!scratch)
		return PHASE_DONE;
	copy_runtime_stack(scratch);

	struct copy_end_record end = { { RECORD_COPY_END, scratch->walk.header.lane },
				       scratch->copy.cost };

	if (scratch->copy.failed ||
	    bpf_ringbuf_output(&ring, &end, sizeof(end), ring_wakeup(control.ring_is_polled)))
		return refuse_copy(scratch);
	__sync_fetch_and_add(&control.copied_bytes, end.cost);
	scratch->walk.depth = 0;
	scratch->key.ending = WALK_COPIED;
	return PHASE_DONE;
}
