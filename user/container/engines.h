/* Where each engine keeps its containers' names. No engine is asked through its socket. */
#pragma once

#include <sys/types.h>

#include "container/container.h"

/*
 * Fills in the name and pod of @container->id, as far as an engine knows them. @user's rootless
 * engines are searched too, unless that is CONTAINER_NO_USER.
 */
void container_engines_describe(struct worker *parser, struct container *container, uid_t user);

/* "namespace/name", to free, or NULL. */
char *container_engines_pod_name(const char *pod_uid);

/* Whether this is /NAMESPACE/ID of a containerd task, whose id `ctr run` lets people choose. */
bool container_engines_is_task(const char *cgroup_path);
