/* The programs of --memory that follow system calls, exec and exit. See memory.h. */
#pragma once

#include "bpf/entries.h"
#include "bpf/first_waits.h"
#include "bpf/held_page_sweep.h"
#include "bpf/memory.h"

#include <linux/errno.h>
#include <linux/mman.h>

#define FIRST_ERROR (-4095ULL)
/* Newer than the headers of some systems. */
#define ADVICE_GUARD_INSTALL 102

struct finished_call {
	int number;
	__u64 arguments[4];
};

static __always_inline bool discards_pages(int advice)
{
	return advice == MADV_DONTNEED || advice == MADV_DONTNEED_LOCKED || advice == MADV_FREE ||
	       advice == MADV_REMOVE || advice == ADVICE_GUARD_INSTALL;
}

static __always_inline bool populates(const struct finished_call *call)
{
	int advice = call->arguments[2];

	if (call->number == SYSTEM_CALL_MMAP)
		return call->arguments[3] & (MAP_POPULATE | MAP_LOCKED);
	if (call->number == SYSTEM_CALL_MADVISE)
		return advice == MADV_POPULATE_READ || advice == MADV_POPULATE_WRITE;
	return call->number == SYSTEM_CALL_MLOCK || call->number == SYSTEM_CALL_MLOCK2;
}

static __always_inline bool unmaps(const struct finished_call *call)
{
	if (call->number == SYSTEM_CALL_MMAP)
		return call->arguments[3] & MAP_FIXED;
	if (call->number == SYSTEM_CALL_MADVISE)
		return discards_pages(call->arguments[2]);
	return call->number == SYSTEM_CALL_MUNMAP || call->number == SYSTEM_CALL_BRK ||
	       call->number == SYSTEM_CALL_MREMAP || call->number == SYSTEM_CALL_SHMDT;
}

static __always_inline struct finished_call current_call(void)
{
	const struct pt_regs *saved = (void *)bpf_task_pt_regs(bpf_get_current_task_btf());

	return (struct finished_call){
		has_native_calls(saved) ? system_call_number(saved) : -1,
		{ untagged(system_call_argument(saved, 0)), system_call_argument(saved, 1),
		  system_call_argument(saved, 2), system_call_argument(saved, 3) },
	};
}

static __always_inline bool may_change_pages(long number)
{
	return number == SYSTEM_CALL_MMAP || number == SYSTEM_CALL_MUNMAP ||
	       number == SYSTEM_CALL_BRK || number == SYSTEM_CALL_MREMAP ||
	       number == SYSTEM_CALL_MADVISE || number == SYSTEM_CALL_SHMDT ||
	       number == SYSTEM_CALL_MLOCK || number == SYSTEM_CALL_MLOCK2;
}

/* Every system call of the machine may come here, so it only looks and passes on. */
SEC("tracepoint")
int enter_call(struct trace_event_raw_sys_exit *ctx)
{
	/* The tracepoints of single calls have another layout. */
	int number = settings.memory.traces_all_calls ? ctx->id : current_call_number();
	struct allocations *had = allocations_in(number);

	count_check();
	if (may_change_pages(number) || (had && had->fresh_bytes))
		bpf_tail_call(ctx, &tracepoint_walkers, 0);
	if (had)
		had->tid = 0;
	return 1;
}

static __always_inline void empty_range(struct scratch *scratch, __u64 start, __u64 end,
					enum range_action action)
{
	scratch->pages.start = start;
	scratch->pages.end = end;
	act_on_range(scratch, action);
	count_memory_loss(&memory_control.losses.missed_events,
			  scratch->pages.start < scratch->pages.end);
}

static __always_inline void follow_mremap(struct scratch *scratch, __u64 from, __u64 old_size,
					  __u64 to, __u64 new_size)
{
	struct page_range *range = &scratch->pages;

	empty_range(scratch, from + new_size, from + old_size, RANGE_FORGET);
	if (to == from)
		return;
	empty_range(scratch, to, to + new_size, RANGE_FORGET);
	range->distance = (to & -BLOCK_BYTES) - (from & -BLOCK_BYTES);
	range->new_start = to;
	range->new_end = to + new_size;
	empty_range(scratch, from, from + smaller(old_size, new_size), RANGE_MOVE);
	count_memory_loss(&memory_control.losses.full_bytes, range->refused * BLOCK_BYTES);
}

/* Any thread can unmap what those in scope have touched. */
VERIFIED_ONCE int follow_unmapping(struct scratch *scratch, __u64 result)
{
	struct memory_process *process = scratch ? find_process(scratch->pages.process) : NULL;
	struct finished_call call = current_call();
	__u64 start = call.arguments[0], size = page_end(call.arguments[1]);

	/* madvise() passes over holes, and then reports them. */
	if (!process || !unmaps(&call) ||
	    (result >= FIRST_ERROR &&
	     !(call.number == SYSTEM_CALL_MADVISE && (long)result == -ENOMEM)))
		return 0;
	if (call.number == SYSTEM_CALL_MREMAP) {
		follow_mremap(scratch, start, size, result, page_end(call.arguments[2]));
	} else if (call.number == SYSTEM_CALL_BRK) {
		empty_range(scratch, page_end(result), page_end(process->brk), RANGE_FORGET);
	} else if (call.number == SYSTEM_CALL_SHMDT) {
		if (!vma_find(&scratch->vmas, start) && scratch->vmas.end != LAST_ADDRESS)
			empty_range(scratch, start, scratch->vmas.end, RANGE_FORGET);
	} else {
		/* Since munmap() let go of its lock, another thread may have mapped pages here. */
		bool is_reused =
			call.number == SYSTEM_CALL_MUNMAP &&
			(vma_find(&scratch->vmas, start) || scratch->vmas.end < start + size);

		empty_range(scratch, start, start + size,
			    is_reused ? RANGE_FORGET_ABSENT : RANGE_FORGET);
	}
	if (scratch->pages.forgot_file_pages) {
		allowed_file_bytes(process);
		process->file_growth = 0;
	}
	return 0;
}

