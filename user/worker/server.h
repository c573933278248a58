/* The worker process itself. */
#pragma once

#include <stddef.h>

/* Enters the sandbox and answers requests until the recorder goes. Returns the exit status. */
int worker_serve(const char *const *debug_dirs, size_t debug_dir_count);
