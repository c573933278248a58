/* A profile as the bytes of its file. */
#pragma once

#include "format/pprof.h"

struct gzipped {
	/* For the caller to free. */
	char *bytes;
	size_t size;
};

static inline struct gzipped gzipped_from(const struct profile *profile)
{
	struct gzipped result = {};
	FILE *stream = open_memstream(&result.bytes, &result.size);

	if (!stream)
		out_of_memory();
	pprof_write(profile, stream);
	if (fclose(stream))
		out_of_memory();
	return result;
}
