/* Profiles of --memory. Bytes that are held are a level, so over several windows they do not add
 * up. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SAMPLE_TYPE_HELD "held"
#define SAMPLE_TYPE_TOUCHED "touched"
#define UNIT_BYTES "bytes"
/* For how many bytes each chosen page stands. */
#define BYTES_PER_CHOSEN_PAGE 65536

/* A reserved frame, alone in a sample of zeroes: its process held something in the window before.
 */
#define FRAME_NAME_NOTHING_HELD "[nothing held]"

/* Marks the samples of held bytes until the window is complete. */
#define LABEL_HELD " held"
#define LABEL_PAGE "page"
#define PAGE_ANONYMOUS "anon"
#define PAGE_FILE "file"
/* On what a process held as it ended. */
#define LABEL_ENDED "ended"
#define ENDED_BY_EXIT "exit"
#define ENDED_BY_OOM_KILL "oom_kill"

/* Counts among the facts: bytes that are not followed, and events that were not seen. */
#define COUNT_MEMORY_FULL "memory.full_bytes"
#define COUNT_MEMORY_UNPLACED "memory.unplaced_bytes"
#define COUNT_MEMORY_MISSED "memory.missed_events"

struct profile;

/* Whether @column is one of the two sample types. */
bool memory_is_column(const struct profile *profile, size_t column);
/* Or -1. */
int memory_find_column(const struct profile *profile, const char *name);

/* For a profile that is merged into: which window each process's held bytes are from. */
struct latest_windows {
	struct latest_window *by_process;
	bool knows_own;
};

void latest_windows_deinit(struct latest_windows *latest);

/* Comes before anything of another profile is added to @into. */
void latest_windows_prepare(struct profile *into);

/*
 * Comes after the values of @from were added to these @rows of @into. Where both have a process,
 * takes away what it held in the window that ended first.
 */
void latest_windows_keep(struct profile *into, const struct profile *from, const uint32_t *rows);
