/* The descendants of running processes, from /proc. The recorder and its own are left out. */
#pragma once

#include <sys/types.h>

#include "capture/sampler.h"

/* Brings the present descendants of @roots, an stb_ds array, into the scope of @sampler. */
void process_tree_add_descendants(struct sampler *sampler, const pid_t *roots);

/* Points out --tree where one of @pids has children, which -p does not sample. */
void process_tree_hint(const pid_t *pids);
