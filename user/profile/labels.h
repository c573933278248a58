/* The labels of samples, by name. */
#pragma once

#include "profile/profile.h"

/* False for a label that the profiled program set, such as a goroutine's. */
bool label_is_the_recorders(const char *name);

/* "" where @labels has no such text. */
const char *label_text(const struct profile *profile, label_set_id labels, const char *name);
