/* The bytes of one file, unpacked where they are gzip or zstd. Every failure here is worded. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <zlib.h>
#include <zstd.h>

#include "base/log.h"

struct input {
	/* What messages call it. */
	const char *name;
	FILE *stream;
	/* Its times and processes are not wanted, so a reader may leave them out. */
	bool skips_times;
	/* The bytes that are read and not yet consumed. A zero byte follows them. */
	char *next;
	size_t available;
	bool ended;
	/* Of the line last returned, counting from 1, and whether the file stopped short of its
	 * end. */
	uint64_t line_number;
	bool line_unfinished;

	char *buffer;
	size_t capacity;
	uint64_t total_size;
	/* The file's own bytes, in a buffer that is NULL for a plain file. */
	unsigned char *compressed;
	ZSTD_inBuffer unread;
	uint64_t compressed_size;
	/* A gzip member or a zstd frame has begun and not ended. */
	bool inside_frame;
	/* NULL for gzip. */
	ZSTD_DStream *zstd;
	z_stream gzip;
};

/* Reads the file's first part. @stream stays the caller's. Deinit follows even a failure. */
int input_init(struct input *input, FILE *stream, const char *name);
void input_deinit(struct input *input);

/* Reads until @size bytes are available or the file has ended. Moves @input->next. */
int input_fill(struct input *input, size_t size);
void input_consume(struct input *input, size_t size);

/*
 * Returns 1 and a line without its ending (LF, CRLF or CR) or a byte order mark, 0 after the last,
 * or a negative errno. The line may be written to, and lasts until the next call.
 */
int input_read_line(struct input *input, char **line);

/* Words a fault of the line last read, and returns -EINVAL. */
PRINTF_LIKE(2) int input_line_failure(const struct input *input, const char *format, ...);
