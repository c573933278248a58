/*
 * The programs of --memory. A fault says where a page became resident, the page allocator says
 * whether one did and how large, and the end of a system call says what is gone. What the kernel
 * maps without a fault is found by reading it.
 */
#pragma once

#include "bpf/arch/arch.h"
#include "bpf/held_pages.h"
#include "bpf/missed_samples.h"
#include "bpf/scope.h"
#include ARCH_HEADER(system_calls.h)

#include <linux/bpf_perf_event.h>

#define ALLOCATION_SLOTS 4096
/* More than the kernel's count of file pages jumps by when they come a few at a time. */
#define LARGE_FOLIO_BYTES (4 * (__s64)BLOCK_BYTES)

/* An event's way through the kernel to a program that only looks. Measured in a KVM guest. */
#define CHECK_NS 150

struct memory_control memory_control = {};

/* The pages for user space that a thread has had in one system call, or in faults. */
struct allocations {
	/* 0 if there are none. */
	__u32 tid;
	/* A fresh page is zeroed or huge. The others are copies, or hold part of a file. */
	bool last_is_fresh;
	__u64 last_bytes;
	__u64 fresh_bytes;
	__u64 bytes;
	/* The call's number. Negative for a fault of the program's own. */
	__s64 call;
	__u64 line_padding[3];
};

/* By the low bits of the thread's id. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, ALLOCATION_SLOTS);
	__type(key, __u32);
	__type(value, struct allocations);
} allocations SEC(".maps");

static __always_inline __u64 page_size(void)
{
	return 1ULL << settings.memory.page_shift;
}

static __always_inline __u64 page_end(__u64 address)
{
	return (address + page_size() - 1) & -page_size();
}

static __always_inline void count_memory_loss(__u64 *total, __u64 amount)
{
	if (amount)
		__sync_fetch_and_add(total, amount);
}

static __always_inline int current_call_number(void)
{
	return system_call_number((void *)bpf_task_pt_regs(bpf_get_current_task_btf()));
}

static __always_inline struct allocations *own_allocations(void)
{
	__u32 tid = bpf_get_current_task_btf()->pid;
	struct allocations *had = array_at(&allocations, tid % ALLOCATION_SLOTS);

	return had && had->tid == tid ? had : NULL;
}

/* Those of @call. What an earlier call has left is dropped, since its end was not followed. */
static __always_inline struct allocations *allocations_in(int call)
{
	struct allocations *had = own_allocations();

	if (!had || had->call == call)
		return had;
	if (had->call >= 0 && had->fresh_bytes && control.sampling &&
	    current_in_scope(bpf_get_current_task_btf()))
		count_memory_loss(&memory_control.losses.unplaced_bytes, had->fresh_bytes);
	had->tid = 0;
	return NULL;
}

/* It costs the same in scope or not, and less than reading the clock would. */
static __always_inline void count_check(void)
{
	struct budget *budget = cpu_budget();

	if (budget) {
		budget->totals.spent_ns += CHECK_NS;
		budget->unpaid_ns += CHECK_NS;
	}
}

/* Checks take at most half the share. Or a storm of them would leave no stacks, and go on. */
static __always_inline void begin_after_checks(struct budget *budget)
{
	__u64 passed = smaller(bpf_ktime_get_ns() - budget->began_ns, LONGEST_REFILL_NS);

	budget->buckets[PRIORITY_USUAL].debt_ns += smaller(
		budget->unpaid_ns, passed * settings.budget_share >> (BUDGET_SHARE_SHIFT + 1));
	budget->unpaid_ns = 0;
	budget_begin(budget);
}

/*
 * Not a raw tracepoint: from Linux 7.0 a program there can be preempted, and then misses all that
 * the CPU does meanwhile. Returning 0 would hide the event from others.
 */
