/* Containers and pods, as their cgroups and their engines' files tell of them. */
#pragma once

#include <stdbool.h>

#define CONTAINER_SHORT_ID_LENGTH 12

struct describer;
struct worker;

/* Each is valid UTF-8, or NULL where there is none. */
struct container {
	/* The engine's name for it, else the short id. */
	char *name;
	char *id;
	/* "namespace/name", else the pod's uid. */
	char *pod;
};

/*
 * @cgroup_path is from the true root of the v2 hierarchy; the cgroup may be gone. This reads files
 * that go when the container is removed, so call it when a cgroup is first seen, and once.
 * It can block for good: see describer.h. With no @parser it reads nothing, and gives only ids.
 */
void container_describe(struct worker *parser, const char *cgroup_path,
			struct container *container);

/* The same for a container's or a pod's own cgroup. One that merely lies inside gives nothing. */
void container_describe_exactly(struct worker *parser, const char *cgroup_path,
				struct container *container);

void container_deinit(struct container *container);

/*
 * Returns a descriptor of the cgroup that @wanted means: a name, an id's prefix, or
 * namespace/pod[/container]. Unless @quiet, a failure is worded and lists the candidates.
 * -ENOENT is an unknown name and -ENOTUNIQ an ambiguous one.
 */
int container_open_cgroup(struct describer *describer, const char *wanted, bool quiet);
