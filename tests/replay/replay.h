/* Runs the BPF program's own walk on a snapshot, with stand-ins for the kernel. */
#pragma once

#include "tests/replay/snapshot.h"

struct replay;

/* Valid until the next walk. */
struct replayed_walk {
	enum walk_ending ending;
	bool is_from_copy;
	/* Innermost first. A file's source id is the number of its mapping, from 1. */
	const __u64 *frames;
	size_t depth;
	/* As in struct count_key. */
	__u64 labels;
	/* For code_names_add(): what this walk has announced, and those before it. */
	const char *announced;
	size_t announced_size;
	/* Of all its loops. */
	__u64 turns;
};

/* Finds the snapshot's runtimes. Both must last until the exit. */
struct replay *replay_create(const struct snapshot *snapshot);

/* With @tables_are_late no file has its unwind table yet, so the walk is finished from a copy. */
struct replayed_walk replay_walk(struct replay *chosen, const struct unwind_state *state,
				 bool tables_are_late);

/* Empties the caches that walks have filled. */
void replay_forget(struct replay *used);