SEC("tracepoint")
int on_page_allocated(struct trace_event_raw_mm_page_alloc *ctx)
{
	__u32 order = ctx->order, flags = ctx->gfp_flags;

	count_check();
	/* Only transparent huge pages, of any size, keep out of the reserves. */
	if (!(flags & GFP_BIT_MOVABLE) || ctx->pfn == -1UL ||
	    (order && !(flags & GFP_BIT_NOMEMALLOC)))
		return 1;

	__u32 tid = bpf_get_current_pid_tgid();
	struct allocations *had = array_at(&allocations, tid % ALLOCATION_SLOTS);

	if (!had)
		return 1;

	int call = current_call_number();

	if (!allocations_in(call))
		had->bytes = had->fresh_bytes = 0;
	had->tid = tid;
	had->call = call;
	had->last_is_fresh = order || flags & GFP_BIT_ZERO;
	had->last_bytes = page_size() << order;
	had->bytes += had->last_bytes;
	had->fresh_bytes += had->last_is_fresh ? had->last_bytes : 0;
	return 1;
}

static __always_inline __s64 resident_file_pages(struct task_struct *task)
{
	struct mm_struct *mm = task->mm;
	struct mm_struct___6_1 *mm_6_1 = (void *)mm;
	struct task_struct___6_1 *task_6_1 = (void *)task;

	if (!bpf_core_field_exists(mm_6_1->rss_stat.count))
		return mm->rss_stat[MM_FILEPAGES].count + mm->rss_stat[MM_SHMEMPAGES].count;

	__s64 pages = BPF_CORE_READ(mm_6_1, rss_stat.count[MM_FILEPAGES].counter) +
		      BPF_CORE_READ(mm_6_1, rss_stat.count[MM_SHMEMPAGES].counter);

	if (bpf_core_field_exists(task_6_1->rss_stat))
		pages += task_6_1->rss_stat.count[MM_FILEPAGES] +
			 task_6_1->rss_stat.count[MM_SHMEMPAGES];
	return pages;
}

/*
 * A fault in a file may map many pages, or none, as when a clean page is written to. So file pages
 * get owners only as far as the kernel's count has grown. Returns for how many bytes that is.
 */
VERIFIED_ONCE __u64 allowed_file_bytes(struct memory_process *process)
{
	if (!process)
		return 0;

	__s64 now = resident_file_pages(bpf_get_current_task_btf()) * page_size();

	if (now > process->file_bytes)
		process->file_growth += now - process->file_bytes;
	process->file_bytes = now;

	__s64 allowed = process->file_growth + settings.memory.rss_lag;

	return allowed > 0 ? allowed : 0;
}

static __always_inline void begin_range(struct scratch *scratch, __u64 start, __u64 end)
{
	struct task_struct *task = bpf_get_current_task_btf();

	scratch->pages = (struct page_range){ process_key(task, task->self_exec_id), start, end };
	vma_cursor_reset(&scratch->vmas, task->mm);
}

/* Sees to it that the process of @scratch->pages has an entry, or counts @bytes as lost. */
VERIFIED_ONCE int follow_process(struct scratch *scratch, __u64 bytes)
{
	struct task_struct *task = bpf_get_current_task_btf();

	if (!scratch || find_process(scratch->pages.process))
		return true;
	if (!has_native_calls((void *)bpf_task_pt_regs(task))) {
		count_memory_loss(&memory_control.losses.unplaced_bytes, bytes);
		return false;
	}

	__u64 key = scratch->pages.process;

	bpf_map_update_elem(&memory_processes, &key, &blank_entry, BPF_NOEXIST);

	struct memory_process *process = find_process(key);

	if (!process) {
		count_memory_loss(&memory_control.losses.full_bytes, bytes);
		return false;
	}
	process->brk = task->mm->brk;
	process->file_bytes = resident_file_pages(task) * page_size();
	return true;
}

/* Whether the mapping that was just found gives a process pages of its own when it writes. */
static __always_inline bool gives_anonymous_pages(const struct vma_cursor *vmas)
{
	struct vm_area_struct *vma = vmas->vma;

	return !BPF_CORE_READ(vma, vm_file) ||
	       (!(vmas->flags & VM_MAYSHARE) && BPF_CORE_READ(vma, anon_vma));
}

