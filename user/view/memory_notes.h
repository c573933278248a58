/* What `info`, `summary` and the end of a recording say about a profile of --memory. */
#pragma once

#include "profile/profile.h"

/* Appends to the stb_ds array @notes a sentence, to be freed, for @all losses or the weighty. */
void memory_notes_add_losses(const struct profile *profile, bool all, char ***notes);

/* Appends one for each way of ending that a reader should know of. */
void memory_notes_add_endings(const struct profile *profile, char ***notes);

/* The sum of type @name over the samples whose label @key is @text, or over all if @key is NULL. */
int64_t memory_total(const struct profile *profile, const char *name, const char *key,
		     const char *text);
