/* The system call that a thread is in, from the registers that it entered the kernel with. */
#pragma once

#include "bpf/arch/arm64/registers.h"

#define SYSTEM_CALL_FUTEX 98

/* Negative where it entered by an interrupt or a fault. */
static __always_inline int system_call_number(const struct pt_regs *registers)
{
	int number = -1;

	bpf_probe_read_kernel(&number, sizeof(number), &registers->syscallno);
	return number;
}

/* One of the first four. The result takes the place of the first. */
static __always_inline __u64 system_call_argument(const struct pt_regs *registers, int position)
{
	__u64 value = 0;

	bpf_probe_read_kernel(&value, sizeof(value),
			      position ? &registers->user.regs[position] : &registers->orig_x0);
	return value;
}
