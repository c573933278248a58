/*
 * Chooses the memory that a stack copy holds. With no table to say where the callers are, it takes
 * both ends of the stack, and other stacks to which the words in those seem to lead. A wrong guess
 * only makes the copy larger.
 */
#pragma once

#include "bpf/own_stack.h"
#include "bpf/user_memory.h"

#define INNER_END_BYTES (128 << 10)
/* What lies between the ends is often one huge frame, such as rustc's of 527 KB. */
#define OUTER_END_BYTES (64 << 10)
#define OTHER_STACK_BYTES (16 << 10)
#define LARGEST_STACK_BYTES (1 << 30)
#define SMALLEST_GOROUTINE_STACK 2048
#define OCAML_STACK_SIZE_CLASSES 5
/*
 * To call C, Go leaves a depth and a goroutine on the thread's stack, and OCaml a stack's header
 * and a pointer into that stack. The second word lies this many above the call's return address.
 */
#define C_CALL_LINK 2
#define OLD_GO_C_CALL_LINK 7
#define HIGHEST_STACK_LINK 8
/* A stack and its header; and what guesses must leave for plan_ways_back(). */
#define SPANS_PER_LINK 2
#define SPANS_FOR_WAYS_BACK 2

static __always_inline __u64 page_start(__u64 address)
{
	return address & -(__u64)STACK_PAGE_SIZE;
}

static __always_inline __u64 lower_of(__u64 first, __u64 second)
{
	return first < second ? first : second;
}

/* Plans to copy from @bottom to @top, less any end of that which is planned already. */
VERIFIED_ONCE int plan_span(struct copy_cursor *copy, __u64 bottom, __u64 top)
{
	if (!copy || copy->span_count >= COPY_SPANS)
		return 0;
	for (__u32 i = 0; i < COPY_SPANS; i++) {
		/* Those that are not in use are zeroed. */
		const struct copy_span *span = &copy->spans[i];

		if (bottom - span->bottom < span->top - span->bottom)
			bottom = span->top;
		if (top - 1 - span->bottom < span->top - span->bottom)
			top = span->bottom;
	}
	if (bottom >= top)
		return 0;
	copy->spans[copy->span_count++ % COPY_SPANS] =
		(struct copy_span){ page_start(bottom), page_start(top + STACK_PAGE_SIZE - 1) };
	return 0;
}

/* Plans the ends of the stack that @sp is in. Returns whether that is the thread's own. */
VERIFIED_ONCE int plan_stack(struct scratch *scratch, __u64 sp)
{
	if (!scratch)
		return false;

	bool is_own = is_on_own_stack(scratch, sp);
	__u64 bottom = sp - RED_ZONE_BYTES, inner_top = page_start(bottom) + INNER_END_BYTES;
	/* The pointer may be below a stack that is about to grow. */
	__u64 top = vma_find(&scratch->vmas, sp) ? scratch->vmas.end : inner_top;

	if (is_own)
		top = own_stack_top(scratch) + 1;
	plan_span(&scratch->copy, bottom, lower_of(top, inner_top));
	if (is_own && inner_top < top)
		plan_span(&scratch->copy, top - OUTER_END_BYTES, top);
	return is_own;
}

static __always_inline void plan_first_stack(struct scratch *scratch, struct unwind_state *state)
{
	struct copy_cursor *copy = &scratch->copy;

	state->in_fiber = !plan_stack(scratch, unwind_stack_pointer(state));
	copy->began_on_own_stack = !state->in_fiber;
	copy->own_stack.bottom = copy->own_stack.top = own_stack_top(scratch);
	copy->first_span_count = copy->span_count;
}

/* A call on another stack keeps a pointer back into the thread's own, and none leads deeper. */
static __always_inline void note_way_back(struct copy_span *own_stack, __u64 word)
{
	if (word < own_stack->bottom && own_stack->top - word < INNER_END_BYTES)
		own_stack->bottom = word;
}

/* For when all else is copied. From Go's system stack, frame pointers lead to the goroutine's. */
VERIFIED_ONCE int plan_ways_back(struct copy_cursor *copy)
{
	if (!copy)
		return 0;
	if (copy->has_chain && !copy->has_followed_chain && copy->chain >= STACK_PAGE_SIZE) {
		copy->has_followed_chain = true;
		plan_span(copy, copy->chain, copy->chain + OTHER_STACK_BYTES);
	}
	return plan_span(copy, copy->own_stack.bottom, copy->own_stack.top);
}

/* If @header is Go's runtime.g, and @depth bytes of its stack may be in use. */
VERIFIED_ONCE int plan_goroutine(struct scratch *scratch, __u64 header, __u64 depth)
{
	if (!scratch)
		return 0;

	struct copy_cursor *copy = &scratch->copy;
	const struct goroutine_header *stack = &copy->read.goroutine;

	read_user(scratch, &copy->read, sizeof(*stack), header);

	__u64 size = stack->high - stack->low;

	if (size - SMALLEST_GOROUTINE_STACK >= LARGEST_STACK_BYTES || (size & (size - 1)) ||
	    stack->low % SMALLEST_GOROUTINE_STACK || depth > size)
		return 0;
	plan_span(copy, stack->high - depth,
		  stack->high - depth + lower_of(depth, INNER_END_BYTES));
	plan_span(copy, header, header + sizeof(*stack));
	return 0;
}

