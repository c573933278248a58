/* The opener process itself (see worker/opener.h). It keeps its privileges and parses nothing. */
#pragma once

#include <stddef.h>

/* Answers requests until the recorder goes. */
_Noreturn void opener_serve(const char *const *debug_dirs, size_t debug_dir_count);
