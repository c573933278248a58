/* What `record` says at its end, on standard error. */
#pragma once

#include "profile/profile.h"

/* @path is where @profile was written. */
void closing_lines_log(const struct profile *profile, const char *path);
