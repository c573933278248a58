/* Where an x86-64 walk begins. */
#pragma once

#include <asm/ptrace.h>

#include "bpf/maps.h"

#define USER_64_BIT_CS 0x33

static __always_inline bool is_user_mode(const struct pt_regs *registers)
{
	return registers->cs & 3;
}

/* From the registers that the thread left user mode with. Returns whether it runs 64-bit code. */
static __always_inline bool load_user_state(struct unwind_state *state, struct task_struct *task)
{
	struct pt_regs saved;

	bpf_probe_read_kernel(&saved, sizeof(saved), (void *)bpf_task_pt_regs(task));
	*state = (struct unwind_state){
		.ip = saved.rip,
		.registers = { saved.rax, saved.rdx, saved.rcx, saved.rbx, saved.rsi, saved.rdi,
			       saved.rbp, saved.rsp, saved.r8, saved.r9, saved.r10, saved.r11,
			       saved.r12, saved.r13, saved.r14, saved.r15 },
		.start_stack = task->mm->start_stack,
		.known = (1U << UNWIND_REGISTERS) - 1,
		/* SYSCALL leaves its return address in rcx. After exec or a signal, ip differs. */
		.after_call = (long)saved.orig_rax >= 0 && saved.rcx == saved.rip,
	};
	return (__u16)saved.cs == USER_64_BIT_CS;
}
