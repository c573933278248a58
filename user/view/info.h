/* A profile in a few lines: what it holds, what it lacks, and what to do about that. */
#pragma once

#include <stdio.h>

#include "profile/profile.h"

void info_print(const struct profile *profile, FILE *out);
