/*
 * The kernel leaves the scheduler's functions out of the stack of a thread that already waits
 * (stack_trace_save_tsk), but not out of one taken as a thread leaves its CPU. So one wait would be
 * two rows.
 */
#pragma once

#include "profile/profile.h"

/*
 * Ends each such stack as the heaviest later wait in the same place does, or else with __schedule.
 * Takes @profile over, and returns it or a new one.
 */
struct profile *first_wait_stacks_complete(struct profile *profile);
