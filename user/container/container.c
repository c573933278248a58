#include "container/container.h"

#include <string.h>

#include "base/memory.h"
#include "container/engines.h"
#include "container/layout.h"

/* Bounds the files read for one path, which any user with a delegated cgroup can make up. */
#define MAX_NESTED_LEVELS 8

void container_describe_exactly(struct worker *parser, const char *cgroup_path,
				struct container *container)
{
	AUTO_FREE char *pod_uid = container_layout_pod_uid(cgroup_path);

	*container = (struct container){ .id = container_layout_id(cgroup_path) };
	if (container->id) {
		if (parser)
			container_engines_describe(parser, container,
						   container_layout_user(cgroup_path));
		if (!container->name)
			container->name = xstrndup(container->id, CONTAINER_SHORT_ID_LENGTH);
	} else if (parser && container_engines_is_task(cgroup_path)) {
		container->id = xstrdup(basename(cgroup_path));
		container->name = xstrdup(container->id);
	}
	if (pod_uid && !container->pod)
		container->pod =
			(parser ? container_engines_pod_name(pod_uid) : NULL) ?: TAKE(pod_uid);
}

static bool is_named(const struct container *container)
{
	return container->name &&
	       (strlen(container->name) != CONTAINER_SHORT_ID_LENGTH ||
		strncmp(container->name, container->id, CONTAINER_SHORT_ID_LENGTH));
}

static void replace(char **field, char **value)
{
	free(*field);
	*field = TAKE(*value);
}

/*
 * Containers nest, as with kind or Docker in Docker, and the engines that we can see know only some
 * of the levels. The innermost that has a name wins, else the innermost.
 */
void container_describe(struct worker *parser, const char *cgroup_path, struct container *container)
{
	int levels = 0;

	*container = (struct container){ 0 };
	for (const char *end = cgroup_path; *end && levels < MAX_NESTED_LEVELS;) {
		end = strchrnul(end + 1, '/');

		AUTO_FREE char *ancestor = xstrndup(cgroup_path, end - cgroup_path);
		CLEANUP(container_deinit) struct container level;

		container_describe_exactly(parser, ancestor, &level);
		levels += level.id || level.pod;
		if (level.pod)
			replace(&container->pod, &level.pod);
		if (level.id && (is_named(&level) || !is_named(container))) {
			replace(&container->name, &level.name);
			replace(&container->id, &level.id);
		}
	}
}

void container_deinit(struct container *container)
{
	free(container->name);
	free(container->id);
	free(container->pod);
	*container = (struct container){ 0 };
}
