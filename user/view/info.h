/* A profile in a few lines: what it holds, what it lacks, and what to do about that. */
#pragma once

#include <stdio.h>

#include "profile/profile.h"

/* The end of a recording, on standard error. */
void info_log_closing_lines(const struct profile *profile, const char *path);

void info_print(const struct profile *profile, FILE *out);
/* As docs/record.md specifies it. */
void info_print_json(const struct profile *profile, FILE *out);
