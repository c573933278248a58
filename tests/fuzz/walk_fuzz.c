/*
 * The BPF program's steps, on snapshots of real processes. The input is the registers and all the
 * memory that the walk reads. It must end in time, and what it announces must decode.
 */
#include "tests/fuzz/code_harness.h"
#include "tests/fuzz/originals.h"
#include "tests/replay/replay.h"

#define SLOWNESS_STEPS 64

struct process {
	struct snapshot snapshot;
	struct replay *replay;
	uint64_t tables_are_late;
};

/* A longer walk counts as new coverage, so that the fuzzer seeks the longest. */
__attribute__((section("__libfuzzer_extra_counters"))) static uint8_t slowness[SLOWNESS_STEPS];

static void note_turns(uint64_t turns)
{
	static uint64_t most;

	slowness[63 - __builtin_clzll(turns * turns | 1)] = 1;
	if (turns > most)
		printf("longest walk: %lu turns\n", most = turns);
}

uint64_t original_parse(void *context)
{
	struct process *process = context;
	CLEANUP(code_names_deinit) struct code_names codes = {};
	struct replayed_walk walk;

	replay_forget(process->replay);
	/* The second walk finds the caches as the first has left them. */
	for (int i = 0; i < 2; i++) {
		walk = replay_walk(process->replay, &process->snapshot.state,
				   i && process->tables_are_late == 1);
		note_turns(walk.turns);
		if (walk.depth > MAX_USER_FRAMES || walk.ending >= WALK_ENDINGS)
			abort();
	}
	code_names_add(&codes, walk.announced, walk.announced_size);

	size_t known = walk.labels ? describe_labels(&codes, walk.labels) : 0;

	for (size_t i = 0; i < walk.depth; i++) {
		if (frame_is_interpreted(walk.frames[i]))
			known += describe_frame(&codes, walk.frames[i]);
	}
	return known ? digest_bytes(known, walk.frames, walk.depth * sizeof(*walk.frames)) : 0;
}

void *original_load(const char *path)
{
	struct process *process = xcalloc(1, sizeof(*process));
	struct unwind_state *state = &process->snapshot.state;

	setlinebuf(stdout);
	process->snapshot = snapshot_load(path);
	process->replay = replay_create(&process->snapshot);
	process->snapshot.note_read = original_add_part;
	original_parse(process);
	process->snapshot.note_read = NULL;
	original_add_part((char *)&state->ip, sizeof(state->ip), 0);
	original_add_part((char *)state->registers, sizeof(state->registers), 0);
	original_add_part((char *)&process->tables_are_late, sizeof(uint64_t), 0);
	return process;
}
