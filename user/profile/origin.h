/* The services that a profile's samples came from, as servers of profiles tell them apart. */
#pragma once

#include "profile/profile.h"

/* Pids, thread names and cgroups would make far too many. Each text is "" where there is none. */
struct origin {
	/* The container's name, else the systemd service's, else "other". */
	const char *service;
	const char *container, *container_id, *pod;
	/* The same in every profile. */
	uint64_t hash;
	const uint32_t *samples;
	size_t sample_count;
};

struct origins {
	/* An stb_ds array, in the order of their first samples. */
	struct origin *list;
	struct interner texts;
	uint32_t **samples;
};

/* A label that a user gives to every origin. */
struct origin_label {
	char *name;
	char *value;
};

void origins_init(struct origins *origins, const struct profile *profile);
void origins_deinit(struct origins *origins);
