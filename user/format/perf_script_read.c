#include <ctype.h>
#include <string.h>

#include "base/clock.h"
#include "base/containers.h"
#include "format/limits.h"
#include "format/perf_cores.h"
#include "format/perf_sample.h"
#include "format/reader.h"
#include "profile/facts.h"
#include "profile/quality.h"

#define EXPECTED "a sample or a frame as `perf script` prints them"
#define SIDE_BAND_MARK "PERF_RECORD_"
#define LOST_MARK "PERF_RECORD_LOST lost "

enum sample_state {
	NO_SAMPLE,
	/* A header only if frames follow it: `perf script -F comm,ip` prints those. */
	DOUBTFUL_HEADER,
	HEADER,
	CALL_CHAIN,
};

struct perf_reader {
	struct input *input;
	struct perf_sample sample;
	struct line_tally tally;
	enum sample_state state;
	char *doubtful_line;
	uint64_t doubtful_line_number;
	/* With no header, only a blank line ends a sample. Otherwise blank lines mean nothing. */
	bool headerless;
	bool after_frame;
	/* What the other lines have shown. In a timed file, only a timed line is a header. */
	bool timed, frames_have_tabs, frames_have_files, samples_have_frames;
	/* The file has perf's runs of blanks, so a number's width tells what it is. */
	bool padded;
	/* Some sample has a comm and no id, so `-F` left the ids out. */
	bool lacks_ids;
	double first_second, last_second;
	uint64_t lost;
};

static void perf_reader_deinit(struct perf_reader *reader)
{
	perf_sample_deinit(&reader->sample);
	free(reader->doubtful_line);
}

static bool is_timed_header(struct span line)
{
	return perf_parse_header(line).has_time;
}

/* Whether these fields could not be prose. */
static bool is_sure_header(const struct perf_header *header)
{
	struct span word = span_first_word(header->rest);

	return header->has_time || perf_is_address_column(header->rest, word) ||
	       (span_size(header->event) && (header->has_tid || header->has_period));
}

static bool is_padded(struct span line)
{
	struct perf_place place;

	return span_find(line, "  ") &&
	       (perf_script_recognize(line) || perf_parse_frame(line, &place));
}

/* A comm with an address beside it, or between the previous sample and a frame, and no id. */
static bool is_sample_without_id(struct span previous, struct span line, struct span next)
{
	struct perf_header header = perf_parse_header(line);
	struct perf_place place;

	if (!span_size(header.comm) || header.has_tid || span_starts_with(line, "\t"))
		return false;
	if (perf_is_address_column(header.rest, span_first_word(header.rest)))
		return true;
	return (!span_size(span_trim(previous)) || span_starts_with(previous, "#")) &&
	       span_starts_with(next, "\t") && perf_parse_frame(next, &place);
}

static bool head_lacks_ids(const struct input *input)
{
	struct span previous = span_of(""), line = previous;

	for (const char *at = input->next; *at && (size_t)(at - input->next) < HEAD_SIZE;) {
		struct span next = { at, at + strcspn(at, "\r\n") };

		if (!span_starts_with(line, "#") && is_sample_without_id(previous, line, next))
			return true;
		previous = line;
		line = next;
		at = next.end + (strncmp(next.end, "\r\n", 2) ? !!*next.end : 2);
	}
	return false;
}

/* With no id among the fields, the 1 of a thread called "worker 1" stands where one would. */
static struct perf_header parse_header(const struct perf_reader *reader, struct span line)
{
	struct perf_header header = perf_parse_header(line);

	if (span_size(header.numbered_comm) &&
	    (reader->lacks_ids || (reader->padded && header.narrow_id))) {
		header.comm = header.numbered_comm;
		header.has_pid = header.has_tid = false;
	}
	return header;
}

bool perf_script_recognize(struct span line)
{
	struct perf_place place;

	if (span_starts_with(line, "\t") && perf_parse_frame(line, &place) &&
	    (span_size(place.file) || !folded_recognize(line)))
		return true;

	struct perf_header header = perf_parse_header(line);

	/* Folded stacks with their weights in a column, or a number and a colon in a name. */
	if (folded_recognize(line) && !(header.has_time && span_size(header.event)))
		return false;
	return is_sure_header(&header) || perf_split_branches(&line).start;
}

static int finish_sample(struct perf_reader *reader)
{
	enum sample_state state = reader->state;

	reader->state = NO_SAMPLE;
	reader->headerless = reader->after_frame = false;
	if (state == DOUBTFUL_HEADER)
		return line_tally_skip_earlier(&reader->tally, reader->input,
					       reader->doubtful_line_number, EXPECTED);
	if (state != NO_SAMPLE && !perf_sample_commit(&reader->sample))
		return input_line_failure(reader->input, CAUSE_WEIGHT_OVERFLOW);
	return 0;
}

