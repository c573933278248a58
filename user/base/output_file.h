/*
 * A file that appears whole or not at all. Until it is committed it has no name, so neither a
 * failure nor a kill leaves anything behind or harms an earlier file.
 */
#pragma once

#include <stdio.h>

struct output_file {
	FILE *stream;
	char *path;
	/* NULL where the stream is standard output, a pipe or a device. */
	char *temporary_path;
};

/*
 * "-" is standard output. A new file has mode 0600 and belongs to the user who ran sudo.
 * Words its own failure, as does output_file_commit().
 */
int output_file_open(struct output_file *file, const char *path);

/* Syncs the file and gives it its name. Write errors on @file->stream are found here. */
int output_file_commit(struct output_file *file);

/* Drops what was not committed. Harmless on a zeroed or committed file. */
void output_file_deinit(struct output_file *file);
