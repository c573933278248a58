/* Which of a profile's files of code is the program. */
#pragma once

#include "profile/profile.h"

/*
 * By the weight in @column of the stacks that pass through it. Libraries count only where no stack
 * has another file. 0 where there is no file at all.
 */
mapping_id profile_main_mapping(const struct profile *profile, size_t column);

/* The fact that holds a file's code layout, for the caller to free. */
char *code_layout_fact_key(const char *path, const char *build_id);
