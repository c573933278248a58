/* The readers that load.c chooses among, and what they share. */
#pragma once

#include "format/input.h"
#include "format/span.h"
#include "profile/profile.h"

/* What is looked at to tell formats apart: enough to see past `perf script --header -I`. */
#define HEAD_SIZE (256UL << 10)
#define WHAT_WE_READ "stacktally reads pprof, folded stacks and the text of `perf script`."

/* Each reads all of @input into a fresh @profile, and words its own failure. */
int pprof_read(struct input *input, struct profile *profile);
int folded_read(struct input *input, struct profile *profile);
int perf_script_read(struct input *input, struct profile *profile);

/* Whether a line looks like one of that format's. */
bool folded_recognize(struct span line);
bool perf_script_recognize(struct span line);

/* How many lines in the unread part of @input's first bytes pass @test. Comments are not tried. */
size_t reader_count_head_lines(const struct input *input, bool (*test)(struct span line));

static inline string_id reader_add_span(struct profile *profile, struct span span)
{
	return span_size(span) ? profile_add_substring(profile, span.start, span_size(span)) : 0;
}

#define CAUSE_WEIGHT_OVERFLOW "the weights add up to more than 63 bits can hold"
#define CAUSE_CUT_OFF "the file is cut off in the middle of this line"
#define CAUSE_TOO_DEEP "a stack of more than %d frames, which is the limit"

/* Names a frame that has no name, after its mapping and address where it has those. */
void reader_name_by_address(struct profile *profile, struct frame *frame);

/* Lines of a text file that were understood, and those that were not. */
struct line_tally {
	uint64_t understood;
	uint64_t skipped;
	uint64_t first_skipped;
};

/*
 * Counts the line last read as skipped. Fails where the file cannot be of @format, or is cut off.
 */
int line_tally_skip(struct line_tally *tally, const struct input *input, const char *format);
int line_tally_skip_earlier(struct line_tally *tally, const struct input *input, uint64_t line,
			    const char *format);

/* Warns of skipped lines, or fails where they outweigh the rest. */
int line_tally_finish(const struct line_tally *tally, const struct input *input,
		      const char *format);
