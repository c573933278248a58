/* The processes of a recording: when each lived, who started it, and what it ran. */
#pragma once

#include "base/interner.h"

struct profile;

/* Its pid and its start tell it from all others. Each other field is 0 where unknown. */
struct profile_process {
	/* As in the label "pid". */
	uint32_t pid, parent_pid;
	/* Since the epoch. The start is 0 if it was not seen, and the end if the process lived on.
	 */
	int64_t start_ns, end_ns;
	/* String ids: its name after its last exec, and its arguments joined by spaces. */
	uint32_t command, command_line;
};

struct processes {
	/* An stb_ds array, in the order in which they were added. */
	struct profile_process *list;
	struct interner identities, pids;
	/* By id in @pids, an stb_ds array of places in @list. */
	uint32_t **with_pid;
};

void processes_deinit(struct processes *processes);

/* Where the profile has that pid and start already, the fields that are not 0 replace the old. */
void processes_add(struct profile *profile, struct profile_process process);
void processes_copy(struct profile *into, const struct profile *from);

/*
 * The last process to take @pid by @time_ns, or else the first to take it later. NULL if there is
 * none. The result moves when a process is added.
 */
const struct profile_process *processes_find(const struct profile *profile, uint32_t pid,
					     int64_t time_ns);
