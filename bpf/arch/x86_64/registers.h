/* Where an x86-64 walk begins. */
#pragma once

#include <asm/ptrace.h>

#include "bpf/maps.h"

#define USER_64_BIT_CS 0x33

static __always_inline bool is_user_mode(const struct pt_regs *registers)
{
	return registers->cs & 3;
}

/* What pthread_self() returns, in glibc and musl. */
static __always_inline __u64 thread_pointer(struct task_struct *task)
{
	return task->thread.fsbase;
}

/* From the registers that the thread left user mode with. Returns whether it runs 64-bit code. */
static __always_inline bool load_user_state(struct unwind_state *state, struct task_struct *task)
{
	const struct pt_regs *saved = (const void *)bpf_task_pt_regs(task);

	state->ip = saved->rip;
	state->registers[UNWIND_AX] = saved->rax;
	state->registers[UNWIND_DX] = saved->rdx;
	state->registers[UNWIND_CX] = saved->rcx;
	state->registers[UNWIND_BX] = saved->rbx;
	state->registers[UNWIND_SI] = saved->rsi;
	state->registers[UNWIND_DI] = saved->rdi;
	state->registers[UNWIND_BP] = saved->rbp;
	state->registers[UNWIND_SP] = saved->rsp;
	state->registers[UNWIND_R8] = saved->r8;
	state->registers[UNWIND_R8 + 1] = saved->r9;
	state->registers[UNWIND_R8 + 2] = saved->r10;
	state->registers[UNWIND_R8 + 3] = saved->r11;
	state->registers[UNWIND_R8 + 4] = saved->r12;
	state->registers[UNWIND_R8 + 5] = saved->r13;
	state->registers[UNWIND_R8 + 6] = saved->r14;
	state->registers[UNWIND_R8 + 7] = saved->r15;
	state->known = (1U << UNWIND_REGISTERS) - 1;
	state->start_stack = task->mm->start_stack;
	/* SYSCALL leaves its return address in rcx. After exec or a signal, ip differs. */
	state->after_call = (long)saved->orig_rax >= 0 && saved->rcx == saved->rip;
	state->in_chain = false;
	return *(const __u16 *)&saved->cs == USER_64_BIT_CS;
}
