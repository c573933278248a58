/* Stacks by id, as chunks chained from their root. A zeroed set is empty. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "bpf/shared.h"

#define PREFETCHED_STACKS 32

struct stack_set {
	/* An stb_ds array. */
	struct stack_chunk *chunks;
	/* A hash table of places in it. It is filled when first read. */
	struct chunk_slot *slots;
	size_t slot_count;
	size_t indexed;
};

void stack_set_deinit(struct stack_set *set);
void stack_set_add_chunks(struct stack_set *set, const struct stack_chunk *chunks, size_t count);

/* The innermost chunk of stack @id, or NULL. It is valid until one is added. */
const struct stack_chunk *stack_set_find(struct stack_set *set, __u64 id);

/*
 * Brings these stacks into the processor's cache side by side. Reading each in turn would wait for
 * memory twice at every chunk. It overwrites @ids.
 */
void stack_set_prefetch(struct stack_set *set, __u64 ids[static PREFETCHED_STACKS]);

/* Returns the id that the BPF program gives the same @frames, which are innermost first. */
__u64 stack_set_add(struct stack_set *set, const __u64 *frames, size_t depth);

/* Returns whether @set now has stack @id, which it takes from @other if need be. */
bool stack_set_fetch(struct stack_set *set, struct stack_set *other, __u64 id);

/* Writes the frames innermost first, and returns how many. */
size_t stack_set_read(struct stack_set *set, __u64 id, __u64 frames[static MAX_USER_FRAMES]);
