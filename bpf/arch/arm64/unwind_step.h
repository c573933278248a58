/* One step from an arm64 frame to its caller. Compiled into both BPF and user space. */
#pragma once

#include <stdbool.h>

#include "bpf/arch/arm64/unwind_rule.h"
#include "bpf/walk_ending.h"

#define UNWIND_INLINE static inline __attribute__((always_inline))
#define UNWIND_BIT(reg) (1U << (reg))
/* Those that rules say how to restore. */
#define UNWIND_TRACKED (UNWIND_BIT(UNWIND_SP) | UNWIND_BIT(UNWIND_FP))

/* The ABI has none, but Go keeps the caller's frame pointer below the stack pointer. */
#define RED_ZONE_BYTES 16
/* Whether the register is worth following before a frame is seen to link to it. */
#define FRAME_POINTER_IS_USUAL true
#define LARGEST_FRAME_BYTES (64U << 20)
#define STACK_ALIGNMENT 16
/* A frame pointer, then a return address. */
#define FRAME_RECORD_BYTES 16
/* All that fits between main()'s frame and the top of the stack is libc's start-up code. */
#define START_UP_FRAME_BYTES 512

/* Offsets in the kernel's frame for a signal: a siginfo_t, then a ucontext_t. */
#define UCONTEXT_FP 544
#define UCONTEXT_LR 552
#define UCONTEXT_SP 560
#define UCONTEXT_IP 568
/* The magic number and size of its vector registers. */
#define UCONTEXT_MARK 592
#define UCONTEXT_MARK_VALUE 0x0000021046508001

/* In Go's runtime.g. */
#define GOROUTINE_STACK_TOP 8
/* The order of the two words that asmcgocall() leaves on the thread's stack. */
#define GO_DEPTH_FOLLOWS_GOROUTINE true

#define SYSTEM_CALL_CLONE 220
#define SYSTEM_CALL_CLONE3 435

struct unwind_state {
	__u64 ip;
	__u64 registers[UNWIND_REGISTERS];
	/* The stack pointer with which the process began. */
	__u64 start_stack;
	/* The bits of a pointer that are its address, and not a signature or a tag. */
	__u64 address_mask;
	/* A bit for each register whose value holds in this frame. */
	__u32 known;
	/* @ip follows a call or a system call, and may be the first byte of the next function. */
	__u8 after_call;
	/*
	 * The last step took a frame pointer. A record may lie anywhere in its frame, so the stack
	 * pointer may be higher than it says.
	 */
	__u8 in_chain;
	/* The last step by a rule left a frame that was not empty, and an aligned stack. */
	__u8 left_frame;
	/* The stack is not the thread's own. The caller of unwind_stray_ending() finds that out. */
	__u8 in_fiber;
};

typedef bool unwind_reader(void *memory, __u64 address, __u64 *value);

UNWIND_INLINE __u64 unwind_stack_pointer(const struct unwind_state *state)
{
	return state->registers[UNWIND_SP];
}

/* Where the chain of frame pointers begins, if the code keeps one. */
UNWIND_INLINE __u64 unwind_chain_start(const struct unwind_state *state)
{
	return state->registers[UNWIND_FP];
}

/* Go's runtime.g, if Go's code runs in the innermost frame. No step changes it. */
UNWIND_INLINE __u64 unwind_goroutine(const struct unwind_state *state)
{
	return state->registers[UNWIND_GOROUTINE];
}

/* Takes off any signature. That does no harm to a plain address, so rules need not tell which. */
UNWIND_INLINE __u64 unwind_plain_address(const struct unwind_state *state, __u64 pointer)
{
	return pointer & state->address_mask;
}

/* The address whose rule and name describe the frame. */
UNWIND_INLINE __u64 unwind_address(const struct unwind_state *state)
{
	return state->ip - state->after_call;
}

/* Where no call made the return address, the byte before it is no part of the frame's code. */
UNWIND_INLINE __u64 unwind_naming_shift(const struct unwind_state *state,
					const struct unwind_rule *rule)
{
	return rule->kind == UNWIND_SIGNAL || rule->kind == UNWIND_NO_CALL ? state->after_call : 0;
}

UNWIND_INLINE bool unwind_register(const struct unwind_state *state, __u8 number, __u64 *value)
{
	number &= UNWIND_REGISTERS - 1;
	*value = state->registers[number];
	return state->known & UNWIND_BIT(number);
}

UNWIND_INLINE bool unwind_is_near_start(const struct unwind_state *state)
{
	return state->start_stack - state->registers[UNWIND_SP] < START_UP_FRAME_BYTES;
}

UNWIND_INLINE enum walk_ending unwind_chain_ending(const struct unwind_state *state)
{
	if (state->in_chain && (!state->registers[UNWIND_FP] || unwind_is_near_start(state)))
		return WALK_WHOLE;
	return WALK_NO_FRAME_POINTER;
}

