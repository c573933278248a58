/* Profiles from files, in any format that we read. */
#pragma once

#include "profile/profile.h"

/* Reads and merges @paths, where "-" is standard input. Words its own failures. */
int profile_load(const char *const *paths, size_t count, struct profile **profile);
