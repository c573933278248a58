/* One step from an x86-64 frame to its caller. Compiled into both BPF and user space. */
#pragma once

#include <stdbool.h>

#include "bpf/arch/x86_64/unwind_rule.h"
#include "bpf/walk_ending.h"

#define UNWIND_INLINE static inline __attribute__((always_inline))
#define UNWIND_BIT(reg) (1U << (reg))
/* Those that rules say how to restore. */
#define UNWIND_TRACKED (UNWIND_BIT(UNWIND_SP) | UNWIND_BIT(UNWIND_BP) | UNWIND_BIT(UNWIND_BX))
/* In @known: no callee has saved it, so it is intact if this frame depends on it. */
#define UNWIND_INHERITED(bits) ((bits) << UNWIND_REGISTERS)

/* Below the stack pointer, a leaf function may keep this much. */
#define RED_ZONE_BYTES 128
/* Whether the register is worth following before a frame is seen to link to it. */
#define FRAME_POINTER_IS_USUAL false
#define LARGEST_FRAME_BYTES (64U << 20)
/* Of the stack pointer at a call. */
#define CALL_ALIGNMENT 16
/* All that fits between main()'s frame and the top of the stack is libc's start-up code. */
#define START_UP_FRAME_BYTES 512

/* Offsets in a ucontext_t. */
#define UCONTEXT_BP 120
#define UCONTEXT_BX 128
#define UCONTEXT_SP 160
#define UCONTEXT_IP 168
/* Its segment registers, which are the same in all 64-bit code. */
#define UCONTEXT_MARK 184
#define UCONTEXT_MARK_VALUE 0x002b000000000033
/* In Go's runtime.g. */
#define GOROUTINE_STACK_TOP 8
/* The order of the two words that asmcgocall() leaves on the thread's stack. */
#define GO_DEPTH_FOLLOWS_GOROUTINE false

struct unwind_state {
	__u64 ip;
	__u64 registers[UNWIND_REGISTERS];
	/* The stack pointer with which the process began. */
	__u64 start_stack;
	/* A bit for each register whose value holds in this frame. */
	__u32 known;
	/* @ip follows a call or a system call, and may be the first byte of the next function. */
	__u8 after_call;
	/* The last step took a frame pointer. */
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
	return state->registers[UNWIND_BP];
}

/* Go's runtime.g, where a register has it at all times. Here a thread-local variable does. */
UNWIND_INLINE __u64 unwind_goroutine(const struct unwind_state *state __attribute__((unused)))
{
	return 0;
}