UNWIND_INLINE enum walk_ending unwind_frame_pointer(struct unwind_state *state, unwind_reader *read,
						    void *memory)
{
	/* Go's records lie just below the stack pointer. */
	__u64 lowest = state->registers[UNWIND_SP] - (state->in_chain ? 0 : 8);
	__u64 fp, caller_fp, ip;

	if (!unwind_register(state, UNWIND_FP, &fp) || fp % 8 || fp - lowest > LARGEST_FRAME_BYTES)
		return unwind_chain_ending(state);
	if (!read(memory, fp, &caller_fp) || !read(memory, fp + 8, &ip))
		return WALK_UNREADABLE;
	state->ip = unwind_plain_address(state, ip);
	state->registers[UNWIND_FP] = caller_fp;
	state->registers[UNWIND_SP] = fp + FRAME_RECORD_BYTES;
	state->known = UNWIND_TRACKED;
	state->after_call = true;
	state->in_chain = true;
	return WALK_GOES_ON;
}

UNWIND_INLINE enum walk_ending unwind_signal(struct unwind_state *state, __u64 context,
					     unwind_reader *read, void *memory)
{
	if (!read(memory, context + UCONTEXT_FP, &state->registers[UNWIND_FP]) ||
	    !read(memory, context + UCONTEXT_LR, &state->registers[UNWIND_LR]) ||
	    !read(memory, context + UCONTEXT_SP, &state->registers[UNWIND_SP]) ||
	    !read(memory, context + UCONTEXT_IP, &state->ip))
		return WALK_UNREADABLE;
	state->known = UNWIND_TRACKED | UNWIND_BIT(UNWIND_LR);
	state->after_call = false;
	return WALK_GOES_ON;
}

UNWIND_INLINE enum walk_ending unwind_to_interrupted(struct unwind_state *state,
						     unwind_reader *read, void *memory)
{
	if (!read(memory, state->registers[UNWIND_SP], &state->registers[UNWIND_LR]))
		return WALK_UNREADABLE;
	state->registers[UNWIND_SP] += STACK_ALIGNMENT;
	state->known |= UNWIND_BIT(UNWIND_LR);
	state->after_call = false;
	return WALK_GOES_ON;
}

UNWIND_INLINE enum walk_ending unwind_to_cfa(struct unwind_state *state,
					     const struct unwind_rule *rule, __u64 cfa,
					     unwind_reader *read, void *memory)
{
	bool is_frameless = cfa == state->registers[UNWIND_SP];
	__u64 slot = cfa + rule->saved_lr;

	if (!(rule->flags & UNWIND_SWITCHES_STACK) &&
	    cfa - state->registers[UNWIND_SP] > LARGEST_FRAME_BYTES)
		return WALK_BAD_FRAME;
	if (rule->flags & UNWIND_RETURN_IN_REGISTER) {
		if (!unwind_register(state, rule->return_register, &state->ip))
			return WALK_BAD_FRAME;
	} else if (!read(memory, slot, &state->ip)) {
		return WALK_UNREADABLE;
	}
	state->ip = unwind_plain_address(state, state->ip);
	/* A function with no frame has saved nothing, so what its caller depends on is intact. */
	state->known &=
		is_frameless ? ~(UNWIND_BIT(UNWIND_LR) | UNWIND_BIT(UNWIND_X0)) : UNWIND_TRACKED;
	if (rule->flags & UNWIND_FP_LOST ||
	    (rule->saved_fp && !read(memory, slot + rule->saved_fp, &state->registers[UNWIND_FP])))
		state->known &= ~UNWIND_BIT(UNWIND_FP);
	else if (rule->saved_fp)
		state->known |= UNWIND_BIT(UNWIND_FP);
	state->left_frame = !is_frameless && !(cfa % STACK_ALIGNMENT);
	state->registers[UNWIND_SP] = cfa;
	state->after_call = true;
	if (rule->flags & UNWIND_CALLER_INTERRUPTED)
		return unwind_to_interrupted(state, read, memory);
	return WALK_GOES_ON;
}

/* Turns @cfa from the place of asmcgocall()'s two words into the stack pointer that it left. */
UNWIND_INLINE bool unwind_to_goroutine(__u64 *cfa, unwind_reader *read, void *memory)
{
	__u64 goroutine, top;

	if (!read(memory, *cfa, &goroutine) || !read(memory, *cfa + 8, cfa))
		return false;
	if (!goroutine)
		return true;
	if (!read(memory, goroutine + GOROUTINE_STACK_TOP, &top))
		return false;
	*cfa = top - *cfa;
	return true;
}

