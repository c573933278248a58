/* What an x86-64 kernel keeps of a thread and its address space. */
#pragma once

#include "bpf/arch/x86_64/user_state.h"
#include "vmlinux/vmlinux.h"

static __always_inline bool is_user_mode(const struct pt_regs *registers)
{
	return registers->cs & 3;
}

static __always_inline __u64 instruction_pointer(const struct pt_regs *registers)
{
	return registers->rip;
}

static __always_inline __u64 stack_pointer(const struct pt_regs *registers)
{
	return registers->rsp;
}

/* What pthread_self() returns, in glibc and musl. */
static __always_inline __u64 pthread_address(struct task_struct *task)
{
	return BPF_CORE_READ(task, thread.fsbase);
}

/* What thread-local variables count from, in the thread whose pthread_address() is @thread. */
static __always_inline __u64 thread_pointer(struct task_struct *task, __u64 thread)
{
	return thread;
}

/* Never reused. */
static __always_inline __u64 address_space_id(struct mm_struct *mm)
{
	return mm->context.ctx_id;
}
