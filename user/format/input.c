#include "format/input.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "format/limits.h"

#define CHUNK_SIZE (64UL << 10)
#define GZIP_MAGIC "\x1f\x8b"
#define ZSTD_MAGIC "\x28\xb5\x2f\xfd"
/* The skippable frame that pzstd starts with. */
#define PZSTD_MAGIC "\x50\x2a\x4d\x18"
#define GZIP_WINDOW_BITS (MAX_WBITS + 16)

static ssize_t read_stream(const struct input *input, void *data, size_t size)
{
	size_t count = fread(data, 1, size, input->stream);

	if (ferror(input->stream))
		return log_failure(EIO, "cannot read %s: %s", input->name, strerror(errno));
	return (ssize_t)count;
}

/* Each of these two unpacks some of what is unread. It returns what is wrong, or NULL. */
static const char *unpack_gzip(struct input *input, ZSTD_outBuffer *out)
{
	z_stream *gzip = &input->gzip;

	gzip->next_in = input->compressed + input->unread.pos;
	gzip->avail_in = input->unread.size - input->unread.pos;
	gzip->next_out = out->dst;
	gzip->avail_out = out->size;

	int status = inflate(gzip, Z_NO_FLUSH);

	input->unread.pos = input->unread.size - gzip->avail_in;
	out->pos = out->size - gzip->avail_out;
	input->inside_frame = status != Z_STREAM_END;
	if (status == Z_STREAM_END)
		inflateReset(gzip);
	else if (status != Z_OK && status != Z_BUF_ERROR)
		return gzip->msg ?: zError(status);
	return NULL;
}

static const char *unpack_zstd(struct input *input, ZSTD_outBuffer *out)
{
	size_t status = ZSTD_decompressStream(input->zstd, out, &input->unread);

	input->inside_frame = status;
	return ZSTD_isError(status) ? ZSTD_getErrorName(status) : NULL;
}

/* Not gzread(), which cannot tell how much of a pipe it has used: a bomb shows only in that. */
static ssize_t read_compressed(struct input *input, void *data, size_t size)
{
	const char *kind = input->zstd ? "zstd" : "gzip";
	ZSTD_outBuffer out = { data, size };

	while (!out.pos) {
		if (input->unread.pos == input->unread.size) {
			ssize_t count = read_stream(input, input->compressed, CHUNK_SIZE);

			if (count < 0 || (!count && !input->inside_frame))
				return count;
			input->unread = (ZSTD_inBuffer){ input->compressed, count };
		}

		size_t start = input->unread.pos;
		const char *damage =
			input->zstd ? unpack_zstd(input, &out) : unpack_gzip(input, &out);

		input->compressed_size += input->unread.pos - start;
		if (damage)
			return log_failure(EINVAL,
					   "%s: byte %" PRIu64 ": the %s data is damaged (%s)",
					   input->name, input->compressed_size, kind, damage);
		if (!input->unread.size && !out.pos && input->inside_frame)
			return log_failure(EINVAL, "%s: byte %" PRIu64 ": the %s data is cut off",
					   input->name, input->compressed_size, kind);
	}
	if (input->total_size > MAX(FREE_EXPANSION_SIZE, input->compressed_size * MAX_EXPANSION))
		return log_failure(EFBIG,
				   "%s: byte %" PRIu64
				   ": the %s data expands more than %d times, which is the limit\n"
				   "  If it really is a profile, unpack it first.",
				   input->name, input->compressed_size, kind, MAX_EXPANSION);
	return (ssize_t)out.pos;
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
		ssize_t count = input->compressed ? read_compressed(input, end, CHUNK_SIZE) :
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

static bool has_magic(const struct input *input, const char *magic)
{
	return strncmp(input->next, magic, strlen(magic)) == 0;
}

int input_init(struct input *input, FILE *stream, const char *name)
{
	*input = (struct input){ .name = name, .stream = stream };

	int error = input_fill(input, CHUNK_SIZE);

	if (error)
		return error;
	if (has_magic(input, ZSTD_MAGIC) || has_magic(input, PZSTD_MAGIC)) {
		input->zstd = ZSTD_createDStream();
		if (!input->zstd)
			out_of_memory();
	} else if (!has_magic(input, GZIP_MAGIC)) {
		return 0;
	} else if (inflateInit2(&input->gzip, GZIP_WINDOW_BITS) != Z_OK) {
		out_of_memory();
	}
	input->compressed = memcpy(xmalloc(CHUNK_SIZE), input->next, input->available);
	input->unread = (ZSTD_inBuffer){ input->compressed, input->available };
	input->available = input->total_size = 0;
	input->ended = false;
	return input_fill(input, CHUNK_SIZE);
}

void input_deinit(struct input *input)
{
	if (input->compressed && !input->zstd)
		inflateEnd(&input->gzip);
	ZSTD_freeDStream(input->zstd);
	free(input->compressed);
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
