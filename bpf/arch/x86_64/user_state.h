/* Where an x86-64 walk begins. Compiled into both BPF and user space. */
#pragma once

#include <asm/ptrace.h>

#include "bpf/arch/x86_64/unwind_step.h"

#define USER_64_BIT_CS 0x33

/* From the registers that the thread left user mode with. Returns whether it runs 64-bit code. */
UNWIND_INLINE bool load_user_state(struct unwind_state *state, const struct pt_regs *saved)
{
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
	/* SYSCALL leaves its return address in rcx. After exec or a signal, ip differs. */
	state->after_call = (long)saved->orig_rax >= 0 && saved->rcx == saved->rip;
	state->in_chain = state->left_frame = false;
	return *(const __u16 *)&saved->cs == USER_64_BIT_CS;
}
