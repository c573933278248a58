/* What the names in a cgroup's path say, under the systemd and the cgroupfs drivers. No I/O. */
#pragma once

#include <sys/types.h>

#define CONTAINER_NO_USER ((uid_t)-1)

/* These read the last name of @cgroup_path, and return a string to free, or NULL. */
char *container_layout_id(const char *cgroup_path);
char *container_layout_pod_uid(const char *cgroup_path);

/* The user whose rootless engine would have made this cgroup, or CONTAINER_NO_USER. */
uid_t container_layout_user(const char *cgroup_path);
