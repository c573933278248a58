/*
 * Reading engines' state files. A rootless engine's belong to its user, so only regular files are
 * opened and sizes are bounded. Whatever cannot be read is simply absent.
 */
#pragma once

#include <glob.h>
#include <json-c/json.h>
#include <sys/types.h>

#include "base/log.h"
#include "base/memory.h"

#define AUTO_GLOBFREE CLEANUP(globfree)
#define AUTO_JSON_PUT CLEANUP(json_put_indirect)

static inline void json_put_indirect(json_object **object)
{
	json_object_put(*object);
}

/*
 * Adds the paths that match an absolute pattern to @found, which starts zeroed. From inside a
 * container that shares the host's PID namespace, the host's root is searched as well.
 */
PRINTF_LIKE(2) void container_state_find(glob_t *found, const char *format, ...);

/* The text, to free. The file must belong to @owner, unless that is CONTAINER_NO_USER. */
char *container_state_read(const char *path, uid_t owner);

json_object *container_state_load(const char *path, uid_t owner);

/* Of a file that lists objects, the one whose first member is "id": @id. */
json_object *container_state_load_entry(const char *path, uid_t owner, const char *id);

/* A string that is not empty, or NULL. It lives as long as @object, which may be anything. */
const char *container_state_string(json_object *object, const char *json_pointer);
