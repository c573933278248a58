/*
 * See bpf/arch/fence.h. Linux 6.1's BPF has no such instruction. But the JIT makes an exchange
 * SWPAL, or on Armv8.0 a loop and DMB ISH, and no access to any address passes either.
 */
#pragma once

#define fence()                                             \
	do {                                                \
		__u64 word = 0;                             \
                                                            \
		asm volatile("" : : "r"(&word) : "memory"); \
		__sync_lock_test_and_set(&word, 0);         \
		asm volatile("" : : "r"(&word) : "memory"); \
	} while (0)
