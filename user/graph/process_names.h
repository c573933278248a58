/* What the sort key `process` calls a sample's process. */
#pragma once

#include "graph/selection.h"

/*
 * By sample, for the caller to free: the pid, and then the command line, or else the command. A
 * process keeps one name through its execs and in all its threads.
 */
display_name_id *process_names_create(const struct selection *selection);
