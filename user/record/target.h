/* A scope, found on this machine and watched until it ends. */
#pragma once

#include <poll.h>

#include "container/describer.h"
#include "record/options.h"

struct target_task {
	pid_t id;
	/* -1 for a thread. */
	int pidfd;
};

struct target {
	const struct scope *scope;
	enum scope_kind kind;
	/* An stb_ds array. */
	struct target_task *tasks;
	/* The scope, or for processes the cgroup that they seem to be in; or -1. */
	int cgroup_fd;
	char *cgroup_path;
	/* Its cgroup.events, once it is watched; or -1. */
	int events_fd;
	struct describer describer;
};

/* Words its own failure. Either way, target_deinit() follows. */
int target_init(struct target *target, const struct scope *scope);
void target_deinit(struct target *target);

/* Whether some of the machine's tasks are outside @cgroup_fd. */
bool target_has_own_cgroup(const struct target *target);

int target_apply(const struct target *target, struct sampler *sampler);

/* An stb_ds array of the tasks that are all of the scope at the start, or NULL if it has others. */
static inline const pid_t *target_fixed_tasks(const struct target *target)
{
	const struct scope *scope = target->scope;

	return scope->whole_trees ? NULL : scope->tids ?: scope->pids;
}

/* Whether every task that was asked for has exited, or the cgroup is removed. */
bool target_has_ended(const struct target *target);

/* As recorder_watch_scope(). */
bool target_watch(struct target *target, struct pollfd *change);

/* Where an ended cgroup or container is back under its name, aims @sampler at the new one. */
bool target_follow_restart(struct target *target, struct sampler *sampler);
