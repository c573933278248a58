/* The system call that a thread is in, from the registers that it entered the kernel with. */
#pragma once

#include "bpf/arch/x86_64/registers.h"

#define SYSTEM_CALL_READ 0
#define SYSTEM_CALL_WRITE 1
#define SYSTEM_CALL_MMAP 9
#define SYSTEM_CALL_MUNMAP 11
#define SYSTEM_CALL_BRK 12
#define SYSTEM_CALL_PREAD 17
#define SYSTEM_CALL_PWRITE 18
#define SYSTEM_CALL_WRITEV 20
#define SYSTEM_CALL_MREMAP 25
#define SYSTEM_CALL_MADVISE 28
#define SYSTEM_CALL_SHMDT 67
#define SYSTEM_CALL_MLOCK 149
#define SYSTEM_CALL_FUTEX 202
#define SYSTEM_CALL_MLOCK2 325

/* Whether those numbers apply. */
static __always_inline bool has_native_calls(const struct pt_regs *registers)
{
	return *(const __u16 *)&registers->cs == USER_64_BIT_CS;
}

/* The address that a pointer among the arguments stands for. */
static __always_inline __u64 untagged(__u64 pointer)
{
	return pointer;
}

static __always_inline __u64 read_saved_register(const unsigned long *saved)
{
	__u64 value = 0;

	bpf_probe_read_kernel(&value, sizeof(value), saved);
	return value;
}

/* Negative where it entered by an interrupt or a fault. */
static __always_inline int system_call_number(const struct pt_regs *registers)
{
	return read_saved_register(&registers->orig_rax);
}

/* One of the first four. */
static __always_inline __u64 system_call_argument(const struct pt_regs *registers, int position)
{
	const unsigned long *arguments[] = { &registers->rdi, &registers->rsi, &registers->rdx,
					     &registers->r10 };

	return read_saved_register(arguments[position]);
}

/* Once the call has ended. */
static __always_inline __u64 system_call_result(const struct pt_regs *registers)
{
	return read_saved_register(&registers->rax);
}
