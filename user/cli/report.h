/* The report, for commands that end with one. */
#pragma once

#include "profile/profile.h"

/* Prints what `stacktally report --stdio` would, without a pager. Words its own failure. */
int report_print_default(const struct profile *profile);
