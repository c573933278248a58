/* Profiles from files, in any format that we read. */
#pragma once

#include <stdio.h>

#include "profile/profile.h"

struct profile_file {
	/* "-" is standard input. */
	const char *path;
	/* If it is damaged or gone, go on without it, with a warning. */
	bool optional;
	/* An agent's windows may differ in their sample types. */
	bool is_window;
	/* As in struct input. */
	bool skips_times;
	/* Set if it was read already. profile_load() may take it. */
	struct profile *profile;
};

/* Reads and merges @files, of which at least one must be whole. Words its own failures. */
int profile_load(struct profile_file *files, size_t count, struct profile **profile);
/* The same, but what is merged is the new profile that @cut makes of each file. */
int profile_load_parts(struct profile_file *files, size_t count,
		       struct profile *(*cut)(void *context, const struct profile *whole),
		       void *context, struct profile **profile);

/* These read one file's bytes, gzipped or not. Failures are worded with @name. */
int profile_load_stream(FILE *stream, const char *name, struct profile **result);
int profile_load_memory(const void *data, size_t size, const char *name, struct profile **profile);
