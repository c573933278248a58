/* Profiles from files, in any format that we read. */
#pragma once

#include "profile/profile.h"

/* Reads and merges @paths, where "-" is standard input. Words its own failures. */
int profile_load(const char *const *paths, size_t count, struct profile **profile);

/* Reads one file's bytes, gzipped or not. Failures are worded with @name. */
int profile_load_memory(const void *data, size_t size, const char *name, struct profile **profile);
