/*
 * Reading engines' state files. A rootless engine's belong to its user, so only regular files are
 * opened, sizes are bounded, and a worker parses them. Whatever cannot be read is simply absent.
 */
#pragma once

#include <glob.h>
#include <sys/types.h>

#include "base/log.h"
#include "base/memory.h"

#define AUTO_GLOBFREE CLEANUP(globfree)

/*
 * Adds the paths that match an absolute pattern to @found, which starts zeroed. From inside a
 * container that shares the host's PID namespace, the host's root is searched as well.
 */
PRINTF_LIKE(2) void container_state_find(glob_t *found, const char *format, ...);

/* The text, to free. The file must belong to @owner, unless that is CONTAINER_NO_USER. */
char *container_state_read(const char *path, uid_t owner);
