/* Where an ELF thread-local variable is. User space fills it in, and the BPF program follows it. */
#pragma once

#include <linux/types.h>

/* What a variable's offset counts from. */
enum tls_model {
	TLS_NONE,
	/* The thread pointer: the variable is the program's own. */
	TLS_LOCAL_EXEC,
	/* The thread pointer plus the word in the slot. */
	TLS_INITIAL_EXEC,
	/* What __tls_get_addr() makes of the slot's two words, a module and an offset. */
	TLS_DYNAMIC,
	/* The slot's second word is an offset as above, or points to a module and an offset. */
	TLS_DESCRIPTOR,
};

struct tls_variable {
	/* In the GOT, from runtime_state's @file_address. */
	__u64 slot;
	__s32 offset;
	__u8 model;
	/* From the thread pointer to the address of its vector of modules, the DTV. */
	__s8 vector_offset;
	__u8 vector_entry_size;
	__u8 padding;
};

_Static_assert(sizeof(struct tls_variable) == 16, "shared with BPF");
