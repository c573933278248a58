/* Folded stacks: one line a stack, root first, then its weight. */
#pragma once

#include <stdio.h>

#include "profile/profile.h"

/* The one column of a folded file whose weights have fractions. */
#define SAMPLE_TYPE_WEIGHT "weight"
#define UNIT_MILLIONTHS "millionths"
#define MILLION 1000000

/* The column that folded output weighs by unless the user names another. */
size_t folded_default_column(const struct profile *profile);

/*
 * Lines are sorted, and equal ones merged. A write error stays in @out's error flag. @names, by
 * frame id, take the place of the frames' own; it, and any of them, may be NULL.
 */
void folded_write(const struct profile *profile, size_t column, const char *const *names,
		  FILE *out);
