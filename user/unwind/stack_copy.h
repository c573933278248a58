/* A walk that the BPF program could not finish, with the stack and mappings that it would need. */
#pragma once

#include "bpf/shared.h"
#include "unwind/stack_page.h"

/* @frames, @ranges and @pages are stb_ds arrays. */
struct stack_copy {
	__u64 id;
	__u64 cost;
	/* The part of @cost that takes no memory: pages that an earlier copy has too. */
	__u64 shared_bytes;
	__u32 generation;
	struct unwind_state state;
	/* Innermost first. Until the walk is finished, the last is the frame of @state. */
	__u64 *frames;
	/* Those that its registers and pages point into. */
	struct code_range *ranges;
	struct stack_page **pages;
	/* NULL unless the thread was in an interpreter. */
	struct runtime_stack *interpreted;
};

typedef struct unwind_rule rule_finder(void *context, __u32 source, __u32 offset);

void stack_copy_destroy(struct stack_copy *copy);

/* Adds the remaining frames, and the interpreted ones, to @copy->frames. */
enum walk_ending stack_copy_finish(struct stack_copy *copy, rule_finder *find_rule, void *context);
