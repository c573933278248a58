/* For BPF only: the system calls that change what is resident, as this architecture has them. */
#pragma once

#include "bpf/arch/arch.h"

#define MEMORY_CALL_ARGUMENTS 4

struct finished_call {
	/* -1 in a process whose calls have other numbers. */
	long number;
	__u64 arguments[MEMORY_CALL_ARGUMENTS];
};

#include ARCH_HEADER(memory_calls.h)
