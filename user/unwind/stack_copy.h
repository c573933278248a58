/* A walk that the BPF program could not finish, with the stack and mappings that it would need. */
#pragma once

#include <stddef.h>

#include "bpf/shared.h"
#include "unwind/packed_table.h"
#include "unwind/stack_page.h"

/* @gaps, @frames, @ranges and @pages are stb_ds arrays. */
struct stack_copy {
	__u64 id;
	__u64 cost;
	/* The part of @cost that takes no memory: pages that an earlier copy has too. */
	__u64 shared_bytes;
	__u32 generation;
	/* As in struct walk. */
	enum walk_ending ending;
	struct walk_gap *gaps;
	/* Innermost first. */
	__u64 *frames;
	/* Those that its registers and pages point into. */
	struct code_range *ranges;
	struct stack_page **pages;
	/* NULL unless the thread was in an interpreter. */
	struct runtime_stack *interpreted;
};

/* NULL where the source has no table yet. */
typedef const struct packed_table *table_finder(void *context, __u32 source);

/* Puts a copy together from the records of one lane. Returns whether @copy is complete. */
bool stack_copy_take_record(struct stack_copy **copy, struct recent_pages *recent,
			    const void *record, size_t size);
void stack_copy_destroy(struct stack_copy *copy);

/*
 * Adds the frames in its gaps, and the interpreted ones, to @copy->frames. Where it needs a table
 * that is not there, it returns WALK_COPIED, sets @missing to the source, and changes nothing.
 */
enum walk_ending stack_copy_finish(struct stack_copy *copy, table_finder *find_table, void *context,
				   __u32 *missing);
