#include "symbol/line_reader.h"

#include <string.h>
#include <unistd.h>

static bool refill(struct line_reader *reader)
{
	size_t kept = reader->end - reader->start;

	memmove(reader->buffer, reader->buffer + reader->start, kept);

	ssize_t got = pread(reader->fd, reader->buffer + kept, LINE_READER_CAPACITY - kept,
			    reader->offset + (off_t)kept);

	reader->start = 0;
	reader->end = kept + (got > 0 ? got : 0);
	return got > 0;
}

char *line_reader_next(struct line_reader *reader)
{
	bool too_long = false;

	for (;;) {
		char *line = reader->buffer + reader->start;
		size_t left = reader->end - reader->start;
		char *newline = memchr(line, '\n', left);

		if (!newline && left < LINE_READER_CAPACITY) {
			if (!refill(reader))
				return NULL;
			continue;
		}

		size_t size = newline ? (size_t)(newline + 1 - line) : left;

		reader->start += size;
		reader->offset += (off_t)size;
		if (newline && !too_long) {
			newline[newline > line && newline[-1] == '\r' ? -1 : 0] = '\0';
			return line;
		}
		too_long = !newline;
	}
}

char *line_reader_rest(struct line_reader *reader)
{
	reader->buffer[reader->end] = '\0';
	return reader->buffer + reader->start;
}