/* If @header is OCaml's struct stack_info, with the stack pointer @sp unless that is 0. */
VERIFIED_ONCE int plan_ocaml_stack(struct scratch *scratch, __u64 header, __u64 sp)
{
	if (!scratch)
		return 0;

	struct copy_cursor *copy = &scratch->copy;
	const struct ocaml_stack_header *stack = &copy->read.ocaml;

	read_user(scratch, &copy->read, sizeof(*stack), header);

	/* The stack lies between its header and its handler. */
	__u64 size = stack->handler - header, unused = stack->sp - header;

	if ((sp && stack->sp != sp) || size > LARGEST_STACK_BYTES || unused >= size ||
	    unused < sizeof(*stack) || stack->size_class + 1 > OCAML_STACK_SIZE_CLASSES)
		return 0;
	if (!sp && stack->exception && stack->exception - stack->sp >= size - unused)
		return 0;
	/* A call of C that cannot allocate leaves the pointer as it was. */
	plan_span(copy, stack->sp - lower_of(unused, STACK_PAGE_SIZE),
		  stack->sp + lower_of(size - unused + sizeof(*stack), OTHER_STACK_BYTES));
	plan_span(copy, header, header + sizeof(*stack));
	return 0;
}

/* A signal's handler may have a stack of its own. @mark is the address of a UCONTEXT_MARK_VALUE. */
static __always_inline void plan_interrupted_stack(struct scratch *scratch, __u64 mark)
{
	__u64 *sp = &scratch->copy.read.word;

	if (read_user_word(scratch, mark - UCONTEXT_MARK + UCONTEXT_SP, sp))
		plan_stack(scratch, *sp);
}

/* Of the word that was taken last from the page. */
static __always_inline __u64 scanned_address(const struct copy_cursor *copy)
{
	return copy->page.address + (copy->next_word - 1) * sizeof(__u64);
}

/* Bit N says that the word N places below that one points to code. */
static __always_inline __u64 code_words_below(const struct copy_cursor *copy)
{
	__u64 distance = (scanned_address(copy) - copy->last_code_word) / sizeof(__u64);

	return distance <= HIGHEST_STACK_LINK ? copy->code_words << distance : 0;
}

static __always_inline void note_code_word(struct copy_cursor *copy)
{
	copy->code_words = code_words_below(copy) | 1;
	copy->last_code_word = scanned_address(copy);
}

/* Where the depth comes second, the return address may be anywhere in the frame below. */
static __always_inline void plan_goroutine_by_next_word(struct scratch *scratch, __u64 word)
{
	struct copy_cursor *copy = &scratch->copy;
	__u64 depth = copy->page.words[copy->next_word % PAGE_WORDS];

	if (copy->next_word % 2 && depth - 1 < LARGEST_STACK_BYTES && !(depth % (2 * sizeof(word))))
		plan_goroutine(scratch, word, depth);
}

/*
 * That word, @word, points to data. Only one just above a return address is followed: reading what
 * each points to would take several times as long as the rest of the copy.
 */
VERIFIED_ONCE int plan_other_stacks(struct scratch *scratch, __u64 word)
{
	if (!scratch)
		return 0;

	struct copy_cursor *copy = &scratch->copy;
	__u64 code_words = code_words_below(copy), index = copy->next_word - 2;

	OPAQUE(index);

	__u64 before = index < PAGE_WORDS ? copy->page.words[index] : copy->last_word;

	if (!copy->began_on_own_stack)
		note_way_back(&copy->own_stack, word);
	if (copy->span_count + SPANS_PER_LINK + SPANS_FOR_WAYS_BACK > COPY_SPANS ||
	    word % sizeof(word))
		return 0;
	if (GO_DEPTH_FOLLOWS_GOROUTINE)
		plan_goroutine_by_next_word(scratch, word);
	if (!code_words)
		return 0;
	if (!copy->began_on_own_stack || copy->next_span > copy->first_span_count)
		plan_ocaml_stack(scratch, word, 0); /* A fiber names its parent. */
	if (!before || before % sizeof(word) ||
	    !(code_words & (1 << C_CALL_LINK | 1 << OLD_GO_C_CALL_LINK)))
		return 0;
	if (!GO_DEPTH_FOLLOWS_GOROUTINE && before < LARGEST_STACK_BYTES)
		plan_goroutine(scratch, word, before);
	if (word - before < LARGEST_STACK_BYTES)
		plan_ocaml_stack(scratch, before, word);
	return 0;
}
