/* The futex on which a thread sleeps, and the place in a file's data that it may have. */
#pragma once

#include "bpf/sources.h"
#include ARCH_HEADER(system_calls.h)

#define FUTEX_ADDRESS_ARGUMENT 0
#define FUTEX_TIMEOUT_ARGUMENT 3

/* Every task keeps them at the same place in its kernel stack. */
VERIFIED_ONCE __u64 saved_registers(__u64 address)
{
	struct task_struct *current = bpf_get_current_task_btf(), *task = (void *)address;
	__u64 pointer = bpf_task_pt_regs(current), own = 0;

	/* Read back from memory, it is a plain number to the verifier. */
	bpf_probe_read_kernel(&own, sizeof(own), &pointer);
	return own - (__u64)BPF_CORE_READ(current, stack) + (__u64)BPF_CORE_READ(task, stack);
}

/* 0 unless @registers are those of a call of futex(). */
static __always_inline __u64 futex_argument(__u64 registers, int position)
{
	if (system_call_number((void *)registers) != SYSTEM_CALL_FUTEX)
		return 0;
	return system_call_argument((void *)registers, position);
}

/* The waiters of a condition variable in glibc take turns between two words. */
static __always_inline bool is_same_futex(__u64 first, __u64 second)
{
	return first && (first ^ second) < sizeof(__u64);
}

/*
 * The frame of @address in a file's data, or 0. Zeroed data follows the file's last mapping. A file
 * is announced by its code, so one that no stack has passed through gives none.
 */
VERIFIED_ONCE __u64 locate_data(struct scratch *scratch, __u64 address)
{
	if (!scratch || !vma_find(&scratch->vmas, address))
		return 0;
	if (!read_origin(scratch) &&
	    !(vma_find(&scratch->vmas, scratch->vmas.start - 1) && read_origin(scratch)))
		return 0;

	__u64 offset = address - scratch->origin.bias;
	__u64 source = offset >> 32 ? 0 : (__u32)find_file_source(scratch);

	return source ? (__u64)FRAME_FILE << FRAME_TAG_SHIFT | source << 32 | offset : 0;
}

/* For @task, which has gone to sleep in the stacks that @scratch holds. */
VERIFIED_ONCE int note_futex(struct scratch *scratch, __u64 address, __u64 futex)
{
	if (!scratch || !futex || scratch->key.is_thinned)
		return 0;

	struct task_struct *task = (void *)address;
	struct mm_struct *mm = BPF_CORE_READ(task, mm);
	__u64 within_page = futex % STACK_PAGE_SIZE, page = futex - within_page;
	/* Before Linux 6.4 the first of these tells only drains apart. */
	__u64 key = hash_mix(hash_mix(scratch->recent_key, scratch->key.pid), page);
	struct cached_place *cached = &scratch->data_pages[(key >> 32) % CACHED_DATA_PAGES];

	if (cached->key != key || cached->sources != control.sources_announced) {
		vma_cursor_reset(&scratch->vmas, mm);
		*cached = (struct cached_place){ key, control.sources_announced,
						 locate_data(scratch, page) };
	}
	scratch->key.wakeup.futex = futex;
	scratch->key.wakeup.futex_frame = cached->frame ? cached->frame + within_page : 0;
	return 0;
}
