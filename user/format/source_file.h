/* Source text, from a path that a profile names. */
#pragma once

#include <stdint.h>

struct source_file {
	char *path;
	/* An stb_ds array that points into @text; NULL where the file is not at hand. */
	char **lines;
	char *text;
	/* Why it is not, or why it may mislead; else NULL. */
	char *remark;
};

/*
 * Sets @file's lines, or its remark, or both. It looks in each of the stb_ds array @directories
 * for the longest ending of the path, and then at the path itself. @recorded_ns is 0 if unknown.
 */
void source_file_load(struct source_file *file, const char *const *directories,
		      int64_t recorded_ns);