/* Sets @scratch->pages to the memory that the call was about. Returns false if that is unknown. */
VERIFIED_ONCE int find_called_range(struct scratch *scratch, __u64 result, __u64 fresh_bytes)
{
	struct finished_call call = current_call();
	__u64 start = call.arguments[0], size = call.arguments[1];

	if (!scratch || result >= FIRST_ERROR)
		return false;
	if (call.number == SYSTEM_CALL_MMAP || call.number == SYSTEM_CALL_MREMAP) {
		start = result;
		size = call.number == SYSTEM_CALL_MMAP ? size : call.arguments[2];
	} else if (call.number == SYSTEM_CALL_BRK) {
		start = page_end(result) - fresh_bytes;
		size = fresh_bytes;
	} else if (call.number == SYSTEM_CALL_READ || call.number == SYSTEM_CALL_PREAD) {
		start = untagged(call.arguments[1]);
		size = call.arguments[2];
	} else if (!populates(&call)) {
		return false;
	}
	begin_range(scratch, start & -page_size(), page_end(start + size));
	return vma_find(&scratch->vmas, start);
}

/* For a call that may have mapped pages without a fault. Returns as plan_claim() does. */
VERIFIED_ONCE int plan_call(struct scratch *scratch, __u64 result, __u64 bytes, __u64 fresh_bytes)
{
	struct finished_call call = current_call();
	bool is_asked = populates(&call);

	if (!scratch || (!is_asked && !fresh_bytes))
		return false;
	if (!find_called_range(scratch, result, fresh_bytes)) {
		count_memory_loss(&memory_control.losses.unplaced_bytes, fresh_bytes);
		return false;
	}

	struct page_range *range = &scratch->pages;
	__u64 size = range->end - range->start;

	if (!follow_process(scratch, fresh_bytes))
		return false;
	if (scratch->vmas.flags & VM_HUGETLB) {
		range->state = scratch->vmas.flags & VM_MAYSHARE ? PAGE_OF_FILE : 0;
		return plan_claim(scratch, size, false);
	}
	if (gives_anonymous_pages(&scratch->vmas)) {
		bytes = is_asked ? bytes : fresh_bytes;
		return plan_claim(scratch, bytes, bytes >= size);
	}
	range->state = PAGE_OF_FILE;
	return plan_claim(scratch, allowed_file_bytes(find_process(range->process)), false);
}

SEC("tracepoint")
int on_call(void *ctx)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u64 result = system_call_result((void *)bpf_task_pt_regs(task));
	struct allocations *had = own_allocations();
	struct memory_process *process = find_process(process_key(task, task->self_exec_id));
	bool is_in_scope = current_in_scope(task);
	struct workplace place;
	struct budget *budget;

	if (had)
		had->tid = 0;
	if (!control.sampling || (!process && !is_in_scope) || !find_cpu_workplace(&place) ||
	    !(budget = cpu_budget()))
		return 1;
	begin_after_checks(budget);
	begin_range(place.scratch, 0, 0);
	follow_unmapping(place.scratch, result);
	if (process)
		process->brk = task->mm->brk;
	if (is_in_scope &&
	    plan_call(place.scratch, result, had ? had->bytes : 0, had ? had->fresh_bytes : 0) &&
	    find_first_page(place.scratch))
		sample_pages(ctx, &place, budget, false);
	budget_end(budget);
	return 1;
}

SEC("raw_tp/sched_process_exec")
int on_memory_replaced(void *ctx)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct allocations *had = own_allocations();
	__u64 key = process_key(task, task->self_exec_id - 1);
	const struct memory_process *process = find_process(key);

	if (had)
		had->tid = 0;
	if (process && control.sampling)
		forget_process(key, process);
	return 0;
}

/* The command, or a process of -p, or the first of a container, is kept as it stood. */
SEC("raw_tp/sched_process_exit")
int on_memory_exit(void *ctx)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u64 key = process_key(task, task->self_exec_id);
	struct memory_process *process =
		BPF_CORE_READ(task, signal, live.counter) ? NULL : find_process(key);

	allocations_in(-1);
	if (!process || !control.sampling)
		return 0;
	if (BPF_CORE_READ(task, signal, oom_mm))
		process->ending = PAGE_AT_OOM_KILL;
	else if (!task_in_scope(task->real_parent))
		process->ending = PAGE_AT_EXIT;
	if (process->ending)
		process->ended_ns = bpf_ktime_get_ns();
	else
		forget_process(key, process);
	return 0;
}
