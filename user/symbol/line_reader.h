/* Reads a text file by descriptor without moving its position, which another process shares. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#define LINE_READER_CAPACITY 65536

/* Set @fd and @offset, and zero the rest. */
struct line_reader {
	int fd;
	/* Of the first byte that no line has been returned for. */
	off_t offset;
	size_t start, end;
	char buffer[LINE_READER_CAPACITY + 1];
};

/*
 * The next whole line without its ending, valid until the next call, or NULL. Lines longer than the
 * buffer are skipped.
 */
char *line_reader_next(struct line_reader *reader);

/* Once there is no next line: what stands after the last newline. */
char *line_reader_rest(struct line_reader *reader);
