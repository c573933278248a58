#include "record/process_tree.h"

#include <dirent.h>
#include <string.h>

#include "base/containers.h"
#include "base/interner.h"
#include "base/log.h"

/*
 * The kernel marks the children of a marked process. One born between a scan and the marking of its
 * parent is found by the next scan. A busy server has new ones in every scan, hence the limit.
 */
#define MOST_SCANS 4

struct process {
	pid_t pid, parent;
};

/* 0 for a process that is gone. */
static pid_t parent_of(pid_t pid)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/stat", pid);
	AUTO_FCLOSE FILE *file = fopen(path, "re");
	char text[256] = "";

	if (!file || !fread(text, 1, sizeof(text) - 1, file))
		return 0;

	/* The name before it may hold any character. */
	const char *name_end = strrchr(text, ')');

	return name_end && strlen(name_end) > strlen(") S") ?
		       (pid_t)strtol(name_end + strlen(") S"), NULL, 10) :
		       0;
}

/* Not every kernel has /proc/PID/task/TID/children. */
static struct process *list_processes(void)
{
	struct process *processes = NULL;
	DIR *directory = opendir("/proc");

	for (const struct dirent *entry; directory && (entry = readdir(directory));) {
		pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);

		if (pid > 0 && pid != getpid())
			arrput(processes, ((struct process){ pid, parent_of(pid) }));
	}
	if (directory)
		closedir(directory);
	return processes;
}

static bool contains(const struct interner *set, pid_t pid)
{
	return interner_find(set, &pid, sizeof(pid)) != INTERNER_MISSING;
}

/* Returns whether it found any that @members lacked. */
static bool scan(struct sampler *sampler, struct interner *members)
{
	AUTO_ARRFREE struct process *processes = list_processes();
	uint32_t at_first = members->count;

	/* Once pids have wrapped around, a child can stand before its parent. */
	for (uint32_t known = 0; known < members->count;) {
		known = members->count;
		array_for_each(process, processes) {
			if (contains(members, process->parent) &&
			    !contains(members, process->pid)) {
				interner_add(members, &process->pid, sizeof(process->pid));
				sampler_add_task(sampler, process->pid);
			}
		}
	}
	return members->count > at_first;
}

void process_tree_add_descendants(struct sampler *sampler, const pid_t *roots)
{
	CLEANUP(interner_deinit) struct interner members = {};

	array_for_each(root, roots)
		interner_add(&members, root, sizeof(*root));
	for (int scans = 0; scans < MOST_SCANS; scans++) {
		if (!scan(sampler, &members))
			break;
	}
}

void process_tree_hint(const pid_t *pids)
{
	AUTO_ARRFREE struct process *processes = list_processes();
	CLEANUP(interner_deinit) struct interner chosen = {};
	pid_t parent = 0;
	size_t children = 0;

	array_for_each(pid, pids)
		interner_add(&chosen, pid, sizeof(*pid));
	array_for_each(process, processes) {
		if (!contains(&chosen, process->parent) || contains(&chosen, process->pid))
			continue;
		parent = parent ?: process->parent;
		children += process->parent == parent;
	}
	if (children)
		log_info("process %d has %zu child%s, which -p does not sample\n"
			 "  --tree %d samples it with all its descendants.",
			 parent, children, children == 1 ? "" : "ren", parent);
}
