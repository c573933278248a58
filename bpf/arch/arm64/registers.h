/* What an arm64 kernel keeps of a thread and its address space. */
#pragma once

#include "bpf/arch/arm64/user_state.h"
#include "vmlinux/vmlinux.h"

/* A struct pthread ends at the thread pointer. Each release of glibc has a size of its own. */
#define MUSL_PTHREAD_BYTES 200
#define SMALLEST_GLIBC_PTHREAD 0x6f0
#define LARGEST_GLIBC_PTHREAD 0x800
#define GLIBC_ROBUST_LIST 0xe0
#define THREAD_POINTER_ALIGNMENT 16
#define LARGEST_STATIC_TLS (16 << 20)

/* These three take a struct pt_regs, or its first part, which is all that a perf event gives. */
static __always_inline bool is_user_mode(const void *registers)
{
	return (((const struct user_pt_regs *)registers)->pstate & PSR_MODE_MASK) == PSR_MODE_EL0t;
}

static __always_inline __u64 instruction_pointer(const void *registers)
{
	return ((const struct user_pt_regs *)registers)->pc;
}

static __always_inline __u64 stack_pointer(const void *registers)
{
	return ((const struct user_pt_regs *)registers)->sp;
}

/* What pthread_self() returns. glibc tells the kernel of a list in each thread's struct. */
static __always_inline __u64 pthread_address(struct task_struct *task)
{
	__u64 list = (__u64)BPF_CORE_READ(task, robust_list);
	__u64 musl_thread = BPF_CORE_READ(task, thread.uw.tp_value) - MUSL_PTHREAD_BYTES;

	return !list || list - musl_thread < MUSL_PTHREAD_BYTES ? musl_thread :
								  list - GLIBC_ROBUST_LIST;
}

/*
 * A program sets the register itself, and the kernel saves it only when the thread leaves the CPU.
 * Until then, look behind glibc's struct for the pointer to the DTV, which is allocated next.
 */
static __always_inline __u64 thread_pointer(struct task_struct *task, __u64 thread)
{
	__u64 saved = BPF_CORE_READ(task, thread.uw.tp_value);

	if (saved - thread <= LARGEST_GLIBC_PTHREAD)
		return saved;
	for (__u64 size = SMALLEST_GLIBC_PTHREAD; size <= LARGEST_GLIBC_PTHREAD;
	     size += THREAD_POINTER_ALIGNMENT) {
		__u64 vector;

		bpf_probe_read_user(&vector, sizeof(vector), (void *)(thread + size));
		if (vector - (thread + size) < LARGEST_STATIC_TLS)
			return thread + size;
	}
	return saved;
}

/* The ASID and its generation, a pair that is never reused. It is 0 until the process first runs.
 */
static __always_inline __u64 address_space_id(struct mm_struct *mm)
{
	return mm->context.id.counter;
}
