/* The function that stands for a waker's whole stack. */
#pragma once

#include "graph/summary_roles.h"

/*
 * The position in @waker, which is not empty, of the innermost function that is nearest to being
 * the program's own. Where no program ran, as for a timer, it is the root.
 */
size_t waking_function(const struct profile *profile, const struct code_role *roles,
		       struct stack waker);
