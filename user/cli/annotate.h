/* Where to look for programs and source, for every command that can annotate. */
#pragma once

#include <argp.h>

#include "cli/function_code.h"

/* Child parsers whose input is a struct annotate_paths. The first leaves its @names alone. */
extern const struct argp source_dir_argp;
extern const struct argp annotate_paths_argp;
