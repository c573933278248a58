/* The pprof format, as docs/format.md specifies our use of it. */
#pragma once

#include <stdio.h>

#include "profile/profile.h"

/* Gzipped. A write error stays in @out's error flag, for output_file_commit() to word. */
void pprof_write(const struct profile *profile, FILE *out);

/* The same for a file that is soon replaced. Its first megabytes are gzip, but uncompressed. */
void pprof_write_transient(const struct profile *profile, FILE *out);

/* Not gzipped. Returns @size bytes for the caller to free. */
void *pprof_encode(const struct profile *profile, size_t *size);
