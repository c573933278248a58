/* What bcc's profile, offcputime and stackcount print: frames from the leaf, a task, a count. */
#include <ctype.h>

#include "base/containers.h"
#include "format/limits.h"
#include "format/reader.h"

#define EXPECTED "an indented frame or count, as bcc's tools print them"
#define PLAIN_TYPE "weight"
#define PROFILE_TITLE "Sampling at "
#define OFF_CPU_TITLE "Tracing off-CPU time (us)"

struct bcc_reader {
	struct input *input;
	struct profile *profile;
	struct line_tally tally;
	/* Leaf first. */
	frame_id *frames;
	label_set_id labels;
};

static void bcc_reader_deinit(struct bcc_reader *reader)
{
	arrfree(reader->frames);
}

/* "-    nginx (12)", or stackcount's "nginx [12]". */
static bool parse_task(struct span text, struct span *comm, uint64_t *pid)
{
	struct span id = span_last_word(text), dash = span_first_word(text);
	bool has_dash = span_is(dash, "-");

	if (id.start == text.start || !span_starts_with(id, has_dash ? "(" : "[") ||
	    !span_ends_with(id, has_dash ? ")" : "]"))
		return false;
	*comm = span_trim((struct span){ has_dash ? dash.end : text.start, id.start });
	return span_decimal((struct span){ id.start + 1, id.end - 1 }, pid) && *pid <= UINT32_MAX;
}

static bool is_title(struct span line)
{
	return (span_starts_with(line, PROFILE_TITLE) || span_starts_with(line, "Tracing ")) &&
	       !folded_recognize(line);
}

static bool is_title_or_task(struct span line)
{
	struct span text = span_trim(line);

	return is_title(text) || (span_starts_with(text, "-") &&
				  parse_task(text, &(struct span){}, &(uint64_t){ 0 }));
}

static bool is_count(struct span line)
{
	return span_decimal(span_trim(line), &(uint64_t){ 0 });
}

bool bcc_recognize(const struct input *input)
{
	return reader_count_head_lines(input, is_title_or_task) &&
	       reader_count_head_lines(input, is_count);
}

/* Some releases print a name as Python does its bytes. */
static struct span unquoted(struct span name)
{
	if (span_size(name) > 2 && span_starts_with(name, "b'") && span_ends_with(name, "'"))
		return (struct span){ name.start + 2, name.end - 1 };
	return name;
}

/* Options add a number and an address before the name, and an offset and a file after it. */
static struct span function_name(struct span text)
{
	struct span word = span_first_word(text);

	if (span_starts_with(word, "#") && word.end < text.end)
		text = span_trim(span_after(text, word));
	word = span_first_word(text);
	if (word.end < text.end && (span_starts_with(word, "0x") || reader_is_address(word)))
		text = span_trim(span_after(text, word));
	text = unquoted(text);
	text.end = span_find(text, "+0x") ?: text.end;
	return text;
}

static void set_task(struct bcc_reader *reader, struct span comm, uint64_t pid)
{
	struct profile *profile = reader->profile;
	struct label labels[] = {
		{ profile_add_string(profile, LABEL_PID), .number = (int64_t)pid },
		{ profile_add_string(profile, LABEL_COMM),
		  reader_add_span(profile, unquoted(comm)) },
	};

	reader->labels = profile_add_label_set(profile, labels, labels[1].text ? 2 : 1);
}

static int finish_stack(struct bcc_reader *reader, uint64_t count)
{
	stack_id stack =
		reader_add_leaf_first(reader->profile, reader->frames, arrlenu(reader->frames));
	struct sample sample = { stack, TAKE_LEAVING(reader->labels, 0) };

	arrclear(reader->frames);
	return reader_add_weight(reader->input, reader->profile, sample, 0, count);
}

/* Files get joined with cat, so there may be several. */
static int read_title(struct bcc_reader *reader, struct span title)
{
	struct profile *profile = reader->profile;
	bool is_off_cpu = span_starts_with(title, OFF_CPU_TITLE);
	const char *other =
		span_starts_with(title, PROFILE_TITLE) ? SAMPLE_TYPE_SAMPLES : PLAIN_TYPE;
	struct sample_type type = { profile_add_string(profile, is_off_cpu ? "off-cpu" : other),
				    profile_add_string(profile,
						       is_off_cpu ? "microseconds" : UNIT_COUNT) };

	if (profile->samples.count && profile->types[0].name != type.name)
		return input_line_failure(
			reader->input,
			"the numbers from here on are of another kind than those above\n"
			"  Give each tool's output a file of its own.");
	profile->types[0] = type;
	return 0;
}

static int read_line(struct bcc_reader *reader, struct span line)
{
	struct span text = span_trim(line), comm;
	uint64_t number;

	if (!span_size(text) || *line.start == '#' || span_is(text, "--") || span_is(text, "^C") ||
	    span_is(text, "Detaching..."))
		return 0;
	if (is_title(text))
		return read_title(reader, text);
	if (span_starts_with(text, "waker: "))
		return input_line_failure(reader->input,
					  "a waker's stack, which is read only in folded form\n"
					  "  Run the tool with -f.");
	if (!isblank(*line.start))
		return line_tally_skip(&reader->tally, reader->input, EXPECTED);
	reader->tally.understood++;
	if (span_decimal(text, &number))
		return finish_stack(reader, number);
	if (reader->labels)
		return input_line_failure(reader->input, "expected the count of the stack above");
	if (parse_task(text, &comm, &number)) {
		set_task(reader, comm, number);
		return 0;
	}
	return reader_push_frame(reader->input, &reader->frames,
				 reader_frame_named(reader->profile, function_name(text)));
}

int bcc_read(struct input *input, struct profile *profile)
{
	CLEANUP(bcc_reader_deinit) struct bcc_reader reader = { input, profile };
	char *line;
	int status;

	profile_add_type(profile, PLAIN_TYPE, UNIT_COUNT);
	while ((status = input_read_line(input, &line)) > 0) {
		status = read_line(&reader, span_of(line));
		if (status)
			return status;
	}
	if (!status && (arrlen(reader.frames) || reader.labels))
		return input_line_failure(input, CAUSE_STACK_CUT_OFF);
	return status ?: line_tally_finish(&reader.tally, input, EXPECTED);
}
