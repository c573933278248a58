/* Stops a command line that was written for perf, before any of it takes effect. */
#pragma once

#include <argp.h>

/* Exits with EXIT_USAGE at the first such flag. The arguments are those of argp_parse(). */
void perf_usage_check(const struct argp *argp, int argc, char **argv, unsigned int flags);