static int begin_sample(struct perf_reader *reader, const struct perf_header *header)
{
	if (header->period > INT64_MAX)
		return input_line_failure(reader->input, CAUSE_WEIGHT_OVERFLOW);
	if (!perf_sample_begin(&reader->sample, header))
		return input_line_failure(reader->input, CAUSE_TOO_MANY_TYPES, MAX_SAMPLE_TYPES);
	if (header->has_time && header->seconds < MAX_SECONDS) {
		reader->first_second = MIN(reader->first_second, header->seconds);
		reader->last_second = MAX(reader->last_second, header->seconds);
	}
	reader->state = HEADER;
	reader->tally.understood++;
	return 0;
}

/* With few enough -F fields, only its frames or branches show that a sample has begun. */
static int confirm_sample(struct perf_reader *reader)
{
	if (reader->state != NO_SAMPLE && reader->state != DOUBTFUL_HEADER)
		return 0;
	reader->headerless = reader->state == NO_SAMPLE;

	struct perf_header header =
		parse_header(reader, span_of(reader->headerless ? "" : reader->doubtful_line));

	return begin_sample(reader, &header);
}

static int add_frame(struct perf_reader *reader, const struct perf_place *place)
{
	bool has_file = span_size(place->file) || place->inlined;

	if (reader->input->line_unfinished && reader->frames_have_files && !has_file)
		return input_line_failure(reader->input, CAUSE_CUT_OFF);
	if (arrlen(reader->sample.frames) == MAX_STACK_DEPTH)
		return input_line_failure(reader->input, CAUSE_TOO_DEEP, MAX_STACK_DEPTH);
	perf_sample_add_frame(&reader->sample, place);
	reader->frames_have_files |= has_file;
	reader->samples_have_frames = reader->after_frame = true;
	return 0;
}

static int read_chain_frame(struct perf_reader *reader, const struct perf_place *place)
{
	if (reader->state == NO_SAMPLE && reader->timed)
		return line_tally_skip(&reader->tally, reader->input, EXPECTED);

	int error = confirm_sample(reader);

	if (error)
		return error;
	/* Above a call chain, what looked like the sampled address was a data address. */
	if (reader->state != CALL_CHAIN)
		arrclear(reader->sample.frames);
	reader->state = CALL_CHAIN;
	reader->tally.understood++;
	return add_frame(reader, place);
}

/* What the --show-*-events options add between the samples. */
static int read_side_band(struct perf_reader *reader, struct span line)
{
	uint64_t lost;

	if (span_find(line, LOST_MARK) && span_decimal(span_last_word(line), &lost) &&
	    lost <= UINT64_MAX - reader->lost)
		reader->lost += lost;
	return finish_sample(reader);
}

static int read_header(struct perf_reader *reader, const struct perf_header *header)
{
	struct perf_place place;
	int error = finish_sample(reader);

	if (!error)
		error = begin_sample(reader, header);
	if (error)
		return error;
	if (perf_parse_sampled_place(header->rest, &place))
		return add_frame(reader, &place);
	if (reader->input->line_unfinished && reader->samples_have_frames)
		return input_line_failure(reader->input, CAUSE_CUT_OFF);
	return 0;
}

/* Lines of other -F fields, which say nothing of stacks. */
static bool is_other_field(struct span line)
{
	static const char *const marks[] = { "|", "ABI:", "ilen:", "insn:", "IPC:" };

	for (size_t i = 0; i < ARRAY_SIZE(marks); i++) {
		if (span_starts_with(span_trim(line), marks[i]))
			return true;
	}
	return false;
}

/* Editors and web pages turn a frame's tab into blanks, or drop it. */
static bool is_frame_without_tab(const struct perf_reader *reader, struct span line,
				 struct perf_place *place)
{
	if (!perf_parse_frame(line, place))
		return false;
	if (reader->timed)
		return span_size(place->file) || place->inlined || !reader->frames_have_tabs;
	/* Here "dd 123" could be either, and is a header unless frames must follow. */
	return !reader->frames_have_tabs &&
	       (reader->state == CALL_CHAIN ||
		(reader->state == HEADER && !arrlen(reader->sample.frames)));
}

