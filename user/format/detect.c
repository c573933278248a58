#include "format/detect.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "format/pprof_wire.h"
#include "format/reader.h"

#define ESCAPE '\033'
#define UNPACK_FIRST "Unpack it first: stacktally reads only gzip and zstd."

static const struct {
	const char *magic;
	const char *kind;
	const char *way_out;
} foreign_formats[] = {
	{ "\177ELF", "a program, not a profile", "`stacktally record -- PROGRAM` profiles it." },
	{ "\xff\xfe", "UTF-16 text", "Save it as UTF-8." },
	{ "\xfe\xff", "UTF-16 text", "Save it as UTF-8." },
	{ "\x1f\x8b", "gzipped twice", "Unzip it once." },
	{ "\x28\xb5\x2f\xfd", "compressed twice", "Unpack it once." },
	{ "\3757zXZ", "compressed with xz", UNPACK_FIRST },
	{ "BZh91AY", "compressed with bzip2", UNPACK_FIRST },
	{ "PK\3\4", "a zip archive", UNPACK_FIRST },
	{ "<?xml", "a picture or other XML, not a profile", WHAT_WE_READ },
	{ "<svg", "a picture, not a profile", WHAT_WE_READ },
	{ "<!DOCTYPE", "a web page, not a profile", WHAT_WE_READ },
	{ "{\"", "JSON, not a profile", WHAT_WE_READ },
};

static bool starts_with(const struct input *input, const char *magic)
{
	return strncasecmp(input->next, magic, strlen(magic)) == 0;
}

static int refuse_known_formats(const struct input *input)
{
	for (size_t i = 0; i < ARRAY_SIZE(foreign_formats); i++) {
		if (starts_with(input, foreign_formats[i].magic))
			return log_failure(EINVAL, "%s: the file is %s\n  %s", input->name,
					   foreign_formats[i].kind, foreign_formats[i].way_out);
	}
	return 0;
}

/* pprof often starts with a newline or a letter, but text has none of its small numbers. */
static bool has_control_bytes(const char *head, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		if ((unsigned char)head[i] < ' ' && !isspace(head[i]) && head[i] != ESCAPE)
			return true;
	}
	return false;
}

/* A tracepoint's line may end in a number too. */
static bool is_only_folded(struct span line)
{
	return folded_recognize(line) && !perf_script_recognize(line);
}

/* How Go's profiles start with debug=1, and its dump of goroutines with debug=2. */
static bool is_go_text(struct span line)
{
	struct span text = span_trim(line);
	struct span rest = span_trim(span_after(text, span_first_word(text)));

	return span_starts_with(rest, "profile: total ") || span_is(text, "--- contention:") ||
	       span_is(text, "--- mutex:") ||
	       (span_starts_with(text, "heap profile: ") && span_find(text, "] @ heap")) ||
	       (span_starts_with(text, "goroutine ") && span_ends_with(text, "]:"));
}

static int read_text(struct input *input, struct profile *profile)
{
	if (bpftrace_recognize(input))
		return bpftrace_read(input, profile);
	if (bcc_recognize(input))
		return bcc_read(input, profile);
	if (perf_report_recognize(input))
		return perf_report_read(input, profile);

	size_t perf_lines = reader_count_head_lines(input, perf_script_recognize);

	if (perf_lines && perf_lines >= reader_count_head_lines(input, is_only_folded))
		return perf_script_read(input, profile);
	return folded_read(input, profile);
}

int detect_and_read(struct input *input, struct profile *profile)
{
	int error = input_fill(input, HEAD_SIZE);

	if (!error)
		error = refuse_known_formats(input);
	if (error)
		return error;

	size_t size = MIN(input->available, HEAD_SIZE);

	if (!size)
		return log_failure(EINVAL, "%s: the file is empty", input->name);
	if (starts_with(input, "PERFILE2") || starts_with(input, "2ELIFREP"))
		return perf_data_read(input, profile);
	if (pprof_recognize(input->next, size) && has_control_bytes(input->next, size))
		return pprof_read(input, profile);
	if (memchr(input->next, '\0', size))
		return log_failure(
			EINVAL,
			"%s: byte %zu: not a profile: a zero byte, in data that is not pprof\n"
			"  " WHAT_WE_READ,
			input->name, strlen(input->next));
	if (reader_count_head_lines(input, is_go_text))
		return log_failure(EINVAL,
				   "%s: the file is one of Go's text profiles, which are not read\n"
				   "  Take it without debug=1 or debug=2, and Go writes pprof.",
				   input->name);
	return read_text(input, profile);
}
