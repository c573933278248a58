#include "record/target.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "base/containers.h"
#include "base/log.h"
#include "container/cgroup.h"
#include "container/container.h"
#include "record/process_tree.h"

#define FEWEST_DESCRIPTORS 80
#define AMPLE_DESCRIPTORS 4096

static bool task_exists(pid_t id)
{
	return kill(id, 0) == 0 || errno != ESRCH;
}

static int add_task(struct target *target, pid_t id)
{
	bool is_process = target->kind == SCOPE_PROCESSES;

	if (!task_exists(id))
		return log_failure(ESRCH, "there is no %s %d\n  `ps -eLo pid,tid,comm` lists them.",
				   is_process ? "process" : "thread", id);

	struct target_task task = { id, is_process ? syscall(SYS_pidfd_open, id, 0) : -1 };

	if (is_process && task.pidfd < 0 && (errno == EINVAL || errno == ENOENT))
		return log_failure(
			EINVAL,
			"%d is a thread, not a process\n  Use -t %d, or give -p its process's id.",
			id, id);
	arrput(target->tasks, task);
	return 0;
}

static int open_cgroup(struct target *target)
{
	const struct scope *scope = target->scope;

	target->kind = SCOPE_CGROUP;
	target->cgroup_fd = scope->container ? container_open_cgroup(&target->describer,
								     scope->container, false) :
					       cgroup_open(scope->cgroup);

	AUTO_FREE char *link = xasprintf("/proc/self/fd/%d", target->cgroup_fd);

	target->cgroup_path = realpath(link, NULL);
	return MIN(target->cgroup_fd, 0);
}

/* The BPF objects and the helpers' sockets take about 70, before any for tasks or CPUs. */
static void ensure_descriptors(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) || limit.rlim_max >= FEWEST_DESCRIPTORS ||
	    !setrlimit(RLIMIT_NOFILE, &(struct rlimit){ AMPLE_DESCRIPTORS, AMPLE_DESCRIPTORS }))
		return;
	log_warning("only %d files can be open at once, which may cost names and whole stacks\n"
		    "  Raise `ulimit -Hn` to %d or more.",
		    (int)limit.rlim_max, AMPLE_DESCRIPTORS);
}

int target_init(struct target *target, const struct scope *scope)
{
	pid_t *ids = scope->tids ? scope->tids : scope->pids;

	*target = (struct target){ scope, SCOPE_ALL, .cgroup_fd = -1, .events_fd = -1 };
	ensure_descriptors();
	if (scope->cgroup || scope->container)
		return open_cgroup(target);
	if (!scope->command_pid)
		cgroup_warn_of_v1_host();
	if (ids || scope->command_pid)
		target->kind = scope->tids ? SCOPE_THREADS : SCOPE_PROCESSES;
	array_for_each(id, ids) {
		int error = add_task(target, *id);

		if (error)
			return error;
	}
	if (target->kind == SCOPE_PROCESSES)
		target->cgroup_fd = ids ? cgroup_open_common(ids, arrlenu(ids)) :
					  cgroup_open_common(&scope->command_pid, 1);
	return 0;
}

void target_deinit(struct target *target)
{
	array_for_each(task, target->tasks)
		close_indirect(&task->pidfd);
	arrfree(target->tasks);
	close_indirect(&target->cgroup_fd);
	close_indirect(&target->events_fd);
	free(target->cgroup_path);
	describer_deinit(&target->describer);
}

bool target_has_own_cgroup(const struct target *target)
{
	return target->cgroup_fd >= 0 && !cgroup_is_root(target->cgroup_fd);
}

int target_apply(const struct target *target, struct sampler *sampler)
{
	array_for_each(task, target->tasks)
		sampler_add_task(sampler, task->id);
	if (target->scope->whole_trees)
		process_tree_add_descendants(sampler, target->scope->pids);
	sampler_add_task_at_exec(sampler, target->scope->command_pid);
	return target->cgroup_fd >= 0 ? sampler_set_cgroup(sampler, target->cgroup_fd) : 0;
}

/* A zombie still takes signals, but its pidfd is readable. */
static bool task_runs(const struct target_task *task)
{
	if (task->pidfd < 0)
		return task_exists(task->id);
	return poll(&(struct pollfd){ task->pidfd, POLLIN }, 1, 0) == 0;
}

bool target_has_ended(const struct target *target)
{
	if (target->kind == SCOPE_CGROUP)
		return faccessat(target->cgroup_fd, "cgroup.procs", F_OK, 0) && errno == ENOENT;
	array_for_each(task, target->tasks) {
		if (task_runs(task))
			return false;
	}
	return target->tasks;
}

/* Nothing announces a cgroup's removal, but its last process has to go first, which is. */
static bool watch_cgroup(struct target *target, struct pollfd *change)
{
	char text[64] = {};

	if (target->events_fd < 0)
		target->events_fd =
			openat(target->cgroup_fd, "cgroup.events", O_RDONLY | O_CLOEXEC);
	if (pread(target->events_fd, text, sizeof(text) - 1, 0) < 0 || !strstr(text, "populated 1"))
		return false;
	*change = (struct pollfd){ target->events_fd, POLLPRI };
	return true;
}

bool target_watch(struct target *target, struct pollfd *change)
{
	*change = (struct pollfd){ -1 };
	if (target->kind == SCOPE_CGROUP)
		return watch_cgroup(target, change);
	array_for_each(task, target->tasks) {
		if (task->pidfd >= 0 && task_runs(task)) {
			*change = (struct pollfd){ task->pidfd, POLLIN };
			return true;
		}
	}
	return !target->tasks;
}

bool target_follow_restart(struct target *target, struct sampler *sampler)
{
	if (!target->cgroup_path)
		return false;

	const char *container = target->scope->container;
	AUTO_CLOSE int fd = container ? container_open_cgroup(&target->describer, container, true) :
					open(target->cgroup_path, O_DIRECTORY | O_CLOEXEC);

	if (fd < 0 || sampler_set_cgroup(sampler, fd))
		return false;
	close(target->cgroup_fd);
	close_indirect(&target->events_fd);
	target->cgroup_fd = TAKE_FD(fd);
	return true;
}
