/* Who made whom wait: a summary's waits by function and lock, each with those that ended it. */
#pragma once

#include "graph/summary_stack.h"

/* An stb_ds array: waits in the middle of work and then idle ones, each heaviest first. */
struct summary_wakeup *summary_wakeups_create(const struct stack_reader *reader);
void summary_wakeups_destroy(struct summary_wakeup *wakeups);
