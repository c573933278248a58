#include "profile/processes.h"

#include "base/containers.h"
#include "profile/profile.h"

void processes_deinit(struct processes *processes)
{
	array_for_each(places, processes->with_pid)
		arrfree(*places);
	arrfree(processes->with_pid);
	arrfree(processes->list);
	interner_deinit(&processes->identities);
	interner_deinit(&processes->pids);
}

void processes_add(struct profile *profile, struct profile_process process)
{
	struct processes *processes = &profile->processes;
	int64_t identity[] = { process.pid, process.start_ns };
	uint32_t place = interner_add(&processes->identities, identity, sizeof(identity));

	if (place < arrlenu(processes->list)) {
		struct profile_process *known = &processes->list[place];

		known->parent_pid = process.parent_pid ?: known->parent_pid;
		known->end_ns = process.end_ns ?: known->end_ns;
		known->command = process.command ?: known->command;
		known->command_line = process.command_line ?: known->command_line;
		return;
	}

	uint32_t pid = interner_add(&processes->pids, &process.pid, sizeof(process.pid));

	if (pid == arrlenu(processes->with_pid))
		arrput(processes->with_pid, NULL);
	arrput(processes->with_pid[pid], place);
	arrput(processes->list, process);
}

void processes_copy(struct profile *into, const struct profile *from)
{
	array_for_each(process, from->processes.list) {
		struct profile_process copy = *process;

		copy.command = profile_add_string(into, profile_string(from, copy.command));
		copy.command_line =
			profile_add_string(into, profile_string(from, copy.command_line));
		processes_add(into, copy);
	}
}

const struct profile_process *processes_find(const struct profile *profile, uint32_t pid,
					     int64_t time_ns)
{
	const struct processes *processes = &profile->processes;
	uint32_t id = interner_find(&processes->pids, &pid, sizeof(pid));
	const struct profile_process *before = NULL, *after = NULL;

	if (id == INTERNER_MISSING)
		return NULL;
	array_for_each(place, processes->with_pid[id]) {
		const struct profile_process *process = &processes->list[*place];

		if (process->start_ns <= time_ns &&
		    (!before || process->start_ns > before->start_ns))
			before = process;
		if (process->start_ns > time_ns && (!after || process->start_ns < after->start_ns))
			after = process;
	}
	return before ?: after;
}