/* No pointer is signed. */
UNWIND_INLINE __u64 unwind_plain_address(const struct unwind_state *state __attribute__((unused)),
					 __u64 pointer)
{
	return pointer;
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

/* Assembly may keep its CFA in any register, even in rax across calls that it knows to spare it. */
UNWIND_INLINE bool unwind_base(const struct unwind_state *state, __u8 number, __u64 *value)
{
	return unwind_register(state, number, value) ||
	       state->known & UNWIND_INHERITED(UNWIND_BIT(number & (UNWIND_REGISTERS - 1)));
}

UNWIND_INLINE enum walk_ending unwind_chain_ending(const struct unwind_state *state)
{
	__u64 below_start = state->start_stack - state->registers[UNWIND_SP];

	if (state->in_chain && (!state->registers[UNWIND_BP] || below_start < START_UP_FRAME_BYTES))
		return WALK_WHOLE;
	return WALK_NO_FRAME_POINTER;
}

UNWIND_INLINE enum walk_ending unwind_frame_pointer(struct unwind_state *state, unwind_reader *read,
						    void *memory)
{
	__u64 bp, caller_bp, ip;

	if (!unwind_register(state, UNWIND_BP, &bp) || bp % 8 ||
	    bp - state->registers[UNWIND_SP] > LARGEST_FRAME_BYTES)
		return unwind_chain_ending(state);
	if (!read(memory, bp, &caller_bp) || !read(memory, bp + 8, &ip))
		return WALK_UNREADABLE;
	state->ip = ip;
	state->registers[UNWIND_BP] = caller_bp;
	state->registers[UNWIND_SP] = bp + 16;
	state->known = UNWIND_BIT(UNWIND_SP) | UNWIND_BIT(UNWIND_BP);
	state->after_call = true;
	state->in_chain = true;
	return WALK_GOES_ON;
}

UNWIND_INLINE enum walk_ending unwind_signal(struct unwind_state *state, __u64 context,
					     unwind_reader *read, void *memory)
{
	if (!read(memory, context + UCONTEXT_BP, &state->registers[UNWIND_BP]) ||
	    !read(memory, context + UCONTEXT_BX, &state->registers[UNWIND_BX]) ||
	    !read(memory, context + UCONTEXT_SP, &state->registers[UNWIND_SP]) ||
	    !read(memory, context + UCONTEXT_IP, &state->ip))
		return WALK_UNREADABLE;
	state->known = UNWIND_TRACKED;
	state->after_call = false;
	return WALK_GOES_ON;
}

/* A register that cannot be recovered fails only the later step that needs it. */
UNWIND_INLINE void unwind_restore(struct unwind_state *state, __u8 number, bool lost, bool saved,
				  __u64 address, unwind_reader *read, void *memory)
{
	if (lost || (saved && !read(memory, address, &state->registers[number])))
		state->known &= ~UNWIND_BIT(number);
	else if (saved)
		state->known |= UNWIND_BIT(number);
}

/* The function has put nothing on the stack. */
UNWIND_INLINE bool unwind_is_frameless(const struct unwind_state *state, __u64 cfa)
{
	return cfa == state->registers[UNWIND_SP] + 8;
}

UNWIND_INLINE __u32 unwind_inheritance(__u32 known)
{
	return UNWIND_INHERITED((known | known >> UNWIND_REGISTERS) & ~UNWIND_TRACKED);
}

UNWIND_INLINE enum walk_ending unwind_to_cfa(struct unwind_state *state,
					     const struct unwind_rule *rule, __u64 cfa,
					     unwind_reader *read, void *memory)
{
	__u64 bp = state->registers[UNWIND_BP];
	bool bx_from_bp = rule->flags & UNWIND_BX_FROM_BP;
	bool bp_from_bp = rule->flags & UNWIND_BP_FROM_BP;

	if (!(rule->flags & UNWIND_SWITCHES_STACK) &&
	    cfa - state->registers[UNWIND_SP] > LARGEST_FRAME_BYTES)
		return WALK_BAD_FRAME;
	if (rule->flags & UNWIND_RETURN_IN_REGISTER) {
		if (!unwind_register(state, rule->return_register, &state->ip))
			return WALK_BAD_FRAME;
	} else if (!read(memory, cfa - 8, &state->ip)) {
		return WALK_UNREADABLE;
	}
	unwind_restore(state, UNWIND_BX, rule->flags & UNWIND_BX_LOST, bx_from_bp || rule->saved_bx,
		       (bx_from_bp ? bp : cfa) + rule->saved_bx, read, memory);
	unwind_restore(state, UNWIND_BP, rule->flags & UNWIND_BP_LOST, bp_from_bp || rule->saved_bp,
		       (bp_from_bp ? bp : cfa) + rule->saved_bp, read, memory);
	state->known = (state->known & UNWIND_TRACKED) |
		       (unwind_is_frameless(state, cfa) ? unwind_inheritance(state->known) : 0);
	state->left_frame = !unwind_is_frameless(state, cfa) && !(cfa % CALL_ALIGNMENT);
	state->registers[UNWIND_SP] = cfa;
	state->after_call = !(rule->flags & UNWIND_CALLER_INTERRUPTED);
	return WALK_GOES_ON;
}

/* Turns @cfa from the place of asmcgocall()'s two words into the stack pointer that it left. */
UNWIND_INLINE bool unwind_to_goroutine(__u64 *cfa, unwind_reader *read, void *memory)
{
	__u64 goroutine, top;

	if (!read(memory, *cfa + 8, &goroutine) || !read(memory, *cfa, cfa))
		return false;
	if (!goroutine)
		return true;
	if (!read(memory, goroutine + GOROUTINE_STACK_TOP, &top))
		return false;
	*cfa = top - *cfa;
	return true;
}

UNWIND_INLINE bool unwind_is_entry(const struct unwind_state *state, const struct unwind_rule *rule)
{
	__u64 ax;

	if (rule->flags & UNWIND_ENTRY_IN_CHILD)
		return unwind_register(state, UNWIND_AX, &ax) && !ax;
	if (rule->kind == UNWIND_NO_CALL && state->after_call &&
	    !(state->registers[UNWIND_SP] % CALL_ALIGNMENT))
		return true;
	return rule->kind == UNWIND_ENTRY || state->registers[UNWIND_SP] == state->start_stack;
}

/* Moves @state to the caller, by the @rule of unwind_address(), or says why the walk ends. */
UNWIND_INLINE enum walk_ending unwind_step(struct unwind_state *state,
					   const struct unwind_rule *rule, unwind_reader *read,
					   void *memory)
{
	__u64 cfa, index;

	if (unwind_is_entry(state, rule))
		return WALK_WHOLE;
	if (rule->kind == UNWIND_NO_RULE || rule->kind == UNWIND_NO_CALL)
		return unwind_frame_pointer(state, read, memory);

	state->in_chain = false;
	if (rule->kind == UNWIND_DEAD_END || !unwind_base(state, rule->base, &cfa))
		return WALK_BAD_FRAME;
	cfa += rule->offset;
	if (rule->kind == UNWIND_SIGNAL)
		return unwind_signal(state, cfa, read, memory);
	if (rule->kind == UNWIND_INDEXED) {
		if (!unwind_base(state, rule->operand, &index))
			return WALK_BAD_FRAME;
		cfa += 8 * index;
	} else if (rule->kind == UNWIND_TWICE_INDIRECT) {
		if (!read(memory, cfa, &cfa))
			return WALK_UNREADABLE;
		cfa += rule->operand;
	}
	if (rule->kind >= UNWIND_INDIRECT && rule->kind <= UNWIND_INDEXED) {
		if (!read(memory, cfa, &cfa))
			return WALK_UNREADABLE;
		cfa += rule->addend;
	} else if (rule->kind == UNWIND_GO_TO_C) {
		if (!unwind_to_goroutine(&cfa, read, memory))
			return WALK_UNREADABLE;
		cfa += rule->addend;
	} else if (rule->kind == UNWIND_PLT && (__s16)(state->ip & 15) >= rule->addend) {
		cfa += 8;
	}
	return unwind_to_cfa(state, rule, cfa, read, memory);
}

/*
 * As unwind_step(), in few instructions, for the kind of frame that nearly every caller has. For
 * any other, or where a read fails, it changes nothing and returns false.
 */
UNWIND_INLINE bool unwind_usual_step(struct unwind_state *state, const struct unwind_rule *rule,
				     unwind_reader *read, void *memory)
{
	__u64 *registers = state->registers, cfa, ip;

	if (rule->kind != UNWIND_OFFSET || rule->flags ||
	    registers[UNWIND_SP] == state->start_stack || !unwind_register(state, rule->base, &cfa))
		return false;
	cfa += rule->offset;

	__u64 bp = registers[UNWIND_BP], bx = registers[UNWIND_BX];
	__u32 known = state->known & UNWIND_TRACKED;

	/* One comparison leaves out frames that are too large, and those that are empty. */
	if (cfa - registers[UNWIND_SP] - CALL_ALIGNMENT > LARGEST_FRAME_BYTES - CALL_ALIGNMENT ||
	    cfa % CALL_ALIGNMENT || !read(memory, cfa - 8, &ip))
		return false;
	if (rule->saved_bp) {
		if (!read(memory, cfa + rule->saved_bp, &bp))
			return false;
		known |= UNWIND_BIT(UNWIND_BP);
	}
	if (rule->saved_bx) {
		if (!read(memory, cfa + rule->saved_bx, &bx))
			return false;
		known |= UNWIND_BIT(UNWIND_BX);
	}
	state->ip = ip;
	registers[UNWIND_SP] = cfa;
	registers[UNWIND_BP] = bp;
	registers[UNWIND_BX] = bx;
	state->known = known;
	state->after_call = state->left_frame = true;
	state->in_chain = false;
	return true;
}

/*
 * A fiber's first function often has 0 for a return address, or a pattern such as 0xdead repeated.
 * A wrong rule finds such words too, but it mostly knows of no frame, or misaligns the stack.
 */
UNWIND_INLINE bool unwind_may_end_fiber(const struct unwind_state *state)
{
	return state->ip >> 32 == (__u32)state->ip && state->left_frame && !state->in_chain;
}

/* Why a walk ends whose last step led outside all executable memory. */
UNWIND_INLINE enum walk_ending unwind_stray_ending(const struct unwind_state *state)
{
	if (state->in_fiber && unwind_may_end_fiber(state))
		return WALK_WHOLE;
	return state->in_chain ? WALK_NO_FRAME_POINTER : WALK_BAD_FRAME;
}
