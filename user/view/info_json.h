/* `info --json`, as docs/record.md specifies it. */
#pragma once

#include <stdio.h>

#include "profile/profile.h"

void info_json_write(const struct profile *profile, FILE *out);
