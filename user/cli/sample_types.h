/* --sample-type: from names to a profile's columns. */
#pragma once

#include "profile/profile.h"

/* @list has commas between names, and within some. Fills an stb_ds array. Words its failure. */
int sample_types_find(const struct profile *profile, const char *list, size_t **columns);