/* Says that up to @bytes of @scratch->pages became resident. False if no chosen page did. */
VERIFIED_ONCE int plan_claim(struct scratch *scratch, __u64 bytes, int is_certain)
{
	if (!scratch || !bytes)
		return false;

	struct page_range *range = &scratch->pages;

	range->allowed = bytes / BLOCK_BYTES + 2;
	range->action = is_certain ? RANGE_CLAIM : RANGE_SEEK;
	return !is_certain || range->end - range->start >= BLOCK_BYTES ||
	       chosen_page(range->start) - range->start < range->end - range->start ||
	       chosen_page(range->end - 1) - range->start < range->end - range->start;
}

/* Follows plan_claim(), and returns whether a chosen page is among them. */
VERIFIED_ONCE int find_first_page(struct scratch *scratch)
{
	if (!scratch || scratch->pages.action == RANGE_CLAIM)
		return scratch != NULL;

	struct page_range *range = &scratch->pages;

	act_on_range(scratch, RANGE_SEEK);
	range->action = RANGE_ADOPT;
	if (range->allowed && range->start < range->end)
		return true;

	struct memory_process *process = find_process(range->process);

	/* Or each later fault would search as far. */
	if (process && process->file_growth >= LARGE_FOLIO_BYTES)
		process->file_growth = 0;
	return false;
}

static __always_inline bool plan_file_fault(struct scratch *scratch, __u64 address)
{
	struct page_range *range = &scratch->pages;
	struct memory_process *process = find_process(range->process);

	if (!process)
		return false;

	__s64 before = process->file_bytes;
	__u64 allowed = allowed_file_bytes(process);
	__s64 growth = process->file_growth > process->file_bytes - before ?
			       process->file_growth :
			       process->file_bytes - before;
	/* What one entry of the second level of page tables maps. */
	__s64 huge_page = page_size() * page_size() / sizeof(__u64);
	__u64 span = growth < LARGE_FOLIO_BYTES ? BLOCK_BYTES :
		     growth < huge_page / 2	? REGION_BYTES :
						  huge_page;

	range->start = larger(address & -span, scratch->vmas.start);
	range->end = smaller((address & -span) + span, scratch->vmas.end);
	range->state = PAGE_OF_FILE;
	return plan_claim(scratch, allowed, false);
}

/* For a fault that has had a page of @bytes, or none. Returns as plan_claim() does. */
VERIFIED_ONCE int plan_fault(struct scratch *scratch, __u64 address, __u64 bytes)
{
	if (!scratch)
		return false;

	struct vma_cursor *vmas = &scratch->vmas;

	begin_range(scratch, 0, 0);

	/* The search fails where another thread changes the mappings. */
	bool is_found = vma_find(vmas, address);
	struct vm_area_struct *vma = vmas->vma;
	bool is_anonymous = !is_found || gives_anonymous_pages(vmas);

	if (is_found && vmas->flags & VM_HUGETLB) {
		bytes = 1ULL << BPF_CORE_READ(vma, vm_file, f_inode, i_blkbits);
		scratch->pages.state = vmas->flags & VM_MAYSHARE ? PAGE_OF_FILE : 0;
	} else if (!is_anonymous || !bytes) {
		return is_found && BPF_CORE_READ(vma, vm_file) && !(vmas->flags & VM_OF_DEVICE) &&
		       follow_process(scratch, page_size()) && plan_file_fault(scratch, address);
	}
	scratch->pages.start = address & -bytes;
	scratch->pages.end = scratch->pages.start + bytes;
	return plan_claim(scratch, bytes, true) &&
	       follow_process(scratch, larger(bytes, BLOCK_BYTES));
}

