/* Reads an ELF thread-local variable of a runtime's file, in the thread that is walked. */
#pragma once

#include "bpf/thread_local_types.h"
#include "bpf/user_memory.h"

/* A descriptor's argument is an offset below this, and a pointer from here on. */
#define TLS_LOWEST_POINTER 0x100000

/* Turns the module and the offset in @words into an address, or 0. */
static __always_inline __u64 tls_dynamic_address(struct scratch *scratch,
						 const struct tls_variable *variable, __u64 *words)
{
	__u64 entry = words[0] * variable->vector_entry_size;

	if (!entry ||
	    !read_user_word(scratch, scratch->thread.thread_pointer + variable->vector_offset,
			    words) ||
	    !read_user_word(scratch, words[0] + entry, words))
		return 0;
	/* After dlopen(), glibc has -1 here until the thread first uses the module's variables. */
	return (__s64)words[0] > 0 ? words[0] + words[1] : 0;
}

/* What the variable's offset counts from, or 0. */
static __always_inline __u64 tls_base(struct scratch *scratch, const struct runtime_state *state,
				      const struct tls_variable *variable, __u64 *words)
{
	if (variable->model == TLS_LOCAL_EXEC)
		return scratch->thread.thread_pointer;
	if (variable->model == TLS_NONE ||
	    !read_user(scratch, words, 2 * sizeof(*words), state->file_address + variable->slot))
		return 0;
	if (variable->model == TLS_INITIAL_EXEC)
		return scratch->thread.thread_pointer + words[0];
	if (variable->model == TLS_DESCRIPTOR) {
		if ((__s64)words[1] < TLS_LOWEST_POINTER)
			return scratch->thread.thread_pointer + words[1];
		read_user(scratch, words, 2 * sizeof(*words), words[1]);
	}
	return tls_dynamic_address(scratch, variable, words);
}

/*
 * The word that @variable holds, or 0. It overwrites two @words, and nests one call. A thread that
 * has never used a library that was loaded later may yield a stray word.
 */
static __always_inline __u64 read_thread_local(struct scratch *scratch,
					       const struct runtime_state *state,
					       const struct tls_variable *variable, __u64 *words)
{
	__u64 base = tls_base(scratch, state, variable, words);

	return base && read_user_word(scratch, base + variable->offset, words) ? words[0] : 0;
}