/* A new thread comes out of clone() with its parent's link register, on a stack of its own. */
UNWIND_INLINE bool unwind_is_new_thread(const struct unwind_state *state)
{
	const __u64 *x = state->registers;

	if (!(state->known & UNWIND_BIT(UNWIND_X0)) || x[UNWIND_X0])
		return false;
	return x[UNWIND_SYSTEM_CALL] == SYSTEM_CALL_CLONE ?
		       x[UNWIND_X1] == x[UNWIND_SP] :
		       x[UNWIND_SYSTEM_CALL] == SYSTEM_CALL_CLONE3 && state->after_call;
}

UNWIND_INLINE bool unwind_is_entry(const struct unwind_state *state, const struct unwind_rule *rule)
{
	if (rule->kind == UNWIND_ENTRY || (rule->kind == UNWIND_NO_CALL && state->after_call))
		return true;
	/* A call pushes nothing, so what the entry point has just called has that pointer too. */
	if (state->registers[UNWIND_SP] == state->start_stack)
		return rule->kind == UNWIND_NO_RULE || !(state->known & UNWIND_BIT(UNWIND_LR));
	return unwind_is_new_thread(state);
}

/* Moves @state to the caller, by the @rule of unwind_address(), or says why the walk ends. */
UNWIND_INLINE enum walk_ending unwind_step(struct unwind_state *state,
					   const struct unwind_rule *rule, unwind_reader *read,
					   void *memory)
{
	__u64 cfa;

	if (unwind_is_entry(state, rule))
		return WALK_WHOLE;
	if (rule->kind == UNWIND_NO_RULE || rule->kind == UNWIND_NO_CALL)
		return unwind_frame_pointer(state, read, memory);

	bool by_record = state->in_chain && rule->flags & UNWIND_HAS_RECORD;

	state->in_chain = false;
	if (rule->kind == UNWIND_DEAD_END ||
	    !unwind_register(state, by_record ? UNWIND_FP : rule->base, &cfa))
		return WALK_BAD_FRAME;
	cfa += by_record ? -(__s64)rule->saved_lr - rule->saved_fp : rule->offset;
	if (rule->kind == UNWIND_SIGNAL)
		return unwind_signal(state, cfa, read, memory);
	if ((rule->kind == UNWIND_INDIRECT && !read(memory, cfa, &cfa)) ||
	    (rule->kind == UNWIND_GO_TO_C && !unwind_to_goroutine(&cfa, read, memory)))
		return WALK_UNREADABLE;
	return unwind_to_cfa(state, rule, cfa + rule->addend, read, memory);
}

/*
 * As unwind_step(), in few instructions, for the kind of frame that nearly every caller has. For
 * any other, or where a read fails, it changes nothing and returns false.
 */
UNWIND_INLINE bool unwind_usual_step(struct unwind_state *state, const struct unwind_rule *rule,
				     unwind_reader *read, void *memory)
{
	__u64 *registers = state->registers, cfa, ip, fp;

	if (rule->kind != UNWIND_OFFSET || rule->flags & ~UNWIND_HAS_RECORD || !rule->saved_fp ||
	    state->in_chain || state->known & UNWIND_BIT(UNWIND_X0) ||
	    registers[UNWIND_SP] == state->start_stack || !unwind_register(state, rule->base, &cfa))
		return false;
	cfa += (__s64)rule->offset + rule->addend;

	__u64 slot = cfa + rule->saved_lr;

	if (cfa - registers[UNWIND_SP] - 1 >= LARGEST_FRAME_BYTES || cfa % STACK_ALIGNMENT ||
	    !read(memory, slot, &ip) || !read(memory, slot + rule->saved_fp, &fp))
		return false;
	state->ip = unwind_plain_address(state, ip);
	registers[UNWIND_SP] = cfa;
	registers[UNWIND_FP] = fp;
	state->known = (state->known & UNWIND_TRACKED) | UNWIND_BIT(UNWIND_FP);
	state->after_call = state->left_frame = true;
	return true;
}

/*
 * A fiber's first function often has 0 for a return address, or a pattern such as 0xdead repeated.
 * A wrong rule finds such words too, but it mostly knows of no frame, or misaligns the stack.
 */
UNWIND_INLINE bool unwind_may_end_fiber(const struct unwind_state *state)
{
	return state->ip == unwind_plain_address(state, state->ip << 32 | (__u32)state->ip) &&
	       state->left_frame && !state->in_chain;
}

/* Why a walk ends whose last step led outside all executable memory. */
UNWIND_INLINE enum walk_ending unwind_stray_ending(const struct unwind_state *state)
{
	/* musl's entry point clears the link register, and jumps on. */
	if ((!state->ip && unwind_is_near_start(state)) ||
	    (state->in_fiber && unwind_may_end_fiber(state)))
		return WALK_WHOLE;
	return state->in_chain ? WALK_NO_FRAME_POINTER : WALK_BAD_FRAME;
}