static int read_unknown_line(struct perf_reader *reader, struct span line)
{
	if (reader->timed || reader->input->line_unfinished)
		return line_tally_skip(&reader->tally, reader->input, EXPECTED);

	int error = finish_sample(reader);

	free(reader->doubtful_line);
	reader->doubtful_line = xstrndup(line.start, span_size(line));
	reader->doubtful_line_number = reader->input->line_number;
	reader->state = DOUBTFUL_HEADER;
	return error;
}

/* @line is without its branch records. */
static int read_fields(struct perf_reader *reader, struct span line, bool has_branches)
{
	struct span text = span_trim(line);
	struct perf_source_line source;
	struct perf_place place;

	if (!span_size(text))
		return reader->headerless && !has_branches ? finish_sample(reader) : 0;

	struct perf_header header = parse_header(reader, line);
	bool is_header = reader->timed ? header.has_time : is_sure_header(&header);
	bool is_named = header.has_time || (span_size(header.event) && header.has_tid);

	if (*text.start == '#' && (!header.has_time || span_is(span_first_word(text), "#")))
		return 0;
	if (span_find(header.has_time ? span_after(line, header.comm) : line, SIDE_BAND_MARK) &&
	    !is_other_field(line))
		return read_side_band(reader, line);
	if (!(is_header && is_named) && is_frame_without_tab(reader, line, &place))
		return read_chain_frame(reader, &place);
	if (is_header)
		return read_header(reader, &header);
	if (is_other_field(line))
		return 0;
	if (reader->after_frame && (reader->timed || isblank(*line.start)) &&
	    perf_parse_source_line(line, &source)) {
		perf_sample_set_source(&reader->sample, &source);
		reader->after_frame = false;
		reader->tally.understood++;
		return 0;
	}
	return read_unknown_line(reader, line);
}

static int read_branches(struct perf_reader *reader, struct span branches)
{
	struct perf_branch branch;
	int error = confirm_sample(reader);

	if (error)
		return error;
	while (perf_next_branch(&branches, &branch)) {
		if (branch.taken)
			perf_sample_add_branch(&reader->sample, &branch);
	}
	if (reader->input->line_unfinished && span_starts_with(span_trim(branches), "0x"))
		return input_line_failure(reader->input, CAUSE_CUT_OFF);
	return finish_sample(reader);
}

static int read_line(struct perf_reader *reader, struct span line)
{
	struct perf_place place;

	if (span_starts_with(line, "\t") && perf_parse_frame(line, &place)) {
		reader->frames_have_tabs = true;
		return read_chain_frame(reader, &place);
	}

	struct span branches = *line.start == '#' ? (struct span){} : perf_split_branches(&line);

	/* Under a call chain the records have a line to themselves, even if a name has blanks. */
	if (branches.start && reader->state == CALL_CHAIN && reader->timed &&
	    !is_timed_header(line) && !is_other_field(line))
		branches.start = line.end = line.start;

	int error = read_fields(reader, line, branches.start);

	return error || !branches.start ? error : read_branches(reader, branches);
}

int perf_script_read(struct input *input, struct profile *profile)
{
	CLEANUP(perf_reader_deinit)
	struct perf_reader reader = {
		.input = input,
		.sample.profile = profile,
		.timed = reader_count_head_lines(input, is_timed_header),
		.padded = reader_count_head_lines(input, is_padded),
		.lacks_ids = head_lacks_ids(input),
		.first_second = MAX_SECONDS,
	};
	char *line;
	int status;

	profile_add_type(profile, SAMPLE_TYPE_SAMPLES, UNIT_COUNT);
	while ((status = input_read_line(input, &line)) > 0) {
		status = read_line(&reader, span_of(line));
		if (status)
			return status;
	}
	if (!status)
		status = finish_sample(&reader);
	if (status)
		return status;
	/* Without times, a line of any table may pass for a sample. */
	if (!reader.timed && reader.tally.skipped > reader.tally.understood)
		return reader_refuse_text(input, reader.tally.first_skipped, EXPECTED);
	if (!perf_cores_add_sums(profile))
		return input_line_failure(input, CAUSE_WEIGHT_OVERFLOW);
	if (reader.last_second > reader.first_second)
		profile->duration_ns =
			(int64_t)((reader.last_second - reader.first_second) * NS_PER_SECOND + 0.5);
	if (profile->timeline.events)
		timeline_add_recorded(profile,
				      (struct interval){ perf_time_ms(reader.first_second),
							 perf_time_ms(reader.last_second) + 1 });
	if (reader.lost)
		profile_add_count(profile, COUNT_LOST "perf_buffer", reader.lost);
	return line_tally_finish(&reader.tally, input, EXPECTED);
}
