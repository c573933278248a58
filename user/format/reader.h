/* The readers that detect.c chooses among, and what they share. */
#pragma once

#include "format/input.h"
#include "format/span.h"
#include "profile/profile.h"

/* What is looked at to tell formats apart: enough to see past `perf script --header -I`. */
#define HEAD_SIZE (256UL << 10)
#define WHAT_WE_READ \
	"stacktally reads pprof, folded stacks, perf.data, and the stacks that perf, bpftrace and bcc print."

/* Each reads all of @input into a fresh @profile, and words its own failure. */
int pprof_read(struct input *input, struct profile *profile);
int folded_read(struct input *input, struct profile *profile);
int perf_script_read(struct input *input, struct profile *profile);
int perf_report_read(struct input *input, struct profile *profile);
int perf_data_read(struct input *input, struct profile *profile);
int bpftrace_read(struct input *input, struct profile *profile);
int bcc_read(struct input *input, struct profile *profile);

/* Whether the first bytes of @input look like that format's. */
bool perf_report_recognize(const struct input *input);
bool bpftrace_recognize(const struct input *input);
bool bcc_recognize(const struct input *input);

/* Whether a line looks like one of that format's. */
bool folded_recognize(struct span line);
bool perf_script_recognize(struct span line);

/* How many lines in the unread part of @input's first bytes pass @test. Comments are not tried. */
size_t reader_count_head_lines(const struct input *input, bool (*test)(struct span line));
bool reader_head_has(const struct input *input, const char *text);

static inline string_id reader_add_span(struct profile *profile, struct span span)
{
	return span_size(span) ? profile_add_substring(profile, span.start, span_size(span)) : 0;
}

#define CAUSE_WEIGHT_OVERFLOW "the weights add up to more than 63 bits can hold"
#define CAUSE_CUT_OFF "the file is cut off in the middle of this line"
#define CAUSE_TOO_DEEP "a stack of more than %d frames, which is the limit"
#define CAUSE_TOO_MANY_TYPES "more than %d sample types, which is the limit"
#define CAUSE_STACK_CUT_OFF "the file is cut off in the middle of a stack"

/* A frame that is only a name, without the blanks around it. */
frame_id reader_frame_named(struct profile *profile, struct span name);
/* Appends to an stb_ds array, or fails where the stack is too deep. */
int reader_push_frame(const struct input *input, frame_id **frames, frame_id frame);
stack_id reader_add_leaf_first(struct profile *profile, const frame_id *frames, size_t depth);
/* Fails where the sum overflows. */
int reader_add_weight(const struct input *input, struct profile *profile, struct sample sample,
		      size_t column, uint64_t weight);

/* Whether @word is an address without "0x", and not a name such as "add". */
bool reader_is_address(struct span word);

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

/* Refuses the file as no profile, at @line. */
int reader_refuse_text(const struct input *input, uint64_t line, const char *format);

/* Warns of skipped lines, or fails where they outweigh the rest. */
int line_tally_finish(const struct line_tally *tally, const struct input *input,
		      const char *format);
