/* The summary, for the command that has just made a profile. */
#pragma once

#include "profile/profile.h"

/* Prints it to standard error if that is a terminal, unless -q was given. @path may be NULL. */
void summary_print_closing(const struct profile *profile, const char *path);
