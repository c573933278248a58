/* Tells the stack that a thread began with from those of fibers and signal handlers. */
#pragma once

#include "bpf/code_ranges.h"
#include "bpf/thread_facts.h"

/* Where the process began, or else the thread pointer, which glibc and musl put above the stack. */
static __always_inline __u64 own_stack_top(const struct scratch *scratch)
{
	return scratch->thread.is_main ? scratch->cursor.state.start_stack :
					 scratch->thread.thread_pointer;
}

static __always_inline bool is_on_own_stack(struct scratch *scratch, __u64 sp)
{
	learn_thread(scratch);
	return vma_find(&scratch->vmas, sp) && own_stack_top(scratch) - sp < scratch->vmas.end - sp;
}