/* Gives the planned pages to the stacks in @scratch, and counts them as touched. */
VERIFIED_ONCE int claim_pages(struct lane *lane, struct scratch *scratch)
{
	struct memory_process *process = scratch ? find_process(scratch->pages.process) : NULL;

	if (!lane || !process)
		return 0;

	struct page_range *range = &scratch->pages;

	scratch->key.state = range->state;
	pin_owner(scratch, process);
	act_on_range(scratch, range->action);
	unpin_owner(range);

	__u64 bytes = range->claimed * BLOCK_BYTES;

	count_memory_loss(&memory_control.losses.full_bytes, range->refused * BLOCK_BYTES);
	if (range->start < range->end)
		count_memory_loss(&memory_control.losses.unplaced_bytes,
				  smaller(range->end - range->start, range->allowed * BLOCK_BYTES));
	if (range->state & PAGE_OF_FILE)
		process->file_growth -= bytes;
	if (bytes) {
		lane->taken[scratch->walk.generation % GENERATIONS]++;
		count_sample(scratch, bytes);
	}
	return 0;
}

/* Many pages at once are too weighty to stand for others, or for others to stand for them. */
static __always_inline void sample_pages(void *ctx, const struct workplace *place,
					 struct budget *budget, bool in_kernel)
{
	const struct page_range *range = &place->scratch->pages;

	budget_admit(budget, range->end - range->start >= LARGE_FOLIO_BYTES ? PRIORITY_LONG_WAIT :
									      PRIORITY_USUAL);
	enter(place);
	capture_admitted(ctx, place->scratch, budget, in_kernel);
	claim_pages(place->lane, place->scratch);
	leave(place);
}

/* The kernel counts a fault, but skips the program, on a CPU that is inside a BPF map call. */
static __always_inline void count_skipped_faults(struct bpf_perf_event_data *ctx,
						 struct scratch *scratch)
{
	struct perf_event *event = (void *)event_of(ctx);
	__u64 *seen = &scratch->faults_seen[bpf_get_attach_cookie(ctx) % FAULT_EVENTS];
	__u64 count;

	bpf_core_read(&count, sizeof(count), &event->count);
	if (*seen && count > *seen)
		count_memory_loss(&memory_control.losses.missed_events, count - *seen - 1);
	*seen = count;
}

/* A fault in such a call only reads, so the page that was allocated before it is the file's. */
VERIFIED_ONCE int is_writing_file(void)
{
	int number = current_call_number();

	return number == SYSTEM_CALL_WRITE || number == SYSTEM_CALL_PWRITE ||
	       number == SYSTEM_CALL_WRITEV;
}

/* A fault has been handled, which the thread took itself or in a system call. */
SEC("perf_event")
int on_fault(struct bpf_perf_event_data *ctx)
{
	struct task_struct *task = bpf_get_current_task_btf();
	bool in_kernel = !is_user_mode(&ctx->regs);
	struct allocations *had = allocations_in(in_kernel ? current_call_number() : -1);
	__u64 address = ctx->addr, bytes = had ? had->last_bytes : 0;
	bool is_fresh = bytes && had->last_is_fresh;
	struct workplace place;
	struct budget *budget;

	count_check();
	if (had) {
		had->tid = in_kernel && had->bytes > bytes ? had->tid : 0;
		had->bytes -= bytes;
		had->fresh_bytes -= is_fresh ? bytes : 0;
		had->last_bytes = 0;
	}
	if (!find_cpu_workplace(&place))
		return 0;
	count_skipped_faults(ctx, place.scratch);
	/* Most faults end here. */
	if (is_fresh && (chosen_page(address) ^ address) >= bytes)
		return 0;
	if (!current_in_scope(task) || !(budget = cpu_budget()))
		return 0;
	begin_after_checks(budget);
	if (in_kernel && !is_fresh && is_writing_file())
		bytes = 0;
	if (plan_fault(place.scratch, address, bytes) && find_first_page(place.scratch))
		sample_pages(ctx, &place, budget, in_kernel);
	budget_end(budget);
	return 0;
}
