/* The system call that a thread is in, from the registers that it entered the kernel with. */
#pragma once

#include "bpf/arch/arm64/registers.h"

#define SYSTEM_CALL_READ 63
#define SYSTEM_CALL_WRITE 64
#define SYSTEM_CALL_WRITEV 66
#define SYSTEM_CALL_PREAD 67
#define SYSTEM_CALL_PWRITE 68
#define SYSTEM_CALL_FUTEX 98
#define SYSTEM_CALL_SHMDT 197
#define SYSTEM_CALL_BRK 214
#define SYSTEM_CALL_MUNMAP 215
#define SYSTEM_CALL_MREMAP 216
#define SYSTEM_CALL_MMAP 222
#define SYSTEM_CALL_MLOCK 228
#define SYSTEM_CALL_MADVISE 233
#define SYSTEM_CALL_MLOCK2 284

/* Whether those numbers apply. */
static __always_inline bool has_native_calls(const struct pt_regs *registers)
{
	return !(registers->user.pstate & PSR_MODE32_BIT);
}

/* The address that a pointer among the arguments stands for. Its top byte is ignored. */
static __always_inline __u64 untagged(__u64 pointer)
{
	return pointer << 8 >> 8;
}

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

/* Once the call has ended. */
static __always_inline __u64 system_call_result(const struct pt_regs *registers)
{
	__u64 value = 0;

	bpf_probe_read_kernel(&value, sizeof(value), &registers->user.regs[0]);
	return value;
}
