/* What the names in a cgroup's path say, under the systemd and the cgroupfs drivers. No I/O. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#define CONTAINER_NO_USER ((uid_t)-1)

/* These read the last name of @cgroup_path, and return a string to free, or NULL. */
char *container_layout_id(const char *cgroup_path);
char *container_layout_pod_uid(const char *cgroup_path);

/* The user whose rootless engine would have made this cgroup, or CONTAINER_NO_USER. */
uid_t container_layout_user(const char *cgroup_path);

/* Whether it has the form /NAMESPACE/ID of a containerd task. */
bool container_layout_is_task_shaped(const char *cgroup_path);
/* Whether containerd's files are worth a look for this cgroup or one above it. */
bool container_layout_may_be_task(const char *cgroup_path);
