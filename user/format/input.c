#include "format/input.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "base/memory.h"
#include "format/limits.h"

#define CHUNK_SIZE (64UL << 10)
#define GZIP_MAGIC "\x1f\x8b"
#define GZIP_WINDOW_BITS (MAX_WBITS + 16)

static ssize_t read_stream(const struct input *input, void *data, size_t size)
{
	size_t count = fread(data, 1, size, input->stream);

	if (ferror(input->stream))
		return log_failure(EIO, "cannot read %s: %s", input->name, strerror(errno));
	return (ssize_t)count;
}

/* Not gzread(), which cannot tell how much of a pipe it has used: a bomb shows only in that. */
static ssize_t read_zipped(struct input *input, char *data, size_t size)
{
	z_stream *gzip = &input->gzip;

	gzip->next_out = (Bytef *)data;
	gzip->avail_out = size;
	while (gzip->avail_out == size) {
		if (!gzip->avail_in) {
			ssize_t count = read_stream(input, input->zipped, CHUNK_SIZE);

			if (count < 0 || (!count && !input->inside_gzip_member))
				return count;
			gzip->next_in = input->zipped;
			gzip->avail_in = count;
		}

		int status = inflate(gzip, Z_NO_FLUSH);
		uLong used = gzip->total_in;

		if (status == Z_BUF_ERROR)
			return log_failure(EINVAL, "%s: byte %lu: the gzip data is cut off",
					   input->name, used);
		if (status != Z_OK && status != Z_STREAM_END)
			return log_failure(EINVAL, "%s: byte %lu: the gzip data is damaged (%s)",
					   input->name, used, gzip->msg ?: zError(status));
		input->inside_gzip_member = status == Z_OK;
		if (status == Z_STREAM_END) {
			inflateReset(gzip);
			gzip->total_in = used;
		}
	}
	if (input->total_size > MAX(FREE_EXPANSION_SIZE, gzip->total_in * MAX_EXPANSION))
		return log_failure(
			EFBIG,
			"%s: byte %lu: the gzip data expands more than %d times, which is the limit\n"
			"  If it really is a profile, unzip it first.",
			input->name, gzip->total_in, MAX_EXPANSION);
	return (ssize_t)(size - gzip->avail_out);
}

static void make_room_for_chunk(struct input *input)
{
	if (input->next != input->buffer)
		memmove(input->buffer, input->next, input->available);
	if (input->available + CHUNK_SIZE >= input->capacity) {
		input->capacity = 2 * (input->available + CHUNK_SIZE);
		input->buffer = xrealloc(input->buffer, input->capacity);
	}
	input->next = input->buffer;
}

int input_fill(struct input *input, size_t size)
{
	while (input->available < size && !input->ended) {
		make_room_for_chunk(input);

		char *end = input->next + input->available;
		ssize_t count = input->zipped ? read_zipped(input, end, CHUNK_SIZE) :
						read_stream(input, end, CHUNK_SIZE);

		if (count < 0)
			return (int)count;
		end[count] = '\0';
		input->ended = !count;
		input->available += count;
		input->total_size += count;
	}
	return 0;
}

void input_consume(struct input *input, size_t size)
{
	input->next += size;
	input->available -= size;
}

int input_init(struct input *input, FILE *stream, const char *name)
{
	*input = (struct input){ .name = name, .stream = stream };

	int error = input_fill(input, CHUNK_SIZE);

	if (error || strncmp(input->next, GZIP_MAGIC, strlen(GZIP_MAGIC)) != 0)
		return error;
	if (inflateInit2(&input->gzip, GZIP_WINDOW_BITS) != Z_OK)
		out_of_memory();
	input->zipped = memcpy(xmalloc(CHUNK_SIZE), input->next, input->available);
	input->gzip.next_in = input->zipped;
	input->gzip.avail_in = input->available;
	input->available = input->total_size = 0;
	input->ended = false;
	return input_fill(input, CHUNK_SIZE);
}

void input_deinit(struct input *input)
{
	if (input->zipped)
		inflateEnd(&input->gzip);
	free(input->zipped);
	free(input->buffer);
}

int input_read_line(struct input *input, char **line)
{
	size_t length = 0;

	input->line_number++;
	for (;;) {
		length += strcspn(input->next + length, "\r\n");
		if (length > MAX_LINE_SIZE)
			return input_line_failure(input, "longer than %lu MiB, which is the limit",
						  MAX_LINE_SIZE / MIB);
		/* The byte after a CR must be in view too. */
		if (length + 1 < input->available || input->ended)
			break;

		int error = input_fill(input, input->available + 1);

		if (error)
			return error;
	}
	if (!input->available) {
		input->line_number--;
		return 0;
	}
	if (input->total_size > MAX_TEXT_SIZE)
		return input_line_failure(input, "more than %lu GiB of text, which is the limit",
					  MAX_TEXT_SIZE / MIB / 1024);

	char *start = input->next, *end = start + length;

	input->line_unfinished = length == input->available;
	if (!input->line_unfinished && !*end)
		return input_line_failure(input, "a zero byte: the text is damaged");
	input_consume(input, length + !input->line_unfinished + (*end == '\r' && end[1] == '\n'));
	*end = '\0';
	/* On any line, since files get joined with cat. */
	if (strncmp(start, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
		start += strlen(BYTE_ORDER_MARK);
	*line = start;
	return 1;
}

int input_line_failure(const struct input *input, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *cause = xvasprintf(format, arguments);
	va_end(arguments);
	return log_failure(EINVAL, "%s: line %" PRIu64 ": %s", input->name, input->line_number,
			   cause);
}
