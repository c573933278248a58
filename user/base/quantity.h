/* Numbers as people type them. Each returns 0 or -EINVAL, and leaves the wording to its caller. */
#pragma once

#include <stdint.h>

/* A decimal number from @least to @most. */
int parse_integer(const char *text, uint64_t least, uint64_t most, uint64_t *value);

/* Seconds, or a number with ns, us, ms, s, m, h or d. */
int parse_duration(const char *text, uint64_t *nanoseconds);

/* Bytes, or a number with K, M, G or T (also KB, KiB), each 1,024 times the last. */
int parse_size(const char *text, uint64_t *bytes);

/* A number from 0 to @most, with or without '%'. */
int parse_percent(const char *text, double most, double *percent);
