/* The cgroup v2 hierarchy, which is the only one that BPF can filter by. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* Where the hierarchy is mounted, for the caller to free. NULL on a host with only v1. */
char *cgroup_find_mount(void);

/* Says so if labels will be missing for want of it. */
void cgroup_warn_of_v1_host(void);

/* Words why there is no mount, and returns a negative errno. */
int cgroup_refuse_v1_host(void);

/*
 * Returns a directory descriptor, or words the failure. @path is absolute, relative to the mount,
 * or as /proc/PID/cgroup spells it, with or without the "0::".
 */
int cgroup_open(const char *path);

/*
 * Returns a descriptor of the smallest cgroup that seems to hold these processes, or -1. A
 * namespace can make /proc mislead it.
 */
int cgroup_open_common(const pid_t *pids, size_t count);

/* Whether it holds every task of the machine. */
bool cgroup_is_root(int fd);
