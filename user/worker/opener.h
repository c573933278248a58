/*
 * The privileged process that opens and holds other people's files, seen from the recorder.
 *
 * Any call on such a file can block for good, close() included, and so can the exit of a process
 * that has it open. The recorder therefore never has one among its descriptors. It knows a file by
 * its source id, and a worker gets the file from the opener through an envelope: a socket in which
 * the descriptor waits to be received.
 *
 * Any thread may call these. A file that has stalled once fails at once from then on.
 */
#pragma once

#include "binary/debug_search.h"
#include "bpf/shared.h"
#include "worker/worker.h"

struct memory_read;
struct message;
struct opener;

enum opener_request {
	/* A source_record, with the path in place of its names. Neither is answered. */
	OPENER_HOLD,
	OPENER_RELEASE,
	/* The rest come with the socket on which to answer. */
	OPENER_CHECK,
	/* Files' source ids. Answered by the same, with 0 for each that fails the check. */
	OPENER_CHECK_MANY,
	OPENER_TAKE,
	/* A debug_place in one byte, and a path. */
	OPENER_DEBUG_FILE,
	OPENER_SURVEY,
	/* A memory_read. Answered by the bytes. */
	OPENER_READ,
	/* A file's source id. Answered by its address. */
	OPENER_LOCATE,
};

/* From opener_check(): the JIT map is another file than the last time. */
#define OPENER_REPLACED 1
/* From the same: the process has a jitdump, with or without a map. */
#define OPENER_HAS_JITDUMP 2

struct held_status {
	uint32_t id;
	/* It could not be opened, it was rewritten, or its root has lost its last user. */
	bool is_useless;
	bool is_deleted;
	bool is_on_own_root;
	/* A call on it has not returned. */
	bool is_stuck;
};

/* Sources that have the same stall together. A JIT map's device is unknown, so its root serves. */
static inline uint64_t source_filesystem(const struct source_record *record)
{
	return record->kind == SOURCE_FILE ? record->device : ~record->root;
}

/* Starts the process. It searches the debug directories of @options, which must outlive it. */
struct opener *opener_create(const struct worker_options *options);
void opener_destroy(struct opener *opener);

/* Has the file, the vDSO or the JIT map's folder opened, without waiting. A root of 0 is ours. */
void opener_hold(struct opener *opener, const struct source_record *record, const char *path);
void opener_release(struct opener *opener, uint32_t id);

/* Whether the file still has the content that was sampled. For a process: looks for its map. */
int opener_check(struct opener *opener, uint32_t id);

/*
 * The same for the files in the stb_ds array @ids, in one call. Sets to 0 each that has changed or
 * may stall, and all if the answer is not there within moments. No stall is noted.
 */
void opener_keep_unchanged(struct opener *opener, uint32_t *ids);

/* These return an envelope or a negative errno, such as -ESTALLED. */
int opener_take(struct opener *opener, uint32_t id);
int opener_take_debug_file(struct opener *opener, uint32_t id, enum debug_place place,
			   const char *path);

/*
 * These ask about the process of source @id; for a large file, that is the one that announced it.
 * The first leaves in @bytes as many as it could read. The second is process_file_address().
 */
void opener_read_memory(struct opener *opener, uint32_t id, const struct memory_read *read,
			struct message *bytes);
uint64_t opener_locate_file(struct opener *opener, uint32_t id, uint32_t file_id);

/* How long a call on this file may block. Less, once others on its filesystem have stalled. */
uint64_t opener_patience_ns(struct opener *opener, uint32_t id);
void opener_note_stall(struct opener *opener, uint32_t id);
bool opener_has_stalled(struct opener *opener, uint32_t id);

/*
 * Replaces the stb_ds array @statuses. Where the answer is not there within moments, it is left
 * empty and the next call gets that answer. For one thread only.
 */
void opener_survey(struct opener *opener, struct held_status **statuses);
